"""What the methods from EvoTorch share. This module, and those of the methods, import without EvoTorch."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.streams import Purpose, subkeys
from neuroevo.core.threads import torch_on_one_thread
from neuroevo.genomes.codecs import Real
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.networks import NetworkMethod

if TYPE_CHECKING:
    from neuroevo.evolution.searchers import Memory, Searcher

RETREAT = 0.2
WARM_STEP_SHARE = 0.1
"""Of the usual step size. The whole of it would drown the weights that a search is given to start from."""


@dataclass(frozen=True, kw_only=True)
class SearcherMethod(NetworkMethod):
    """Asks a searcher for each run's genomes in turn, so that one call of the engine scores them all."""

    defaults = {"kind": "real"}

    @abstractmethod
    def make_searcher(self, task: Task) -> Searcher: ...

    @abstractmethod
    def learn(self, block: Block, run: int, note: Any, fitness: torch.Tensor) -> None:
        """Tell the searcher one run's fitness, and put what it has learned in the state."""

    def check(self, task: Task) -> None:
        if not isinstance(task.codec, Real):
            raise SettingError(
                f"method={self.name} searches over real numbers, not bits; use genome=real, or method=ga"
            )

    def threaded(self, task: Task) -> bool:
        return False  # the work is in Python, and all runs share one searcher

    def searcher(self, task: Task) -> Any:
        key = self.weight_count(task), task.codec
        if key not in self._searchers:
            self._searchers[key] = self.make_searcher(task)
        return self._searchers[key]

    @functools.cached_property
    def _searchers(self) -> dict[Any, Searcher]:
        return {}

    @functools.cached_property
    def _notes(self) -> list[Any]:
        """What `ask` leaves for the `tell` of the same generation."""
        return []

    def ask(self, block: Block, generation: int) -> np.ndarray:
        searcher = self.searcher(block.task)
        samples = []
        self._notes.clear()
        with _repeatable_torch():
            for run, seed in enumerate(subkeys(block.keys, generation, Purpose.SAMPLING).tolist()):
                searcher.problem.manual_seed(seed)
                genomes, note = searcher.ask(recalled(block.state, run, searcher.sampled_from))
                samples.append(genomes.numpy())
                self._notes.append(note)
        return np.array(samples, order="C") if samples else np.empty((0, 1, self.weight_count(block.task)), np.float32)

    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None:
        with _repeatable_torch():
            for run, scores in enumerate(nan_last(fitness)):
                self.learn(block, run, self._notes[run], torch.from_numpy(scores))
        self._notes.clear()


def origin_of(task: Task) -> np.ndarray | float:
    """Where a fresh search starts."""
    return (task.codec.low + task.codec.high) / 2 if task.start is None else task.start


def usual_step_size(task: Task) -> float:
    return (task.codec.high - task.codec.low) / 4 * (1 if task.start is None else WARM_STEP_SHARE)


def is_lost(state: State, run: int, fitness: torch.Tensor) -> bool:
    """A run is lost from a task switch until the genomes of a generation first differ in fitness."""
    state["lost"][run] = state["lost"][run] and bool(fitness.min() == fitness.max())
    return state["lost"][run]


def retreat(weights: np.ndarray, task: Task) -> None:
    """Moves a lost run's weights, in place, toward where a new search would start.

    They may lie so deep among saturated units that every sample behaves alike, and nothing could be learned there.
    """
    weights += RETREAT * (origin_of(task) - weights)


def nan_last(fitness: np.ndarray) -> np.ndarray:
    """EvoTorch would rank NaN first."""
    return np.fmax(fitness, -np.inf)


def recalled(state: State, run: int, names: Iterable[str]) -> Memory:
    """Copies, since BLAS may round differently at another alignment."""
    return {name: torch.from_numpy(state[name][run, ...]).clone() for name in names}


def remember(state: State, run: int, memory: Memory) -> None:
    for name, value in memory.items():
        state[name][run] = value.numpy()


@contextlib.contextmanager
def _repeatable_torch() -> Iterator[None]:
    """One thread, since torch's sums depend on how many share them.

    The global generator is put back: EvoTorch draws dummy numbers from it, even with a generator of its own.
    """
    generator = torch.get_rng_state()
    try:
        with torch.no_grad(), torch_on_one_thread():
            yield
    finally:
        torch.set_rng_state(generator)
