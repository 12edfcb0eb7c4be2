"""The GA with which Nisioti et al. play MountainCar, where the mean of a plain GA's parents often fails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import positive, probability, setting, whole
from neuroevo.core.streams import Purpose, uniforms
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Space, State, mean_weights
from neuroevo.optimisers.operators.gaussian import check_real, mutants
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import MAX_POPULATION, ranking_from

GOAL = 0.9  # the share of the survivors that the mean should match
SIGMA_RATE, FOCUS_RATE, LEAST_SIGMA = 0.1, 0.3, 1e-5


@dataclass(frozen=True, kw_only=True)
class FocusingGA:
    """While the parents' mean does worse than they, children come from fewer of them and mutate less.

    Its state is the parents' `genomes`, best first, each run's `sigma`, and its `focus`: the share that breeds.
    """

    population: int = setting(100, whole(4, MAX_POPULATION))
    sigma: float = setting(0.5, positive)
    explorers: float = setting(0.25, probability)

    needs_numbers, inherits, threaded = True, True, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        mutation = Mutation("gaussian", 1.0, self.sigma)
        genomes = carried["genomes"] if carried else mutation.first_population(space, keys, self.population // 2)
        return {"genomes": genomes, "sigma": np.full((len(keys), 1), self.sigma), "focus": np.ones((len(keys), 1))}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        """The parents, one child fewer, and the parents' mean, which is scored and never selected."""
        runs, parents = state["genomes"].shape[:2]
        explores = np.arange(parents - 1) < self.explorers * parents
        breeding = np.where(explores, parents, np.ceil(state["focus"] * parents))
        chosen, sigmas = np.zeros((runs, self.population), np.int64), np.zeros((runs, self.population))
        chosen[:, :parents] = np.arange(parents)
        chosen[:, parents:-1] = breeding * uniforms(generation.keys, generation.number, Purpose.SELECTION, parents - 1)
        sigmas[:, parents:-1] = np.where(explores, self.sigma, state["sigma"])
        genomes = mutants(state["genomes"], chosen, sigmas, generation)
        genomes[:, -1] = self.centre(generation.space, state)
        return genomes

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        runs, parents = state["genomes"].shape[:2]
        survivors = np.arange(runs)[:, None], ranking_from(scores.fitness[:, :-1], parents)[:, :parents]
        state["genomes"][...] = scores.genomes[survivors]
        gap = (scores.fitness[:, -1:] >= scores.fitness[survivors]).mean(axis=1, keepdims=True) - GOAL
        state["sigma"][...] = np.clip(state["sigma"] * np.exp(SIGMA_RATE * gap), LEAST_SIGMA, self.sigma)
        state["focus"][...] = np.clip(state["focus"] * np.exp(FOCUS_RATE * gap), 1 / parents, 1)

    def centre(self, space: Space, state: State) -> np.ndarray:
        return mean_weights(space, state["genomes"])

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return 6 * self.population * space.genes, self.population

    def settled(self, space: Space) -> Self:
        check_real(space, "focusing_ga")
        if self.population % 2:
            raise SettingError(f"method.population must be even for focusing_ga; got {self.population}")
        return self
