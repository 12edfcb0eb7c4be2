# Evolutionary Q-learning: the table learns along the best of many paths (Beigi et al., Figure 4)
defaults: [_learning_rule, _archive, _self_]
name: eql
_target_: neuroevo.learning.eql.method.EQL
population: null  # (100) paths a generation
crossover: null  # (0.8) the chance for each pair
selection: null  # (truncation) to the best half, or tournament
tournament_size: null  # (2)
trials: null  # (5) walks that value a path on a noisy world
first_value: null  # (that of never arriving: 0 where steps are free) what a fresh table holds
