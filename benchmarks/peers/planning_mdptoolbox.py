"""pymdptoolbox's value iteration, its fastest solver here, on a character map with sparse transition matrices.

Usage: python planning_mdptoolbox.py MAP. Prints one JSON line; `seconds` is the solver's set-up and run.
Its input check builds dense matrices and takes longer than solving, so it is switched off, as is its bound on the
number of iterations. It cannot plan at discount 1, so the discount is 0.999.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from mdptoolbox import mdp, util
from scipy import sparse

util.check = mdp.ValueIteration._boundIter = lambda *arguments: None
cells = np.array([list(row) for row in Path(sys.argv[1]).read_text().split()])
states = np.arange(cells.size).reshape(cells.shape)
closed, stays = np.pad(cells == "#", 1, constant_values=True), np.isin(cells, ["#", "G"])
transitions = []
for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
    blocked = stays | np.roll(closed, (-down, -right), (0, 1))[1:-1, 1:-1]
    reached = np.where(blocked, states, states + down * cells.shape[1] + right).ravel()
    transitions.append(sparse.csr_matrix((np.ones(cells.size), (states.ravel(), reached)), (cells.size,) * 2))
rewards = np.repeat(np.where(stays, 0.0, -1.0).reshape(-1, 1), 4, axis=1)

began = time.perf_counter()
solver = mdp.ValueIteration(transitions, rewards, 0.999, epsilon=0.01, max_iter=1_000_000)
solver.run()
start_value = solver.V[int(states[cells == "S"][0])]
print(json.dumps({"seconds": time.perf_counter() - began, "evaluations": 1, "start_value": start_value}))
