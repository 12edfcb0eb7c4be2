# Augmented random search (Mania et al.): a step along the best of some mirrored directions
defaults: [_episodes, _self_]
name: ars
_target_: neuroevo.optimisers.ars.ARS
evaluator: episodes
population: null  # (100) two for each direction
directions_kept: null  # (half of them) b in the paper
sigma: null  # (0.1) nu: the samples' standard deviation
centre_rate: null  # (0.05) alpha: the learning rate
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
