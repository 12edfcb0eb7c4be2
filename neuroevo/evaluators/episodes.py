"""A genome is a network's weights, and its scores are the means over some episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.core.settings import flag, one_of, setting, whole
from neuroevo.core.streams import Purpose, subkeys
from neuroevo.engine.base import Scores
from neuroevo.engine.noise import Draws
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.tasks.curves import TEST_CURVES
from neuroevo.tasks.task import Block, Task


@dataclass(frozen=True, kw_only=True)
class Episodes:
    """With `common_noise` all genomes of a run's generation meet the same noise, so luck decides less among them."""

    trials: int = setting(1, whole(1, 1_000_000))  # the world has the real default
    common_noise: bool = setting(True, flag)
    solution: str = setting("best", one_of(*TEST_CURVES))
    test_episodes: int = setting(0, whole(0, 1_000_000))

    def __call__(self, block: Block, generation: Generation, genomes: np.ndarray) -> Scores:
        engine, keys, number = block.task.engine, generation.keys, generation.number
        assert engine is not None
        if self.common_noise:
            return engine.play(genomes, engine.agent.draws(keys, number, Purpose.EPISODES, self.trials, block.changes))
        runs, population, genes = genomes.shape
        of_run, episode = np.divmod(np.arange(runs * population * self.trials), population * self.trials)
        draws = engine.agent.draws(subkeys(keys[of_run], episode), number, Purpose.EPISODES, 1, block.changes[of_run])
        of_genomes = Draws._make(each.reshape(runs * population, self.trials, *each.shape[2:]) for each in draws)
        *means, _ = engine.play(genomes.reshape(-1, 1, genes), of_genomes)
        return Scores._make([*(each.reshape(runs, population) for each in means), genomes])

    def test(self, block: Block, iteration: int, solutions: Mapping[str, np.ndarray]) -> None:
        """Records the fitness of each kind of solution (runs, genes) on the same fresh episodes, which are checks."""
        engine = block.task.engine
        assert engine is not None
        draws = engine.agent.draws(block.keys, iteration, Purpose.TESTS, self.test_episodes, block.changes)
        fitness = engine.play(np.stack(list(solutions.values()), axis=1), draws).fitness
        block.note(iteration, {TEST_CURVES[kind]: values for kind, values in zip(solutions, fitness.T, strict=True)})
        block.curves["checks"][:, iteration] += len(solutions) * self.test_episodes

    def space(self, task: Task, of_numbers: bool) -> Space:
        assert task.agent is not None
        return Space(task.codec, task.agent.genes, task.start, task.agent.inputs)

    def noisy(self, task: Task) -> bool:
        assert task.agent is not None
        return task.agent.is_noisy_over(self.trials if self.common_noise else 1) or task.agent.hidden.is_random

    def solutions(self, task: Task, space: Space, state: State) -> np.ndarray:
        return task.codec.decode(state["best"])

    def genome_bytes(self, task: Task) -> int:
        return 0  # the engine's own memory is counted apart

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        return {}
