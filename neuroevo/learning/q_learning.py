"""Q-learning (Kassahun & Sommer, chapter 3)."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.learning.learner import NEVER, SingleLearner
from neuroevo.learning.temporal_difference import Learner, LearningRule, learning_episode
from neuroevo.methods.base import Block
from neuroevo.methods.policies import is_optimal
from neuroevo.methods.tables import Outcomes, note_outcome, table_of
from neuroevo.worlds.table import Table


@dataclass(frozen=True, kw_only=True)
class QLearning(LearningRule, SingleLearner):
    name = "q_learning"

    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        task, values, first_optimal = block.task, block.state["values"], block.state["first_optimal"]
        limits = self.episode_limit(task), task.world.step_limit
        _learn(
            table_of(task),
            values,
            self.learner,
            *limits,
            self.target(task),
            block.keys,
            first_episode,
            outcomes,
            first_optimal,
        )


@kernel
def _learn(
    table: Table,
    values: np.ndarray,
    learner: Learner,
    episode_limit: int,
    step_limit: int,
    optimum: tuple[float, float],
    keys: np.ndarray,
    first_episode: int,
    outcomes: Outcomes,
    first_optimal: np.ndarray,
) -> None:
    for run in range(len(keys)):
        for index in range(outcomes.steps.shape[1]):
            stream = open_stream(keys[run], first_episode + index, Purpose.LEARNING, 0)
            note_outcome(outcomes, (run, index), learning_episode(table, values[run], learner, episode_limit, stream))
            if first_optimal[run] == NEVER and is_optimal(table, values[run], step_limit, optimum, stream):
                first_optimal[run] = first_episode + index
