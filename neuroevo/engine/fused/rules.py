"""How each primitive ATen operation becomes instructions. A rule takes a `Call` and returns the result's ids."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._ops import OpOverload

from neuroevo.engine.fused.lanes import PERMUTED_WORDS
from neuroevo.engine.fused.program import Ids, Program, UntraceableError, as_words


def check_dtypes(what: str, dtypes: list[torch.dtype]) -> None:
    """Refuses those that a lane's 32-bit words do not stand for."""
    for dtype in dtypes:
        if dtype not in (torch.float32, torch.int64, torch.int32, torch.bool):
            raise UntraceableError(f"{what} in {dtype} (use float32, int64, int32 or bool)")


@dataclass
class Call:
    tracer: Any
    func: OpOverload
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Tensor  # as torch computed it, for its shape and dtype

    @property
    def program(self) -> Program:
        return self.tracer.program

    def ids(self, value: Tensor | float, dtype: torch.dtype | None = None) -> Ids:
        return self.tracer.ids(value, dtype or self.result.dtype)

    def option(self, name: str) -> Any:
        named = dict(zip((argument.name for argument in self.func._schema.arguments), self.args, strict=False))
        return (named | self.kwargs).get(name)

    def working_dtype(self) -> torch.dtype:
        """What torch promotes the operands to. A comparison or an in-place operation then gives another dtype."""
        dtype = torch.result_type(*self.args[:2]) if len(self.args) > 1 else self.args[0].dtype
        check_dtypes(self.name, [dtype])
        return dtype


# The operation on floats, on integers and on truth values; None where there is none.
ELEMENTWISE: dict[str, tuple[str | None, str | None, str | None]] = {
    "add": ("add", "iadd", "ior"),
    "sub": ("sub", "isub", None),
    "mul": ("mul", "imul", "iand"),
    "maximum": ("maximum", "imaximum", "ior"),
    "minimum": ("minimum", "iminimum", "iand"),
    **{f"bitwise_{name}": (None, f"i{name}", f"i{name}") for name in ("and", "or", "xor")},
    **dict.fromkeys(("__lshift__", "bitwise_left_shift"), (None, "shift_left", None)),
    **dict.fromkeys(("__rshift__", "bitwise_right_shift"), (None, "shift_right", None)),
    **{name: (name, "copy", None) for name in ("floor", "ceil", "trunc", "round")},
    **{name: (name, None, None) for name in ("neg", "abs", "sqrt", "fmod", "copysign", "hypot", "pow")},
    **{name: (name, None, None) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "sigmoid", "tanh", "erf")},
    **{name: (name, None, None) for name in ("sin", "cos", "atan2", "relu")},
}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
FOLDS = {"sum": "add", "prod": "mul", "amax": "maximum", "amin": "minimum", "any": "maximum", "all": "minimum"}
REARRANGEMENTS = ("clone", "flip", "roll", "repeat", "slice_scatter", "select_scatter")


def _operation(call: Call, name: str) -> str:
    dtype = call.result.dtype
    operation = ELEMENTWISE[name][0 if dtype.is_floating_point else 2 if dtype == torch.bool else 1]
    if operation is None or call.option("decimals"):
        raise UntraceableError(f"{call.name} with these arguments")
    return operation


def _elementwise(call: Call) -> Ids:
    program, operation = call.program, _operation(call, call.name)
    call.working_dtype()
    operands = [call.ids(argument) for argument in call.args]
    if call.result.dtype == torch.int64 and operation in ("iadd", "isub", "imul", "shift_left"):  # lanes hold 32 bits
        call.tracer.faults.append(program.apply(("overflows", operation), *operands))
    return program.apply(operation, *operands)


def _add(call: Call) -> Ids:
    """Also `sub`. torch rounds x + alpha * y once."""
    alpha = call.option("alpha")
    if alpha in (None, 1):
        return _elementwise(call)
    call.working_dtype()
    x, y = map(call.ids, call.args[:2])
    return call.program.apply("fma", y, call.ids(alpha if call.name == "add" else -alpha), x)


def _lerp(call: Call) -> Ids:
    """From the nearer end, as in torch, so that a weight of 1 gives the end exactly."""
    program, (start, end, weight) = call.program, map(call.ids, call.args)
    early = program.apply(("compare", "<"), program.apply("abs", weight), call.ids(0.5))
    share = program.apply("where", early, weight, program.apply("sub", weight, call.ids(1)))
    return program.apply("fma", share, program.apply("sub", end, start), program.apply("where", early, start, end))


