"""Who becomes a parent: the selection operators of Kassahun & Sommer, section 2.4.3.

All but the proportional one depend only on rank, so each is written as the chance of each rank, best first.
"""

import numpy as np

from neuroevo.core.alias import draw_alias
from neuroevo.core.errors import SettingError
from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, open_stream, random_bits
from neuroevo.optimisers.interface import Generation

MAX_POPULATION = 2**22  # `ranking` packs an index and random bits into 32


def truncation(population: int, parents: int) -> np.ndarray:
    return (np.arange(population) < parents) / parents


def tournament(population: int, size: int) -> np.ndarray:
    """The best of `size` drawn with replacement has rank i if all of them have rank i or worse, and not all worse."""
    no_better = np.arange(population, -1, -1) / population
    return -np.diff(no_better**size)


def linear_ranking(population: int, best_share: float) -> np.ndarray:
    """Eq. 2.25 and 2.26, where `best_share` is p+."""
    return np.linspace(best_share, 2 - best_share, population) / population


def exponential_ranking(population: int, bias: float) -> np.ndarray:
    """Eq. 2.27, read as (c - 1) c^(N - i) / (c^N - 1)."""
    return (bias - 1) * bias ** np.arange(population) / (bias**population - 1)


def proportional(fitness: np.ndarray) -> np.ndarray:
    """Eq. 2.24, for fitness (runs, population). NaN is never chosen; if all the rest are 0, they are equally likely."""
    valid = ~np.isnan(fitness)
    weights = np.where(valid, fitness, 0.0).astype(np.float64)
    if (weights < 0).any() or np.isinf(weights).any():
        raise SettingError(
            "method.selection=proportional needs a finite fitness of at least 0, and met "
            f"{weights.min() if (weights < 0).any() else np.inf:g}; use tournament or linear_ranking"
        )
    weights = np.where(weights.any(axis=1, keepdims=True), weights, valid)
    return weights / weights.sum(axis=1, keepdims=True)


def ranking(fitness: np.ndarray, generation: Generation) -> np.ndarray:
    """Indices into `fitness` (runs, population), best first. Ties fall at random, and NaN comes last."""
    index_mask = (1 << (fitness.shape[1] - 1).bit_length()) - 1
    order = np.empty(fitness.shape, np.int64)
    _sort_keys(in_float32(fitness).view(np.int32), generation.keys, generation.number, index_mask, order)
    order.sort(axis=1)
    order &= index_mask
    return order


def ranking_from(fitness: np.ndarray, first: int) -> np.ndarray:
    """As `ranking`, but ties go by index, and those from `first` on come before the others."""
    by_index = (first + np.arange(fitness.shape[1])) % fitness.shape[1]
    return by_index[np.argsort(-in_float32(fitness)[:, by_index], axis=1, kind="stable")]


def in_float32(fitness: np.ndarray) -> np.ndarray:
    """(runs, population) in the same order. A fitness that float32 might round becomes small whole numbers."""
    if fitness.dtype == np.float32:
        return np.ascontiguousarray(fitness)
    places = [np.unique(row, return_inverse=True)[1] for row in fitness]
    return np.where(np.isnan(fitness), np.nan, places).astype(np.float32)


@kernel
def _sort_keys(fitness_bits: np.ndarray, keys: np.ndarray, generation: int, index_mask: int, out: np.ndarray) -> None:
    """One integer a genome: its negated fitness, then random bits, then its index."""
    for run in range(len(out)):
        stream = open_stream(keys[run], generation, Purpose.TIES, 0)
        for i in range(out.shape[1]):
            size = fitness_bits[run, i] & 0x7FFFFFFF
            badness = size if fitness_bits[run, i] < 0 or size > 0x7F800000 else -size
            out[run, i] = badness << 32 | np.int64(random_bits(stream) >> np.uint64(32)) & ~index_mask | i


@kernel
def draw_parents(
    order: np.ndarray, tables: np.ndarray, elites: int, keys: np.ndarray, generation: int, parents: np.ndarray
) -> None:
    """Fill `parents` (runs, population, 2). An elite is both of its own parents.

    `tables` holds alias tables over ranks: one for all runs, or one for each.
    """
    for run in range(len(order)):
        stream, table = open_stream(keys[run], generation, Purpose.SELECTION, 0), tables[min(run, len(tables) - 1)]
        for child in range(parents.shape[1]):
            for side in range(2):
                parents[run, child, side] = order[
                    run, np.uint64(child) if child < elites else draw_alias(stream, table)
                ]
