# The operators of every method that uses the GA. A null takes the world's value, or else the one in brackets.
population: null  # (100)
selection: null  # (truncation), comma, plus, tournament, linear_ranking, exponential_ranking, proportional
parents: null  # (0.2) the share that truncation, comma and plus breed from
elites: null  # (1) the best genomes, copied unchanged
tournament_size: null  # (2)
best_share: null  # (2) p+ of linear_ranking, from 1 to 2
ranking_bias: null  # (0.9) c of exponential_ranking, between 0 and 1
ties: null  # (random) or children, who then beat elites of equal fitness
crossover: null  # (0.2) the chance for each child
crossover_kind: null  # (one_point), two_point
mutation: null  # (a gene in ten) the chance for each bit with bit_flip, else for each gene
mutation_kind: null  # (what suits the genome) bit_flip, per_gene, gaussian
sigma: null  # (0.3) of gaussian mutation
stop_when_solved: null  # (false) end a run's task once the world counts it as solved
