"""Q-learning (Kassahun & Sommer, chapter 3). `temporal_difference` has its update and its exploration."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import part
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.learning.interleaved import WALKER, learn_in_turns
from neuroevo.learning.loop import LearningBatch, close_episode
from neuroevo.learning.temporal_difference import LearningRule, Rates, learning_episode
from neuroevo.optimisers.interface import State
from neuroevo.worlds.table import Table


@dataclass(frozen=True, kw_only=True)
class QLearning:
    rule: LearningRule = part(LearningRule)

    def begin(self, table: Table, runs: int, carried: State | None) -> State:
        return {}

    def learn(self, table: Table, batch: LearningBatch, state: State) -> None:
        runs = len(batch.keys)
        _learn(table, batch, self.rule.rates, np.empty(runs, WALKER), np.empty((runs, 1), np.uint64))

    def run_bytes(self, table: Table) -> int:
        return 4 * table.states * table.actions


@kernel
def _learn(table: Table, batch: LearningBatch, rates: Rates, walkers: np.ndarray, streams: np.ndarray) -> None:
    if len(batch.keys) != 1:
        return learn_in_turns(table, batch, rates, walkers, streams)
    for episode in range(batch.first_episode, batch.end_episode):
        stream = open_stream(batch.keys[0], episode, Purpose.LEARNING, 0)
        outcome = learning_episode(table, batch.values[0], rates, batch.episode_limit, stream)
        close_episode(table, batch, 0, episode, outcome, stream)
