"""Follows the noise through a `reset` or a `step`, to prove that the result is the same over a whole range of it.

A float that is computed from the noise *varies*. Each operation on one must be monotonic, or else note a *decision*
that says which monotonic piece it is on; comparisons and roundings note their result. If both ends of a range have the
same decisions, then the first of them, being monotonic, holds all the way between; so then does the second, and so on.
Any other use of the noise could hide an outcome, and is refused.
"""

import functools
import math
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from neuroevo.tabulation.noise_cells import NotTabularError
from neuroevo.tabulation.readings import Reading


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


IGNORE_VALUES = _names(
    "len dim size numel stride is_floating_point is_contiguous data_ptr untyped_storage storage_offset hash repr "
    "format zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty new_tensor"
)
COPIES = _names(
    "get getitem setitem copy clone detach contiguous cpu tensor as_tensor view reshape flatten ravel squeeze "
    "unsqueeze expand expand_as broadcast_to broadcast_tensors repeat stack cat concat unbind split chunk select "
    "narrow gather take index_select flip roll t transpose permute where masked_fill to type type_as float double "
    "half long int short char byte bool"
)
"""Each element of the result is one of an argument's, perhaps in another dtype."""

MONOTONIC = _names(
    "add sub subtract rsub mul multiply neg negative positive exp exp2 expm1 sigmoid tanh sinh asinh atan arctan erf "
    "erfc special_erf special_ndtr softplus relu hardtanh clamp clip clamp_min clamp_max minimum maximum lerp"
)
TURN_AT_0_OR_1 = _names(
    "abs absolute square pow rpow sqrt rsqrt reciprocal div divide true_divide rdiv log log2 log10 log1p logit cosh "
    "asin acos atanh erfinv special_erfinv special_ndtri nan_to_num floordiv rfloordiv floor_divide"
)
"""These turn, jump or become NaN only where their argument is -1, 0 or 1."""

MONOTONIC_WITH_ITSELF = _names("add lt le gt ge eq ne")  # NumPy's `searchsorted` compares its key with itself
WAVES = _names("sin cos tan")
REMAINDERS = _names("remainder mod fmod frac")
STEPS = _names(
    "lt le gt ge less less_equal greater greater_equal floor ceil round trunc fix sign floordiv rfloordiv "
    "floor_divide bucketize searchsorted heaviside signbit"
)
EQUALITIES = _names("eq ne isclose")
REDUCTIONS = _names("sum mean min max")
LIBRARIES = tuple(str(Path(file).parent) for file in (torch.__file__, np.__file__, __file__))


class UnprovenError(NotTabularError):
    """The noise is used in a way that could hide an outcome."""

    def __init__(self, use: str) -> None:
        line = next(frame for frame in reversed(traceback.extract_stack()) if not frame.filename.startswith(LIBRARIES))
        super().__init__(
            f"{Path(line.filename).name}, line {line.lineno}, {use}, so a rare outcome could be missed; compare each "
            "number of the noise with thresholds, as in `noise[0] < 0.1`"
        )


class FloatCalledError(UnprovenError):
    """Python has asked for a varying value as a plain float, which cannot be followed."""


