# EvoTorch's CMA-ES: adapts a full covariance matrix over the weights
defaults: [_strategy, _self_]
name: cmaes
_target_: neuroevo.optimisers.evotorch.strategies.CMAES
evaluator: episodes
population: null  # (4 + 3 ln weights)
min_step_size: null  # (0) a floor for each standard deviation
separable: null  # (false) adapt only the diagonal
