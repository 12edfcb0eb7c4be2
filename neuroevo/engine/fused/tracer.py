"""Runs torch code once, and records what it computes from the traced tensors as a `Program`.

Each traced *storage* has a shadow array of ids, read through a tensor's own strides, so views and in-place operations
need no rules. Whatever is computed from untraced tensors alone is a constant.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from neuroevo.engine.aliasing import storage_of
from neuroevo.engine.fused.composites import COMPOSITES
from neuroevo.engine.fused.program import Ids, Program, UntraceableError
from neuroevo.engine.fused.rules import RULES, Call, check_dtypes

UNSET = np.iinfo(np.int64).min
IGNORE_VALUES = {f"{kind}_like" for kind in ("zeros", "ones", "full", "empty")} | {
    f"new_{kind}" for kind in ("zeros", "ones", "full", "empty", "empty_strided")
}
UNMARKED_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_chunk"}
READ_BY_PYTHON = {"_local_scalar_dense", "is_nonzero", "equal", "allclose"}
READS_A_VALUE = "Python code that reads a tensor's value, as `if` and .item() do (use torch.where)"


class Tracer(TorchDispatchMode):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.faults: list[Ids] = []  # true in a lane where torch would raise, or needs more than 32 bits
        self._shadows: dict[int, tuple[Tensor, Ids]] = {}  # holding the tensor keeps its address from being reused
        self._own: dict[int, Tensor] = {}  # made during the trace, and so safe to change

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch._dynamo, which takes a second

    def bind(self, tensor: Tensor, ids: Ids | int) -> None:
        """From now on, `tensor` holds the words `ids`."""
        if storage_of(tensor) not in self._shadows:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            self._shadows[storage_of(tensor)] = tensor, np.full(size, UNSET)
        self._shadow(tensor)[...] = ids

    def _shadow(self, tensor: Tensor) -> Ids:
        first, ids = self._shadows[storage_of(tensor)]
        if first.dtype != tensor.dtype:
            raise UntraceableError("a view with another dtype")
        strides = [ids.itemsize * stride for stride in tensor.stride()]
        return np.lib.stride_tricks.as_strided(ids[tensor.storage_offset() :], tensor.shape, strides)

    def traced(self, value: Any) -> bool:
        shadowed = isinstance(value, Tensor) and storage_of(value) in self._shadows
        return shadowed and bool((self._shadow(value) >= 0).any())

    def values(self, value: Tensor | float) -> np.ndarray:
        """The numbers in an untraced tensor."""
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            return value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)

    def ids(self, value: Any, dtype: torch.dtype) -> Ids:
        """The words of a tensor or number, converted to `dtype`."""
        program = self.program
        if not self.traced(value):
            numbers = self.values(value) != 0 if dtype == torch.bool else self.values(value)
            return program.constant(numbers, np.float32 if dtype.is_floating_point else np.int32)
        ids = self._shadow(value).copy()
        is_float = value.is_floating_point()
        if (unset := ids == UNSET).any():
            ids[unset] = program.constant(self.values(value)[unset], np.float32 if is_float else np.int32)
        if dtype == torch.bool and value.dtype != torch.bool:
            return program.apply(("compare" if is_float else "icompare", "!="), ids, program.literal(0))
        if is_float and not dtype.is_floating_point:
            self.faults.append(program.apply("too_wide", ids))
            return program.apply("to_int", ids)
        return program.apply("to_float", ids) if dtype.is_floating_point and not is_float else ids

    def __torch_dispatch__(self, func: OpOverload, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise UntraceableError(f"{name}, which draws random numbers (take them from `noise`)")
        with self:  # inside a composite, operations such as matmul and reshape arrive whole
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        if (func.is_view and name != "lift_fresh") or name in UNMARKED_VIEWS or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        in_place = func._schema.is_mutable
        if in_place:
            if "out" in kwargs or storage_of(args[0]) not in self._own:
                raise UntraceableError(f"{name} on a tensor that outlives the step (return it as state or memory)")
            name = f"__{name[3:]}" if name.startswith("__i") else name.removesuffix("_")
        traced = name not in IGNORE_VALUES and any(map(self.traced, tree_leaves((args, kwargs))))
        if traced and name in READ_BY_PYTHON:
            raise UntraceableError(READS_A_VALUE)
        if traced and name in COMPOSITES:
            with self:
                result = COMPOSITES[name](*args, **kwargs)
                if result is not NotImplemented:
                    return args[0].copy_(result) if in_place else result
        if traced and name not in RULES:
            raise UntraceableError(name)
        # A rule reads its inputs, so an in-place operation must run on a copy until it has.
        result = func(args[0].clone(), *args[1:], **kwargs) if traced and in_place else func(*args, **kwargs)
        tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
        self._own.update({storage_of(tensor): tensor for tensor in tensors})
        if traced:
            check_dtypes(name, [tensor.dtype for tensor in tensors])
            ids = RULES[name](Call(self, func, name, args, kwargs, tensors[0]))
            if in_place:
                result = args[0].copy_(result)
            self.bind(result, np.reshape(ids, result.shape) if np.size(ids) == result.numel() else ids)
        elif in_place and storage_of(args[0]) in self._shadows:
            self.bind(args[0], UNSET)
        return result
