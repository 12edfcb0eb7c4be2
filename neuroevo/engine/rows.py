"""Applies a function that is written for one individual to many, whether or not it can be batched."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.engine.vmap import mapped


class OverRows:
    """`mapped(function)`, or from the first time that fails, as on a branch on a tensor's value, a loop."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.batched = function, True

    def __call__(self, *arguments: Any) -> Any:
        if self.batched:
            try:
                return mapped(self.function)(*arguments)
            except RuntimeError:
                self.batched = False
        count = len(tree_leaves(arguments)[0])
        results = [self.function(*tree_map(lambda each, row=row: each[row], arguments)) for row in range(count)]
        return tree_map(lambda *values: torch.stack(values), *results)
