"""EvoTorch's evolution strategies: each adapts a normal distribution over a network's weights."""

import contextlib
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, number, positive, probability, suited, whole
from neuroevo.evolution.breeding import MAX_POPULATION
from neuroevo.evolution.searching import (
    SearcherMethod,
    is_lost,
    origin_of,
    recalled,
    remember,
    retreat,
    usual_step_size,
)
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.population import no_champions

if TYPE_CHECKING:
    from neuroevo.evolution.searchers import Searcher

MAX_CORRELATED_WEIGHTS = 4096
"""A full covariance matrix takes memory as the square of this, and time as the cube."""


@dataclass(frozen=True, kw_only=True)
class Strategy(SearcherMethod):
    """The search starts in the middle of the genome's range, at given weights, or at the centre that it had reached.

    The step size and all else start afresh: by the end of a task they have shrunk around its optimum.
    """

    population: int | None = suited(None, whole(4, MAX_POPULATION))
    step_size: float | None = suited(None, positive)
    restart_after: int = suited(0, whole(0))

    @property
    def correlated(self) -> bool:
        """Whether the distribution has a full covariance matrix."""
        return False

    def population_size(self, task: Task) -> int:
        return self.population or 4 + int(3 * math.log(self.weight_count(task)))

    def first_step_size(self, task: Task) -> float:
        return self.step_size or usual_step_size(task)

    def options(self, task: Task) -> dict[str, Any]:
        """The settings in EvoTorch's words."""
        return {"popsize": self.population_size(task), "stdev_init": self.first_step_size(task)}

    def check(self, task: Task) -> None:
        super().check(task)
        if self.correlated and self.weight_count(task) > MAX_CORRELATED_WEIGHTS:
            raise SettingError(
                f"method={self.name} keeps a full covariance matrix, for at most {MAX_CORRELATED_WEIGHTS:,} weights; "
                f"this network has {self.weight_count(task):,}, so use method=snes or a smaller network"
            )

    def run_bytes(self, task: Task) -> int:
        genes = self.weight_count(task)
        return 4 * genes * (self.population_size(task) + 6 + 2 * genes * self.correlated)

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        state = {name: np.repeat(value[None], len(keys), axis=0) for name, value in self._fresh(task).items()}
        if carried:
            state["mu"][...], state["lost"][...] = carried["mu"], True
        return state | no_champions(state["mu"])

    def ask(self, block: Block, generation: int) -> np.ndarray:
        """With weights to start from, generation 0 also scores the centre itself, which no sample hits."""
        genomes = super().ask(block, generation)
        if generation or block.task.start is None:
            return genomes
        return np.concatenate([genomes, block.state["mu"][:, None]], axis=1)

    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None:
        sampled = slice(self.population_size(block.task))
        super().tell(block, genomes[:, sampled], fitness[:, sampled], generation)

    def _fresh(self, task: Task) -> State:
        """One run's state. "record" is the best fitness since the last restart, and "stalled" its age."""
        fresh = self.searcher(task).fresh
        progress = {"record": np.array(-np.inf, np.float32), "stalled": np.array(0), "lost": np.array(False)}
        return fresh | progress | {"mu": np.full_like(fresh["mu"], origin_of(task))}

    def learn(self, block: Block, run: int, note: Any, fitness: torch.Tensor) -> None:
        searcher, state = self.searcher(block.task), block.state
        if self.restart_after and _stalled_for(state, run, float(fitness.max())) >= self.restart_after:
            return self._restart(block, run)
        if is_lost(state, run, fitness):
            return retreat(state["mu"][run], block.task)
        with contextlib.suppress(torch.linalg.LinAlgError):
            memory = searcher.tell(recalled(state, run, searcher.fresh), note, fitness)
            if all(np.isfinite(value.numpy()).all() for value in memory.values()):
                return remember(state, run, memory)
        # The distribution has become too flat or too narrow for float32.
        self._restart(block, run, mu=state["mu"][run].copy())

    def _restart(self, block: Block, run: int, **kept: np.ndarray) -> None:
        for name, value in (self._fresh(block.task) | kept).items():
            block.state[name][run] = value


