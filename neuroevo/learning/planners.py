"""The methods that read the world's table and plan: they take no step in the world, and have nothing to carry."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from neuroevo.core.settings import one_of, part, positive, probability, setting, whole
from neuroevo.learning.planning import policy_iteration, solution_table, value_iteration
from neuroevo.learning.settling import Effort, UnsettledError, may_earn_for_ever
from neuroevo.learning.timed_plans import first_step_values, fits, timed_values
from neuroevo.optimisers.interface import State
from neuroevo.tasks.assessment import assess
from neuroevo.tasks.tables import expected_outcomes, greedy_outcomes
from neuroevo.tasks.task import Block, Method, Task, is_optimal
from neuroevo.worlds.optimum import reward_unit
from neuroevo.worlds.table import Table, make_table

MOST_STATES_TO_SWEEP = 100


class Planner(Protocol):
    def optimal_values(self, table: Table, discount: float, effort: Effort) -> np.ndarray:
        """float64 (states,), for episodes without a step limit."""


@dataclass(frozen=True, kw_only=True)
class Planning(Method):
    """The `objective` is the task's `optimum` within its step limit, or the `discounted` return without one.

    For the optimum it plans in the same way first, and turns to a timed plan only if that one falls short.
    """

    planner: Planner = part()
    objective: str = setting("optimum", one_of("optimum", "discounted"))
    discount: float = setting(1.0, probability)
    tolerance: float = setting(Effort.tolerance, positive)
    max_sweeps: int | None = setting(None, whole(1, 10**9))

    @property
    def unit(self) -> str:
        return "plans"

    def advance(self, block: Block, span: range) -> None:
        if not len(block.keys):
            self._load_kernels(block.task.table)
            greedy_outcomes(block.task, block.state["values"], block.keys)
            return
        task, effort = block.task, Effort(self.tolerance, self.max_sweeps)
        block.state["values"][:] = self._plan(task, effort)
        solutions = self.solutions(task, block.state)
        fitness, total_reward, steps, _ = assess(task, solutions, block.keys)
        row = block.curves[:, 0]
        row["backups"], row["evaluations"], row["mean_steps"] = effort.backups, 1, steps
        row["best_fitness"] = row["mean_fitness"] = fitness
        row["left_out"] = ~(fitness > -np.inf)
        row["solved"] = greedy_outcomes(task, solutions, block.keys).judged(task)[1].any(axis=1)
        row["optimal"] = self.knows_optimal(task) & is_optimal(total_reward, steps, task.target)

    def _plan(self, task: Task, effort: Effort) -> np.ndarray:
        """(states, actions). Of a timed plan, the first step's values."""
        table = task.table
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
        return solution_table(table, self.planner.optimal_values(table, self.discount, effort), self.discount, effort)

    def _load_kernels(self, table: Table) -> None:
        outcomes = table.successors.shape[2]
        least = make_table(np.zeros((1, 2, outcomes)), 1.0, True, 0, probabilities=1 / outcomes)
        self._endless_plan(least, Effort())

    def solutions(self, task: Task, state: State) -> np.ndarray:
        """(runs, states, actions), or (runs, steps, states, actions) if the optimum needs a timed plan."""
        values = state["values"]
        if self.objective == "discounted" or not len(values) or _earns_optimum(task, values[0]):
            return values.copy()
        return timed_values(task.table, task.world.step_limit, len(values))

    def run_bytes(self, task: Task) -> int:
        return 4 * task.solution_bytes  # with a share of the working arrays

    def threaded(self, task: Task) -> bool:
        return False  # one plan serves all the runs of a block


def _earns_optimum(task: Task, values: np.ndarray) -> bool:
    """To the digits that the optimum has. Steps only break ties, which is not worth a plan that is too large."""
    assert task.model is not None
    table, limit, optimum = task.table, task.world.step_limit, task.model.optimum
    if table.deterministic:
        outcomes = greedy_outcomes(task, values[None], np.zeros(1, np.uint64))
        total_reward, steps = (each[0] @ table.start_probabilities for each in outcomes[:2])
    else:
        total_reward, steps = expected_outcomes(table, values[None], limit)[:, 0]
    enough = optimum.total_reward - 1e-6 * reward_unit(table) - 1e-7 * abs(optimum.total_reward)
    as_quick = steps <= optimum.steps * (1 + 1e-5)
    return bool(total_reward >= enough and (as_quick or not fits(table, limit)))


@dataclass(frozen=True, kw_only=True)
class ValueIteration:
    order: str = setting("auto", one_of("auto", "sweeps", "worklist"))

    def optimal_values(self, table: Table, discount: float, effort: Effort) -> np.ndarray:
        sweeps = self.order == "sweeps" or (self.order == "auto" and table.states <= MOST_STATES_TO_SWEEP)
        return value_iteration(table, discount, effort, sweeps=sweeps)


@dataclass(frozen=True, kw_only=True)
class PolicyIteration:
    def optimal_values(self, table: Table, discount: float, effort: Effort) -> np.ndarray:
        return policy_iteration(table, discount, effort)
