"""Stands in for a Python float that was read from the noise, so that what Python does with it can be followed."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _binary(operation: Callable[..., Tensor], *, reflected: bool = False) -> Callable[..., object]:
    def method(self: Reading, other: object) -> Reading | Tensor | bool:
        operand = other.value if isinstance(other, Reading) else other
        result = operation(operand, self.value) if reflected else operation(self.value, operand)
        if isinstance(other, Tensor):
            return result
        return Reading(result) if result.is_floating_point() else bool(result)

    return method


def _both_ways(operation: Callable[..., Tensor]) -> tuple[Callable[..., object], Callable[..., object]]:
    return _binary(operation), _binary(operation, reflected=True)


class Reading:
    """Computes as a float does, but with `value`, a scalar tensor."""

    def __init__(self, value: Tensor) -> None:
        self.value = value

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __lt__, __gt__ = _both_ways(operator.lt)
    __le__, __ge__ = _both_ways(operator.le)
    __eq__ = _binary(operator.eq)  # type: ignore[assignment]

    def __divmod__(self, other: object) -> tuple[object, object]:
        return self // other, self % other  # type: ignore[operator]

    def __neg__(self) -> Reading:
        return Reading(-self.value)

    def __abs__(self) -> Reading:
        return Reading(self.value.abs())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __floor__(self) -> int:
        return int(self.value.floor())

    def __ceil__(self) -> int:
        return int(self.value.ceil())

    def __round__(self, digits: int | None = None) -> float:
        return int(self.value.round()) if digits is None else int((self.value * 10**digits).round()) / 10**digits

    def __float__(self) -> float:
        return float(self.value)


def read_float(value: Any = 0.0) -> Any:
    """In place of the built-in `float`, whose result is always a plain float."""
    number = value.value if isinstance(value, Reading) else value
    return number.to(torch.float64).item() if isinstance(number, Tensor) else float(number)


class ReadMath:
    """In place of the module `math`, whose functions ask for a plain float."""

    def __getattr__(self, name: str) -> object:
        original = getattr(math, name)
        if not callable(original) or not hasattr(torch, name):
            return original

        def function(first: object, *others: object) -> object:
            number = read_float(first) if isinstance(first, Tensor) else first
            if others or not isinstance(number, Reading):
                return original(first, *others)
            result = Reading(getattr(torch, name)(number.value))
            return int(result) if name in ("floor", "ceil", "trunc") else result

        return function
