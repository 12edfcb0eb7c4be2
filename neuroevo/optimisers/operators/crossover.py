"""One-point and two-point crossover (Kassahun & Sommer, Figure 2.8), at any bit of packed genes."""

from typing import Any

import numpy as np

from neuroevo.core.kernels import copy_into, kernel
from neuroevo.core.streams import Purpose, Stream, below, open_stream, uniform
from neuroevo.genomes.codecs import Quantised
from neuroevo.optimisers.interface import Generation
from neuroevo.optimisers.operators import own

CUT_POINTS = {"one_point": 1, "two_point": 2}


def recombine(
    genomes: np.ndarray, parents: np.ndarray, kind: str | own.Operator, rate: float, generation: Generation
) -> np.ndarray:
    """A child for each pair of `parents` (runs, children, 2): the first, with a part of the second at `rate`."""
    if callable(kind):
        return own.recombine(kind, genomes, parents, rate, generation)
    codec, keys, number = generation.space.codec, generation.keys, generation.number
    children = np.empty((*parents.shape[:2], genomes.shape[2]), genomes.dtype)
    words = f"u{genomes.itemsize}"  # real genes are moved as words, and like categorical ones are never cut
    bits = codec.bits if isinstance(codec, Quantised) else 1
    _recombine(genomes.view(words), parents, bits, CUT_POINTS[kind], rate, keys, number, children.view(words))
    return children


@kernel
def _recombine(
    genomes: np.ndarray,
    parents: np.ndarray,
    bits: int,
    points: int,
    rate: float,
    keys: np.ndarray,
    generation: int,
    children: np.ndarray,
) -> None:
    for run in range(len(children)):
        stream = open_stream(keys[run], generation, Purpose.CROSSOVER, 0)
        for index in range(children.shape[1]):
            copy_into(children[run, index], genomes[run, parents[run, index, 0]])
            if uniform(stream) < rate:
                cross(children[run, index], genomes[run, parents[run, index, 1]], bits, points, stream)


@kernel
def cross(child: np.ndarray, donor: np.ndarray, bits: int, points: int, stream: Stream) -> None:
    """Give `child` the donor's part after one random cut, or between two different ones."""
    length = len(child) * bits
    if length < 2:
        return
    first, end = 1 + below(stream, length - 1), length
    if points == 2 and length > 2:
        end = 1 + below(stream, length - 2)
        first, end = (first, end + 1) if end >= first else (end, first)
    _splice(child, donor, bits, first, end)


@kernel
def _splice(child: np.ndarray, donor: np.ndarray, bits: int, first: Any, end: Any) -> None:
    """Copy places `first` to `end` of the chromosome, in which each gene has its most significant bit first."""
    head, tail = first // bits, (end - 1) // bits
    kept_head, kept_tail = child[head], child[tail]
    copy_into(child[head : tail + 1], donor[head : tail + 1])
    if bits > 1:
        before, after = -1 << (bits - first % bits), (1 << (-end % bits)) - 1
        child[head] = (kept_head & before) | (child[head] & ~before)
        child[tail] = (kept_tail & after) | (child[tail] & ~after)
