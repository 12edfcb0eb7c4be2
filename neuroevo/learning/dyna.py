"""Dyna-Q and Dyna-Q+ (Sutton & Barto, chapter 8): Q-learning that also replays remembered steps."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import number, suited, whole
from neuroevo.core.streams import Purpose, Stream, below, open_stream
from neuroevo.learning.learner import Lesson, SingleLearner, close_episode, count_backups
from neuroevo.learning.temporal_difference import Learner, LearningRule, explore, update
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.tables import Outcomes, table_of
from neuroevo.worlds.table import Table, draw_start, draw_step

NOISY_OUTCOMES = 32
"""Where actions have several outcomes, replaying only the latest would plan for a world that is not there."""


class Memory(NamedTuple):
    """What each run knows of each pair, which is state * actions + action. Most are (runs, pairs)."""

    successors: np.ndarray  # int32 (runs, pairs, kept): a ring of the latest outcomes
    rewards: np.ndarray  # float32, likewise
    endings: np.ndarray  # bool, likewise
    tries: np.ndarray  # int64
    tried_at: np.ndarray  # int64: by the clock
    pairs: np.ndarray  # int32: those that are known, in the order of learning
    known: np.ndarray  # int64 (runs,): how many those are
    clock: np.ndarray  # int64 (runs,): steps in the world, over the whole life


@dataclass(frozen=True, kw_only=True)
class DynaQ(LearningRule, SingleLearner):
    name = "dyna_q"

    planning_steps: int = suited(10, whole(0, 100_000))
    bonus: float = suited(0.0, number(0))
    outcomes_kept: int | None = suited(None, whole(1, 10_000))

    def _kept(self, task: Task) -> int:
        return self.outcomes_kept or (1 if table_of(task).deterministic else NOISY_OUTCOMES)

    def fresh_state(self, task: Task, runs: int) -> State:
        shape = runs, table_of(task).states * table_of(task).actions
        outcomes = (np.zeros((*shape, self._kept(task)), dtype) for dtype in (np.int32, np.float32, np.bool_))
        by_pair = (np.zeros(shape, dtype) for dtype in (np.int64, np.int64, np.int32))
        memory = Memory._make([*outcomes, *by_pair, *np.zeros((2, runs), np.int64)])
        return super().fresh_state(task, runs) | memory._asdict()

    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        memory = Memory(*(block.state[name] for name in Memory._fields))
        lesson = self.lesson(block, first_episode, outcomes)
        _learn(table_of(block.task), lesson, memory, self.learner, self.planning_steps, self.bonus)

    def run_bytes(self, task: Task) -> int:
        return (24 + 9 * self._kept(task)) * table_of(task).states * table_of(task).actions


@kernel
def _remember(memory: Memory, run: int, pair: Any, reached: Any, reward: Any, terminated: bool) -> None:
    if memory.tries[run, pair] == 0:
        memory.pairs[run, memory.known[run]] = pair
        memory.known[run] += 1
    at = run, pair, memory.tries[run, pair] % memory.successors.shape[2]
    memory.successors[at], memory.rewards[at], memory.endings[at] = reached, reward, terminated
    memory.tries[run, pair] += 1


@kernel
def _replay(values: np.ndarray, memory: Memory, run: int, learner: Learner, bonus: float, stream: Stream) -> None:
    pair = memory.pairs[run, below(stream, memory.known[run])]
    kept = min(memory.tries[run, pair], memory.successors.shape[2])
    at = run, pair, below(stream, kept) if kept > 1 else 0
    reward = memory.rewards[at]
    if bonus > 0:
        reward += np.float32(bonus * math.sqrt(memory.clock[run] - memory.tried_at[run, pair]))
    state, action = divmod(np.int64(pair), values.shape[1])
    update(values, learner, state, action, reward, np.int64(memory.successors[at]), memory.endings[at])


@kernel
def _take_step(
    table: Table,
    values: np.ndarray,
    memory: Memory,
    run: int,
    learner: Learner,
    bonus: float,
    state: Any,
    stream: Stream,
) -> tuple[Any, Any, Any]:
    first_pair, action = state * values.shape[1], explore(values[state], learner, stream)
    reached, reward, terminated = draw_step(table, state, action, stream)
    update(values, learner, state, action, reward, reached, terminated)
    _remember(memory, run, first_pair + action, reached, reward, terminated)
    memory.clock[run] += 1
    memory.tried_at[run, first_pair + action] = memory.clock[run]
    if bonus > 0:  # Dyna-Q+ plans with untried actions too, as if they did nothing
        for pair in range(first_pair, first_pair + values.shape[1]):
            if memory.tries[run, pair] == 0:
                _remember(memory, run, pair, state, np.float32(0), False)
    return reached, reward, terminated


@kernel
def _learn(table: Table, lesson: Lesson, memory: Memory, learner: Learner, planning_steps: int, bonus: float) -> None:
    for run in range(len(lesson.keys)):
        values = lesson.values[run]
        for episode in range(lesson.first_episode, lesson.end_episode):
            stream = open_stream(lesson.keys[run], episode, Purpose.LEARNING, 0)
            planning = open_stream(lesson.keys[run], episode, Purpose.PLANNING, 0)
            total_reward, steps, terminated, state = 0.0, 0, False, draw_start(table, stream)
            while steps < lesson.episode_limit and not terminated:
                state, reward, terminated = _take_step(table, values, memory, run, learner, bonus, state, stream)
                total_reward, steps = total_reward + reward, steps + 1
                for _ in range(planning_steps):
                    _replay(values, memory, run, learner, bonus, planning)
            count_backups(lesson, run, episode, steps * planning_steps)
            close_episode(table, lesson, run, episode, (total_reward, steps, terminated, state), stream)
