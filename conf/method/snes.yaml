# EvoTorch's separable natural evolution strategy
defaults: [_strategy, _self_]
_target_: neuroevo.evolution.strategies.SNES
population: null  # (4 + 3 ln weights)
min_step_size: null  # (0) a floor for each standard deviation
