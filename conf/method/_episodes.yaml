# How the episodes of a network score it. A null takes the world's value, or else the one in brackets.
trials: null  # episodes that score a genome
common_noise: null  # (true) all genomes of a generation meet the same starts and noise
solution: null  # (best; centre in es and ars) which network stands for a run: its best genome, or its centre
test_episodes: null  # (10 in a lifelong job, else 0) fresh ones for the best and the centre, after each generation
