"""The memory of Beigi et al., section 2: the best genome of each earlier task, some of which come back on a new one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import setting, unless_zero, whole
from neuroevo.core.streams import Purpose, Stream, below, open_stream
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Metrics, State
from neuroevo.optimisers.operators.selection import ranking


@dataclass(frozen=True, kw_only=True)
class Archive:
    """An archive is an array (runs, stored, genes), oldest first. It grows by one genome a task, up to its size."""

    archive: int = setting(100, whole(0, 100_000))
    recall: int = setting(10, whole(0), unless_zero("archive"))

    def archived(self, archive: np.ndarray, best: np.ndarray) -> np.ndarray:
        """The archive after a change of task, given the last task's `best` (runs, genes): first in, first out."""
        stored = np.concatenate([archive, best[:, None]], axis=1)
        return np.ascontiguousarray(stored[:, max(0, stored.shape[1] - self.archive) :])

    def recalled(self, archive: np.ndarray, keys: np.ndarray, population: int) -> np.ndarray:
        """Different genomes drawn at random from each run's archive. They take at most half of the population."""
        order = random_orders(archive.shape[1], keys, 0, Purpose.ARCHIVE)
        return np.take_along_axis(archive, order[:, : min(self.recall, population // 2), None], axis=1)

    def begin(self, carried: State | None, first_population: Callable[[], np.ndarray]) -> State:
        """The `genomes` and the `archive` at the start of a task."""
        if carried:
            return {"genomes": carried["genomes"], "archive": self.archived(carried["archive"], carried["best"])}
        genomes = first_population()
        return {"genomes": genomes, "archive": genomes[:, :0].copy()}


def with_recalled(fitness: np.ndarray, population: int, generation: Generation) -> np.ndarray:
    """Indices (runs, population) into `fitness`, in which the recalled genomes come last. They replace the worst."""
    kept, recalled = ranking(fitness[:, :population], generation), np.arange(population, fitness.shape[1])
    kept[:, population - len(recalled) :] = recalled
    return kept


def keep_survivors(state: State, scores: Scores, survivors: np.ndarray) -> Metrics:
    """Makes the scored genomes at the indices `survivors` (runs, population) the population."""
    kept = np.arange(len(survivors))[:, None], survivors
    state["genomes"][...] = scores.genomes[kept]
    return {"selected_steps": scores.steps[kept].mean(axis=1, dtype=np.float64)}


def random_orders(count: int, keys: np.ndarray, generation: int, purpose: Purpose) -> np.ndarray:
    """A permutation of `count` for each run."""
    orders = np.empty((len(keys), count), np.int64)
    _fill_orders(keys, generation, int(purpose), orders)
    return orders


@kernel
def _fill_orders(keys: np.ndarray, generation: int, purpose: int, orders: np.ndarray) -> None:
    for run in range(len(keys)):
        fill_order(orders[run], open_stream(keys[run], generation, purpose, 0))


@kernel
def fill_order(order: np.ndarray, stream: Stream) -> None:
    """A random permutation, by the inside-out shuffle."""
    for index in range(len(order)):
        other = below(stream, index + 1)
        order[index] = order[other]
        order[other] = index
