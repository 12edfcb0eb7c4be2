# Plans from the world's table by value iteration (Kassahun & Sommer, section 2.2.4)
defaults: [_planner, _self_]
name: value_iteration
_target_: neuroevo.learning.planners.ValueIteration
order: null  # (auto: the paper's sweeps up to 100 states), sweeps, worklist
