"""Counter-based random numbers (SplitMix64).

A run's key is derived from the seed, the run, the task and the condition. A kernel opens a stream from that key, the
generation or episode, a purpose and an individual. So no draw depends on another run, or on a saved generator.
"""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils

from neuroevo.core.kernels import Integer, Intrinsic, intrinsic, kernel

Stream = Any
"""A pointer to a counter, from `open_stream`. Outside a kernel, a uint64 array of one element."""

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    """Keeps the streams of one generation apart. Changing a value changes what a seed gives."""

    FIRST_POPULATION = 0
    TIES = 1
    SELECTION = 2
    CROSSOVER = 3
    MUTATION = 4
    EPISODES = 5
    EXAM = 6
    ASSESSMENT = 7
    LEARNING = 8
    PLANNING = 9
    SAMPLING = 10
    ARCHIVE = 11
    TASKS = 12
    TESTS = 13
    DORMANCY = 14


@kernel
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def subkey(key: Integer, label: Integer) -> np.uint64:
    """An independent key for each whole number `label`."""
    return _scramble(_scramble(np.uint64(key) + GOLDEN) + np.uint64(label) * GOLDEN)


@kernel
def _fill_subkeys(keys: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = subkey(keys[i], labels[i])


def subkeys(keys: np.ndarray, *labels: int | np.ndarray) -> np.ndarray:
    """`subkey` of each of the uint64 `keys` (runs,), applied once for each label."""
    keys = keys.copy()
    for label in labels:
        _fill_subkeys(keys, np.full(len(keys), label, np.int64), keys)
    return keys


def run_keys(seed: int, runs: int, *labels: int) -> np.ndarray:
    return subkeys(np.full(runs, seed, np.uint64), np.arange(runs), *labels)


def seed_globals(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """For users' code that draws from torch, NumPy or `random` directly: it repeats, and leaves them as they were."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            seed_globals(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@intrinsic
def open_stream(typing: object, key: object, iteration: object, purpose: object, individual: object) -> Intrinsic:
    """In a kernel: the stream of these labels. It lives on the caller's stack, so pass it down but never return it."""

    def first_counter(key: Integer, iteration: Integer, purpose: Integer, individual: Integer) -> np.uint64:
        return subkey(subkey(subkey(key, iteration), purpose), individual)

    word = numba.uint64

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        counter = context.compile_internal(builder, first_counter, word(word, word, word, word), arguments)
        return cgutils.alloca_once_value(builder, counter)

    return numba.types.CPointer(word)(word, word, word, word), emit


@kernel
def random_bits(stream: Stream) -> np.uint64:
    """64 random bits, as a uint64."""
    stream[0] += GOLDEN
    return _scramble(stream[0])


@kernel
def uniform(stream: Stream) -> float:
    """A float64 in [0, 1)."""
    return np.int64(random_bits(stream) >> np.uint64(11)) * 2.0**-53


@kernel
def below(stream: Stream, count: Integer) -> Any:
    """A whole number in [0, count), for counts up to 2**32."""
    return np.int64(((random_bits(stream) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@kernel
def normal(stream: Stream) -> float:
    """A standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))


def uniforms(keys: np.ndarray, iteration: int, purpose: Purpose, count: int) -> np.ndarray:
    """float64 (runs, count), strictly between 0 and 1."""
    numbers = np.empty((len(keys), count))
    _fill_uniforms(keys, iteration, int(purpose), numbers)
    return numbers


@kernel
def _fill_uniforms(keys: np.ndarray, iteration: int, purpose: int, numbers: np.ndarray) -> None:
    for run in range(len(keys)):
        stream = open_stream(keys[run], iteration, purpose, 0)
        for index in range(numbers.shape[1]):
            numbers[run, index] = (below(stream, 2**32) + 0.5) / 2**32
