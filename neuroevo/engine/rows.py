"""Applies a function that is written for one individual to many, whether or not it can be batched."""

from collections.abc import Callable

import torch
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.engine.states import Tree
from neuroevo.engine.vmap import mapped


class OverRows:
    """`mapped(function)`, or from the first time that fails, as on a branch on a tensor's value, a loop."""

    def __init__(self, function: Callable[..., Tree], *, batched: bool = True) -> None:
        self.function, self.batched, self._checked = function, batched, False

    def __call__(self, *arguments: Tree) -> Tree:
        if self.batched:
            try:
                # Copies, since a failed attempt must not have changed the arguments.
                given = arguments if self._checked else tree_map(torch.clone, arguments)
                results, self._checked = mapped(self.function, checked=not self._checked)(*given), True
                return results
            except RuntimeError:
                self.batched = False
        count = len(tree_leaves(arguments)[0])
        results = [self.function(*tree_map(lambda each, row=row: each[row], arguments)) for row in range(count)]
        return tree_map(lambda *values: torch.stack([torch.as_tensor(value) for value in values]), *results)
