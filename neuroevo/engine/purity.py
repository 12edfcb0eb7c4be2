"""Notices a controller or world that keeps state in Python, which neither batching nor compiling can honour."""

import functools
import random
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

DEPTH = 4
ITEMS = 64


def python_state(*holders: Any) -> list[Any]:
    """A value that changes when the holders' attributes do, or when anything draws from a generator outside torch."""
    legacy = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return [[attributes_of(holder) for holder in holders], random.getstate(), legacy["pos"], legacy["key"].tobytes()]


def attributes_of(holder: Any) -> Any:
    """The same for one module, world or function, and its attributes alone."""
    if isinstance(holder, nn.Module):
        # torch's own layers keep caches, as nn.LSTM does of its weights, but no state outside their buffers.
        own = [each._buffers if type(each).__module__.startswith("torch.") else vars(each) for each in holder.modules()]
        return [_summary(attributes, DEPTH) for attributes in own]
    holder = holder.func if isinstance(holder, functools.partial) else holder
    cells = [cell.cell_contents for cell in getattr(holder, "__closure__", None) or ()]
    return _summary([getattr(getattr(holder, "__self__", holder), "__dict__", {}), cells], DEPTH + 1)


def _summary(value: Any, depth: int) -> Any:
    if isinstance(value, bool | int | float | str):
        return repr(value)
    if isinstance(value, torch.Tensor):
        return id(value), value._version
    if isinstance(value, np.ndarray):
        return id(value), value.flat[:ITEMS].tobytes()
    if isinstance(value, random.Random):
        return value.getstate()
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return repr(value.get_state(legacy=False)["state"]["pos"])
    if isinstance(value, dict | list | tuple | set) and depth:
        items = list(value.values() if isinstance(value, dict) else value)
        return len(items), [_summary(item, depth - 1) for item in items[:ITEMS]]
    if hasattr(value, "__dict__") and depth and not isinstance(value, nn.Module | type | ModuleType):
        return id(value), _summary(vars(value), depth - 1)
    return id(value)
