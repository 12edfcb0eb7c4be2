"""Catches what torch does with a traced value before the dispatcher, where the tracer cannot see it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from neuroevo.engine.fused.program import UntraceableError
from neuroevo.engine.fused.tracer import Tracer, storage_of
from neuroevo.engine.vmap import StandIns

ESCAPES = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__", "__reduce_ex__"}


@dataclass
class _Pick:
    """`source[i]` for a traced scalar i. In torch it is a view; here it is a copy, right until either side changes."""

    source: int
    source_changes: int
    copy: int
    copy_changes: int = 0


class Guard(StandIns):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer = tracer
        self.picks: list[_Pick] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in ESCAPES and self.tracer.traced(args[0]):
            raise UntraceableError(f"{name}, which copies a tensor's value into Python")
        if name == "__setitem__" and isinstance(args[2], Tensor):
            self._note_write_back(storage_of(args[0]), storage_of(args[2]))
        if self.picks and name != "__get__":
            self.check_current(args, kwargs)
        if name in ("__getitem__", "__setitem__"):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            if any(map(self._is_traced_scalar, index)):
                return self._index_by_scalars(args[0], index, *args[2:])
        return super().__torch_function__(func, types, args, kwargs)

    def _is_traced_scalar(self, item: Any) -> bool:
        return self.tracer.traced(item) and item.ndim == 0 and item.dtype != torch.bool

    def _index_by_scalars(self, source: Tensor, index: tuple[Any, ...], *assigned: Any) -> Tensor | None:
        """torch would call .item() on such an index, so give it a vector of one element instead."""
        vectors = any(isinstance(item, list) or getattr(item, "ndim", 0) for item in index)
        if vectors and any(item is None or item is ... or isinstance(item, slice) for item in index):
            raise UntraceableError("an index that mixes a scalar tensor, a vector and a slice")
        shape = source[tuple(0 if self._is_traced_scalar(item) else item for item in index)].shape
        widened = tuple(item[None] if self._is_traced_scalar(item) else item for item in index)
        picked = source[widened]
        if assigned:
            source[widened] = torch.as_tensor(assigned[0]).to(source.dtype).expand(shape).reshape(picked.shape)
            return None
        if not vectors:
            self.picks.append(_Pick(storage_of(source), self._changes(storage_of(source)), storage_of(picked)))
        return picked.reshape(shape)

    def _changes(self, storage: int) -> int:
        return self.tracer.changes.get(storage, 0)

    def _note_write_back(self, source: int, copy: int) -> None:
        """`x[i] += 1` changes the copy and then assigns it, which puts the source right again."""
        if self.picks and (self.picks[-1].source, self.picks[-1].copy) == (source, copy):
            self.picks[-1].copy_changes = self._changes(copy)

    def check_current(self, *values: Any) -> None:
        used = {storage_of(leaf) for leaf in tree_leaves(values) if isinstance(leaf, Tensor)}
        for pick in self.picks:
            if (pick.copy in used and self._changes(pick.source) != pick.source_changes) or (
                pick.source in used and self._changes(pick.copy) != pick.copy_changes
            ):
                raise UntraceableError("an in-place change shared with `x[i]` for a tensor i (clone `x[i]` first)")
