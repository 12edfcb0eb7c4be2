"""Finds every state that a finite world can reach, and each transition's chance, by calling `reset` and `step`."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_flatten_with_path, tree_map, tree_unflatten

from neuroevo.core.errors import SettingError
from neuroevo.core.world import State, World
from neuroevo.engine.agent import checked_step
from neuroevo.engine.rows import OverRows
from neuroevo.tabulation.following import Follower
from neuroevo.tabulation.noise_cells import NotTabularError, as_noise, noise_cells

MAX_STATES = 100_000
MAX_OUTCOMES = 128
WORK_A_STATE = 300
"""The work allowed for each of `max_states`, in batched steps.

A call costs `WORK_A_CALL` besides, and a step that cannot be batched `WORK_A_LOOPED_STEP`.
"""

WORK_A_CALL, WORK_A_LOOPED_STEP = 3000, 300
PAIRS_AT_ONCE = 4096
NUMBERS_AT_ONCE = 2**22


class Numbering:
    """Gives states their numbers in the order in which they are met. A state is held as one int64 row."""

    def __init__(self, example: State, max_states: int) -> None:
        self.leaves, self.structure = tree_flatten(example)
        self.width, self.max_states = sum(leaf.numel() for leaf in self.leaves), max_states
        self.names = [_stored_name(path) for path, _ in tree_flatten_with_path(example)[0]]
        self.numbers: dict[bytes, int] = {}
        self.rows: list[bytes] = []

    def row(self, state: State) -> Tensor:
        leaves, structure = tree_flatten(tree_map(torch.as_tensor, state))
        if structure != self.structure or [each.shape for each in leaves] != [each.shape for each in self.leaves]:
            raise NotTabularError
        if any(leaf.is_floating_point() for leaf in leaves):
            raise NotTabularError
        return torch.cat([leaf.flatten().long() for leaf in leaves])

    def state(self, row: Tensor) -> State:
        """Of one row, or of rows (states, width), where each tensor of the state gains a first dimension."""
        pieces = zip(row.split([leaf.numel() for leaf in self.leaves], dim=-1), self.leaves, strict=True)
        leaves = [x.reshape(row.shape[:-1] + like.shape).to(like.dtype, copy=True) for x, like in pieces]
        return tree_unflatten(leaves, self.structure)

    def adopt(self, states: Mapping[str, np.ndarray]) -> None:
        """Gives the first numbers to `states`, which has an array (states, ...) under each of `names`."""
        shapes = {name: leaf.shape for name, leaf in zip(self.names, self.leaves, strict=True)}
        if {name: array.shape[1:] for name, array in states.items()} != shapes:
            raise SettingError("start_from holds a table for states of another form than this world's")
        self.number(np.hstack([states[name].reshape(len(states[name]), -1) for name in self.names], dtype=np.int64))

    def number(self, rows: np.ndarray) -> np.ndarray:
        keys = np.ascontiguousarray(rows).view(f"V{8 * self.width}").ravel().tolist()
        for key in keys:
            if self.numbers.setdefault(key, len(self.rows)) == len(self.rows):
                self.rows.append(key)
        if len(self.rows) > self.max_states:
            raise NotTabularError
        return np.array([self.numbers[key] for key in keys])

    def rows_of(self, numbers: Iterable[int]) -> np.ndarray:
        return np.frombuffer(bytearray().join(self.rows[n] for n in numbers), np.int64).reshape(-1, self.width)


def _stored_name(path: tuple[object, ...]) -> str:
    """It is "states" for a state that is one tensor, and else has the part's key or index, as in "states/position"."""
    return "/".join(["states", *(str(key).strip(".[]'") for key in path)])


class Transitions(NamedTuple):
    """One entry for each outcome of each state and action. Those of one state and action lie together."""

    states: np.ndarray
    actions: np.ndarray
    successors: np.ndarray
    rewards: np.ndarray
    endings: np.ndarray
    chances: np.ndarray


