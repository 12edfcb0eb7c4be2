"""A hash of what functions compute from tensors, which no renaming, reordering or rearranging of the code changes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map

from neuroevo.core import cache
from neuroevo.engine.aliasing import storage_of
from neuroevo.experiments.fingerprints.source import contents

SHAPE_QUERIES = {"__get__", "__len__", "dim", "size", "numel", "stride", "is_floating_point", "is_contiguous"}
SHAPED_BY_VALUES = {"nonzero", "argwhere", "masked_select", "unique", "repeat_interleave", "bincount"}


class BranchingError(Exception):
    """Python has seen a value that depends on the inputs, so one call does not show all that the code can do."""


def computation_hash(function: Callable[..., Any], inputs: Sequence[Any]) -> str:
    """Of the torch calls that lead from `inputs`, which are trees of tensors, to the result, with their constants."""
    inputs = tree_map(torch.clone, inputs)
    with torch.no_grad(), _Labelling(tree_leaves(inputs)) as labelling, _Unseen(labelling):
        result = function(*inputs)
    if labelling.branched:
        raise BranchingError
    return cache.key(labelling.labels_of(result))


class _Labelling(TorchFunctionMode):
    """Labels each tensor with the hash of the call that made it. One that the inputs do not affect is its numbers."""

    def __init__(self, inputs: list[Tensor]) -> None:
        super().__init__()
        self.branched = self.in_call = False
        self._made: dict[int, tuple[Tensor, Any]] = {id(each): (each, index) for index, each in enumerate(inputs)}
        self._writes: dict[int, tuple[Tensor, str]] = {}  # by storage, since all its views change with it

    def depends(self, value: Any) -> bool:
        return isinstance(value, Tensor) and (id(value) in self._made or storage_of(value) in self._writes)

    def labels_of(self, tree: Any) -> Any:
        leaves, structure = tree_flatten(tree)
        return str(structure), [self._label(leaf) for leaf in leaves]

    def _label(self, value: Any) -> Any:
        if isinstance(value, slice):
            return self.labels_of((value.start, value.stop, value.step))
        if not self.depends(value):
            return contents(float(value) if isinstance(value, np.floating) else value, exact=True)
        made, written = self._made.get(id(value), (None, None)), self._writes.get(storage_of(value), (None, None))
        return made[1], written[1], value.shape, value.stride(), value.storage_offset(), value.dtype

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        self.in_call = True
        try:
            if not any(map(self.depends, tensors)):
                return func(*args, **kwargs)
            attribute = getattr(func.__self__, "__name__", "") if name == "__get__" else ""
            label = cache.key(name, attribute, self.labels_of((args, kwargs)))
            versions = [tensor._version for tensor in tensors]
            result = func(*args, **kwargs)
            written = [tensor for tensor, version in zip(tensors, versions, strict=True) if tensor._version != version]
            self._writes |= {storage_of(tensor): (tensor, label) for tensor in written}
            made = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
            for index, tensor in enumerate(made):
                self._made.setdefault(id(tensor), (tensor, (label, index)))
            by_mask = name == "__getitem__" and any(each.dtype == torch.bool for each in tensors[1:])
            is_one_sided_where = name == "where" and len(args) + len(kwargs) == 1
            self.branched |= by_mask or is_one_sided_where or name in SHAPED_BY_VALUES
            self.branched |= not (made or written or name in SHAPE_QUERIES)
            return result
        finally:
            self.in_call = False


class _Unseen(TorchDispatchMode):
    """Notices operations that bypass `_Labelling`, as those of TorchScript do."""

    def __init__(self, labelling: _Labelling) -> None:
        super().__init__()
        self.labelling = labelling

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch._dynamo, which takes a second

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            if not self.labelling.in_call and any(map(self.labelling.depends, tree_leaves((args, kwargs)))):
                self.labelling.branched = True
            return func(*args, **kwargs or {})
