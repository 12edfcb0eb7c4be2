"""Normal noise on every gene, and the first weights of a search among real numbers."""

import functools

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from neuroevo.core.errors import SettingError
from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, open_stream, random_bits, uniforms
from neuroevo.genomes.codecs import Real
from neuroevo.optimisers.interface import Generation, Space

QUANTILE_BITS = 16
"""A number is one of this many quantiles, which reach 4.3 deviations. That is 30 times as fast as computing one."""

LECUN_CUT, LECUN_DEVIATION = 2.0, 0.87962566
"""Fresh weights are normal, cut off at two deviations, which leaves this one."""


def add_normal(
    genomes: np.ndarray, sigma: ArrayLike, generation: Generation, purpose: Purpose = Purpose.MUTATION
) -> None:
    """In place. `sigma` is broadcast to the (runs, population) of float32 `genomes` (runs, population, genes)."""
    sigmas = np.full(genomes.shape[:2], sigma, np.float32)
    _add_normal(genomes, sigmas, _quantiles(), generation.keys, generation.number, int(purpose))


def mutants(genomes: np.ndarray, chosen: np.ndarray, sigma: ArrayLike, generation: Generation) -> np.ndarray:
    """Copies of the `genomes` at the indices `chosen` (runs, children), with noise. A `sigma` of 0 adds none."""
    children = genomes[np.arange(len(genomes))[:, None], chosen]
    add_normal(children, sigma, generation)
    return children


def drawn_weights(space: Space, keys: np.ndarray, count: int) -> np.ndarray:
    """float32 (runs, count, genes) for `genome.draw=normal` or `lecun`: noise about 0, or about one fresh network."""
    assert isinstance(space.codec, Real)
    weights = np.zeros((len(keys), count, space.genes), np.float32)
    if space.codec.draw == "lecun" and space.inputs is not None:
        edge = ndtr(-LECUN_CUT)
        normal = ndtri(edge + (1 - 2 * edge) * uniforms(keys, 0, Purpose.FIRST_POPULATION, space.genes))
        weights[...] = (normal / LECUN_DEVIATION / np.sqrt(space.inputs))[:, None]
    add_normal(weights, space.codec.spread, Generation(space, keys, 1), Purpose.FIRST_POPULATION)
    return weights


def check_real(space: Space, method: str) -> None:
    if not isinstance(space.codec, Real):
        raise SettingError(f"method={method} searches over real numbers, not bits; use genome=real, or method=ga")


@functools.cache
def _quantiles() -> np.ndarray:
    return ndtri((np.arange(2**QUANTILE_BITS) + 0.5) / 2**QUANTILE_BITS).astype(np.float32)


@kernel
def _add_normal(
    genomes: np.ndarray, sigmas: np.ndarray, quantiles: np.ndarray, keys: np.ndarray, generation: int, purpose: int
) -> None:
    runs, population, genes = genomes.shape
    mask, width, whole = np.uint64(2**QUANTILE_BITS - 1), np.uint64(QUANTILE_BITS), genes // 4
    for run in range(runs):
        stream = open_stream(keys[run], generation, purpose, 0)
        for index in range(population):
            genome, sigma = genomes[run, index], sigmas[run, index]
            if sigma == 0:
                continue
            for group in range(whole):
                bits = random_bits(stream)
                for place in range(4):
                    genome[np.uint64(4 * group + place)] += sigma * quantiles[bits & mask]
                    bits >>= width
            for gene in range(4 * whole, genes):
                genome[gene] += sigma * quantiles[random_bits(stream) & mask]
