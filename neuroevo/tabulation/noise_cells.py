"""Cuts the noise of a `reset` or a `step` into the cells within which its result stays the same.

A cell is a box: a range of each number of the noise. If its corners agree in their results and their decisions, so does
all that lies between (see `decisions`). Any other box is cut along an edge whose ends differ. Engines draw noise from a
grid of `LEVELS` values, so bisection finds each threshold exactly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neuroevo.engine.noise import NOISE_BITS

LEVELS = 2**NOISE_BITS
MAX_NOISE = 4
MAX_HINTS = 64
MAX_ROUNDS = 12

Evaluate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From cases (n,) and noise levels (n, size) to int64 results (n, width), the last of which is `Decisions.trail`."""


class NotTabularError(Exception):
    """No exact table can be had within the limits. Where the world seems finite, a message says why."""


class Cells(NamedTuple):
    """Sorted by case, and then by noise."""

    cases: np.ndarray
    results: np.ndarray  # int64 (cells, width - 1)
    chances: np.ndarray


class Boxes(NamedTuple):
    cases: np.ndarray
    low: np.ndarray  # int64 (boxes, size): the first level of each number
    high: np.ndarray  # the last

    def take(self, which: np.ndarray) -> Boxes:
        return Boxes(*(array[which] for array in self))


def as_noise(levels: np.ndarray) -> Tensor:
    return (torch.from_numpy(levels).float() + 0.5) / LEVELS


def noise_cells(evaluate: Evaluate, cases: int, hints: list[set[int]], most_cells: int) -> Cells:
    """A case is one setting of all the other arguments, such as a state and an action.

    `hints` has a set for each number of the noise. It gathers thresholds, which spare later calls their bisection.
    """
    if (size := len(hints)) > MAX_NOISE:
        raise NotTabularError(f"it takes {size} numbers of noise at once, and the limit is {MAX_NOISE}")
    boxes = Boxes(np.arange(cases), np.zeros((cases, size), np.int64), np.full((cases, size), LEVELS - 1))
    upper = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.bool_)  # a corner's number holds its sides
    found, room = [], np.full(cases, most_cells)
    for _ in range(MAX_ROUNDS):
        corners = np.where(upper[:, None], boxes.high, boxes.low)
        results = evaluate(np.tile(boxes.cases, len(upper)), np.concatenate(corners)).reshape(*corners.shape[:2], -1)
        differs = (results != results[0]).any(axis=2)
        whole = ~differs.any(axis=0)
        found.append((*boxes.take(whole), results[0, whole, :-1]))
        if whole.all():
            return _sorted_cells(*map(np.concatenate, zip(*found, strict=True)))
        room -= np.bincount(boxes.cases[whole], minlength=cases)
        # The first corner that differs from corner 0 differs from each neighbour before it.
        mixed = np.flatnonzero(~whole)
        corner = differs.argmax(axis=0)[mixed]
        boxes = _cut(evaluate, boxes.take(mixed), corners[corner, mixed], upper[corner].argmax(axis=1), hints, room)
    raise _too_many_cells()


def places_in_group(groups: np.ndarray) -> np.ndarray:
    """For sorted `groups`, how many equal ones come before each."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _too_many_cells() -> NotTabularError:
    return NotTabularError("its noise leads to too many outcomes, as a reward that is noisy itself does")


def _sorted_cells(cases: np.ndarray, low: np.ndarray, high: np.ndarray, results: np.ndarray) -> Cells:
    order = np.lexsort((*low.T[::-1], cases))
    return Cells(cases[order], results[order], ((high + 1 - low)[order] / LEVELS).prod(axis=1))


def _cut(
    evaluate: Evaluate, boxes: Boxes, corners: np.ndarray, axes: np.ndarray, hints: list[set[int]], room: np.ndarray
) -> Boxes:
    """Slices each box at every change on one edge: that through its entry of `corners`, along its entry of `axes`."""
    slices = []
    for axis in np.unique(axes).tolist():
        some = boxes.take(axes == axis)
        owners, firsts = _changes(evaluate, some, corners[axes == axis], axis, hints[axis], room)
        owners, firsts = np.r_[np.arange(len(some.cases)), owners], np.r_[some.low[:, axis], firsts]
        order = np.lexsort((firsts, owners))
        pieces = some.take(owners[order])
        pieces.low[:, axis] = firsts[order]
        inner = np.flatnonzero(np.diff(owners[order]) == 0)
        pieces.high[inner, axis] = pieces.low[inner + 1, axis] - 1
        slices.append(pieces)
    return Boxes(*map(np.concatenate, zip(*slices, strict=True)))


def _changes(
    evaluate: Evaluate, boxes: Boxes, corners: np.ndarray, axis: int, hints: set[int], room: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The box and the level of each point on those edges that differs from the level below."""

    def at(owners: np.ndarray, levels: np.ndarray) -> np.ndarray:
        points = corners[owners]
        points[:, axis] = levels
        return evaluate(boxes.cases[owners], points)

    probes = np.array([0, *sorted(hints), LEVELS - 1]).clip(boxes.low[:, axis, None], boxes.high[:, axis, None])
    owners, place = np.nonzero(np.diff(probes, prepend=-1))
    levels = probes[owners, place]
    results = at(owners, levels)
    gap = np.flatnonzero((owners[1:] == owners[:-1]) & (results[1:] != results[:-1]).any(axis=1))
    owners, low, high, below, above = owners[gap], levels[gap], levels[gap + 1], results[gap], results[gap + 1]
    while True:
        if (np.bincount(np.r_[boxes.cases, boxes.cases[owners]], minlength=len(room)) > room).any():
            raise _too_many_cells()
        if (high - low == 1).all():
            break
        middle = (low + high) // 2
        between = at(owners, middle)
        halves = (owners, owners), (low, middle), (middle, high), (below, between), (between, above)
        changes = np.r_[(below != between).any(axis=1), (between != above).any(axis=1)]
        owners, low, high, below, above = (np.concatenate(pair)[changes] for pair in halves)
    if len(gathered := hints.union(low.tolist(), high.tolist())) <= MAX_HINTS:
        hints.update(gathered)
    return owners, high