def _stalled_for(state: State, run: int, best: float) -> int:
    """Notes a generation's best fitness. Returns how many generations in a row have set no record."""
    state["stalled"][run] = 0 if best > state["record"][run] else state["stalled"][run] + 1
    state["record"][run] = max(best, state["record"][run])
    return state["stalled"][run]


@dataclass(frozen=True, kw_only=True)
class FlooredStrategy(Strategy):
    """One whose standard deviations EvoTorch can hold above a floor, so that it goes on exploring a plateau."""

    min_step_size: float | None = suited(None, number(0))

    floor_share: ClassVar[float] = 0.0
    """The floor unless it is set, as a share of the first step size."""

    def options(self, task: Task) -> dict[str, Any]:
        floor = self.floor_share * self.first_step_size(task) if self.min_step_size is None else self.min_step_size
        return super().options(task) | {"stdev_min": floor or None}


@dataclass(frozen=True, kw_only=True)
class CMAES(FlooredStrategy):
    """The covariance matrix adaptation evolution strategy."""

    separable: bool = suited(False, flag)

    name = "cmaes"

    @property
    def correlated(self) -> bool:
        return not self.separable

    def check(self, task: Task) -> None:
        super().check(task)
        if self.weight_count(task) < 2:
            raise SettingError("EvoTorch's CMA-ES needs two weights or more; for one weight use method=snes")

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Covariance

        return Covariance(self.weight_count(task), separable=self.separable, **self.options(task))


@dataclass(frozen=True, kw_only=True)
class SNES(FlooredStrategy):
    """The separable natural evolution strategy."""

    name = "snes"

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Gaussian, evotorch

        return Gaussian(evotorch.SNES, self.weight_count(task), **self.options(task))


@dataclass(frozen=True, kw_only=True)
class XNES(Strategy):
    """The exponential natural evolution strategy."""

    name = "xnes"

    @property
    def correlated(self) -> bool:
        return True

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Gaussian, LeanXNES

        return Gaussian(LeanXNES, self.weight_count(task), **self.options(task))


@dataclass(frozen=True, kw_only=True)
class PGPE(FlooredStrategy):
    """Policy gradients with parameter-based exploration, with mirrored samples and the ClipUp optimiser."""

    population: int = suited(100, whole(4, MAX_POPULATION))
    centre_rate: float | None = suited(None, positive)
    step_size_rate: float = suited(0.1, number(0))

    name = "pgpe"

    def check(self, task: Task) -> None:
        super().check(task)
        if self.population % 2:
            raise SettingError(f"method.population must be even for PGPE, which samples pairs; got {self.population}")

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Gaussian, evotorch

        genes = self.weight_count(task)
        radius = self.first_step_size(task) * math.sqrt(genes)  # of a sample's distance from the centre
        rates = {"center_learning_rate": self.centre_rate or radius / 30, "stdev_learning_rate": self.step_size_rate}
        return Gaussian(evotorch.PGPE, genes, **rates, **self.options(task))


@dataclass(frozen=True, kw_only=True)
class CEM(FlooredStrategy):
    """The cross-entropy method."""

    population: int = suited(100, whole(4, MAX_POPULATION))
    parents: float = suited(0.2, probability)

    name = "cem"
    floor_share = 1.0  # with less, it may settle before it has seen any reward

    def check(self, task: Task) -> None:
        super().check(task)
        if self.population * self.parents < 2:
            raise SettingError(
                f"CEM needs two parents to measure a spread, but method.parents={self.parents} of "
                f"method.population={self.population} is fewer; raise either"
            )

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Gaussian, evotorch

        return Gaussian(evotorch.CEM, self.weight_count(task), parenthood_ratio=self.parents, **self.options(task))
