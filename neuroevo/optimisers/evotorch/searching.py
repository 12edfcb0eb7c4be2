"""What the optimisers from EvoTorch share: asking one searcher for each run in turn, and helping lost runs."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.streams import Purpose
from neuroevo.core.threads import torch_on_one_thread
from neuroevo.genomes.codecs import Real
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.optimisers.operators.selection import in_float32

if TYPE_CHECKING:
    from neuroevo.optimisers.evotorch.searchers import Memory, Searcher

RETREAT = 0.2
WARM_STEP_SHARE = 0.1
"""Of the usual step size. The whole of it would drown the weights that a search is given to start from."""


def ask_each_run(searcher: Searcher, state: State, generation: Generation) -> np.ndarray:
    """The genomes (runs, population, genes). The searcher's note on each run goes to `generation.notes`."""
    samples = []
    with repeatable_torch():
        for run, seed in enumerate(generation.seeds(Purpose.SAMPLING)):
            searcher.problem.manual_seed(seed)
            genomes, note = searcher.ask(recalled(state, run, searcher.sampled_from))
            samples.append(genomes.numpy())
            generation.notes.append(note)
    return np.array(samples, order="C") if samples else np.empty((0, 1, generation.space.genes), np.float32)


def real_range(space: Space) -> Real:
    if not isinstance(space.codec, Real):
        raise SettingError("EvoTorch's methods search over real numbers, not bits; use genome=real, or method=ga")
    return space.codec


def origin_of(space: Space) -> np.ndarray | float:
    """Where a fresh search starts."""
    return (real_range(space).low + real_range(space).high) / 2 if space.start is None else space.start


def usual_step_size(space: Space) -> float:
    return (real_range(space).high - real_range(space).low) / 4 * (1 if space.start is None else WARM_STEP_SHARE)


def is_lost(state: State, run: int, fitness: torch.Tensor) -> bool:
    """A run is lost from a task switch until the genomes of a generation first differ in fitness."""
    state["lost"][run] = state["lost"][run] and bool(fitness.min() == fitness.max())
    return state["lost"][run]


def retreat(weights: np.ndarray, space: Space) -> None:
    """Moves a lost run's weights, in place, toward where a new search would start.

    They may lie so deep among saturated units that every sample behaves alike, and nothing could be learned there.
    """
    weights += RETREAT * (origin_of(space) - weights)


def nan_last(fitness: np.ndarray) -> np.ndarray:
    """float32 (runs, population) in the same order, but for NaN, which EvoTorch would rank first."""
    return np.fmax(in_float32(fitness), -np.inf)


def recalled(state: State, run: int, names: Iterable[str]) -> Memory:
    """Copies, since BLAS may round differently at another alignment."""
    return {name: torch.from_numpy(state[name][run, ...]).clone() for name in names}


def remember(state: State, run: int, memory: Memory) -> None:
    for name, value in memory.items():
        state[name][run] = value.numpy()


@contextlib.contextmanager
def repeatable_torch() -> Iterator[None]:
    """One thread, since torch's sums depend on how many share them.

    The global generator is put back: EvoTorch draws dummy numbers from it, even with a generator of its own.
    """
    with torch.random.fork_rng(devices=[]), torch.no_grad(), torch_on_one_thread():
        yield
