"""Q-learning for many runs, at more speed. A step waits on the one before it, so a few runs take turns, and the CPU
overlaps their steps. Each run gives exactly what it would alone.
"""

from typing import Any

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, Stream, open_stream
from neuroevo.learning.loop import LearningBatch, close_episode
from neuroevo.learning.temporal_difference import Rates, learning_step
from neuroevo.worlds.table import Table, draw_start

TAKING_TURNS = 4
WALKER = np.dtype([("episode", np.int64), ("state", np.int64), ("steps", np.int64), ("reward", np.float64)])


@kernel
def learn_in_turns(table: Table, batch: LearningBatch, rates: Rates, walkers: np.ndarray, streams: np.ndarray) -> None:
    """`walkers` is WALKER (runs,), and `streams` uint64 (runs, 1)."""
    for first in range(0, len(batch.keys), TAKING_TURNS):
        end = min(first + TAKING_TURNS, len(batch.keys))
        for run in range(first, end):
            _begin_episode(table, batch.keys[run], batch.first_episode, walkers[run], streams[run])
        unfinished = end - first
        while unfinished:
            for run in range(np.uint64(first), np.uint64(end)):
                walker, stream = walkers[run], streams[run]
                if walker.episode < batch.end_episode:
                    state, reward, terminated = learning_step(table, batch.values[run], rates, walker.state, stream)
                    walker.state, walker.steps, walker.reward = state, walker.steps + 1, walker.reward + reward
                    if terminated or walker.steps == batch.episode_limit:
                        outcome = walker.reward, walker.steps, terminated, state
                        close_episode(table, batch, run, walker.episode, outcome, stream)
                        _begin_episode(table, batch.keys[run], walker.episode + 1, walker, stream)
                        unfinished -= walker.episode == batch.end_episode


@kernel
def _begin_episode(table: Table, key: np.uint64, episode: int, walker: Any, stream: Stream) -> None:
    stream[0] = open_stream(key, episode, Purpose.LEARNING, 0)[0]
    walker.episode, walker.state, walker.steps, walker.reward = episode, draw_start(table, stream), 0, 0.0
