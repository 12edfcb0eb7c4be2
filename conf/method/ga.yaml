# A genetic algorithm on a network's weights (Kassahun & Sommer, chapter 4)
defaults: [_genetic, _self_]
_target_: neuroevo.evolution.ga.GA
trials: null  # episodes that score a genome
