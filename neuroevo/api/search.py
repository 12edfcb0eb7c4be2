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
from neuroevo.genomes.codecs import Real
from neuroevo.genomes.weights import check_length
from neuroevo.methods.population import ALL_NAN


class Search:
    """Maximises any fitness function over vectors of `genes` weights.

    Populations are (population, genes), or (runs, population, genes) if `runs` is given. `operators` are the settings
    of `method=ga`, such as `population` and `mutation`; `genome` holds the `genome` settings. The genome is
    of bits, unless a `first_population` or a mutation of your own is given, which bits would round.
    """

    def __init__(
        self,
        genes: int,
        *,
        runs: int | None = None,
        seed: int = 0,
        genome: str | Mapping[str, Any] | None = None,
        first_population: Tensor | np.ndarray | None = None,
        **operators: Any,
    ) -> None:
        check_keywords("method", Breeding, operators)
        first = None if first_population is None else _numbers("first_population", first_population)
        sizes = {} if first is None else {"population": np.atleast_2d(first).shape[-2]}
        self.breeding = filled(Breeding(**operators), "method", sizes)
        asked = genome_settings(genome)
        implied = asked.implied_kind(self.breeding.mutation_kind, given_weights=first is not None)
        self.codec = filled(asked, "genome", implied).codec()
        self.breeding.check_operators(self.codec)
        self._runs = () if runs is None else (whole(1)("runs", runs),)
        self._keys = run_keys(whole(0, 2**63 - 1)("seed", seed), runs or 1)
        self._genomes = random_genomes(self.codec, self._keys, self.breeding.population, whole(1)("genes", genes))
        if first is not None:
            self._genomes[...] = self._encoded(np.atleast_2d(first))
        self._best = self._genomes[:, 0].copy()
        self._best_fitness = np.full(len(self._keys), np.nan, np.float32)
        self.generation = 0

    def _encoded(self, population: np.ndarray) -> np.ndarray:
        check_length(population.shape[-1], self._genomes.shape[-1])
        if population.shape[:-1] not in ((self.breeding.population,), (*self._runs, self.breeding.population)):
            raise SettingError(
                f"first_population has shape {population.shape}; give {self.breeding.population} genomes a run"
            )
        if not np.isfinite(population).all():
            raise SettingError("first_population includes NaN or infinity; give finite numbers")
        self.codec.check_range(population, "the values of first_population")
        genes = self.codec.encode(population)
        if isinstance(self.codec, Real) and (np.spacing(abs(genes)) > 2 * self.breeding.sigma).any():
            raise SettingError(
                f"first_population reaches {abs(genes).max():g}, where float32 would round steps of "
                f"sigma={self.breeding.sigma:g} away; raise sigma, or search over offsets from it"
            )
        return genes

    def _shaped(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).reshape((*self._runs, *array.shape[1:]))

    def ask(self) -> Tensor:
        """The weights to score. Asking again before `tell` gives the same ones."""
        return self._shaped(self.codec.decode(self._genomes))

    def tell(self, fitness: Any) -> None:
        """One fitness for each genome that was asked for. Higher is better, NaN is worst, and every digit counts."""
        scores = _numbers("fitness", fitness)
        if scores.shape != (needed := (*self._runs, self.breeding.population)):
            raise SettingError(f"tell needs a fitness of shape {needed}; got {scores.shape}")
        scores = scores.reshape(len(self._keys), -1)
        top = np.fmax.reduce(scores, axis=1)
        if np.isnan(top).any():
            raise NeuroevoError(ALL_NAN)
        self._best_fitness = self._best_fitness.astype(np.result_type(self._best_fitness, scores))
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
        genomes = state["genomes"].numpy()
        if (genomes.shape, genomes.dtype) != (self._genomes.shape, self._genomes.dtype):
            raise SettingError("the state has other runs, population or genome; make the Search as it was made before")
        self._genomes[...], self._best[...] = genomes, state["best"].numpy()
        self._best_fitness, self.generation = state["best_fitness"].numpy().copy(), int(state["generation"])


def _numbers(name: str, values: Any) -> np.ndarray:
    """A tensor, an array or nested lists of numbers as a contiguous array, in no less precision than they had."""
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    elif isinstance(values, list | tuple):
        values = [_numbers(name, each) if isinstance(each, Tensor | list | tuple) else each for each in values]
    try:
        array = np.asarray(values.numpy() if isinstance(values, Tensor) else values, order="C")
    except ValueError:
        raise SettingError(f"the rows of {name} differ in length; give them all the same") from None
    if array.dtype.kind not in "fiub":
        raise SettingError(f"{name} must be real numbers; got {array.dtype}")
    return array
