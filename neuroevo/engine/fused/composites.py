"""Operations that are traced as simpler ones. Each takes the arguments of the ATen operation of its name.

One that returns NotImplemented is left to the rule of that name.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from neuroevo.engine.vmap_mends import unwrapped

Dims = list[int] | int | None
Operand = Tensor | float

COMPARED_IN_TURN = 8
"""Among up to so many choices, `argmax` compares each with the best so far."""

MULTIPLIED_POWER = 8
"""Up to this, repeated multiplication is within a few ulps of a power."""


def _promoted(*operands: Operand) -> list[Tensor]:
    """Tensors and numbers, as tensors of the dtype in which torch would combine them."""
    dtype = torch.result_type(operands[0], operands[1])
    for operand in operands[2:]:
        shape = torch.broadcast_shapes(*(getattr(each, "shape", ()) for each in operands[:2]))
        dtype = torch.result_type(torch.empty(shape, dtype=dtype), operand)
    return [
        operand.to(dtype) if isinstance(operand, Tensor) else torch.tensor(operand, dtype=dtype) for operand in operands
    ]


def _cast(number: float, like: Tensor) -> float:
    """For the operations that do not promote an integer tensor, and drop the number's fraction instead."""
    return number if like.is_floating_point() else int(number)


def _of_floats(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """For the functions that turn integers into floats before all else."""
    return lambda x: function(x.float())


def _log1p(x: Tensor) -> Tensor:
    rounded = 1 + x
    return torch.where((rounded == 1) | (x == math.inf), x, torch.log(rounded) * (x / (rounded - 1)))


def _sinh(x: Tensor) -> Tensor:
    return torch.where(x.abs() < 20, (torch.expm1(x) - torch.expm1(-x)) / 2, torch.copysign(_half_exp(x.abs()), x))


def _cosh(x: Tensor) -> Tensor:
    return torch.where(x.abs() < 20, (torch.exp(x) + torch.exp(-x)) / 2, _half_exp(x.abs()))


def _half_exp(x: Tensor) -> Tensor:
    """exp(x) / 2, which overflows later than exp(x) does."""
    root = torch.exp(x / 2)
    return root / 2 * root


def _pow(base: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, Tensor):
        return NotImplemented
    base = base.to(torch.result_type(base, exponent))
    if abs(exponent) == 0.5:
        return base.sqrt() if exponent > 0 else base.rsqrt()
    if exponent not in range(-2, 1 + (MULTIPLIED_POWER if base.is_floating_point() else 32)):
        return NotImplemented
    product = base.clone() if exponent else torch.ones_like(base)
    for _ in range(abs(int(exponent)) - 1):
        product = product * base
    return product if exponent >= 0 else 1 / product


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))


