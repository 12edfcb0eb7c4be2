"""Do Elman networks learn a task faster after an earlier one?"""

import neuroevo

tasks = [{"start": 15, "goal": 0}, {"start": 1, "goal": 11}]
results = neuroevo.evolve(world="corridor", net="elman", method="ga", case=tasks, runs=100)

print(results)
results.plot().savefig("curves.pdf")
print(results.controller())