class Decisions(TorchFunctionMode):
    """While it is active, `trail` is a hash of the decisions so far."""

    def __init__(self, noise: Tensor) -> None:
        super().__init__()
        self.trail = torch.zeros((), dtype=torch.int64)
        self.in_operation = False
        self.has_readings = False
        self._varying = {id(noise): noise}  # holding a tensor keeps its id from being reused

    def varies(self, value: object) -> bool:
        return id(value) in self._varying

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.__name__
        if name in ("tensor", "as_tensor") and args and isinstance(args[0], Reading):
            dtype = kwargs.get("dtype") or torch.get_default_dtype()
            func, name, args, kwargs = Tensor.to, "to", (args[0].value, dtype), {"copy": True}
        if name == "new_tensor" and any(isinstance(each, Reading) for each in tree_leaves((args, kwargs))):
            raise UnprovenError("passes the noise through `new_tensor`")  # which would read it unseen
        counted = args[1:] if name.strip("_") in IGNORE_VALUES else args
        varying = [each for each in tree_leaves((counted, kwargs)) if self.varies(each)]
        self.in_operation = True
        try:
            if not varying:
                return func(*args, **kwargs)
            if name in ("item", "tolist", "numpy", "__array__", "__float__"):
                return self._read(name, varying[0])
            return self._follow(functools.partial(func, *args, **kwargs), name, varying)
        finally:
            self.in_operation = False

    def _read(self, name: str, value: Tensor) -> object:
        if name == "__float__":
            raise FloatCalledError("passes the noise to a function of Python's")
        self.has_readings = True
        if name == "item":
            return self._readings(value.reshape(()), torch.float64)
        if name == "tolist":
            return self._readings(value, torch.float64)
        return np.array(self._readings(value, value.dtype), object)

    def _readings(self, value: Tensor, dtype: torch.dtype) -> Reading | list[object]:
        if value.ndim:
            return [self._readings(each, dtype) for each in value]
        return Reading(self._vary(value.to(dtype, copy=True)))

    def _follow(self, call: functools.partial, full_name: str, varying: list[Tensor]) -> object:
        name, args = full_name.strip("_"), call.args
        in_place = full_name == "__setitem__" or (full_name.endswith("_") and not full_name.endswith("__"))
        if "out" in call.keywords or (in_place and args[0].is_floating_point() and not self.varies(args[0])):
            raise UnprovenError("writes the noise into another tensor")  # whose other views would vary unseen
        if name == "view" and any(isinstance(each, torch.dtype) for each in (*args, *call.keywords.values())):
            raise UnprovenError("reads the bits of the noise")
        if name in COPIES:
            return self._copy(call, varying, args[0] if in_place else None)
        value = varying[0]
        with_itself = len(varying) == 2 and value is varying[1]
        if with_itself and name == "mul":
            name = "square"
        elif len(varying) > 1 and not (with_itself and name in MONOTONIC_WITH_ITSELF):
            raise UnprovenError(f"has `{name}` of two numbers that both depend on the noise")
        self._note_piece(name, value, args)
        result = call()
        if name in STEPS | EQUALITIES or call.keywords.get("rounding_mode"):
            self._note(result)
        else:
            self._vary(result)
        return result

    def _copy(self, call: Callable[[], object], varying: list[Tensor], target: Tensor | None) -> object:
        result = call()
        for copy in tree_leaves(result if target is None else target):
            if isinstance(copy, Tensor) and copy.is_floating_point():
                self._vary(copy)
            elif isinstance(copy, Tensor | int):  # cast to an integer or a truth value
                self._note(*(part for value in varying for part in (value.trunc(), value.sign())))
        return result

    def _note_piece(self, name: str, value: Tensor, args: tuple[Any, ...]) -> None:
        """Notes which of the operation's monotonic pieces `value` lies on."""
        other = next((each for each in args if each is not value), 1)
        if name in TURN_AT_0_OR_1:
            self._note(value.sign() + (value - 1).sign() + (value + 1).sign())
        elif name in WAVES:
            self._note((value.double() / (math.pi / 2)).floor())
        elif name in REMAINDERS and value is args[0]:
            self._note(*(torch.div(value, other, rounding_mode=mode) for mode in ("floor", "trunc")))
        elif name in EQUALITIES:
            self._note(value < other, value > other)
        elif name not in MONOTONIC | STEPS and not (name in REDUCTIONS and value.numel() == 1):
            raise UnprovenError(f"passes the noise through `{name}`")

    def _vary[Result](self, result: Result) -> Result:
        self._varying.update({id(each): each for each in tree_leaves(result) if isinstance(each, Tensor)})
        return result

    def _note(self, *decisions: Tensor) -> None:
        for decision in decisions:
            words = (decision.double() + 0.0).flatten().view(torch.int64)  # adding 0 turns -0.0 into 0.0
            self.trail = self.trail * 1_000_003 + ((words ^ (words >> 32)) * _weights(len(words))).sum()


class Unseen(TorchDispatchMode):
    """Notices noise that goes where `decisions` cannot follow, as into a scripted function. Not for batches."""

    def __init__(self, decisions: Decisions) -> None:
        super().__init__()
        self.decisions = decisions
        self.error: UnprovenError | None = None  # not raised at once, since TorchScript would change its type

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch._dynamo, which takes a second

    def __torch_dispatch__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if not self.decisions.in_operation and any(map(self.decisions.varies, tree_leaves(args))):
            self.error = UnprovenError("passes the noise to compiled code")
        with torch._C.DisableTorchFunction():
            return func(*args, **kwargs or {})


@functools.cache
def _weights(count: int) -> Tensor:
    """Odd and random, so that changes in several elements do not cancel."""
    return torch.from_numpy(np.random.default_rng(0).integers(2**63, size=count) | 1)
