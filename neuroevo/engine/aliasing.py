"""Notices code that relies on `x[i]`, for a scalar tensor i, being a view.

In eager torch it is one. Under vmap and in a trace it is a copy, which is right only until either side is changed.
"""

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from neuroevo.engine.states import Tree


class AliasingError(RuntimeError):
    """The code relies on a view where it would get a copy."""


def _plain(tensor: Tensor) -> Tensor:
    functorch = torch._C._functorch
    return functorch.get_unwrapped(tensor) if functorch.is_batchedtensor(tensor) else tensor


def storage_of(tensor: Tensor) -> int:
    return _plain(tensor).untyped_storage()._cdata


class _Seen:
    """A tensor, and how often it had been changed in place."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = _plain(tensor)
        self.version = self.tensor._version

    @property
    def changed(self) -> bool:
        return self.tensor._version != self.version


class Picks:
    """The copies that have been taken in place of views, with their sources."""

    def __init__(self) -> None:
        self._pairs: list[tuple[_Seen, _Seen]] = []

    def note(self, source: Tensor, copy: Tensor) -> None:
        if storage_of(source) != storage_of(copy):
            self._pairs.append((_Seen(source), _Seen(copy)))

    def check_call(self, name: str, args: Tree, kwargs: Tree) -> None:
        if self._pairs and name == "__setitem__" and isinstance(args[2], Tensor):
            source, copy = self._pairs[-1]
            # `x[i] += 1` changes the copy and then assigns it, which puts the source right again.
            if (storage_of(source.tensor), storage_of(copy.tensor)) == (storage_of(args[0]), storage_of(args[2])):
                copy.version = copy.tensor._version
        if name != "__get__":
            self.check_use(args, kwargs)

    def check_use(self, *values: Tree) -> None:
        if any(source.changed or copy.changed for source, copy in self._pairs):
            used = {storage_of(leaf) for leaf in tree_leaves(values) if isinstance(leaf, Tensor)}
            for pair in self._pairs:
                if any(one.changed and storage_of(other.tensor) in used for one, other in (pair, pair[::-1])):
                    raise AliasingError("an in-place change through `x[i]` for a tensor i (write `x[i, j] = ...`)")
