# EvoTorch's exponential natural evolution strategy, with a full covariance matrix
defaults: [_strategy, _self_]
_target_: neuroevo.evolution.strategies.XNES
population: null  # (4 + 3 ln weights)
