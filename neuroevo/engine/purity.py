"""Notices a controller or world that keeps state in Python, which neither batching nor compiling can honour."""

import random
from typing import Any

import numpy as np
import torch

from neuroevo.engine.agent import Agent

DEPTH = 3
ITEMS = 64


def python_state(agent: Agent) -> list[Any]:
    """A value that changes when the agent's attributes do, or when it draws from a generator outside torch."""
    holders = agent.world, *agent.controller.modules(), getattr(agent.fitness, "__self__", agent.fitness)
    attributes = [_summary(getattr(holder, "__dict__", {}), DEPTH) for holder in holders]
    cells = [_summary(cell.cell_contents, DEPTH) for cell in getattr(agent.fitness, "__closure__", None) or ()]
    legacy = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return [attributes, cells, random.getstate(), legacy["pos"], legacy["key"].tobytes()]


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
    return id(value)
