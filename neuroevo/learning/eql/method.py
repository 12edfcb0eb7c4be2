"""The settings and the state of EQL. `generation` has Figure 4 itself."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.core.alias import alias_tables
from neuroevo.core.kernels import kernel
from neuroevo.core.settings import number, one_of, part, probability, setting, when, whole
from neuroevo.learning.eql.generation import Pool, Rules, follow_paths, play_generations
from neuroevo.learning.eql.paths import END
from neuroevo.learning.temporal_difference import LearningRule
from neuroevo.optimisers.interface import State
from neuroevo.optimisers.operators import selection
from neuroevo.optimisers.operators.archive import Archive
from neuroevo.tasks.policies import favouring
from neuroevo.tasks.tables import Outcomes, fitness_summary
from neuroevo.tasks.task import Block, Method, Task, is_optimal

OUTCOMES_AT_ONCE = 2**16
BYTES_A_MOVE = 8


@dataclass(frozen=True, kw_only=True)
class EQL(Method):
    """Each generation samples paths from the Q-table, crosses them, and updates the table along the best one.

    The state holds the table, that best `path` (runs, step limit + 1, 2), and an archive of flattened paths.
    """

    population: int = setting(100, whole(2, 100_000))
    crossover: float = setting(0.8, probability)
    selection: str = setting("truncation", one_of("truncation", "tournament"))
    tournament_size: int = setting(2, whole(1), when("selection", "tournament"))
    trials: int = setting(5, whole(1, 1_000_000))
    first_value: float | None = setting(None, number(-1e30, 1e30))
    rule: LearningRule = part(LearningRule)
    memory: Archive = part(Archive)

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        exact = all(task.table.deterministic for task in tasks)
        return super().idle(tasks) | ({"method.trials": "a world whose moves are noisy"} if exact else {})

    def knows_optimal(self, task: Task) -> bool:
        return task.table.deterministic and len(task.table.starts) == 1

    def run_bytes(self, task: Task) -> int:
        paths = self.population + self.memory.archive + self.memory.recall + 3
        return task.solution_bytes + paths * BYTES_A_MOVE * (task.world.step_limit + 1)

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        table, runs = task.table, len(keys)
        path = np.full((runs, task.world.step_limit + 1, 2), END, np.int32)
        if not carried:
            values = np.full((runs, table.states, table.actions), self._first_value(task), np.float32)
            return {"values": values, "path": path, "archive": np.empty((runs, 0, 2), np.int32)}
        last = _trimmed(carried["path"])
        path[:, : last.shape[1]] = last[:, : path.shape[1]]
        width = max(carried["archive"].shape[2], 2 * last.shape[1])
        archive = self.memory.archived(
            _padded(carried["archive"], width), _padded(last.reshape(runs, 2 * last.shape[1]), width)
        )
        return {"values": carried["values"], "path": path, "archive": archive}

    def _first_value(self, task: Task) -> float:
        """That of never arriving: the paper's 0 where steps are free.

        Where they cost, a table of 0 would rate every untried action above the best path, and so lead away from it.
        """
        if self.first_value is not None:
            return self.first_value
        table, limit = task.table, task.world.step_limit
        cheapest_step = table.rewards.max(where=~table.endings & (table.probabilities > 0), initial=-np.inf)
        horizon = 1 / (1 - self.rule.discount) if self.rule.discount < 1 else 2 * limit
        return float(cheapest_step * horizon) if -np.inf < cheapest_step < 0 else 0.0

    @functools.cached_property
    def _tournament(self) -> np.ndarray:
        table = alias_tables(selection.tournament(self.population, self.tournament_size)[None])[0]
        return table if self.selection == "tournament" else table[:0]

    def advance(self, block: Block, span: range) -> None:
        task, state, runs = block.task, block.state, len(block.keys)
        table, pool = task.table, Pool.empty(self.population, task.world.step_limit)
        rules = Rules(self.rule.rates, self.crossover, 1 if table.deterministic else self.trials, self._tournament)
        recalled = self.memory.recalled(state["archive"], block.keys, self.population if span.start == 0 else 0)
        recalled = np.ascontiguousarray(recalled).reshape(*recalled.shape[:2], recalled.shape[2] // 2, 2)
        stride = max(1, OUTCOMES_AT_ONCE // (max(runs, 1) * self.population))
        for first in span[::stride]:
            part = first, min(first + stride, span.stop)
            outcomes = Outcomes.empty(runs, part[1] - first, self.population + 1)
            flat = Outcomes(*(array.reshape(-1) for array in outcomes))
            learned = state["values"], state["path"]
            play_generations(table, rules, pool, *learned, recalled, block.keys, part, flat, block.curves)
            self._record(block, slice(*part), outcomes)

    def _record(self, block: Block, rows: slice, outcomes: Outcomes) -> None:
        """The last outcome of a generation is its winner's."""
        curves = block.curves
        fitness, solved = outcomes.judged(block.task)
        curves["best_fitness"][:, rows] = fitness[..., -1]
        _record_means(curves, rows.start, fitness)
        found: dict[str, np.ndarray | bool] = {"solved": solved[..., -1]}
        if self.knows_optimal(block.task):
            found["optimal"] = is_optimal(outcomes.total_reward[..., -1], outcomes.steps[..., -1], block.task.target)
        for name, flags in found.items():
            earlier = curves[name][:, max(rows.start - 1, 0), None]
            curves[name][:, rows] = np.logical_or.accumulate(flags, axis=1) | earlier

    def solutions(self, task: Task, state: State) -> np.ndarray:
        """The table, raised where it has yet to catch up with the best path."""
        policies = state["values"].argmax(axis=2)
        follow_paths(state["path"], policies)
        return favouring(state["values"].copy(), policies)


@kernel
def _record_means(curves: np.ndarray, first_row: int, fitness: np.ndarray) -> None:
    """`fitness` is (runs, generations, population + 1)."""
    for run in range(len(fitness)):
        for index in range(fitness.shape[1]):
            row = curves[run, first_row + index]
            _, row.mean_fitness, row.left_out = fitness_summary(fitness[run, index, :-1])


def _trimmed(paths: np.ndarray) -> np.ndarray:
    """(runs, room, 2) without the room that no run's path uses."""
    return paths[:, : (paths[..., 1] == END).argmax(axis=1).max(initial=0) + 1]


def _padded(genes: np.ndarray, width: int) -> np.ndarray:
    return np.pad(genes, [(0, 0)] * (genes.ndim - 1) + [(0, width - genes.shape[-1])], constant_values=END)
