# A GA with an archive of earlier networks, for tasks that change without warning
defaults: [_episodes, _self_]
name: memory_ga
_target_: neuroevo.optimisers.memory_ga.MemoryGA
evaluator: episodes
population: null  # (100) all that a generation scores: parents, recalled genomes and children
parents: null  # (0.25) the share that survives and breeds
archive: null  # (200) the most genomes that it holds; 0 turns it off
recalled: null  # (0.125) the most that it takes of the population
store_every: null  # (25) generations
min_sigma: null  # (0.01) each child's standard deviation is log-uniform from this
max_sigma: null  # (1) to this
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
