"""Selection, crossover, mutation and the archive, which several optimisers use."""
