"""The loop of every method in which one agent learns, episode by episode."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import part, setting, whole
from neuroevo.core.streams import Stream
from neuroevo.core.world import MAX_STEP_LIMIT
from neuroevo.optimisers.interface import State
from neuroevo.tasks.policies import acts_optimally
from neuroevo.tasks.tables import Outcomes, fitness_summary, note_outcome
from neuroevo.tasks.task import UNREACHABLE, Block, Method, Target, Task
from neuroevo.worlds.table import Table

NEVER = 2**62


class LearningBatch(NamedTuple):
    """The episodes that one call of a learner's kernel plays, and where it notes them."""

    keys: np.ndarray
    values: np.ndarray  # (runs, states, actions)
    first_episode: int
    end_episode: int
    episode_limit: int
    step_limit: int
    target: Target
    outcomes: Outcomes  # (runs, episodes)
    first_optimal: np.ndarray
    curves: np.ndarray
    episodes_a_row: int


@kernel
def close_episode(
    table: Table, batch: LearningBatch, run: int, episode: int, outcome: tuple[float, int, bool, int], stream: Stream
) -> None:
    note_outcome(batch.outcomes, (run, episode - batch.first_episode), outcome)
    values, first_optimal = batch.values[run], batch.first_optimal
    if first_optimal[run] == NEVER and acts_optimally(table, values, batch.step_limit, batch.target, stream):
        first_optimal[run] = episode


@kernel
def count_backups(batch: LearningBatch, run: int, episode: int, backups: int) -> None:
    batch.curves[run, episode // batch.episodes_a_row].backups += backups


class Learner(Protocol):
    """How one agent improves its table of values by acting. It is a frozen dataclass of settings.

    One that cannot go on unless `begin` tells it of a new task sets `needs_signal`.
    """

    def begin(self, table: Table, runs: int, carried: State | None) -> State:
        """What it keeps beside its `values`. `carried` is a private copy of the state at the end of the last task."""

    def learn(self, table: Table, batch: LearningBatch, state: State) -> None:
        """Plays the batch's episodes, and calls `close_episode` after each."""

    def run_bytes(self, table: Table) -> int:
        """About how much memory one run's state takes."""


@dataclass(frozen=True, kw_only=True)
class Learning(Method):
    """Its state holds `values` (runs, states, actions), the episode that was `first_optimal`, and the learner's own."""

    learner: Learner = part()
    max_steps: int | None = setting(None, whole(1, MAX_STEP_LIMIT))  # of a learning episode; else the world's limit
    episodes_per_generation: int | None = setting(None, whole(1, 1_000_000))  # if set, a task counts generations

    @property
    def unit(self) -> str:
        return "generations" if self.episodes_per_generation else "episodes"

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        return {
            **(carried or super().begin(task, keys, None)),
            **self.learner.begin(task.table, len(keys), carried),
            "first_optimal": np.full(len(keys), NEVER),
        }

    @property
    def needs_signal(self) -> bool:
        return getattr(self.learner, "needs_signal", False)

    def go_on(self, task: Task, keys: np.ndarray, carried: State) -> State:
        return carried | {"first_optimal": np.full(len(keys), NEVER)}

    def advance(self, block: Block, span: range) -> None:
        task, episodes_a_row = block.task, self.episodes_per_generation or 1
        batch = LearningBatch(
            keys=block.keys,
            values=block.state["values"],
            first_episode=span.start * episodes_a_row,
            end_episode=span.stop * episodes_a_row,
            episode_limit=self.max_steps or task.world.step_limit,
            step_limit=task.world.step_limit,
            target=task.target if self.knows_optimal(task) else UNREACHABLE,
            outcomes=Outcomes.empty(len(block.keys), len(span) * episodes_a_row),
            first_optimal=block.state["first_optimal"],
            curves=block.curves,
            episodes_a_row=episodes_a_row,
        )
        self.learner.learn(task.table, batch, block.state)
        fitness, solved = batch.outcomes.judged(task)
        _record(block.curves, span.start, episodes_a_row, batch.outcomes.steps, fitness, solved, batch.first_optimal)

    def run_bytes(self, task: Task) -> int:
        return self.learner.run_bytes(task.table)


@kernel
def _record(
    curves: np.ndarray,
    first_row: int,
    batch: int,
    steps: np.ndarray,
    fitness: np.ndarray,
    solved: np.ndarray,
    first_optimal: np.ndarray,
) -> None:
    for run in range(len(curves)):
        for index in range(steps.shape[1] // batch):
            row = curves[run, first_row + index]
            episodes = slice(index * batch, (index + 1) * batch)
            spent, any_solved = 0, curves[run, max(first_row + index - 1, 0)].solved
            for episode in range(episodes.start, episodes.stop):
                spent, any_solved = spent + steps[run, episode], any_solved or solved[run, episode]
            row.best_fitness, row.mean_fitness, row.left_out = fitness_summary(fitness[run, episodes])
            row.env_steps, row.mean_steps = spent, spent / batch
            row.evaluations, row.solved = batch, any_solved
            row.optimal = first_optimal[run] < (first_row + index + 1) * batch
