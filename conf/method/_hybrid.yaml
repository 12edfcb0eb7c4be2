# The life of a Q-table that the GA evolves. A null takes the world's value, or else the one in brackets.
life: null  # (5) Q-learning episodes before a genome is scored
evolve_rates: null  # (false) put the learning rate and the discount in the genome
trials: null  # greedy episodes that score a genome on a noisy world
