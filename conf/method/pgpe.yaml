# EvoTorch's PGPE: follows a gradient estimated from mirrored samples
defaults: [_strategy, _self_]
name: pgpe
_target_: neuroevo.optimisers.evotorch.strategies.PGPE
evaluator: episodes
population: null  # (100) must be even
min_step_size: null  # (0) a floor for each standard deviation
centre_rate: null  # (step_size * sqrt(weights) / 30) the length of ClipUp's step
step_size_rate: null  # (0.1)