def _add_product(call: Call) -> Ids:
    program, (added, x, y) = call.program, map(call.ids, call.args)
    value = call.option("value")
    return program.apply("fma", x if value is None else program.apply("mul", call.ids(value), x), y, added)


def _divide(call: Call) -> Ids:
    call.working_dtype()
    program, (x, y) = call.program, map(call.ids, call.args)
    if not call.result.is_floating_point():
        call.tracer.faults.append(program.apply(("icompare", "=="), y, program.literal(0)))
        call.tracer.faults.append(program.apply(("overflows", "idiv"), x, y))
        return program.apply("idiv", x, y)
    quotient = program.apply("div", x, y)
    return program.apply("trunc", quotient) if call.option("rounding_mode") else quotient


def _compare(call: Call) -> Ids:
    dtype = call.working_dtype()
    operation = "compare" if dtype.is_floating_point else "icompare", COMPARISONS[call.name]
    truth = call.program.apply(operation, *(call.ids(argument, dtype) for argument in call.args))
    return call.program.apply("to_float", truth) if call.result.is_floating_point() else truth  # as in x.gt_(0)


def _where(call: Call) -> Ids:
    condition, x, y = call.args
    return call.program.apply("where", call.ids(condition, torch.bool), call.ids(x), call.ids(y))


def _rows(call: Call) -> Ids:
    """The first argument, with the dimensions that are reduced made into one last axis."""
    ids, dims = call.ids(call.args[0]), call.option("dim")
    if dims == [] and call.name in ("any", "all"):  # elsewhere, no dimensions means all of them
        return ids[..., None]
    dims = [dims] if isinstance(dims, int) and ids.ndim else list(dims if dims and ids.ndim else range(ids.ndim))
    rows = np.moveaxis(ids, dims, range(-len(dims), 0))
    return rows.reshape(*rows.shape[: rows.ndim - len(dims)], -1)


def _reduce(call: Call) -> Ids:
    program, rows, combine = call.program, _rows(call), _operation(call, FOLDS[call.name])
    result = program.fold(combine, rows)
    if combine in ("iadd", "imul") and call.result.dtype == torch.int64 and call.args[0].dtype != torch.bool:
        estimate = program.fold(combine.removeprefix("i"), program.apply("to_float", rows))
        call.tracer.faults.append(program.apply("wrapped", result, estimate))
    return result


def _variance(call: Call) -> Ids:
    rows, correction = _rows(call), call.option("correction")
    divisor = max(0, rows.shape[-1] - (1 if correction is None else correction))
    return call.program.sweep(("variance", divisor, call.name == "std"), rows, 1)


def _cumsum(call: Call) -> Ids:
    program, rows = call.program, _rows(call)
    if not call.result.ndim:
        return rows
    operation = "running_sum" if call.result.is_floating_point() else "running_integer_sum"
    totals = program.sweep((operation,), rows, rows.shape[-1])
    if call.result.dtype == torch.int64 and rows.shape[-1] > 1:
        call.tracer.faults.append(program.apply(("overflows", "iadd"), totals[..., :-1], rows[..., 1:]))
    return np.moveaxis(totals, -1, call.option("dim"))


def _product(call: Call) -> Ids:
    if not call.result.is_floating_point():
        raise UntraceableError("a matrix product of integers")
    x, y = map(call.ids, call.args)
    if y.ndim > 1:
        x, y = x[..., :, None, :], np.swapaxes(y, -1, -2)[..., None, :, :]
    return call.program.fold("add", x, y)


def _rearrange(call: Call) -> Ids:
    """Let torch do the same to the ids."""

    def as_ids(value: object) -> object:
        if isinstance(value, list | tuple):
            return [as_ids(item) for item in value]
        return torch.from_numpy(call.ids(value)) if isinstance(value, Tensor) else value

    return call.func(*map(as_ids, call.args), **call.kwargs).numpy()


def _convert(call: Call) -> Ids:
    return call.ids(call.args[1 if call.name in ("copy", "fill") else 0])


