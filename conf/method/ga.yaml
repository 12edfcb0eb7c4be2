# A genetic algorithm on a network's weights (Kassahun & Sommer, chapter 4)
defaults: [_genetic, _episodes, _self_]
name: ga
_target_: neuroevo.optimisers.ga.GA
evaluator: episodes
