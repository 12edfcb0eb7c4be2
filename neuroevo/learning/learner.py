"""What all methods share that learn alone, episode by episode."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import suited, whole
from neuroevo.core.streams import Stream
from neuroevo.core.world import MAX_STEP_LIMIT
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.policies import is_optimal
from neuroevo.methods.tables import Outcomes, TabularMethod, fitness_summary, note_outcome, table_of
from neuroevo.worlds.table import Table

NEVER = 2**62


class Lesson(NamedTuple):
    """The episodes that one call of a learner's kernel plays, and where it notes them."""

    keys: np.ndarray
    values: np.ndarray  # (runs, states, actions)
    first_episode: int
    end_episode: int
    episode_limit: int
    step_limit: int
    target: tuple[float, float]
    outcomes: Outcomes  # (runs, episodes)
    first_optimal: np.ndarray
    curves: np.ndarray
    episodes_a_row: int


@kernel
def close_episode(
    table: Table, lesson: Lesson, run: int, episode: int, outcome: tuple[float, int, bool, Any], stream: Stream
) -> None:
    note_outcome(lesson.outcomes, (run, episode - lesson.first_episode), outcome)
    values, first_optimal = lesson.values[run], lesson.first_optimal
    if first_optimal[run] == NEVER and is_optimal(table, values, lesson.step_limit, lesson.target, stream):
        first_optimal[run] = episode


@kernel
def count_backups(lesson: Lesson, run: int, episode: int, backups: int) -> None:
    lesson.curves[run, episode // lesson.episodes_a_row].backups += backups


@dataclass(frozen=True, kw_only=True)
class SingleLearner(TabularMethod):
    """Its state holds `values` (runs, states, actions), and whatever `fresh_state` adds."""

    max_steps: int | None = suited(None, whole(1, MAX_STEP_LIMIT))  # of a learning episode; else the world's limit
    episodes_per_generation: int | None = suited(None, whole(1, 1_000_000))  # if set, a task counts generations

    @property
    def unit(self) -> str:
        return "generations" if self.episodes_per_generation else "episodes"

    @abstractmethod
    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        """Play as many episodes as `outcomes` (runs, episodes) has room for, and note each there.

        Set `state["first_optimal"]` of a run to the first episode after which its greedy policy `is_optimal`.
        """

    def fresh_state(self, task: Task, runs: int) -> State:
        return {"values": np.zeros((runs, table_of(task).states, table_of(task).actions), np.float32)}

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        return (carried or self.fresh_state(task, len(keys))) | {"first_optimal": np.full(len(keys), NEVER)}

    def episode_limit(self, task: Task) -> int:
        return self.max_steps or task.world.step_limit

    def target(self, task: Task) -> tuple[float, float]:
        """The return and steps for `is_optimal`; 0 steps, which fails at once, if the optimum cannot be recognised."""
        if task.model is None or not self.knows_optimal(task):
            return 0.0, 0.0
        return task.model.enough_reward, task.model.optimum.steps

    def lesson(self, block: Block, first_episode: int, outcomes: Outcomes) -> Lesson:
        return Lesson(
            block.keys,
            block.state["values"],
            first_episode,
            first_episode + outcomes.steps.shape[1],
            self.episode_limit(block.task),
            block.task.world.step_limit,
            self.target(block.task),
            outcomes,
            block.state["first_optimal"],
            block.curves,
            self.episodes_per_generation or 1,
        )

    def advance(self, block: Block, span: range) -> None:
        batch = self.episodes_per_generation or 1
        outcomes = Outcomes.empty(len(block.keys), len(span) * batch)
        self.learn(block, span.start * batch, outcomes)
        _record(
            block.curves, span.start, batch, outcomes.steps, *outcomes.judged(block.task), block.state["first_optimal"]
        )

    def best(self, task: Task, state: State) -> np.ndarray:
        return state["values"].astype(np.float32)

    def run_bytes(self, task: Task) -> int:
        return self.solution_bytes(task)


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
