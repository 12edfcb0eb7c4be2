"""Operations on states and memories, which are trees of tensors."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from neuroevo.core.errors import SettingError

Tree = Any
"""A tensor, or tuples, lists and dicts of them, nested to any depth."""


def choose(condition: Tensor, if_true: Tree, if_false: Tree) -> Tree:
    """`torch.where` over two trees of tensors."""
    return tree_map(lambda a, b: torch.where(condition, a, b), if_true, if_false)


def as_tensors(tree: Tree, name: str) -> Tree:
    """With a tensor for each number or array. `name` says what the tree is, for the message if it holds others."""

    def as_tensor(leaf: object) -> Tensor:
        try:
            return torch.as_tensor(leaf)
        except (RuntimeError, TypeError) as error:
            if isinstance(leaf, Tensor):
                raise
            kind = f"the dataclass {type(leaf).__name__}" if is_dataclass(leaf) else f"a {type(leaf).__name__}"
            raise SettingError(
                f"{name} holds {kind}, which cannot be batched; use tensors, in a NamedTuple, tuple, list or dict"
            ) from error

    return tree_map(as_tensor, tree)


def arranged_like(model: Tree, tree: Tree, source: str) -> Tree:
    """`tree` in the containers of `model`: with its order of keys, and a tuple or a list where it has one.

    `source` begins the message if the two hold different things, as in "Maze.step returned a state".
    """
    if _outline(tree) != _outline(model):
        raise SettingError(f"{source} with {_outline(tree)}, but was given {_outline(model)}; keep its form the same")
    if isinstance(model, Mapping):
        arranged = model.copy()  # type: ignore[attr-defined]
        arranged.update({key: arranged_like(item, tree[key], source) for key, item in model.items()})
        return arranged
    if isinstance(model, list | tuple):
        items = [arranged_like(one, other, source) for one, other in zip(model, tree, strict=True)]
        return getattr(model, "_make", type(model))(items)
    return tree


def _outline(tree: object) -> str:
    if isinstance(tree, Mapping):
        return f"the keys {', '.join(sorted(map(str, tree)))}"
    if isinstance(tree, list | tuple):
        return f"{len(tree)} items"
    return "None" if tree is None else "one tensor"
