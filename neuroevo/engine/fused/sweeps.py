"""Operations that go along a row in float64. Each is given `read` and `write`, which take an index."""

from collections.abc import Callable

from numba.core import cgutils

from neuroevo.engine.fused.lanes import I64, Lanes, Value

Read = Callable[[Value], Value]
Write = Callable[[Value, Value], None]


def _accumulate(lanes: Lanes, length: int, update: Callable[[Value, Value], Value]) -> Value:
    """The float64 that `update(total, index)` makes of 0."""
    builder = lanes.builder
    total = cgutils.alloca_once_value(builder, lanes.wide.floats(0.0))
    with cgutils.for_range(builder, I64(length)) as loop:
        builder.store(update(builder.load(total), loop.index), total)
    return builder.load(total)


def _sum(lanes: Lanes, length: int, read: Read) -> Value:
    return _accumulate(lanes, length, lambda total, index: lanes.wide.add(total, lanes.widen(read(index))))


def total(lanes: Lanes, length: int, read: Read, write: Write) -> None:
    """Writes one word."""
    write(I64(0), lanes.narrow(_sum(lanes, length, read)))


def running_sum(lanes: Lanes, length: int, read: Read, write: Write) -> None:
    def update(total: Value, index: Value) -> Value:
        total = lanes.wide.add(total, lanes.widen(read(index)))
        write(index, lanes.narrow(total))
        return total

    _accumulate(lanes, length, update)


def running_integer_sum(lanes: Lanes, length: int, read: Read, write: Write) -> None:
    """Wraps at 32 bits."""

    def update(total: Value, index: Value) -> Value:
        total = lanes.wide.iadd(total, lanes.builder.sext(lanes.ints(read(index)), lanes.wide.int_type))
        write(index, lanes.builder.trunc(total, lanes.int_type))
        return lanes.wide.floats(total)

    _accumulate(lanes, length, update)


def variance(lanes: Lanes, length: int, read: Read, write: Write, divisor: float, root: bool) -> None:
    """Writes one word: the squared deviations from the mean, summed, over `divisor`; or the root of that."""
    wide = lanes.wide
    mean = wide.div(_sum(lanes, length, read), length)

    def update(total: Value, index: Value) -> Value:
        deviation = wide.sub(lanes.widen(read(index)), mean)
        return wide.fma(deviation, deviation, total)

    spread = wide.div(_accumulate(lanes, length, update), divisor)
    write(I64(0), lanes.narrow(wide.sqrt(spread) if root else spread))
