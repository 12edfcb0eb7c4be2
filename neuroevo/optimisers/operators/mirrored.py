"""Pairs of samples on opposite sides of a centre, as ES and ARS take them."""

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose
from neuroevo.optimisers.interface import Generation, Space
from neuroevo.optimisers.operators.gaussian import add_normal, check_real


def mirrored_samples(centre: np.ndarray, sigma: float, population: int, generation: Generation) -> np.ndarray:
    """(runs, population, genes): centre + sigma * direction for each direction, and then centre - the same.

    The standard normal directions (runs, population / 2, genes) go to `generation.notes`.
    """
    runs, genes = centre.shape
    directions = np.zeros((runs, population // 2, genes), np.float32)
    add_normal(directions, 1.0, generation, Purpose.SAMPLING)
    generation.notes.append(directions)
    samples = np.empty((runs, population, genes), np.float32)
    _mirror(centre, np.float32(sigma), directions, samples)
    return samples


def along_directions(weights: np.ndarray, generation: Generation) -> np.ndarray:
    """float32 (runs, genes): the sum of the generation's directions, each times its of `weights` (runs, directions)."""
    directions = generation.notes[0]
    total = np.zeros((len(directions), directions.shape[2]), np.float32)
    _add_up(directions, weights.astype(np.float32), total)
    return total


def finite(fitness: np.ndarray) -> np.ndarray:
    """float64 (runs, population), in which the finite fitness of each run goes from 0 to 1, or is all 0.

    NaN and minus infinity count as far below the lowest finite fitness as that lies below the highest, and plus
    infinity as far above the highest.
    """
    values = fitness.astype(np.float64)
    known = np.isfinite(values)
    low = values.min(axis=1, keepdims=True, where=known, initial=np.inf)
    span = values.max(axis=1, keepdims=True, where=known, initial=-np.inf) - low
    with np.errstate(invalid="ignore"):
        scaled = (values - low) / np.where(span > 0, span, 1)
    return np.where(known, scaled, np.where(values > 0, 2.0, -1.0))


def check_mirrored(space: Space, method: str, population: int) -> None:
    check_real(space, method)
    if population % 2:
        raise SettingError(f"method.population must be even for {method}, which samples in pairs; got {population}")


@kernel
def _mirror(centre: np.ndarray, sigma: np.float32, directions: np.ndarray, samples: np.ndarray) -> None:
    runs, pairs, genes = directions.shape
    for run in range(runs):
        for pair in range(pairs):
            for gene in range(genes):
                samples[run, pair, gene] = centre[run, gene] + sigma * directions[run, pair, gene]
                samples[run, pairs + pair, gene] = centre[run, gene] - sigma * directions[run, pair, gene]


@kernel
def _add_up(directions: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    """In a fixed order, where BLAS's would depend on the processor and on the other runs."""
    runs, count, genes = directions.shape
    for run in range(runs):
        for index in range(count):
            weight = weights[run, index]
            for gene in range(genes):
                total[run, gene] += weight * directions[run, index, gene]
