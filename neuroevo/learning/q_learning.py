"""Q-learning (Kassahun & Sommer, chapter 3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, Stream, open_stream
from neuroevo.learning.learner import Lesson, SingleLearner, close_episode
from neuroevo.learning.temporal_difference import Learner, LearningRule, learning_step
from neuroevo.methods.base import Block
from neuroevo.methods.tables import Outcomes, table_of
from neuroevo.worlds.table import Table, draw_start

TAKING_TURNS = 4
WALKER = np.dtype([("episode", np.int64), ("state", np.int64), ("steps", np.int64), ("reward", np.float64)])


@dataclass(frozen=True, kw_only=True)
class QLearning(LearningRule, SingleLearner):
    name = "q_learning"

    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        walkers, streams = np.empty(len(block.keys), WALKER), np.empty((len(block.keys), 1), np.uint64)
        _learn(table_of(block.task), self.lesson(block, first_episode, outcomes), self.learner, walkers, streams)


@kernel
def _learn(table: Table, lesson: Lesson, learner: Learner, walkers: np.ndarray, streams: np.ndarray) -> None:
    """A step waits on the one before it, so a few runs take turns: the CPU then overlaps their steps."""
    for first in range(0, len(lesson.keys), TAKING_TURNS):
        end = min(first + TAKING_TURNS, len(lesson.keys))
        for run in range(first, end):
            _begin_episode(table, lesson.keys[run], lesson.first_episode, walkers[run], streams[run])
        unfinished = end - first
        while unfinished:
            for run in range(np.uint64(first), np.uint64(end)):
                walker, stream = walkers[run], streams[run]
                if walker.episode < lesson.end_episode:
                    state, reward, terminated = learning_step(table, lesson.values[run], learner, walker.state, stream)
                    walker.state, walker.steps, walker.reward = state, walker.steps + 1, walker.reward + reward
                    if terminated or walker.steps == lesson.episode_limit:
                        outcome = walker.reward, walker.steps, terminated, state
                        close_episode(table, lesson, run, walker.episode, outcome, stream)
                        _begin_episode(table, lesson.keys[run], walker.episode + 1, walker, stream)
                        unfinished -= walker.episode == lesson.end_episode


@kernel
def _begin_episode(table: Table, key: Any, episode: int, walker: Any, stream: Stream) -> None:
    stream[0] = open_stream(key, episode, Purpose.LEARNING, 0)[0]
    walker.episode, walker.state, walker.steps, walker.reward = episode, draw_start(table, stream), 0, 0.0
