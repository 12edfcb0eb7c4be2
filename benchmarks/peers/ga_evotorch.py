"""Elman GA on the corridor as an EvoTorch user would write it: a vectorised Problem, one run at a time.

Usage: python ga_evotorch.py RUNS. Prints one JSON line. Stock operators select by tournament and keep
the best of parents and children, so compare its speed, not its fitness.
"""

import json
import logging
import sys
import time

import corridor as c
import torch
from corridor_torch import elman_fitness
from evotorch import Problem
from evotorch.algorithms import GeneticAlgorithm
from evotorch.operators import OnePointCrossOver

logging.getLogger("evotorch").setLevel(logging.WARNING)
PLACES = 2.0 ** torch.arange(7, -1, -1)


def fitness(bits):
    n = len(bits)
    bits = bits.as_subclass(torch.Tensor)
    weights = (bits.view(n, c.GENES, 8).float() @ PLACES * (2 / 255) - 1) * c.WEIGHT_LIMIT
    return elman_fitness(weights)


def mutate(bits):
    return bits ^ (torch.rand(bits.shape) < c.MUTATION)


runs = int(sys.argv[1])
began = time.perf_counter()
for seed in range(runs):
    problem = Problem(
        "max", fitness, solution_length=8 * c.GENES, dtype=torch.bool, initial_bounds=(0, 1), vectorized=True, seed=seed
    )
    operators = [OnePointCrossOver(problem, tournament_size=5), mutate]
    GeneticAlgorithm(problem, popsize=c.POPULATION, operators=operators, re_evaluate=False).run(c.GENERATIONS)
print(json.dumps({"seconds": time.perf_counter() - began, "evaluations": runs * c.POPULATION * c.GENERATIONS}))
