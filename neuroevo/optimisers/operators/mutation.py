"""The mutation operators of Kassahun & Sommer, section 2.4.2, and random first genes.

Every bit or gene mutates independently at the rate. But no number is drawn for each: the gap to the next mutation is
geometric, so the operators draw that and jump.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.alias import alias_tables, draw_alias
from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, Stream, below, normal, open_stream, uniform
from neuroevo.genomes.codecs import Categorical, Codec, Quantised, Real
from neuroevo.optimisers.interface import Generation, Space
from neuroevo.optimisers.operators import own
from neuroevo.optimisers.operators.gaussian import add_normal, drawn_weights

MUTATIONS = ("bit_flip", "per_gene", "gaussian")
LONGEST_GAP = 511
START_SHARE = 0.1  # of the genome's range: a lone start further out saturates units, and all its neighbours act alike


class Mutation(NamedTuple):
    """One of `MUTATIONS` or the user's function, with its chance for each site and the size of a gaussian step."""

    kind: str | own.Operator
    rate: float
    sigma: float = 0.0

    def apply(self, genomes: np.ndarray, generation: Generation, spared: int = 0) -> None:
        """Mutates `genomes` (runs, population, genes) in place, but for the first `spared` of each run."""
        codec, (runs, population, genes) = generation.space.codec, genomes.shape
        if callable(self.kind):
            return own.mutate(self.kind, genomes[:, spared:], generation)
        if self.kind == "gaussian" and self.rate == 1:
            return add_normal(genomes, self.sigma * (np.arange(population) >= spared), generation)
        sites = genomes.reshape(runs, population * genes)
        common = sites, spared * genes, gap_table(self.rate), generation.keys, generation.number
        if isinstance(codec, Real):
            _mutate_reals(*common, self.kind == "gaussian", self.sigma, codec.low, codec.high)
        elif isinstance(codec, Quantised) and self.kind == "bit_flip":
            _flip_bits(*common, codec.bits)
        else:
            _replace_genes(*common, codec.values)

    def first_population(self, space: Space, keys: np.ndarray, size: int) -> np.ndarray:
        """(runs, size, genes): random genomes, or else the weights to start from and mutants of them."""
        if space.start is None:
            is_uniform = not isinstance(space.codec, Real) or space.codec.draw == "uniform"
            return (
                random_genomes(space.codec, keys, size, space.genes) if is_uniform else drawn_weights(space, keys, size)
            )
        genomes = np.tile(space.codec.encode(space.start), (len(keys), size, 1))
        self.apply(genomes, Generation(space, keys, 0), spared=1)
        return genomes


def first_centre(space: Space, keys: np.ndarray) -> np.ndarray:
    """float32 (runs, genes): the weights to start from, or else random ones; if uniform, near the range's middle."""
    codec = space.codec
    assert not isinstance(codec, Categorical)
    if space.start is not None:
        return np.tile(space.start, (len(keys), 1))
    if isinstance(codec, Real) and codec.draw != "uniform":
        return drawn_weights(space, keys, 1)[:, 0]
    middle, reach = (codec.low + codec.high) / 2, START_SHARE * (codec.high - codec.low) / 2
    return random_genomes(Real(middle - reach, middle + reach), keys, 1, space.genes)[:, 0]


@functools.lru_cache(maxsize=16)
def gap_table(rate: float) -> np.ndarray:
    """An alias table of how many sites are skipped before one mutates. The last outcome means "at least that many"."""
    chances = (1 - rate) ** np.arange(LONGEST_GAP + 1.0)
    chances[:-1] *= rate
    return alias_tables(chances[None])[0]


@kernel
def next_site(stream: Stream, gaps: np.ndarray, site: Any, sites: Any) -> Any:
    """The first mutating site from `site` on; `sites` or more if there is none."""
    while True:
        gap = np.int64(draw_alias(stream, gaps))
        site += gap
        if gap < LONGEST_GAP or site >= sites:
            return site


@kernel
def _flip_bits(genes: np.ndarray, first: int, gaps: np.ndarray, keys: np.ndarray, generation: int, bits: int) -> None:
    sites, width = genes.shape[1] * bits, np.uint64(bits)
    for run in range(len(genes)):
        stream, own = open_stream(keys[run], generation, Purpose.MUTATION, 0), genes[run]
        site = next_site(stream, gaps, first * bits, sites)
        while site < sites:
            gene = np.uint64(site) >> np.uint64(3) if bits == 8 else np.uint64(site) // width  # division is slow
            own[gene] ^= np.uint64(1) << ((np.uint64(site) - gene * width) & np.uint64(15))
            site = next_site(stream, gaps, site + 1, sites)


@kernel
def other_value(stream: Stream, value: Any, values: int) -> Any:
    """Any of `values` choices but `value`, with equal chances."""
    return (np.int64(value) + 1 + below(stream, values - 1)) % values


@kernel
def _replace_genes(
    genes: np.ndarray, first: int, gaps: np.ndarray, keys: np.ndarray, generation: int, values: int
) -> None:
    for run in range(len(genes)):
        stream = open_stream(keys[run], generation, Purpose.MUTATION, 0)
        site = next_site(stream, gaps, first, genes.shape[1])
        while site < genes.shape[1]:
            genes[run, site] = other_value(stream, genes[run, site], values)
            site = next_site(stream, gaps, site + 1, genes.shape[1])


@kernel
def _mutate_reals(
    genes: np.ndarray,
    first: int,
    gaps: np.ndarray,
    keys: np.ndarray,
    generation: int,
    gaussian: bool,
    sigma: float,
    low: float,
    high: float,
) -> None:
    for run in range(len(genes)):
        stream = open_stream(keys[run], generation, Purpose.MUTATION, 0)
        site = next_site(stream, gaps, first, genes.shape[1])
        while site < genes.shape[1]:
            gene = genes[run, site]
            genes[run, site] = gene + sigma * normal(stream) if gaussian else low + (high - low) * uniform(stream)
            site = next_site(stream, gaps, site + 1, genes.shape[1])


def random_genomes(codec: Codec, keys: np.ndarray, population: int, genes: int) -> np.ndarray:
    """(runs, population, genes), uniform over the codec's values."""
    genomes = np.empty((len(keys), population, genes), codec.dtype)
    flat = genomes.reshape(len(keys), population * genes)
    if isinstance(codec, Real):
        _fill_uniform(flat, keys, codec.low, codec.high)
    else:
        _fill_below(flat, keys, codec.values)
    return genomes


@kernel
def _fill_uniform(genes: np.ndarray, keys: np.ndarray, low: float, high: float) -> None:
    for run in range(len(genes)):
        stream = open_stream(keys[run], 0, Purpose.FIRST_POPULATION, 0)
        for site in range(genes.shape[1]):
            genes[run, site] = low + (high - low) * uniform(stream)


@kernel
def _fill_below(genes: np.ndarray, keys: np.ndarray, values: int) -> None:
    for run in range(len(genes)):
        stream = open_stream(keys[run], 0, Purpose.FIRST_POPULATION, 0)
        for site in range(genes.shape[1]):
            genes[run, site] = below(stream, values)