class Explorer:
    def __init__(self, world: World, numbering: Numbering) -> None:
        self.world, self.numbering, self.work = world, numbering, 0
        self._resets, self._steps = OverRows(self._reset), OverRows(self._step)
        self._follow = Follower()
        self._tried: set[OverRows] = set()
        self._hints: list[set[int]] = [set() for _ in range(world.step_noise)]

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """The first states, and their chances."""

        def evaluate(cases: np.ndarray, levels: np.ndarray) -> np.ndarray:
            return self._evaluated(self._resets, as_noise(levels))

        cells = noise_cells(evaluate, 1, [set() for _ in range(self.world.reset_noise)], self.numbering.max_states)
        states, which = np.unique(self.numbering.number(cells.results), return_inverse=True)
        return states, np.bincount(which, cells.chances)

    def transitions(self, starts: np.ndarray) -> Transitions:
        """Of the states that an episode can act from: neither terminal ones, nor those beyond the step limit."""
        found, frontier, met = [], starts.tolist(), set(starts.tolist())
        actions: int = self.world.actions.count  # type: ignore[union-attr]
        chunk = max(1, PAIRS_AT_ONCE // actions)
        for _ in range(self.world.step_limit):
            level = [self._from(frontier[first : first + chunk], actions) for first in range(0, len(frontier), chunk)]
            found += level
            frontier = sorted({state for each in level for state in each.successors[~each.endings].tolist()} - met)
            met.update(frontier)
            if not frontier:
                break
        return Transitions(*map(np.concatenate, zip(*found, strict=True)))

    def _from(self, states: list[int], actions: int) -> Transitions:
        rows = self.numbering.rows_of(states)
        evaluate = functools.partial(self._stepped, rows, actions)
        cells = noise_cells(evaluate, len(states) * actions, self._hints, MAX_OUTCOMES)
        outcomes = np.c_[cells.cases, self.numbering.number(cells.results[:, :-2]), cells.results[:, -2:]]
        outcomes, which = np.unique(outcomes, axis=0, return_inverse=True)  # an outcome may have several cells
        pairs, successors, reward_bits, endings = outcomes.T
        origins, rewards = np.array(states)[pairs // actions], reward_bits.astype(np.int32).view(np.float32)
        chances = np.bincount(which.ravel(), cells.chances)
        return Transitions(origins, pairs % actions, successors, rewards, endings.astype(np.bool_), chances)

    def _stepped(self, rows: np.ndarray, actions: int, pairs: np.ndarray, levels: np.ndarray) -> np.ndarray:
        self._afford(self._steps, len(pairs))  # before copying the rows
        arguments = torch.from_numpy(rows[pairs // actions]), torch.from_numpy(pairs % actions), as_noise(levels)
        return self._evaluated(self._steps, *arguments)

    def _afford(self, function: OverRows, count: int) -> int:
        a_step = max(1, self.numbering.width // 4) + (0 if function.batched else WORK_A_LOOPED_STEP)
        if (work := self.work + WORK_A_CALL + count * a_step) > WORK_A_STATE * self.numbering.max_states:
            raise NotTabularError
        return work

    def _evaluated(self, function: OverRows, *arguments: Tensor) -> np.ndarray:
        self.work = self._afford(function, len(arguments[0]))
        if function not in self._tried and arguments[-1].numel():
            self._tried.add(function)
            function.function(*(each[0] for each in arguments))  # alone, where compiled code can be noticed
        parts = zip(*(each.split(max(1, NUMBERS_AT_ONCE // self.numbering.width)) for each in arguments), strict=True)
        return np.concatenate([_columns(*function(*part)) for part in parts])

    def _reset(self, noise: Tensor) -> tuple[Tensor, ...]:
        state, trail = self._follow(self.world.reset, noise)
        return self.numbering.row(state), trail

    def _step(self, row: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        def step(noise: Tensor) -> tuple[State, Tensor, Tensor | bool]:
            state, reward, terminated = checked_step(self.world, self.numbering.state(row), action.clone(), noise)
            return state, torch.as_tensor(reward), terminated

        (state, reward, terminated), trail = self._follow(step, noise)
        reward = reward.float() + 0.0  # which turns -0.0 into 0.0
        return self.numbering.row(state), reward, torch.as_tensor(terminated).bool(), trail


def _columns(*values: Tensor) -> np.ndarray:
    """Side by side as int64, a float32 as its bits."""
    arrays = (each.numpy().reshape(len(each), -1) for each in values)
    return np.hstack([each.view(np.int32) if each.dtype == np.float32 else each for each in arrays], dtype=np.int64)
