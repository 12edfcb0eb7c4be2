"""Cuts the noise of a `reset` or a `step` into the cells within which its result stays the same.

Engines draw noise from a grid of `LEVELS` values, so bisection finds each threshold exactly. Each number of the noise
is cut alone, and the boxes that result are then checked, since a rule such as `noise[0] < noise[1]` makes no boxes.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from neuroevo.engine.noise import NOISE_BITS

LEVELS = 2**NOISE_BITS
MAX_NOISE = 4
FIRST_PROBES = 17
MAX_HINTS = 64
RANDOM_CHECKS = 8
LARGEST_DECISION = 64

Evaluate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From cases (n,) and noise levels (n, size) to int64 results (n, width), the last of which is `Decisions.trail`."""


class NotTabularError(Exception):
    """No exact table can be had within the limits."""


class Cells(NamedTuple):
    """Sorted by case."""

    cases: np.ndarray
    results: np.ndarray  # int64 (cells, width - 1)
    chances: np.ndarray


class Decisions(TorchFunctionMode):
    """Hashes each comparison, rounding and sign of a float. A rare outcome such as `(noise - 0.5).abs() < 0.001` has
    the same result on both sides, but the hash differs, which leads bisection to it."""

    def __init__(self) -> None:
        super().__init__()
        self.trail = torch.zeros((), dtype=torch.int64)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        from_float = any(isinstance(each, Tensor) and each.is_floating_point() for each in args)
        if from_float and isinstance(result, Tensor) and result.numel() <= LARGEST_DECISION:
            decided = (result > 0 if result.is_floating_point() else result).flatten().long()
            self.trail = self.trail * 1_000_003 + (decided * torch.arange(1, len(decided) + 1)).sum()
        return result


def as_noise(levels: np.ndarray) -> Tensor:
    return (torch.from_numpy(levels).float() + 0.5) / LEVELS


def noise_cells(evaluate: Evaluate, cases: int, hints: list[set[int]], most_cells: int) -> Cells:
    """A case is one setting of all the other arguments, such as a state and an action.

    `hints` has a set for each number of the noise. It gathers thresholds, which spare later calls their bisection.
    """
    if (size := len(hints)) > MAX_NOISE:
        raise NotTabularError
    owners, low, high = np.arange(cases), np.empty((cases, 0), np.int64), np.empty((cases, 0), np.int64)
    for axis in range(size):
        counts, firsts = _pieces(evaluate, cases, hints, axis, most_cells)
        lasts = (np.roll(firsts, -1) - 1) % LEVELS  # after a case's last piece comes the next one's first, at 0
        if np.bincount(owners, counts[owners]).max() > most_cells:
            raise NotTabularError
        box = np.repeat(np.arange(len(owners)), counts[owners])
        piece = (counts.cumsum() - counts)[owners[box]] + places_in_group(box)
        owners, low, high = owners[box], np.c_[low[box], firsts[piece]], np.c_[high[box], lasts[piece]]
    corners = [np.where(upper, high, low) for upper in itertools.product((False, True), repeat=size)]
    inside = np.random.default_rng(0).integers(low, high + 1, (RANDOM_CHECKS * size, *low.shape))
    points = np.array([*corners, *inside], np.int64)
    results = evaluate(np.tile(owners, len(points)), points.reshape(math.prod(points.shape[:2]), size))
    results = results[:, :-1].reshape(len(points), len(owners), -1)
    if (results != results[0]).any():
        raise NotTabularError
    return Cells(owners, results[0], ((high + 1 - low) / LEVELS).prod(axis=1))


def places_in_group(groups: np.ndarray) -> np.ndarray:
    """For sorted `groups`, how many equal ones come before each."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _pieces(evaluate: Evaluate, cases: int, hints: list[set[int]], axis: int, most: int) -> tuple[np.ndarray, ...]:
    """How many pieces each case has along one axis, and the first level of each piece, in order."""

    def at(owners: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return evaluate(owners, np.where(np.arange(len(hints)) == axis, levels[:, None], LEVELS // 2))

    probes = np.union1d(np.linspace(0, LEVELS - 1, FIRST_PROBES), list(hints[axis])).astype(np.int64)
    results = at(np.repeat(np.arange(cases), len(probes)), np.tile(probes, cases)).reshape(cases, len(probes), -1)
    owners, gap = np.nonzero((results[:, 1:] != results[:, :-1]).any(axis=2))
    low, high, below, above = probes[gap], probes[gap + 1], results[owners, gap], results[owners, gap + 1]
    while (high - low > 1).any():
        middle = (low + high) // 2
        between = at(owners, middle)
        halves = (owners, owners), (low, middle), (middle, high), (below, between), (between, above)
        changes = np.r_[(below != between).any(axis=1), (between != above).any(axis=1)]
        owners, low, high, below, above = (np.concatenate(pair)[changes] for pair in halves)
        if np.bincount(owners).max(initial=0) >= most:
            raise NotTabularError
    if len(gathered := hints[axis].union(low.tolist(), high.tolist())) <= MAX_HINTS:
        hints[axis] = gathered
    if len(hints) == 1:  # with no other number to give it meaning, a cut in the trail alone is none
        real = (below != above)[:, :-1].any(axis=1)
        owners, high = owners[real], high[real]
    owners, firsts = np.r_[np.arange(cases), owners], np.r_[np.zeros(cases, np.int64), high]
    return np.bincount(owners), firsts[np.lexsort((firsts, owners))]
