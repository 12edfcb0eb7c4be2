# EvoTorch's separable natural evolution strategy
defaults: [_strategy, _self_]
name: snes
_target_: neuroevo.optimisers.evotorch.strategies.SNES
evaluator: episodes
population: null  # (4 + 3 ln weights)
min_step_size: null  # (0) a floor for each standard deviation
