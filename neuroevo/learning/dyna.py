"""Dyna-Q and Dyna-Q+ (Sutton & Barto, chapter 8): Q-learning that also replays remembered steps."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import number, part, setting, unless_zero, whole
from neuroevo.core.streams import Purpose, Stream, below, open_stream
from neuroevo.learning.loop import LearningBatch, close_episode, count_backups
from neuroevo.learning.temporal_difference import LearningRule, Rates, explore, update
from neuroevo.optimisers.interface import State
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
class DynaQ:
    rule: LearningRule = part(LearningRule)
    planning_steps: int = setting(10, whole(0, 100_000))
    bonus: float = setting(0.0, number(0), unless_zero("planning_steps"))
    outcomes_kept: int | None = setting(None, whole(1, 10_000), unless_zero("planning_steps"))

    def _kept(self, table: Table) -> int:
        return self.outcomes_kept or (1 if table.deterministic else NOISY_OUTCOMES)

    def begin(self, table: Table, runs: int, carried: State | None) -> State:
        shape = runs, table.states * table.actions
        outcomes = (np.zeros((*shape, self._kept(table)), dtype) for dtype in (np.int32, np.float32, np.bool_))
        by_pair = (np.zeros(shape, dtype) for dtype in (np.int64, np.int64, np.int32))
        return carried or Memory._make([*outcomes, *by_pair, *np.zeros((2, runs), np.int64)])._asdict()

    def learn(self, table: Table, batch: LearningBatch, state: State) -> None:
        memory = Memory(*(state[name] for name in Memory._fields))
        _learn(table, batch, memory, self.rule.rates, self.planning_steps, self.bonus)

    def run_bytes(self, table: Table) -> int:
        return (24 + 9 * self._kept(table)) * table.states * table.actions


@kernel
def _remember(memory: Memory, run: int, pair: int, reached: int, reward: float | np.float32, terminated: bool) -> None:
    if memory.tries[run, pair] == 0:
        memory.pairs[run, memory.known[run]] = pair
        memory.known[run] += 1
    at = run, pair, memory.tries[run, pair] % memory.successors.shape[2]
    memory.successors[at], memory.rewards[at], memory.endings[at] = reached, reward, terminated
    memory.tries[run, pair] += 1


@kernel
def _replay(values: np.ndarray, memory: Memory, run: int, rates: Rates, bonus: float, stream: Stream) -> None:
    pair = memory.pairs[run, below(stream, memory.known[run])]
    kept = min(memory.tries[run, pair], memory.successors.shape[2])
    at = run, pair, below(stream, kept) if kept > 1 else 0
    reward = memory.rewards[at]
    if bonus > 0:
        reward += np.float32(bonus * math.sqrt(memory.clock[run] - memory.tried_at[run, pair]))
    state, action = divmod(np.int64(pair), values.shape[1])
    update(values, rates, state, action, reward, np.int64(memory.successors[at]), memory.endings[at])


@kernel
def _take_step(
    table: Table,
    values: np.ndarray,
    memory: Memory,
    run: int,
    rates: Rates,
    bonus: float,
    state: int,
    stream: Stream,
) -> tuple[int, float, bool]:
    first_pair, action = state * values.shape[1], explore(values[state], rates, stream)
    reached, reward, terminated = draw_step(table, state, action, stream)
    update(values, rates, state, action, reward, reached, terminated)
    _remember(memory, run, first_pair + action, reached, reward, terminated)
    memory.clock[run] += 1
    memory.tried_at[run, first_pair + action] = memory.clock[run]
    if bonus > 0:  # Dyna-Q+ plans with untried actions too, as if they did nothing
        for pair in range(first_pair, first_pair + values.shape[1]):
            if memory.tries[run, pair] == 0:
                _remember(memory, run, pair, state, np.float32(0), False)
    return reached, reward, terminated


@kernel
def _learn(table: Table, batch: LearningBatch, memory: Memory, rates: Rates, planning_steps: int, bonus: float) -> None:
    for run in range(len(batch.keys)):
        values = batch.values[run]
        for episode in range(batch.first_episode, batch.end_episode):
            stream = open_stream(batch.keys[run], episode, Purpose.LEARNING, 0)
            planning = open_stream(batch.keys[run], episode, Purpose.PLANNING, 0)
            total_reward, steps, terminated, state = 0.0, 0, False, draw_start(table, stream)
            while steps < batch.episode_limit and not terminated:
                state, reward, terminated = _take_step(table, values, memory, run, rates, bonus, state, stream)
                total_reward, steps = total_reward + reward, steps + 1
                for _ in range(planning_steps):
                    _replay(values, memory, run, rates, bonus, planning)
            count_backups(batch, run, episode, steps * planning_steps)
            close_episode(table, batch, run, episode, (total_reward, steps, terminated, state), stream)
