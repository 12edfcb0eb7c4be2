"""Operations that are traced as simpler ones. Each takes the arguments of the ATen operation of its name.

One that returns NotImplemented is left to the rule of that name.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from neuroevo.engine.fused.program import UntraceableError

Dims = list[int] | int | None


def _floats(x: Any) -> Tensor:
    return torch.as_tensor(x).float()


def _erf(x: Tensor) -> Tensor:
    """Abramowitz & Stegun, eq. 7.1.26: within 1.5e-7."""
    t = 1 / (1 + 0.3275911 * x.abs())
    tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return torch.copysign(1 - tail * torch.exp(-x * x), x)


def _log1p(x: Tensor) -> Tensor:
    rounded = 1 + x
    return torch.where((rounded == 1) | (x == math.inf), x, torch.log(rounded) * (x / (rounded - 1)))


def _expm1(x: Tensor) -> Tensor:
    half = torch.tanh(x / 2)
    return torch.where(x.abs() < 1, 2 * half / (1 - half), torch.exp(x) - 1)


def _pow(base: Any, exponent: Any) -> Tensor:
    if not isinstance(exponent, Tensor):
        if exponent == 0.5:
            return base.sqrt()
        if exponent == int(exponent) and abs(exponent) <= 16:
            base = base.to(torch.result_type(base, exponent))
            product = base.clone() if exponent else torch.ones_like(base)
            for _ in range(abs(int(exponent)) - 1):
                product = product * base
            return product if exponent >= 0 else 1 / product
    if not torch.result_type(base, exponent).is_floating_point:
        raise UntraceableError("pow of integers")
    base, exponent = _floats(base), _floats(exponent)
    size = torch.exp(exponent * torch.log(base.abs()))
    # Small whole exponents go by squaring, so that 2.0**k is exact and may be rounded down.
    count, square, product = exponent.abs().nan_to_num(0).clamp(max=256).int(), base.abs(), torch.ones_like(size)
    for bit in range(8):
        product, square = torch.where(count & 1 << bit != 0, product * square, product), square * square
    whole = exponent == exponent.floor()
    size = torch.where(whole & (count < 256), torch.where(exponent < 0, 1 / product, product), size)
    return torch.where(base < 0, torch.where(whole, torch.where(exponent % 2 == 0, size, -size), math.nan), size)


def _logarithm(base: float) -> Callable[[Tensor], Tensor]:
    def logarithm(x: Tensor) -> Tensor:
        """Exact at the powers of the base."""
        value = torch.log(x) / math.log(base)
        return torch.where(base ** value.round() == x, value.round(), value)

    return logarithm


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else torch.maximum(x, torch.as_tensor(min))
    return x if max is None else torch.minimum(x, torch.as_tensor(max))


def _remainder(x: Any, y: Any) -> Tensor:
    rest = torch.fmod(torch.as_tensor(x), y)
    return torch.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _divide(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode != "floor":
        return NotImplemented
    multiple = x - torch.remainder(x, y)
    return (multiple / y).round() if multiple.is_floating_point() else torch.div(multiple, y, rounding_mode="trunc")


def _scaled(operation: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda x, y, alpha=1: NotImplemented if alpha == 1 else operation(x, y * alpha)


def _plus_product(added: Tensor, x: Tensor, y: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return (x @ y if alpha == 1 else alpha * (x @ y)) + (added if beta == 1 else beta * added)


def _mean(x: Tensor, dim: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    total = x.sum(dim, keepdim=keepdim, dtype=dtype)
    return total / (x.numel() // total.numel())


def _var(x: Tensor, dim: Dims = None, correction: float | None = None, keepdim: bool = False) -> Tensor:
    squares = ((x - x.mean(dim, keepdim=True)) ** 2).sum(dim, keepdim=keepdim)
    return squares / (x.numel() // squares.numel() - (1 if correction is None else correction))


def _norm(x: Tensor, order: float = 2, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    dims = () if dim is None else dim
    if math.isinf(order):
        return (torch.amax if order > 0 else torch.amin)(x.abs(), dims, keepdim)
    if order == 0:
        return (x != 0).float().sum(dim, keepdim=keepdim)
    return (x.to(dtype).abs() ** order).sum(dim, keepdim=keepdim) ** (1 / order)


def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    powers = torch.exp(x - x.amax(dim, keepdim=True))
    return powers / powers.sum(dim, keepdim=True)


def _logsumexp(x: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    top = x.amax(dim, keepdim=True)
    top = torch.where(top.abs() == math.inf, 0.0, top)
    total = torch.log(torch.exp(x - top).sum(dim, keepdim=True)) + top
    return total if keepdim else total.squeeze(dim)


def _layer_norm(x: Tensor, shape: Sequence[int], gain: Any, bias: Any, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    dims = tuple(range(-len(shape), 0))
    mean = x.mean(dims, keepdim=True)
    scale = torch.rsqrt(((x - mean) ** 2).mean(dims, keepdim=True) + eps)
    result = (x - mean) * scale if gain is None else (x - mean) * scale * gain
    return result if bias is None else result + bias, mean, scale


def _arg_best(best: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def first_best(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        rows = x.flatten() if dim is None else x.movedim(dim, -1)
        wins = (rows == best(rows, -1, keepdim=True)) | (rows != rows)  # as in torch, NaN wins
        index = torch.where(wins, torch.arange(rows.shape[-1]), rows.shape[-1] - 1).amin(-1)
        if keepdim:
            return index.reshape([1] * x.ndim) if dim is None else index.unsqueeze(dim)
        return index

    return first_best


def _extreme(best: Callable[..., Tensor], where: Callable[..., Tensor]) -> Callable[..., Any]:
    def extreme(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        return best(x) if dim is None else (best(x, dim, keepdim), where(x, dim, keepdim))

    return extreme


def _cumsum(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    totals = list(x.to(dtype or (x.dtype if x.is_floating_point() else torch.int64)).unbind(dim))
    for index in range(1, len(totals)):
        totals[index] = totals[index - 1] + totals[index]
    return torch.stack(totals, dim)


def _along(dim: int, index: Tensor) -> tuple[Tensor, ...]:
    """The elements that gather and scatter mean, as an ordinary index."""
    positions = list(torch.meshgrid(*map(torch.arange, index.shape), indexing="ij"))
    positions[dim] = index
    return tuple(positions)


def _scatter(x: Tensor, dim: int, index: Tensor, values: Any, reduce: str | None = None) -> Tensor:
    if isinstance(values, Tensor):
        values = values[tuple(map(slice, index.shape))]
    return NotImplemented if reduce else x.index_put(_along(dim, index), torch.as_tensor(values).to(x.dtype))


def _pad(x: Tensor, widths: Sequence[int], value: float = 0) -> Tensor:
    for dim, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True), 1):
        if min(before, after) < 0:
            return NotImplemented
        edges = [x.new_full((*x.shape[:-dim], width, *x.shape[x.ndim - dim + 1 :]), value) for width in (before, after)]
        x = torch.cat([edges[0], x, edges[1]], -dim)
    return x


def _nan_to_num(x: Tensor, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Tensor:
    largest = torch.finfo(torch.float32).max
    x = torch.where(x == math.inf, largest if posinf is None else posinf, x)
    x = torch.where(x == -math.inf, -largest if neginf is None else neginf, x)
    return torch.where(x != x, nan or 0.0, x)


def _sign(x: Tensor) -> Tensor:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


COMPOSITES: dict[str, Callable[..., Any]] = {
    # Arithmetic
    "add": _scaled(torch.add),
    "sub": _scaled(torch.sub),
    "rsub": lambda x, y, alpha=1: torch.sub(torch.as_tensor(y), x, alpha=alpha),
    "div": _divide,
    "floor_divide": lambda x, y: _divide(x, y, "floor"),
    "remainder": _remainder,
    "fmod": lambda x, y: (
        NotImplemented if torch.result_type(x, y).is_floating_point else x - y * torch.div(x, y, rounding_mode="trunc")
    ),
    "neg": lambda x: NotImplemented if x.is_floating_point() else x * -1,
    "abs": lambda x: NotImplemented if x.is_floating_point() else torch.maximum(x, -x),
    "reciprocal": lambda x: torch.div(torch.tensor(1.0), x),
    "rsqrt": lambda x: 1 / x.sqrt(),
    "pow": _pow,
    "frac": lambda x: x - x.trunc(),
    "sign": _sign,
    "sgn": _sign,
    "hypot": lambda x, y: (x * x + y * y).sqrt(),
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "addcmul": lambda x, y, z, value=1: x + value * y * z,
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
    "isinf": lambda x: x.abs() == math.inf,
    "nan_to_num": _nan_to_num,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: x.bool() & y.bool(),
    "logical_or": lambda x, y: x.bool() | y.bool(),
    "logical_xor": lambda x, y: x.bool() ^ y.bool(),
    "bitwise_not": lambda x: x ^ (True if x.dtype == torch.bool else -1),
    # Elementary functions
    "log1p": _log1p,
    "log2": _logarithm(2.0),
    "log10": _logarithm(10.0),
    "expm1": _expm1,
    "exp2": lambda x: 2.0**x,
    "erf": _erf,
    "tan": lambda x: torch.sin(x) / torch.cos(x),
    "atan": lambda x: torch.atan2(x, torch.tensor(1.0)),
    "asin": lambda x: torch.atan2(x, ((1 - x) * (1 + x)).sqrt()),
    "acos": lambda x: torch.atan2(((1 - x) * (1 + x)).sqrt(), x),
    "sinh": lambda x: (torch.expm1(x) - torch.expm1(-x)) / 2,
    "cosh": lambda x: (torch.exp(x) + torch.exp(-x)) / 2,
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    # Activations and layers
    "relu": lambda x: x.clamp(min=0),
    "leaky_relu": lambda x, slope=0.01: torch.where(x > 0, x, x * slope),
    "_prelu_kernel": lambda x, slope: torch.where(x > 0, x, x * slope),
    "elu": lambda x, alpha=1, scale=1, rate=1: scale * torch.where(x > 0, x, alpha * torch.expm1(x * rate)),
    "celu": lambda x, alpha=1: torch.where(x > 0, x, alpha * torch.expm1(x / alpha)),
    "gelu": _gelu,
    "silu": lambda x: x * torch.sigmoid(x),
    "mish": lambda x: x * torch.tanh(torch.nn.functional.softplus(x)),
    "softplus": lambda x, beta=1, limit=20: torch.where(x * beta > limit, x, torch.log1p(torch.exp(x * beta)) / beta),
    "hardtanh": lambda x, low=-1, high=1: x.clamp(low, high),
    "hardsigmoid": lambda x: (x + 3).clamp(0, 6) / 6,
    "hardswish": lambda x: x * (x + 3).clamp(0, 6) / 6,
    "threshold": lambda x, threshold, value: torch.where(x <= threshold, value, x),
    "log_sigmoid_forward": lambda x: (x.clamp(max=0) - torch.log1p(torch.exp(-x.abs())), x.new_zeros(0)),
    "_softmax": _softmax,
    "_log_softmax": lambda x, dim, half_to_float: x - _logsumexp(x, dim, keepdim=True),
    "native_layer_norm": _layer_norm,
    # Reductions
    "mean": _mean,
    "var": _var,
    "std": lambda *args, **kwargs: _var(*args, **kwargs).sqrt(),
    "linalg_vector_norm": _norm,
    "logsumexp": _logsumexp,
    "argmax": _arg_best(torch.amax),
    "argmin": _arg_best(torch.amin),
    "max": _extreme(torch.amax, torch.argmax),
    "min": _extreme(torch.amin, torch.argmin),
    "cumsum": _cumsum,
    # Indexing
    "embedding": lambda table, index, *options: table[index[None]][0],
    "index_select": lambda x, dim, index: x[(slice(None),) * (dim % x.ndim) + (index.reshape(-1),)],
    "gather": lambda x, dim, index, sparse_grad=False: x[_along(dim, index)],
    "scatter": _scatter,
    "constant_pad_nd": _pad,
}
