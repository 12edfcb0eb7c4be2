# Tasks that the world draws at random, the same for all runs of a seed
count: 10
repeat: 1
