"""GA-based reinforcement learning (Beigi et al., Figure 3)."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import one_of, probability, suited, whole
from neuroevo.core.streams import Purpose
from neuroevo.evolution.archive import random_orders
from neuroevo.evolution.crossover import CUT_POINTS, recombine
from neuroevo.evolution.policy_scores import action_codec
from neuroevo.evolution.survival import SurvivalMethod, ranks
from neuroevo.methods.base import Block, Task


@dataclass(frozen=True, kw_only=True)
class Garl(SurvivalMethod):
    """Random couples have `children` each, and the best two of every family replace its parents."""

    children: int = suited(4, whole(1, 100))
    crossover: float = suited(0.8, probability)
    crossover_kind: str = suited("one_point", one_of(*CUT_POINTS))

    name = "garl"
    defaults = {"crossover": 0.8, "trials": 5, "archive": 0}

    def check(self, task: Task) -> None:
        if self.population % 2:
            raise SettingError(f"method.population must be even for garl, which forms couples; got {self.population}")

    @property
    def offspring_count(self) -> int:
        return self.population // 2 * self.children

    def couples(self, keys: np.ndarray, generation: int) -> np.ndarray:
        """(runs, population / 2, 2): everyone is in exactly one."""
        order = random_orders(self.population, keys, generation, Purpose.SELECTION)
        return order.reshape(len(keys), self.population // 2, 2)

    def offspring(self, block: Block, generation: int) -> np.ndarray:
        """Family by family. The two parents take turns to give a child its head."""
        turns = (np.arange(self.children)[:, None] + np.arange(2)) % 2
        parents = self.couples(block.keys, generation)[:, :, turns].reshape(len(block.keys), self.offspring_count, 2)
        return recombine(
            block.state["genomes"],
            np.ascontiguousarray(parents, np.uint32),
            action_codec(block.task),
            points=CUT_POINTS[self.crossover_kind],
            rate=self.crossover,
            keys=block.keys,
            generation=generation,
        )

    def survivors(self, fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
        couples, runs = self.couples(keys, generation), np.arange(len(keys))[:, None, None]
        children = self.population + np.arange(self.offspring_count).reshape(-1, self.children)
        families = np.concatenate([couples, np.broadcast_to(children, (len(keys), *children.shape))], axis=2)
        best_two = ranks(fitness, keys, generation)[runs, families].argsort(axis=2)[..., :2]
        return np.take_along_axis(families, best_two, axis=2).reshape(len(keys), self.population)
