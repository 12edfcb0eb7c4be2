# A genetic algorithm on a network's weights (Kassahun & Sommer, chapter 4)
defaults: [_genetic, _self_]
name: ga
_target_: neuroevo.optimisers.ga.GA
evaluator: episodes
trials: null  # episodes that score a genome
