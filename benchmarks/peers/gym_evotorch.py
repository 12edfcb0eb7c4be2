"""A GA on a Gymnasium environment through EvoTorch's GymNE, without actors, with one hidden layer of tanh units.

Usage: python gym_evotorch.py ID POPULATION HIDDEN GENERATIONS. Prints one JSON line.
"""

import json
import logging
import sys
import time

import torch
from evotorch.algorithms import GeneticAlgorithm
from evotorch.neuroevolution import GymNE
from evotorch.operators import GaussianMutation, OnePointCrossOver

logging.getLogger("evotorch").setLevel(logging.WARNING)
torch.set_num_threads(1)
name, (size, hidden, generations) = sys.argv[1], map(int, sys.argv[2:])
network = f"Linear(obs_length, {hidden}) >> Tanh() >> Linear({hidden}, act_length)"
problem = GymNE(name, network, initial_bounds=(-1, 1))
operators = [OnePointCrossOver(problem, tournament_size=4), GaussianMutation(problem, stdev=0.1)]
search = GeneticAlgorithm(problem, popsize=size, operators=operators, re_evaluate=False)
began = time.perf_counter()
search.run(generations)
print(json.dumps({"seconds": time.perf_counter() - began, "env_steps": problem.interaction_count}))
