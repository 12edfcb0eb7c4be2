# The evolution strategy of Salimans et al.: mirrored samples around one centre give a gradient
defaults: [_episodes, _self_]
name: es
_target_: neuroevo.optimisers.es.ES
evaluator: episodes
population: null  # (100) must be even
sigma: null  # (0.1) the samples' standard deviation
centre_rate: null  # (0.05) the learning rate
shaping: null  # (standardised) or ranked: what the scores become
update: null  # (sgd) or adam
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
