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


class Memory(NamedTuple):
    """The latest outcome of each action that each run knows, in the order of learning: (runs, states * actions)."""

    places: np.ndarray  # int32: by state * actions + action, that action's place in the other arrays, or -1
    moves: np.ndarray  # int32 (..., 4): state, action, state reached, terminated
    rewards: np.ndarray  # float32
    tried_at: np.ndarray  # int64: by the clock
    known: np.ndarray  # int64 (runs,)
    clock: np.ndarray  # int64 (runs,): steps in the world, over the whole life


@dataclass(frozen=True, kw_only=True)
class DynaQ(LearningRule, SingleLearner):
    name = "dyna_q"

    planning_steps: int = suited(10, whole(0, 100_000))
    bonus: float = suited(0.0, number(0))

    def fresh_state(self, task: Task, runs: int) -> State:
        shape = runs, table_of(task).states * table_of(task).actions
        memory = Memory(
            np.full(shape, -1, np.int32),
            np.zeros((*shape, 4), np.int32),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int64),
            np.zeros(runs, np.int64),
            np.zeros(runs, np.int64),
        )
        return super().fresh_state(task, runs) | memory._asdict()

    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        memory = Memory(*(block.state[name] for name in Memory._fields))
        lesson = self.lesson(block, first_episode, outcomes)
        _learn(table_of(block.task), lesson, memory, self.learner, self.planning_steps, self.bonus)

    def run_bytes(self, task: Task) -> int:
        return 9 * self.solution_bytes(task)


@kernel
def _remember(memory: Memory, run: int, pair: int, move: Any, reward: Any, time: Any) -> None:
    if memory.places[run, pair] < 0:
        memory.places[run, pair] = memory.known[run]
        memory.known[run] += 1
    place = memory.places[run, pair]
    for part in range(4):
        memory.moves[run, place, part] = move[part]
    memory.rewards[run, place], memory.tried_at[run, place] = reward, time


@kernel
def _replay(values: np.ndarray, memory: Memory, run: int, learner: Learner, bonus: float, stream: Stream) -> None:
    place = below(stream, memory.known[run])
    move, reward = memory.moves[run, place], memory.rewards[run, place]
    if bonus > 0:
        reward += np.float32(bonus * math.sqrt(memory.clock[run] - memory.tried_at[run, place]))
    update(values, learner, np.int64(move[0]), np.int64(move[1]), reward, np.int64(move[2]), move[3] != 0)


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
    actions, action = values.shape[1], explore(values[state], learner, stream)
    reached, reward, terminated = draw_step(table, state, action, stream)
    update(values, learner, state, action, reward, reached, terminated)
    if bonus > 0 and memory.places[run, state * actions] < 0:
        for other in range(actions):  # Dyna-Q+ plans with untried actions too, as if they did nothing
            _remember(
                memory, run, state * actions + other, (state, other, state, np.int64(0)), np.float32(0), np.int64(0)
            )
    memory.clock[run] += 1
    move = state, action, reached, np.int64(terminated)
    _remember(memory, run, state * actions + action, move, reward, memory.clock[run])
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
