"""EvoTorch's evolution strategies: each adapts a normal distribution over the genes."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, number, positive, probability, setting, whole
from neuroevo.engine.base import Scores
from neuroevo.optimisers.evotorch import searching
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.optimisers.operators.selection import MAX_POPULATION

if TYPE_CHECKING:
    from neuroevo.optimisers.evotorch.searchers import DistributionSearcher

MAX_CORRELATED_WEIGHTS = 4096
"""A full covariance matrix takes memory as the square of this, and time as the cube."""


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """The search starts in the middle of the genome's range, at given weights, or at the centre that it had reached.

    The step size and all else start afresh: by the end of a task they have shrunk around its optimum.
    """

    population: int = setting(None, whole(4, MAX_POPULATION))
    step_size: float = setting(None, positive)
    restart_after: int = setting(0, whole(0))

    needs_numbers, inherits, threaded = True, False, False  # the work is in Python, and all runs share one searcher

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        state = {name: np.repeat(value[None], len(keys), axis=0) for name, value in self._fresh(space).items()}
        if carried:
            state["mu"][...], state["lost"][...] = carried["mu"], True
        return state

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        """With weights to start from, generation 0 also scores the centre itself, which no sample hits."""
        genomes = searching.ask_each_run(self._searcher(generation.space.genes), state, generation)
        if generation.number or generation.space.start is None:
            return genomes
        return np.concatenate([genomes, state["mu"][:, None]], axis=1)

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        sampled = scores.fitness[:, : self.population]
        bests = np.fmax.reduce(sampled, axis=1, dtype=np.float32, initial=-np.inf)
        with searching.repeatable_torch():
            for run, fitness in enumerate(searching.nan_last(sampled)):
                if self.restart_after and _stalled_for(state, run, bests[run]) >= self.restart_after:
                    self._restart(state, run, generation.space)
                else:
                    self._update(state, run, generation, torch.from_numpy(fitness))

    def _update(self, state: State, run: int, generation: Generation, fitness: torch.Tensor) -> None:
        searcher = self._searcher(generation.space.genes)
        if searching.is_lost(state, run, fitness):
            return searching.retreat(state["mu"][run], generation.space)
        with contextlib.suppress(torch.linalg.LinAlgError):
            memory = searcher.tell(searching.recalled(state, run, searcher.fresh), generation.notes[run], fitness)
            if all(np.isfinite(value.numpy()).all() for value in memory.values()):
                return searching.remember(state, run, memory)
        # The distribution has become too flat or too narrow for float32.
        self._restart(state, run, generation.space, mu=state["mu"][run].copy())

    def _restart(self, state: State, run: int, space: Space, **kept: np.ndarray) -> None:
        for name, value in (self._fresh(space) | kept).items():
            state[name][run] = value

    def _fresh(self, space: Space) -> State:
        """One run's state. "record" is the best fitness since the last restart, and "stalled" its age."""
        fresh = self._searcher(space.genes).fresh
        progress = {"record": np.array(-np.inf, np.float32), "stalled": np.array(0), "lost": np.array(False)}
        return fresh | progress | {"mu": np.full_like(fresh["mu"], searching.origin_of(space))}

    @functools.cached_property
    def _searcher(self) -> Callable[[int], DistributionSearcher]:
        """For a number of genes. EvoTorch takes seconds to import, so that waits until here."""
        from neuroevo.optimisers.evotorch.searchers import distribution_searcher

        options = {"popsize": self.population, "stdev_init": self.step_size, **self.options}
        return functools.cache(functools.partial(distribution_searcher, self.algorithm, **options))

    algorithm = ""  # EvoTorch's name for it

    @property
    def options(self) -> dict[str, Any]:
        """Its further settings, in EvoTorch's words."""
        return {}

    @property
    def correlated(self) -> bool:
        """Whether the distribution has a full covariance matrix."""
        return self.algorithm in ("CMAES", "XNES") and not self.options.get("separable")

    def centre(self, space: Space, state: State) -> np.ndarray:
        return state["mu"]

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return 4 * space.genes * (self.population + 6 + 2 * space.genes * self.correlated), self.population

    def settled(self, space: Space) -> Self:
        if searching.real_range(space).draw != "uniform":
            raise SettingError(f"method={self.algorithm.lower()} starts in the range's middle; leave out genome.draw")
        if self.correlated and space.genes > MAX_CORRELATED_WEIGHTS:
            raise SettingError(
                f"method={self.algorithm.lower()} keeps a full covariance matrix, for at most "
                f"{MAX_CORRELATED_WEIGHTS:,} weights; here are {space.genes:,}, so use method=snes or a smaller network"
            )
        usual_step_size, usual_population = searching.usual_step_size(space), 4 + int(3 * math.log(space.genes))
        return replace(
            self, population=self.population or usual_population, step_size=self.step_size or usual_step_size
        )


