"""An optimiser alone, behind ask and tell: the user is its evaluator."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.presets import OF_METHODS, scoped
from neuroevo.core.settings import idle_settings, whole
from neuroevo.core.streams import run_keys
from neuroevo.engine.base import Scores
from neuroevo.experiments import catalog, storage
from neuroevo.experiments.choices import MethodChoice, Named
from neuroevo.experiments.methods import Choice, asked_of_genome, genome_for
from neuroevo.genomes.codecs import Real
from neuroevo.genomes.weights import check_length
from neuroevo.optimisers.interface import ALL_NAN, Generation, Space

OF_OPTIMISER = "optimiser/"


class Search:
    """Maximises any fitness function over vectors of `genes` weights.

    `method` is an optimiser, given as to `evolve`, and `settings` are its own, such as `population`. `genome` holds the
    `genome` settings. The GA's genome is of bits, unless a `first_population` or a mutation of your own is given, which
    bits would round. Populations are (population, genes), or (runs, population, genes) if `runs` is given.
    """

    def __init__(
        self,
        genes: int,
        *,
        method: MethodChoice = "ga",
        runs: int | None = None,
        seed: int = 0,
        genome: Named | None = None,
        first_population: Tensor | np.ndarray | None = None,
        **settings: Any,
    ) -> None:
        choice = Choice.of((dict(method) if isinstance(method, Mapping) else {"name": method}) | settings)
        if not choice.evaluator or catalog.name_of("method", choice.algorithm) not in ("", choice.name):
            raise SettingError(f"method={choice.name} needs a world; Search takes an optimiser, such as ga or cmaes")
        first = None if first_population is None else np.atleast_2d(_numbers("first_population", first_population))
        defaults = scoped(OF_METHODS, [choice.name]) | ({} if first is None else {"population": first.shape[-2]})
        asked = asked_of_genome(genome)
        coding = genome_for(asked, choice, defaults, given_weights=first is not None)
        self.codec = coding.codec()
        self._space = Space(self.codec, whole(1)("genes", genes))
        self.optimiser = choice.optimiser(defaults, set(), {})[0].settled(self._space)
        for chosen, part in ((choice.given, self.optimiser), (asked, coding)):
            for name, remedy in idle_settings(part).items():
                if chosen.get(name) is not None:
                    raise SettingError(f"{name} would have no effect; it counts only with {remedy}")
        self._runs = () if runs is None else (whole(1)("runs", runs),)
        self._keys = run_keys(whole(0, 2**63 - 1)("seed", seed), runs or 1)
        self._state = self.optimiser.begin(self._space, self._keys, None)
        if first is not None:
            self._start_with(first, choice.name)
        self._best = np.zeros((len(self._keys), genes), self.codec.dtype)
        self._best_fitness = np.full(len(self._keys), np.nan, np.float32)
        self._draw(0)

    def _start_with(self, population: np.ndarray, method: str) -> None:
        if (genomes := self._state.get("genomes")) is None:
            raise SettingError(f"method={method} takes no first_population; those that keep genomes, such as ga, do")
        check_length(population.shape[-1], self._space.genes)
        if population.shape[:-1] not in ((genomes.shape[1],), (*self._runs, genomes.shape[1])):
            raise SettingError(f"first_population has shape {population.shape}; give {genomes.shape[1]} genomes a run")
        if not np.isfinite(population).all():
            raise SettingError("first_population includes NaN or infinity; give finite numbers")
        self.codec.check_range(population, "the values of first_population")
        genomes[...], sigma = self.codec.encode(population), getattr(self.optimiser, "sigma", np.inf)
        if isinstance(self.codec, Real) and (np.spacing(abs(genomes)) > 2 * sigma).any():
            raise SettingError(
                f"first_population reaches {abs(genomes).max():g}, where float32 would round steps of "
                f"sigma={sigma:g} away; raise sigma, or search over offsets from it"
            )

    def _draw(self, number: int) -> None:
        self._now = Generation(self._space, self._keys, number)
        self._genomes = self.optimiser.ask(self._state, self._now)

    def _shaped(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).reshape((*self._runs, *array.shape[1:]))

    def ask(self) -> Tensor:
        """The weights (population, genes) to score. Asking again before `tell` gives the same ones."""
        return self._shaped(self.codec.decode(self._genomes))

    def tell(self, fitness: Any) -> None:
        """One fitness for each genome that was asked for. Higher is better, NaN is worst, and every digit counts."""
        scores = _numbers("fitness", fitness)
        if scores.shape != (needed := (*self._runs, self._genomes.shape[1])):
            raise SettingError(f"tell needs a fitness of shape {needed}; got {scores.shape}")
        scores = scores.reshape(len(self._keys), -1)
        top = np.fmax.reduce(scores, axis=1)
        if np.isnan(top).any():
            raise NeuroevoError(ALL_NAN)
        self._best_fitness = self._best_fitness.astype(np.result_type(self._best_fitness, scores))
        improved = np.flatnonzero(~(top <= self._best_fitness))
        self._best[improved] = self._genomes[improved, (scores[improved] == top[improved, None]).argmax(axis=1)]
        self._best_fitness[improved] = top[improved]
        if hasattr(self.optimiser, "selection"):  # the GA, which keeps the fitness until it breeds
            self._state["fitness"] = np.empty_like(scores)
        unknown = np.full(scores.shape, np.nan, np.float32)
        self.optimiser.tell(self._state, self._now, Scores(scores, unknown, unknown, unknown, unknown, self._genomes))
        self._draw(self.generation + 1)

    @property
    def generation(self) -> int:
        """How many have been told."""
        return self._now.number

    @property
    def best(self) -> Tensor:
        """The weights (genes,) with the highest fitness told so far."""
        return self._shaped(self.codec.decode(self._best))

    @property
    def best_fitness(self) -> Tensor:
        """Theirs, or NaN before the first `tell`."""
        return self._shaped(self._best_fitness.copy())

    def state_dict(self) -> dict[str, Tensor]:
        """With the same settings, all that is needed to go on."""
        arrays = {"genomes": self._genomes, "best": self._best, "best_fitness": self._best_fitness}
        arrays |= {OF_OPTIMISER + name: array for name, array in storage.flat(self._state)}
        return {name: torch.tensor(value) for name, value in (arrays | {"generation": self.generation}).items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Goes on from a `state_dict`. That of release 0.1.0 has only the GA's next genomes, which suffice."""
        arrays = {name: value.numpy().copy() for name, value in state.items()}
        inner = storage.nested(
            {k.removeprefix(OF_OPTIMISER): x for k, x in arrays.items() if k.startswith(OF_OPTIMISER)}
        )
        inner = inner or {
            "genomes": arrays["genomes"].copy(),
            "fitness": np.zeros(arrays["genomes"].shape[:2], np.float32),
        }
        check_length(arrays["best"].shape[-1], self._space.genes)
        if _layout(inner | {"best": arrays["best"]}) != _layout(self._state | {"best": self._best}):
            raise SettingError("the state has other runs, population or genome; make the Search as it was made before")
        self._state, self._best, self._best_fitness = inner, arrays["best"], arrays["best_fitness"]
        self._draw(int(arrays["generation"]))
        self._genomes = arrays["genomes"]


def _layout(state: Mapping[str, np.ndarray]) -> dict[str, object]:
    return {name: (array.shape, name == "fitness" or array.dtype) for name, array in state.items()}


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
