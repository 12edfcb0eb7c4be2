# A population of action tables. A null takes the world's value, or else the one in brackets.
population: null  # (100)
mutation: null  # (1/46) the chance for each gene
trials: null  # (5) episodes that score a genome on a noisy world
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
