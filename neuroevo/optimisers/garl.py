"""GA-based reinforcement learning (Beigi et al., Figure 3)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import one_of, part, probability, setting, unless_zero, whole
from neuroevo.core.streams import Purpose
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Metrics, Space, State, mean_weights
from neuroevo.optimisers.operators.archive import Archive, keep_survivors, random_orders, with_recalled
from neuroevo.optimisers.operators.crossover import CUT_POINTS, recombine
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import MAX_POPULATION, ranking


@dataclass(frozen=True, kw_only=True)
class Garl:
    """Random couples have `children` each, and the best two of every family replace its parents.

    The parents are scored again beside their children. Generation 0 scores them beside what the archive gives back.
    """

    population: int = setting(100, whole(2, MAX_POPULATION // 64))
    children: int = setting(4, whole(1, 100))
    crossover: float = setting(0.8, probability)
    crossover_kind: str = setting("one_point", one_of(*CUT_POINTS), unless_zero("crossover"))
    mutation: float = setting(1 / 46, probability)  # one of the 46 states of Sutton's maze
    memory: Archive = part(Archive)

    needs_numbers, inherits, threaded = False, True, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        mutation = Mutation("per_gene", self.mutation)
        return self.memory.begin(carried, lambda: mutation.first_population(space, keys, self.population))

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        if generation.number == 0:
            others = self.memory.recalled(state["archive"], generation.keys, self.population)
        else:
            others = recombine(
                state["genomes"], self._parents(generation), self.crossover_kind, self.crossover, generation
            )
            Mutation("per_gene", self.mutation).apply(others, generation)
        return np.concatenate([state["genomes"], others], axis=1)

    def tell(self, state: State, generation: Generation, scores: Scores) -> Metrics:
        if generation.number == 0:
            return keep_survivors(state, scores, with_recalled(scores.fitness, self.population, generation))
        couples, runs = self._couples(generation), len(generation.keys)
        children = self.population + np.arange(self._offspring).reshape(-1, self.children)
        families = np.concatenate([couples, np.broadcast_to(children, (runs, *children.shape))], axis=2)
        ranks = np.empty(scores.fitness.shape, np.int64)
        np.put_along_axis(ranks, ranking(scores.fitness, generation), np.arange(ranks.shape[1]), axis=1)
        best_two = ranks[np.arange(runs)[:, None, None], families].argsort(axis=2)[..., :2]
        survivors = np.take_along_axis(families, best_two, axis=2)
        return keep_survivors(state, scores, survivors.reshape(runs, self.population))

    def _couples(self, generation: Generation) -> np.ndarray:
        """(runs, population / 2, 2): everyone is in exactly one."""
        order = random_orders(self.population, generation.keys, generation.number, Purpose.SELECTION)
        return order.reshape(len(order), self.population // 2, 2)

    def _parents(self, generation: Generation) -> np.ndarray:
        """(runs, offspring, 2), family by family. The two parents take turns to give a child its head."""
        turns = (np.arange(self.children)[:, None] + np.arange(2)) % 2
        parents = self._couples(generation)[:, :, turns]
        return np.ascontiguousarray(parents.reshape(len(parents), self._offspring, 2), np.uint32)

    @property
    def _offspring(self) -> int:
        return self.population // 2 * self.children

    def centre(self, space: Space, state: State) -> np.ndarray:
        return mean_weights(space, state["genomes"])

    def run_bytes(self, space: Space) -> tuple[int, int]:
        scored = self.population + self._offspring
        return (2 * scored + self.memory.archive) * space.genes * np.dtype(space.codec.dtype).itemsize, scored

    def settled(self, space: Space) -> Self:
        if self.population % 2:
            raise SettingError(f"method.population must be even for garl, which forms couples; got {self.population}")
        return self
