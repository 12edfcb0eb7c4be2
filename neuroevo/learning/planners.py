"""The methods that read the world's table and plan: they take no step in the world, and have nothing to carry."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from neuroevo.core.settings import one_of, positive, probability, suited, whole
from neuroevo.learning.planning import policy_iteration, solution_table, value_iteration
from neuroevo.learning.settling import Effort
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.tables import TabularMethod, greedy_outcomes, table_of
from neuroevo.worlds.table import Table, make_table

MOST_STATES_TO_SWEEP = 100


@dataclass(frozen=True, kw_only=True)
class Planner(TabularMethod):
    discount: float = suited(1.0, probability)
    tolerance: float = suited(Effort.tolerance, positive)
    max_sweeps: int | None = suited(None, whole(1, 10**9))

    # The optimum is undiscounted, and the discount that suits a world's learners may favour another policy.
    defaults = {"runs": 1, "discount": 1.0}

    @property
    def unit(self) -> str:
        return "plans"

    @abstractmethod
    def optimal_values(self, table: Table, effort: Effort) -> np.ndarray: ...

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        return {"values": np.zeros((len(keys), table_of(task).states, table_of(task).actions), np.float32)}

    def advance(self, block: Block, span: range) -> None:
        if not len(block.keys):
            self._load_kernels(table_of(block.task))
            greedy_outcomes(block.task, block.state["values"], block.keys)
            return
        task, table, effort = block.task, table_of(block.task), Effort(self.tolerance, self.max_sweeps)
        block.state["values"][:] = solution_table(table, self.optimal_values(table, effort), self.discount, effort)
        fitness, total_reward, steps, _ = self.assess(task, block.state["values"], block.keys)
        row = block.curves[:, 0]
        row["backups"], row["evaluations"], row["mean_steps"] = effort.backups, 1, steps
        row["best_fitness"] = row["mean_fitness"] = fitness
        row["solved"] = greedy_outcomes(task, block.state["values"], block.keys).judged(task)[1].any(axis=1)
        if task.optimum and self.knows_optimal(task):
            row["optimal"] = np.isclose(total_reward, task.optimum[0], 1e-6) & np.isclose(steps, task.optimum[1], 1e-6)

    def _load_kernels(self, table: Table) -> None:
        outcomes = table.successors.shape[2]
        least = make_table(np.zeros((1, 2, outcomes)), 1.0, True, 0, probabilities=1 / outcomes)
        solution_table(least, self.optimal_values(least, Effort()), self.discount)

    def best(self, task: Task, state: State) -> np.ndarray:
        return state["values"].copy()

    def run_bytes(self, task: Task) -> int:
        return 4 * self.solution_bytes(task)  # with a share of the working arrays

    def threaded(self, task: Task) -> bool:
        return False  # one plan serves all the runs of a block


@dataclass(frozen=True, kw_only=True)
class ValueIteration(Planner):
    name = "value_iteration"

    order: str = suited("auto", one_of("auto", "sweeps", "worklist"))

    def optimal_values(self, table: Table, effort: Effort) -> np.ndarray:
        sweeps = self.order == "sweeps" or (self.order == "auto" and table.states <= MOST_STATES_TO_SWEEP)
        return value_iteration(table, self.discount, effort, sweeps=sweeps)


@dataclass(frozen=True, kw_only=True)
class PolicyIteration(Planner):
    name = "policy_iteration"

    def optimal_values(self, table: Table, effort: Effort) -> np.ndarray:
        return policy_iteration(table, self.discount, effort)
