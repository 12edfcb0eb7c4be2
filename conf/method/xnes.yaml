# EvoTorch's exponential natural evolution strategy, with a full covariance matrix
defaults: [_strategy, _self_]
name: xnes
_target_: neuroevo.optimisers.evotorch.strategies.XNES
evaluator: episodes
population: null  # (4 + 3 ln weights)
