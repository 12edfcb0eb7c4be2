"""Augmented random search (Mania, Guy & Recht, 2018), version V1-t: the observations are taken as they come."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import positive, setting, whole
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.optimisers.operators.mirrored import along_directions, check_mirrored, finite, mirrored_samples
from neuroevo.optimisers.operators.mutation import first_centre
from neuroevo.optimisers.operators.selection import MAX_POPULATION


@dataclass(frozen=True, kw_only=True)
class ARS:
    """Its state is the `centre` (runs, genes). The paper's N is half the population, b `directions_kept`."""

    population: int = setting(100, whole(2, MAX_POPULATION))
    directions_kept: int = setting(None, whole(1))
    sigma: float = setting(0.1, positive)
    centre_rate: float = setting(0.05, positive)

    needs_numbers, inherits, threaded = True, False, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        return {"centre": carried["centre"] if carried else first_centre(space, keys)}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        return mirrored_samples(state["centre"], self.sigma, self.population, generation)

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        """The directions whose better side did best count, and the deviation of their scores scales the step."""
        forward, backward = np.split(finite(scores.fitness), 2, axis=1)
        best_first = np.argsort(-np.maximum(forward, backward), axis=1, kind="stable")
        kept = np.arange(len(forward))[:, None], best_first[:, : self.directions_kept]
        deviation = np.concatenate([forward[kept], backward[kept]], axis=1).std(axis=1, keepdims=True)
        weights = np.zeros_like(forward)
        weights[kept] = (forward - backward)[kept] / np.where(deviation > 0, deviation, 1)
        state["centre"] += self.centre_rate / self.directions_kept * along_directions(weights, generation)

    def centre(self, space: Space, state: State) -> np.ndarray:
        return state["centre"]

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return (6 * self.population + 4) * space.genes, self.population

    def settled(self, space: Space) -> Self:
        check_mirrored(space, "ars", self.population)
        directions = self.population // 2
        if (self.directions_kept or 0) > directions:
            raise SettingError(
                f"method.directions_kept is {self.directions_kept}, but a population of {self.population} has only "
                f"{directions} directions; lower it, or raise method.population"
            )
        return replace(self, directions_kept=self.directions_kept or max(1, directions // 2))
