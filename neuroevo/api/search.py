"""The genetic algorithm alone, behind ask and tell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.settings import filled, whole
from neuroevo.core.streams import run_keys
from neuroevo.evolution.breeding import Breeding
from neuroevo.evolution.mutation import random_genomes
from neuroevo.experiments.job import genome_settings
from neuroevo.experiments.specs import check_keywords
from neuroevo.genomes.weights import check_length
from neuroevo.methods.population import ALL_NAN


class Search:
    """Maximises any fitness function over vectors of `genes` weights.

    Populations are (population, genes), or (runs, population, genes) if `runs` is given. `operators` are the settings
    of `method=ga`, such as `population` and `mutation`; `genome` holds the `genome` settings.
    """

    def __init__(
        self,
        genes: int,
        *,
        runs: int | None = None,
        seed: int = 0,
        genome: str | Mapping[str, Any] | None = None,
        first_population: Tensor | None = None,
        **operators: Any,
    ) -> None:
        check_keywords("method", Breeding, operators)
        sizes = {} if first_population is None else {"population": torch.atleast_2d(first_population).shape[-2]}
        self.breeding = filled(Breeding(**operators), "method", sizes)
        self.codec = filled(genome_settings(genome), "genome", {}).codec()
        self.breeding.check_operators(self.codec)
        self._runs = () if runs is None else (whole(1)("runs", runs),)
        self._keys = run_keys(whole(0, 2**63 - 1)("seed", seed), runs or 1)
        self._genomes = random_genomes(self.codec, self._keys, self.breeding.population, whole(1)("genes", genes))
        if first_population is not None:
            self._genomes[...] = self.codec.encode(self._checked(first_population))
        self._best = self._genomes[:, 0].copy()
        self._best_fitness = np.full(len(self._keys), np.nan, np.float32)
        self.generation = 0

    def _checked(self, population: Tensor) -> np.ndarray:
        check_length(population.shape[-1], self._genomes.shape[-1])
        if population.shape[:-1] not in ((self.breeding.population,), (*self._runs, self.breeding.population)):
            raise SettingError(
                f"first_population has shape {tuple(population.shape)}; give {self.breeding.population} genomes a run"
            )
        return population.detach().cpu().float().numpy()

    def _shaped(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).reshape((*self._runs, *array.shape[1:]))

    def ask(self) -> Tensor:
        """The weights to score. Asking again before `tell` gives the same ones."""
        return self._shaped(self.codec.decode(self._genomes))

    def tell(self, fitness: Any) -> None:
        """One fitness for each genome that was asked for. Higher is better, and NaN is worst."""
        scores = torch.as_tensor(fitness).detach().cpu().float().contiguous().numpy()
        if scores.shape != (needed := (*self._runs, self.breeding.population)):
            raise SettingError(f"tell needs a fitness of shape {needed}; got {scores.shape}")
        scores = scores.reshape(len(self._keys), -1)
        top = np.fmax.reduce(scores, axis=1)
        if np.isnan(top).any():
            raise NeuroevoError(ALL_NAN)
        improved = np.flatnonzero(~(top <= self._best_fitness))
        self._best[improved] = self._genomes[improved, (scores[improved] == top[improved, None]).argmax(axis=1)]
        self._best_fitness[improved] = top[improved]
        self.generation += 1
        self._genomes = self.breeding.breed(self.codec, self._genomes, scores, self._keys, self.generation)

    @property
    def best(self) -> Tensor:
        """The weights with the highest fitness told so far."""
        return self._shaped(self.codec.decode(self._best))

    @property
    def best_fitness(self) -> Tensor:
        return self._shaped(self._best_fitness.copy())

    def state_dict(self) -> dict[str, Tensor]:
        """With the same settings, all that is needed to go on."""
        arrays = {"genomes": self._genomes, "best": self._best, "best_fitness": self._best_fitness}
        return {name: torch.tensor(value) for name, value in (arrays | {"generation": self.generation}).items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        check_length(state["genomes"].shape[-1], self._genomes.shape[-1])
        self._genomes[...], self._best[...] = state["genomes"].numpy(), state["best"].numpy()
        self._best_fitness[...], self.generation = state["best_fitness"].numpy(), int(state["generation"])
