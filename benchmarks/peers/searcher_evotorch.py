"""One of EvoTorch's searchers on the corridor's Elman networks, with a hand-batched fitness function.

Usage: python searcher_evotorch.py METHOD POPULATION GENERATIONS. Prints one JSON line. EvoTorch plays one run at a
time, so its speed is the same for any number of runs.
"""

import json
import logging
import sys
import time

import corridor as c
import torch
from corridor_torch import elman_fitness
from evotorch import Problem, algorithms

logging.getLogger("evotorch").setLevel(logging.WARNING)
torch.set_num_threads(1)  # faster than two at these sizes
method, size, generations = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
SEARCHERS = {
    "cmaes": lambda problem: algorithms.CMAES(problem, popsize=size, stdev_init=2.0),
    "snes": lambda problem: algorithms.SNES(problem, popsize=size, stdev_init=2.0),
    "xnes": lambda problem: algorithms.XNES(problem, popsize=size, stdev_init=2.0),
    "pgpe": lambda problem: algorithms.PGPE(
        problem, popsize=size, stdev_init=2.0, center_learning_rate=1.0, stdev_learning_rate=0.1
    ),
    "cem": lambda problem: algorithms.CEM(problem, popsize=size, stdev_init=2.0, parenthood_ratio=0.2),
    "cosyne": lambda problem: algorithms.Cosyne(problem, popsize=size, tournament_size=4, mutation_stdev=2.0),
}
evaluations = 0


def fitness(weights):
    global evaluations
    evaluations += len(weights)
    return elman_fitness(weights.as_subclass(torch.Tensor))


def search():
    problem = Problem("max", fitness, solution_length=c.GENES, initial_bounds=(-4, 4), vectorized=True, seed=0)
    SEARCHERS[method](problem).run(generations)


search()  # once to warm up
evaluations, began = 0, time.perf_counter()
search()
print(json.dumps({"seconds": time.perf_counter() - began, "evaluations": evaluations}))