def _stalled_for(state: State, run: int, best: float) -> int:
    """Notes a generation's best fitness. Returns how many generations in a row have set no record."""
    state["stalled"][run] = 0 if best > state["record"][run] else state["stalled"][run] + 1
    state["record"][run] = max(best, state["record"][run])
    return state["stalled"][run]


@dataclass(frozen=True, kw_only=True)
class CMAES(Strategy):
    """The covariance matrix adaptation evolution strategy."""

    min_step_size: float = setting(0.0, number(0))
    separable: bool = setting(False, flag)

    algorithm = "CMAES"

    @property
    def options(self) -> dict[str, Any]:
        return {"stdev_min": self.min_step_size or None, "separable": self.separable}

    def settled(self, space: Space) -> Self:
        if space.genes < 2:
            raise SettingError("EvoTorch's CMA-ES needs two weights or more; for one weight use method=snes")
        return super().settled(space)


@dataclass(frozen=True, kw_only=True)
class SNES(Strategy):
    """The separable natural evolution strategy."""

    min_step_size: float = setting(0.0, number(0))

    algorithm = "SNES"

    @property
    def options(self) -> dict[str, Any]:
        return {"stdev_min": self.min_step_size or None}


class XNES(Strategy):
    """The exponential natural evolution strategy."""

    algorithm = "XNES"


@dataclass(frozen=True, kw_only=True)
class PGPE(Strategy):
    """Policy gradients with parameter-based exploration, with mirrored samples and the ClipUp optimiser."""

    population: int = setting(100, whole(4, MAX_POPULATION))
    min_step_size: float = setting(0.0, number(0))
    centre_rate: float = setting(None, positive)
    step_size_rate: float = setting(0.1, number(0))

    algorithm = "PGPE"

    @property
    def options(self) -> dict[str, Any]:
        return {
            "stdev_min": self.min_step_size or None,
            "center_learning_rate": self.centre_rate,
            "stdev_learning_rate": self.step_size_rate,
        }

    def settled(self, space: Space) -> Self:
        if self.population % 2:
            raise SettingError(f"method.population must be even for PGPE, which samples pairs; got {self.population}")
        settled = super().settled(space)
        radius = settled.step_size * math.sqrt(space.genes)  # of a sample's distance from the centre
        return replace(settled, centre_rate=self.centre_rate or radius / 30)


@dataclass(frozen=True, kw_only=True)
class CEM(Strategy):
    """The cross-entropy method."""

    population: int = setting(100, whole(4, MAX_POPULATION))
    min_step_size: float = setting(None, number(0))
    parents: float = setting(0.2, probability)

    algorithm = "CEM"

    @property
    def options(self) -> dict[str, Any]:
        return {"stdev_min": self.min_step_size or None, "parenthood_ratio": self.parents}

    def settled(self, space: Space) -> Self:
        """With a floor below its first step size, it may settle before it has seen any reward."""
        if self.population * self.parents < 2:
            raise SettingError(
                f"CEM needs two parents to measure a spread, but method.parents={self.parents} of "
                f"method.population={self.population} is fewer; raise either"
            )
        settled = super().settled(space)
        return replace(settled, min_step_size=settled.step_size if self.min_step_size is None else self.min_step_size)
