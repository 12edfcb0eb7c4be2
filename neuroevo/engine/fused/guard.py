"""Catches what torch does with a traced value before the dispatcher, where the tracer cannot see it."""

from typing import Any

import torch
from torch import Tensor

from neuroevo.controllers.actions import rough_tanh
from neuroevo.engine.aliasing import Picks
from neuroevo.engine.fused.program import UntraceableError
from neuroevo.engine.fused.tracer import READS_A_VALUE, Tracer
from neuroevo.engine.vmap import StandIns

CONVERSIONS = {"item", "__float__", "__int__", "__index__", "__bool__"}
ESCAPES = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__", "__reduce_ex__"}


class Guard(StandIns):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer = tracer
        self.picks = Picks()

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in CONVERSIONS and self.tracer.traced(args[0]):
            raise UntraceableError(READS_A_VALUE)
        if name in ESCAPES and self.tracer.traced(args[0]):
            raise UntraceableError(f"{name}, which copies a tensor's value into Python")
        self.picks.check_call(name, args, kwargs)
        if func is rough_tanh and self.tracer.traced(args[0]):
            result = args[0].to(torch.float32, copy=True)
            self.tracer.bind(result, self.tracer.program.apply(name, self.tracer.ids(result, torch.float32)))
            return result
        if name in ("__getitem__", "__setitem__"):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            if any(map(self._is_traced_scalar, index)):
                return self._index_by_scalars(args[0], index, *args[2:])
        return super().__torch_function__(func, types, args, kwargs)

    def _is_traced_scalar(self, item: Any) -> bool:
        return self.tracer.traced(item) and item.ndim == 0 and item.dtype != torch.bool

    def _index_by_scalars(self, source: Tensor, index: tuple[Any, ...], *assigned: Tensor | float) -> Tensor | None:
        """torch would call .item() on such an index, so give it a vector of one element instead."""
        vectors = any(isinstance(item, list) or getattr(item, "ndim", 0) for item in index)
        if vectors and any(item is None or item is ... or isinstance(item, slice) for item in index):
            raise UntraceableError("an index that mixes a scalar tensor, a vector and a slice")
        shape = source[tuple(0 if self._is_traced_scalar(item) else item for item in index)].shape
        widened = tuple(item[None] if self._is_traced_scalar(item) else item for item in index)
        picked = source[widened]
        if assigned:
            values = torch.as_tensor(assigned[0]).to(source.dtype)
            values = values if values.numel() == shape.numel() else values.expand(shape)
            source[widened] = values.reshape(picked.shape)
            return None
        if not vectors:
            self.picks.note(source, picked)
        return picked.reshape(shape)
