# What the methods from EvoTorch share. A null takes the world's value, or else the one in brackets.
defaults: [_episodes, _self_]
step_size: null  # (a quarter of the genome's range) the first standard deviation; in CoSyNE, that of a mutation
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
