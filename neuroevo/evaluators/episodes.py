"""A genome is a network's weights, and its scores are the means over some episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.core.settings import setting, whole
from neuroevo.core.streams import Purpose
from neuroevo.engine.base import Scores
from neuroevo.engine.noise import draw_episodes
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.tasks.task import Block, Task


@dataclass(frozen=True, kw_only=True)
class Episodes:
    """All genomes of a run's generation meet the same noise."""

    trials: int = setting(1, whole(1, 1_000_000))  # the world has the real default

    def __call__(self, block: Block, generation: Generation, genomes: np.ndarray) -> Scores:
        assert block.task.engine is not None
        noise = block.task.world.reset_noise
        draws = draw_episodes(generation.keys, generation.number, Purpose.EPISODES, self.trials, noise)
        return block.task.engine.play(genomes, draws)

    def space(self, task: Task, of_numbers: bool) -> Space:
        assert task.agent is not None
        return Space(task.codec, task.agent.genes, task.start)

    def noisy(self, task: Task) -> bool:
        return task.world.is_noisy_over(self.trials) or bool(task.agent and task.agent.hidden.is_random)

    def solutions(self, task: Task, space: Space, state: State) -> np.ndarray:
        return task.codec.decode(state["best"])

    def genome_bytes(self, task: Task) -> int:
        return 0  # the engine's own memory is counted apart

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        return {}
