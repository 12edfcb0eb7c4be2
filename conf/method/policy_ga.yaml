# A genetic algorithm on a table of actions (Kassahun & Sommer, section 2.5)
defaults: [_genetic, _self_]
_target_: neuroevo.evolution.policy_ga.PolicyGA
trials: null  # episodes that score a genome on a noisy world
