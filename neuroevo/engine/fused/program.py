"""A straight list of instructions over 32-bit words, with one episode in each vector lane.

A word is named by an id. An id below zero is the run-time constant `~id`, the same in all lanes; one from
`FIRST_REGISTER` up is a register; any other is that slot of the scratch memory. Words have no type: each
operation reads them as float32 or as int32, and a truth value is the integer 0 or 1. Tensors are arrays of ids.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Ids = np.ndarray
Operation = tuple[str, *tuple[object, ...]]
"""A name, then its fixed arguments."""

FIRST_REGISTER = 2**40
UNROLLED_ELEMENTS = 12
UNROLLED_PRODUCTS = 128
"""Larger operations become loops: unrolled ones compile slowly and overflow the instruction cache."""

LONGEST_SINGLE_CHAIN = 32
"""A loop adds up so many terms in order, for several results side by side."""

LONGEST_PLAIN_SUM, SUMMED_BLOCK = 256, 64
"""A longer sum adds up blocks, and those in float64, so that its rounding error does not grow with its length."""


class UntraceableError(Exception):
    """The code does something that cannot be compiled faithfully. The message names it."""


class Strided(NamedTuple):
    """The words `first + strides . index` of a loop nest."""

    first: int
    strides: tuple[int, ...]


class Assign(NamedTuple):
    register: int
    operation: Operation  # a method of `Lanes`
    operands: tuple[int, ...]


class Then(NamedTuple):
    """A further operation on each result of a loop, which is the operand None."""

    operation: Operation
    operands: tuple[Strided | None, ...]


class Loop(NamedTuple):
    """`operation` on each element of `shape`. With `fold`, it then combines the last axis into one word."""

    shape: tuple[int, ...]
    operation: Operation
    operands: tuple[Strided, ...]
    target: Strided
    fold: str | None
    then: tuple[Then, ...] = ()

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape[:-1] if self.fold else self.shape


class Sweep(NamedTuple):
    """`operation` on each row of `shape`, which reads the row of `source` and writes that of `target`."""

    shape: tuple[int, ...]
    operation: Operation  # a function of `sweeps`
    source: Strided
    target: Strided


class Store(NamedTuple):
    slot: int
    source: int


Instruction = Assign | Loop | Sweep | Store


class Program:
    def __init__(self) -> None:
        self.functions: dict[str, list[Instruction]] = {}
        self.constants: list[int] = []
        self.tables: list[np.ndarray] = []  # bound by reference, so that a large map is not copied
        self.slots = 0
        self.weights = range(0)  # the slots that all episodes of a genome have in common
        self._instructions: list[Instruction] = []
        self._registers = 0

    def begin_function(self, name: str) -> None:
        self._instructions = self.functions[name] = []

    def allocate(self, shape: tuple[int, ...]) -> Ids:
        first, self.slots = self.slots, self.slots + math.prod(shape)
        return np.arange(first, self.slots).reshape(shape)

    def constant(self, values: ArrayLike, dtype: type) -> Ids:
        words = as_words(np.asarray(values), dtype)
        first = len(self.constants)
        self.constants += words.ravel().tolist()
        return np.asarray(~np.arange(first, len(self.constants)).reshape(words.shape))

    def literal(self, value: int) -> Ids:
        """An integer that is part of the code. Unlike a constant, another value means another kernel."""
        return np.asarray(self._assign(("literal", value), ()))

    def table(self, words: np.ndarray) -> int:
        self.tables.append(words)
        return len(self.tables) - 1

    def apply(self, operation: str | Operation, *operands: Ids, in_memory: bool = False) -> Ids:
        """`operation` on each element of the broadcast operands. Only results `in_memory` outlive the function."""
        operation = (operation,) if isinstance(operation, str) else operation
        shape = np.broadcast_shapes(*(np.shape(ids) for ids in operands))
        if math.prod(shape) > UNROLLED_ELEMENTS or in_memory:
            return self._loop(shape, operation, operands, self.allocate(shape), None)
        elements = zip(*(np.broadcast_to(ids, shape).flat for ids in operands), strict=True)
        results = [self._assign(operation, element) for element in elements]
        return np.array(results, np.int64).reshape(shape)

    def fold(self, combine: str, *factors: Ids) -> Ids:
        """Combine along the last axis. Two factors are multiplied first, which needs `combine="add"`."""
        shape = np.broadcast_shapes(*(np.shape(ids) for ids in factors))
        term, later = ("product", "fma") if len(factors) == 2 else ("term" if combine == "add" else "copy", combine)
        if not shape[-1]:
            raise UntraceableError("a reduction over no elements")
        if combine == "add" and shape[-1] > LONGEST_PLAIN_SUM:
            return self._sum_in_blocks(factors, shape[-1])
        meets_a_loop = (
            math.prod(shape[:-1]) > UNROLLED_ELEMENTS or UNROLLED_ELEMENTS < shape[-1] <= LONGEST_SINGLE_CHAIN
        )
        if math.prod(shape) > UNROLLED_PRODUCTS or meets_a_loop:
            return self._loop(shape, (term,), factors, self.allocate(shape[:-1]), combine)
        rows = np.stack(np.broadcast_arrays(*factors), axis=-1).reshape(-1, shape[-1], len(factors)).tolist()
        totals = []
        for first, *rest in rows:
            total = self._assign((term,), first)
            for element in rest:
                total = self._assign((later,), (*element, total))
            totals.append(total)
        return np.array(totals, np.int64).reshape(shape[:-1])

    def _sum_in_blocks(self, factors: tuple[Ids, ...], length: int) -> Ids:
        whole = length - length % SUMMED_BLOCK
        blocks = [ids[..., :whole].reshape(*ids.shape[:-1], -1, SUMMED_BLOCK) for ids in factors]
        sums = [self.fold("add", *blocks)]
        if whole < length:
            sums.append(self.fold("add", *(ids[..., None, whole:] for ids in factors)))
        return self.sweep(("total",), np.concatenate(sums, axis=-1), 1)[..., 0]

    def sweep(self, operation: Operation, rows: Ids, written: int) -> Ids:
        """`operation` along the last axis, where it writes `written` words."""
        target = self.allocate((*rows.shape[:-1], written))
        places = self._strided(rows, rows.shape), self._strided(target, target.shape)
        self._instructions.append(Sweep(rows.shape, operation, *places))
        return target

    def store(self, slots: Ids, ids: Ids) -> None:
        """Write `ids` to consecutive `slots`. The two must not overlap."""
        slots, ids = np.ravel(slots), np.ravel(ids)
        for part in self.stretches(ids):
            if len(ids[part]) > UNROLLED_ELEMENTS:
                self._loop(ids[part].shape, ("copy",), (ids[part],), slots[part], None)
            else:
                self._instructions += map(Store, slots[part].tolist(), ids[part].tolist(), strict=True)

    def stretches(self, ids: Ids) -> list[slice]:
        """Cuts a vector of ids into parts that are consecutive in memory, or single registers."""
        follows = (np.diff(ids) == np.where(ids[1:] < 0, -1, 1)) & ((ids[1:] < 0) == (ids[:-1] < 0))
        follows &= (ids[1:] != self.weights.start) & (ids[1:] != self.weights.stop)
        cuts = [0, *(1 + np.flatnonzero(~follows | (ids[1:] >= FIRST_REGISTER))).tolist(), len(ids)]
        return [slice(first, end) for first, end in itertools.pairwise(cuts)]

    def _assign(self, operation: Operation, operands: Iterable[int]) -> int:
        register = FIRST_REGISTER + self._registers
        self._registers += 1
        self._instructions.append(Assign(register, operation, tuple(map(int, operands))))
        return register

    def _loop(
        self, shape: tuple[int, ...], operation: Operation, operands: Iterable[Ids], target: Ids, fold: str | None
    ) -> Ids:
        """Axes of one result are left out, so that loops over the same elements have the same shape."""
        axes = [axis for axis, size in enumerate(shape) if size > 1 or axis == target.ndim]

        def squeezed(words: Strided) -> Strided:
            return Strided(words.first, tuple(words.strides[axis] for axis in axes if axis < len(words.strides)))

        sources = tuple(squeezed(self._strided(np.asarray(ids), shape)) for ids in operands)
        place = squeezed(self._strided(target, target.shape))
        self._instructions.append(Loop(tuple(shape[axis] for axis in axes), operation, sources, place, fold))
        return target

    def _strided(self, ids: Ids, shape: tuple[int, ...]) -> Strided:
        """How a loop over `shape` finds `ids`. Those that are not evenly spaced in memory are copied there first."""
        first = int(ids.flat[0])
        strides = [int(ids.take(1, axis).flat[0]) - first if size > 1 else 0 for axis, size in enumerate(ids.shape)]
        indices: Any = np.indices(ids.shape, sparse=True)
        expected = first + sum(stride * index for stride, index in zip(strides, indices, strict=True))
        kinds = np.searchsorted(
            [0, self.weights.start, self.weights.stop, FIRST_REGISTER], [ids.min(), ids.max()], "right"
        )
        one_kind = (kinds[0] == kinds[1] and ids.max() < FIRST_REGISTER) or not any(strides)
        if one_kind and (ids == expected).all():
            return Strided(first, (0,) * (len(shape) - ids.ndim) + tuple(strides))
        packed = self.allocate(ids.shape)
        self.store(packed, ids)
        return self._strided(packed, shape)


def as_words(values: np.ndarray, dtype: type) -> np.ndarray:
    """The int32 words that hold `values` as `dtype`, which is np.float32 or np.int32. No copy if they already do."""
    wide = dtype is np.int32 and values.dtype.itemsize > 4 and values.size
    if wide and not -(2**31) <= values.min() <= values.max() < 2**31:
        raise UntraceableError("an integer that does not fit 32 bits")
    with np.errstate(over="ignore"):
        return np.asarray(values, dtype, order="C").view(np.int32)