def _clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`x` goes second, which wins a tie, so that a zero keeps its sign."""
    x, *bounds = _promoted(x, *(bound for bound in (min, max) if bound is not None))
    x = x if min is None else torch.maximum(bounds[0], x)
    return x if max is None else torch.minimum(bounds[-1], x)


def _fmod(x: Operand, y: Operand) -> Tensor:
    x, y = _promoted(x, y)
    return NotImplemented if x.is_floating_point() else x - y * torch.div(x, y, rounding_mode="trunc")


def _wraps(rest: Tensor, y: Tensor) -> Tensor:
    """Where fmod has the dividend's sign and the remainder the divisor's."""
    return (rest != 0) & ((rest < 0) != (y < 0))


def _remainder(x: Operand, y: Operand) -> Tensor:
    x, y = _promoted(x, y)
    rest = torch.fmod(x, y)
    return rest + torch.where(_wraps(rest, y), y, -0.0 if y.is_floating_point() else 0)


def _divide(x: Operand, y: Operand, rounding_mode: str | None = None) -> Tensor:
    """Floor division of floats goes as in Python and torch, so that it agrees with the remainder."""
    if rounding_mode != "floor":
        return NotImplemented
    x, y = _promoted(x, y)
    rest = torch.fmod(x, y)
    wraps = _wraps(rest, y).to(x.dtype)
    if not x.is_floating_point():
        return torch.div(x, y, rounding_mode="trunc") - wraps
    rough = (x - rest) / y - wraps
    whole = rough.floor() + (rough - rough.floor() > 0.5)
    return torch.where(y == 0, x / y, torch.where(rough == 0, torch.copysign(rough, x / y), whole))


def _scaled(operation: Callable[..., Tensor], x: Operand, y: Operand, alpha: float = 1) -> Tensor:
    if alpha == 1 or torch.result_type(x, y).is_floating_point:
        return NotImplemented
    x, y = _promoted(x, y)
    return operation(x, y * alpha)


def _add_product(x: Tensor, y: Tensor, z: Tensor, value: float = 1) -> Tensor:
    x, y, z = _promoted(x, y, z)
    return NotImplemented if x.is_floating_point() else x + y * torch.tensor(value).to(x.dtype) * z


def _plus_product(added: Tensor, x: Tensor, y: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """As in BLAS, what has a factor of 0 is not read, so a NaN there does not spread."""
    if not x.is_floating_point() or (alpha == 0 and x.ndim == 3):  # baddbmm reads it or not, by its size
        return NotImplemented
    product = x @ y
    if alpha != 1:
        product = alpha * product if alpha else torch.zeros_like(product)
    if beta == 0:
        return product
    return product + (added if beta == 1 else beta * added)


def _mean(x: Tensor, dim: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    total = x.sum(dim, keepdim=keepdim, dtype=dtype)
    return total / (x.numel() // total.numel())


def _norm(
    x: Tensor, order: float = 2, dim: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None
) -> Tensor:
    x, dims = x.to(dtype), () if dim is None else dim
    if math.isinf(order):
        return (torch.amax if order > 0 else torch.amin)(x.abs(), dims, keepdim)
    if order == 0:
        return (x != 0).to(x.dtype).sum(dim, keepdim=keepdim)
    sizes = x.abs()
    total = (sizes**order).sum(dim, keepdim=keepdim)
    return sizes.reshape(total.shape) if total.numel() == x.numel() else total ** (1 / order)


def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    powers = torch.exp(x - x.amax(dim, keepdim=True))
    return powers / powers.sum(dim, keepdim=True)


def _log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    shifted = x - x.amax(dim, keepdim=True)
    return shifted - torch.log(torch.exp(shifted).sum(dim, keepdim=True))


def _logsumexp(x: Tensor, dim: list[int], keepdim: bool = False) -> Tensor:
    x = x if x.is_floating_point() else x.float()
    top = x.amax(dim, keepdim=True)
    top = torch.where(top.abs() == math.inf, 0.0, top)
    total = torch.log(torch.exp(x - top).sum(dim, keepdim=True)) + top
    return total if keepdim else total.squeeze(dim)


def _layer_norm(
    x: Tensor, shape: Sequence[int], gain: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    dims = tuple(range(-len(shape), 0))
    first = x.flatten(dims[0])[..., :1].unflatten(-1, [1] * len(dims))
    # The mean of equal numbers may round to another, and the scale would magnify that.
    mean = torch.where((x == first).all(dims, keepdim=True), first, x.mean(dims, keepdim=True))
    overflow = mean * mean * 0  # NaN, as in torch, once the square of the mean is no float32
    scale = torch.rsqrt(((x - mean) ** 2).mean(dims, keepdim=True) + eps + overflow)
    result = (x - mean) * scale if gain is None else (x - mean) * scale * gain
    return result if bias is None else result + bias, mean, scale


def _first_best(rows: Tensor, is_no_better: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """For a few choices, such as actions, this takes half the instructions. The first NaN wins."""
    (best, *others), index = rows.unbind(-1), torch.tensor(0)
    for place, other in enumerate(others, 1):
        stays = is_no_better(other, best) | (best != best)
        best, index = torch.where(stays, best, other), torch.where(stays, index, place)
    return index


def _arg_best(best: Callable[..., Tensor], x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    rows = x.flatten() if dim is None or not x.ndim else x.movedim(dim, -1)
    if 1 < rows.shape[-1] <= COMPARED_IN_TURN:
        index = _first_best(rows, torch.le if best is torch.amax else torch.ge)
    else:
        wins = (rows == best(rows, -1, keepdim=True)) | (rows != rows)  # as in torch, NaN wins
        index = torch.where(wins, torch.arange(rows.shape[-1]), rows.shape[-1] - 1).amin(-1)
    if keepdim:
        return index.reshape([1] * x.ndim) if dim is None or not x.ndim else index.unsqueeze(dim)
    return index


def _extreme(
    best: Callable[..., Tensor], where: Callable[..., Tensor], x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    return best(x) if dim is None else (best(x, dim, keepdim), where(x, dim, keepdim))


def _along(x: Tensor, dim: int, index: Tensor) -> tuple[Tensor, ...]:
    """The elements that gather and scatter mean, as an ordinary index."""
    positions = list(torch.meshgrid(*map(torch.arange, index.shape), indexing="ij"))
    positions[dim] = unwrapped(index, x.shape[dim])
    return tuple(positions)


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return x[(slice(None),) * (dim % x.ndim) + (unwrapped(index, x.shape[dim]).reshape(-1),)]


def _scatter(x: Tensor, dim: int, index: Tensor, values: Operand, reduce: str | None = None) -> Tensor:
    if isinstance(values, Tensor):
        values = values[tuple(map(slice, index.shape))]
    return NotImplemented if reduce else x.index_put(_along(x, dim, index), torch.as_tensor(values).to(x.dtype))


def _pad(x: Tensor, widths: Sequence[int], value: float = 0) -> Tensor:
    for dim, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True), 1):
        if min(before, after) < 0:
            return NotImplemented
        edges = [x.new_full((*x.shape[:-dim], width, *x.shape[x.ndim - dim + 1 :]), value) for width in (before, after)]
        x = torch.cat([edges[0], x, edges[1]], -dim)
    return x


def _nan_to_num(
    x: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    if not x.is_floating_point():
        return x.clone()
    largest = torch.finfo(torch.float32).max
    result = torch.where(x == math.inf, largest if posinf is None else posinf, x)
    result = torch.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return torch.where(x != x, 0.0 if nan is None else nan, result)


def _sign(x: Tensor) -> Tensor:
    return x.clone() if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


COMPOSITES: dict[str, Callable[..., object]] = {
    # Arithmetic
    "add": partial(_scaled, torch.add),
    "sub": partial(_scaled, torch.sub),
    "rsub": lambda x, y, alpha=1: torch.sub(*_promoted(y, x), alpha=alpha),
    "div": _divide,
    "floor_divide": lambda x, y: _divide(x, y, "floor"),
    "remainder": _remainder,
    "fmod": _fmod,
    "neg": lambda x: NotImplemented if x.is_floating_point() else x * -1,
    "abs": lambda x: NotImplemented if x.is_floating_point() else torch.maximum(x, -x),
    "reciprocal": lambda x: torch.div(torch.tensor(1.0), x),
    "rsqrt": lambda x: 1 / x.sqrt(),
    "pow": _pow,
    "frac": lambda x: x - x.trunc(),
    "sign": _sign,
    "sgn": _sign,
    "addcmul": _add_product,
    "addcdiv": lambda x, y, z, value=1: x + value * y / z,
    "addmm": _plus_product,
    "addmv": _plus_product,
    "baddbmm": _plus_product,
    # Choices
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, max: _clamp(x, max=max),
    "masked_fill": lambda x, mask, value: torch.where(mask, torch.as_tensor(value).to(x.dtype), x),
    "isnan": lambda x: x != x,
    "isinf": lambda x: x.float().abs() == math.inf,
    "nan_to_num": _nan_to_num,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: x.bool() & y.bool(),
    "logical_or": lambda x, y: x.bool() | y.bool(),
    "logical_xor": lambda x, y: x.bool() ^ y.bool(),
    "bitwise_not": lambda x: x ^ (True if x.dtype == torch.bool else -1),
    # Elementary functions
    "log1p": _of_floats(_log1p),
    "tan": lambda x: torch.sin(x) / torch.cos(x),
    "atan": lambda x: torch.atan2(x, torch.tensor(1.0)),
    "asin": _of_floats(lambda x: torch.atan2(x, ((1 - x) * (1 + x)).sqrt())),
    "acos": _of_floats(lambda x: torch.atan2(((1 - x) * (1 + x)).sqrt(), x)),
    "sinh": _of_floats(_sinh),
    "cosh": _of_floats(_cosh),
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    # Activations and layers
    "relu": lambda x: NotImplemented if x.is_floating_point() else x.clamp(min=0),
    "leaky_relu": lambda x, slope=0.01: torch.where(x > 0, x, x * slope),
    "_prelu_kernel": lambda x, slope: torch.where(x > 0, x, x * slope),
    "elu": lambda x, alpha=1, scale=1, rate=1: scale * torch.where(x > 0, x, alpha * torch.expm1(x * rate)),
    "celu": lambda x, alpha=1: torch.where(x > 0, x, alpha * torch.expm1(x / alpha)),
    "gelu": _gelu,
    "silu": lambda x: x / (1 + torch.exp(-x)),
    "mish": lambda x: x * torch.tanh(torch.nn.functional.softplus(x)),
    "softplus": lambda x, beta=1, limit=20: torch.where(x * beta > limit, x, torch.log1p(torch.exp(x * beta)) / beta),
    "hardtanh": lambda x, low=-1, high=1: x.clamp(_cast(low, x), _cast(high, x)),
    "hardsigmoid": lambda x: (x + 3).clamp(0, 6) / 6,
    "hardswish": lambda x: x * (x + 3).clamp(0, 6) / 6,
    "threshold": lambda x, threshold, value: torch.where(x <= _cast(threshold, x), _cast(value, x), x),
    "log_sigmoid_forward": lambda x: (x.clamp(max=0) - torch.log1p(torch.exp(-x.abs())), x.new_zeros(0)),
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "native_layer_norm": _layer_norm,
    # Reductions
    "mean": _mean,
    "linalg_vector_norm": _norm,
    "logsumexp": _logsumexp,
    "argmax": partial(_arg_best, torch.amax),
    "argmin": partial(_arg_best, torch.amin),
    "max": partial(_extreme, torch.amax, torch.argmax),
    "min": partial(_extreme, torch.amin, torch.argmin),
    # Indexing
    "embedding": lambda table, index, *options: table[unwrapped(index, len(table))[None]][0],
    "index_select": _index_select,
    "gather": lambda x, dim, index, sparse_grad=False: x[_along(x, dim, index)],
    "scatter": _scatter,
    "constant_pad_nd": _pad,
}
