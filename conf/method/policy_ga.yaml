# A genetic algorithm on a table of actions (Kassahun & Sommer, section 2.5)
defaults: [_genetic, _self_]
name: policy_ga
_target_: neuroevo.optimisers.ga.GA
evaluator: table
trials: null  # episodes that score a genome on a noisy world
