# Plans from the world's table by policy iteration (Kassahun & Sommer, section 2.2.3)
defaults: [_planner, _self_]
name: policy_iteration
_target_: neuroevo.learning.planners.PolicyIteration
