# Nisioti et al.'s GA for MountainCar, which narrows its search until the parents' mean does well
defaults: [_episodes, _self_]
name: focusing_ga
_target_: neuroevo.optimisers.focusing_ga.FocusingGA
evaluator: episodes
population: null  # (100) must be even; half are parents
sigma: null  # (0.5) the widest mutation
explorers: null  # (0.25) children that always get it, as a share of the parents
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
