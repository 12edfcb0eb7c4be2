"""Q-learning (Kassahun & Sommer, chapter 3)."""

from dataclasses import dataclass

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.learning.learner import Lesson, SingleLearner, close_episode
from neuroevo.learning.temporal_difference import Learner, LearningRule, learning_episode
from neuroevo.methods.base import Block
from neuroevo.methods.tables import Outcomes, table_of
from neuroevo.worlds.table import Table


@dataclass(frozen=True, kw_only=True)
class QLearning(LearningRule, SingleLearner):
    name = "q_learning"

    def learn(self, block: Block, first_episode: int, outcomes: Outcomes) -> None:
        _learn(table_of(block.task), self.lesson(block, first_episode, outcomes), self.learner)


@kernel
def _learn(table: Table, lesson: Lesson, learner: Learner) -> None:
    for run in range(len(lesson.keys)):
        for episode in range(lesson.first_episode, lesson.end_episode):
            stream = open_stream(lesson.keys[run], episode, Purpose.LEARNING, 0)
            outcome = learning_episode(table, lesson.values[run], learner, lesson.episode_limit, stream)
            close_episode(table, lesson, run, episode, outcome, stream)
