# EvoTorch's cross-entropy method: fits a normal distribution to the best genomes
defaults: [_strategy, _self_]
name: cem
_target_: neuroevo.optimisers.evotorch.strategies.CEM
evaluator: episodes
population: null  # (100)
min_step_size: null  # (step_size) a floor for each standard deviation
parents: null  # (0.2) the share that the distribution is fitted to
