"""The calls that `torch.func.vmap` batches wrongly, with no error. Each mend takes the function, then its arguments."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

Operation = Callable[..., Tensor]


def unwrapped(index: Tensor, size: int) -> Tensor:
    """For the operations in which a negative index is out of range, and does not count from the end."""
    return torch.where(index < 0, size, index)


def check_range(index: Tensor, size: int) -> None:
    """Makes any engine stop unless all of `index` is from 0 to `size` - 1, without reading it in Python."""
    torch.arange(size, device=index.device)[unwrapped(index, size).reshape(-1)]


def _embedding(func: Operation, *given: Tensor, **named: object) -> Tensor:
    """vmap joins the individuals' tables, so an index out of range would read a neighbour's."""
    index, table = (given[1], given[0]) if func is torch.embedding else given[:2]
    check_range(index, len(table))
    return func(*given, **named)


def _plus_product(func: Operation, added: Tensor, *factors: Tensor, **named: object) -> Tensor:
    """vmap multiplies by a factor of 0, and so spreads a NaN that torch would not read."""
    if named.get("beta") == 0:
        added = torch.zeros_like(added)
    if named.get("alpha") == 0 and func.__name__ != "baddbmm":
        factors = tuple(map(torch.zeros_like, factors))
    return func(added, *factors, **named)


def _any_or_all(func: Operation, x: Tensor, *options: object, **named: object) -> Tensor:
    """vmap takes an empty list of dimensions for all of them."""
    dims = options[0] if options else named.get("dim")
    return func(x[None], 0) if dims in ((), []) else func(x, *options, **named)


def _arg_best(func: Operation, x: Tensor, *options: object, **named: object) -> Tensor:
    """vmap keeps one dimension where torch keeps all."""
    index = func(x, *options, **named)
    dim = options[0] if options else named.get("dim", named.get("axis"))
    return index.reshape([1] * x.ndim) if dim is None and index.ndim else index


def _index_select(func: Operation, x: Tensor, *options: object, **named: object) -> Tensor:
    """With a scalar index, vmap gives the shape of `x`."""
    options, named = tree_map_only(Tensor, torch.atleast_1d, (options, named))
    return func(x, *options, **named)


def _index_fill(func: Operation, x: Tensor, dim: int, index: Tensor, value: Tensor | float) -> Tensor:
    """Unless `x` is batched too, vmap writes all the individuals' values to one tensor."""
    filled = func(torch.zeros_like(x, dtype=torch.bool), dim, index, True)
    return torch.where(filled, torch.as_tensor(value, dtype=x.dtype), x)


def _roll(func: Operation, x: Tensor, *options: object, **named: object) -> Tensor:
    """vmap rolls a scalar along the population."""
    return func(x, *options, **named) if x.ndim else x.clone()


def _without_overflow(func: Operation, *given: Tensor, **named: object) -> Tensor:
    """On a CPU, torch's code for many numbers overflows on the way to some results that its code for one reaches."""
    result = func(*given, **named)
    if named or not isinstance(result, Tensor) or result.dtype != torch.float32 or not result.is_cpu:
        return result
    wide = func(*(torch.as_tensor(each, dtype=torch.float32).double() for each in given))
    return torch.where(result.isfinite(), result, wide.float())


MENDS: dict[str, Operation] = {
    "any": _any_or_all,
    "all": _any_or_all,
    "argmax": _arg_best,
    "argmin": _arg_best,
    "embedding": _embedding,
    "index_fill": _index_fill,
    "index_select": _index_select,
    "addmm": _plus_product,
    "addmv": _plus_product,
    "baddbmm": _plus_product,
    "roll": _roll,
    "sinh": _without_overflow,
    "cosh": _without_overflow,
    "fmod": _without_overflow,
    "remainder": _without_overflow,
    "__mod__": _without_overflow,
    "__rmod__": _without_overflow,
}
