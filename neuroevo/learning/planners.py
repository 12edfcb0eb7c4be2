"""The methods that read the world's table and plan: they take no step in the world, and have nothing to carry."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from neuroevo.core.settings import one_of, positive, probability, suited, whole
from neuroevo.learning.planning import policy_iteration, solution_table, value_iteration
from neuroevo.learning.settling import Effort, UnsettledError, may_earn_for_ever
from neuroevo.learning.timed_plans import first_step_values, fits, timed_values
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.tables import TabularMethod, expected_outcomes, greedy_outcomes, table_of
from neuroevo.worlds.optimum import reward_unit
from neuroevo.worlds.table import Table, make_table

MOST_STATES_TO_SWEEP = 100


@dataclass(frozen=True, kw_only=True)
class Planner(TabularMethod):
    """The `objective` is the task's `optimum` within its step limit, or the `discounted` return without one.

    For the optimum it plans in the same way first, and turns to a timed plan only if that one falls short.
    """

    objective: str = suited("optimum", one_of("optimum", "discounted"))
    discount: float = suited(1.0, probability)
    tolerance: float = suited(Effort.tolerance, positive)
    max_sweeps: int | None = suited(None, whole(1, 10**9))

    # The optimum is undiscounted, and the discount that suits a world's learners may favour another policy.
    defaults = {"runs": 1, "discount": 1.0}

    def __post_init__(self) -> None:
        # Defaults are filled in later, so a discount that is here without an objective is the user's own.
        if self.objective is None and self.discount not in (None, 1):
            object.__setattr__(self, "objective", "discounted")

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
        task, effort = block.task, Effort(self.tolerance, self.max_sweeps)
        block.state["values"][:] = self._plan(task, effort)
        solutions = self.best(task, block.state)
        fitness, total_reward, steps, _ = self.assess(task, solutions, block.keys)
        row = block.curves[:, 0]
        row["backups"], row["evaluations"], row["mean_steps"] = effort.backups, 1, steps
        row["best_fitness"] = row["mean_fitness"] = fitness
        row["left_out"] = ~(fitness > -np.inf)
        row["solved"] = greedy_outcomes(task, solutions, block.keys).judged(task)[1].any(axis=1)
        if task.model is not None and self.knows_optimal(task):
            as_quick = np.isclose(steps, task.model.optimum.steps, 1e-6)
            row["optimal"] = (total_reward >= task.model.enough_reward) & as_quick

    def _plan(self, task: Task, effort: Effort) -> np.ndarray:
        """(states, actions). Of a timed plan, the first step's values."""
        table = table_of(task)
        if self.objective == "discounted":
            return self._endless_plan(table, effort)
        if self.discount < 1 or not may_earn_for_ever(table):
            try:
                if _earns_optimum(task, values := self._endless_plan(table, effort)):
                    return values
            except UnsettledError:
                if self.max_sweeps:
                    raise
        return first_step_values(table, task.world.step_limit, effort)

    def _endless_plan(self, table: Table, effort: Effort) -> np.ndarray:
        return solution_table(table, self.optimal_values(table, effort), self.discount, effort)

    def _load_kernels(self, table: Table) -> None:
        outcomes = table.successors.shape[2]
        least = make_table(np.zeros((1, 2, outcomes)), 1.0, True, 0, probabilities=1 / outcomes)
        self._endless_plan(least, Effort())

    def best(self, task: Task, state: State) -> np.ndarray:
        """(runs, states, actions), or (runs, steps, states, actions) if the optimum needs a timed plan."""
        values = state["values"]
        if self.objective == "discounted" or not len(values) or _earns_optimum(task, values[0]):
            return values.copy()
        return timed_values(table_of(task), task.world.step_limit, len(values))

    def run_bytes(self, task: Task) -> int:
        return 4 * self.solution_bytes(task)  # with a share of the working arrays

    def threaded(self, task: Task) -> bool:
        return False  # one plan serves all the runs of a block


def _earns_optimum(task: Task, values: np.ndarray) -> bool:
    """To the digits that the optimum has. Steps only break ties, which is not worth a plan that is too large."""
    assert task.optimum is not None
    table, limit = table_of(task), task.world.step_limit
    if table.deterministic:
        outcomes = greedy_outcomes(task, values[None], np.zeros(1, np.uint64))
        total_reward, steps = (each[0] @ table.start_probabilities for each in outcomes[:2])
    else:
        total_reward, steps = expected_outcomes(table, values[None], limit)[:, 0]
    enough = task.optimum.total_reward - 1e-6 * reward_unit(table) - 1e-7 * abs(task.optimum.total_reward)
    as_quick = steps <= task.optimum.steps * (1 + 1e-5)
    return bool(total_reward >= enough and (as_quick or not fits(table, limit)))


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