def _flat_position(call: Call, shape: tuple[int, ...], indices: list[Any]) -> tuple[list[int], Ids]:
    """The indexed axes, and the row-major position that `indices` name among them."""
    program, position = call.program, None
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    for axis in axes:
        if indices[axis].dtype == torch.bool:
            raise UntraceableError("indexing by a mask, whose result has no fixed shape (use torch.where)")
        index = program.apply(("wrap", shape[axis]), call.ids(indices[axis], torch.int32))
        call.tracer.faults.append(program.apply(("outside", shape[axis]), index))
        if position is not None:
            index = program.apply("iadd", program.apply("imul", position, program.literal(shape[axis])), index)
        position = index
    assert position is not None
    return axes, position


def _index(call: Call) -> Ids:
    program, (source, indices) = call.program, call.args
    if not any(map(call.tracer.traced, indices)):
        return call.func(torch.from_numpy(call.ids(source)), indices).numpy()
    axes, position = _flat_position(call, source.shape, indices)
    traced = call.tracer.traced(source)
    rows = np.moveaxis(call.ids(source) if traced else call.tracer.values(source), axes, range(len(axes)))
    rest = rows.shape[len(axes) :]
    if traced:
        columns = rows.reshape(-1, math.prod(rest)).T
        hits = _is_position(program, position, columns.shape[1])[..., None, :]
        picked = program.fold("ior", program.apply("where", hits, columns, program.literal(0)))
    else:
        words = as_words(rows, np.float32 if source.is_floating_point() else np.int32).ravel()
        table = program.table(np.pad(words, (0, PERMUTED_WORDS)) if len(words) <= PERMUTED_WORDS else words)
        picked = position[..., None]
        if math.prod(rest) > 1:
            firsts = program.apply("imul", picked, program.literal(math.prod(rest)))
            picked = program.apply("iadd", firsts, program.constant(np.arange(math.prod(rest)), np.int32))
        picked = program.apply(("lookup", table, len(words)), picked)
    picked = picked.reshape((*position.shape, *rest))
    # As in NumPy, adjacent indices leave their dimensions in place, and separated ones put them first.
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    return np.moveaxis(picked, range(position.ndim), range(first, first + position.ndim))


def _is_position(program: Program, position: Ids, count: int) -> Ids:
    """(*position.shape, count): true at the position."""
    return program.apply(("icompare", "=="), position[..., None], program.constant(np.arange(count), np.int32))


def _index_put(call: Call) -> Ids:
    program, (target, indices, values) = call.program, call.args[:3]
    if call.option("accumulate"):
        raise UntraceableError("index_put with accumulate")
    old, new = call.ids(target), call.ids(values)
    if not any(map(call.tracer.traced, indices)):
        return torch.ops.aten.index_put(torch.from_numpy(old), indices, torch.from_numpy(new)).numpy()
    if len(indices) == 1 and indices[0].dtype == torch.bool and new.size == 1:
        mask = call.ids(indices[0], torch.bool)
        return program.apply("where", mask.reshape(mask.shape + (1,) * (old.ndim - mask.ndim)), new.reshape(()), old)
    axes, position = _flat_position(call, target.shape, indices)
    moved = np.moveaxis(old, axes, range(len(axes)))
    rows = moved.reshape(math.prod(moved.shape[: len(axes)]), -1)
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    rest = moved.shape[len(axes) :]
    new = np.broadcast_to(new, (*rest[:first], *position.shape, *rest[first:]))
    new = np.moveaxis(new, range(first, first + position.ndim), range(position.ndim)).reshape(position.size, -1)
    for hits, row in zip(_is_position(program, position.ravel(), len(rows)), new, strict=True):
        rows = program.apply("where", hits[:, None], row, rows)
    return np.moveaxis(rows.reshape(moved.shape), range(len(axes)), axes)


RULES: dict[str, Callable[[Call], Ids]] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(COMPARISONS, _compare),
    **dict.fromkeys(FOLDS, _reduce),
    **dict.fromkeys(("mm", "mv", "dot", "bmm"), _product),
    **dict.fromkeys(("cat", "stack", *REARRANGEMENTS), _rearrange),
    **dict.fromkeys(("_to_copy", "copy", "fill", "lift_fresh"), _convert),
    "zero": lambda call: call.ids(0),
    **dict.fromkeys(("add", "sub"), _add),
    **dict.fromkeys(("var", "std"), _variance),
    "lerp": _lerp,
    "addcmul": _add_product,
    "cumsum": _cumsum,
    "div": _divide,
    "where": _where,
    "index": _index,
    "index_put": _index_put,
}
