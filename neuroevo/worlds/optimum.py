"""The best that any behaviour can do in a finite world within its step limit."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.worlds.table import Table

SAME = 1e-9
"""Expected returns this close, relative to their size, count as equal."""


class Optimum(NamedTuple):
    """The best that can be done within the step limit, as a mean over the starts."""

    total_reward: float  # the best expected undiscounted return
    steps: float  # the fewest expected steps that earn it
    last_state: int | None = None  # where the best path terminates, if there is just one such path to speak of


class Decision(NamedTuple):
    """What to do with some number of steps left."""

    values: np.ndarray  # float32 (states, actions): the expected returns
    policy: np.ndarray  # int64 (states,): the best action; of equals, the one that ends the episode soonest

    @staticmethod
    def empty(states: int, actions: int) -> Decision:
        return Decision(np.empty((states, actions), np.float32), np.zeros(states, np.int64))


def reward_unit(table: Table) -> float:
    """What tolerances for returns are measured in: 1, or the largest reward's size if all are smaller."""
    largest = max(float(table.rewards.max()), -float(table.rewards.min()))
    return largest if 0 < largest < 1 else 1.0


def exact_optimum(table: Table, step_limit: int) -> Optimum:
    """By graph search where that is sure to be right, and else by backward induction."""
    searchable = table.deterministic and len(table.starts) <= step_limit  # a start costs what a step does below
    found = _by_graph_search(table, step_limit) if searchable else None
    returns, steps = _by_backward_induction(table, step_limit) if found is None else found[:2]
    last_state = int(found[2, 0]) if found is not None and len(table.starts) == 1 else None
    weights = table.start_probabilities
    # The table's probabilities are float32, so later digits mean nothing.
    decimals = 6 - math.floor(math.log10(reward_unit(table)))
    return Optimum(round(float(returns @ weights), decimals), round(float(steps @ weights), 6), last_state)


def _by_graph_search(table: Table, step_limit: int) -> np.ndarray | None:
    """(3, starts): the return, steps and last state of the best terminating paths, if those are surely optimal."""
    best_on_the_way = float(table.rewards.max(where=~table.endings, initial=-np.inf))
    if best_on_the_way > 0:
        return None
    paths = []
    for start in table.starts:
        returns, steps = np.full(table.states, -np.inf), np.zeros(table.states, np.int64)
        queue, queued = np.empty(table.states + 1, np.int32), np.zeros(table.states, np.bool_)
        total_reward, length, last_state = _best_path(table, start, returns, steps, queue, queued)
        if not 0 < length <= step_limit or total_reward < best_on_the_way * step_limit:
            return None
        paths.append((total_reward, length, last_state))
    return np.array(paths).T


@kernel
def _is_better(total_reward: float, steps: float, other_reward: float, other_steps: float) -> bool:
    if abs(total_reward - other_reward) <= SAME * abs(total_reward):
        return steps < other_steps
    return total_reward > other_reward


@kernel
def _best_path(
    table: Table, start: int, returns: np.ndarray, steps: np.ndarray, queue: np.ndarray, queued: np.ndarray
) -> tuple[float, int, int]:
    """A label-correcting search, which is breadth-first where all steps cost the same."""
    best_reward, best_steps, last_state = -np.inf, 0, 0
    returns[start], queue[0], head, tail = 0.0, start, 0, 1
    while head != tail:
        state = queue[head]
        queued[state], head = False, (head + 1) % len(queue)
        for action in range(table.successors.shape[1]):
            reached = table.successors[state, action, 0]
            total_reward, length = returns[state] + table.rewards[state, action, 0], steps[state] + 1
            if table.endings[state, action, 0]:
                if _is_better(total_reward, length, best_reward, best_steps):
                    best_reward, best_steps, last_state = total_reward, length, reached
            elif _is_better(total_reward, length, returns[reached], steps[reached]):
                returns[reached], steps[reached] = total_reward, length
                if not queued[reached]:
                    queue[tail], queued[reached], tail = reached, True, (tail + 1) % len(queue)
    return best_reward, best_steps, last_state


def _by_backward_induction(table: Table, step_limit: int) -> tuple[np.ndarray, np.ndarray]:
    best = deque(backward_induction(table, step_limit, Decision.empty(table.states, table.actions)), maxlen=1).pop()
    return best[table.starts, 0], best[table.starts, 1]


def backward_induction(table: Table, step_limit: int, decision: Decision) -> Iterator[np.ndarray]:
    """With 1, 2 and more steps left, fills in `decision` and yields (states, 2): the best return, and its steps.

    It ends before `step_limit` if one more step changes nothing. The arrays that it yields are used again.
    """
    later, now = np.zeros((2, table.states, 2))
    unit = reward_unit(table)
    for _ in range(step_limit):
        change = _allow_one_more_step(table, later, now, decision, unit)
        yield now
        if change < SAME:
            return
        later, now = now, later


@kernel
def _allow_one_more_step(table: Table, later: np.ndarray, now: np.ndarray, decision: Decision, unit: float) -> float:
    """Returns the largest change from `later` to `now`, of steps or of returns in that `unit`."""
    states, actions, outcomes = table.successors.shape
    change = 0.0
    for state in range(states):
        best_reward, best_steps = -np.inf, 0.0
        for action in range(actions):
            total_reward, steps, mass = 0.0, 0.0, 0.0
            for outcome in range(outcomes):
                at = state, action, outcome
                chance = np.float64(table.probabilities[at])
                mass += chance
                total_reward += chance * table.rewards[at]
                if not table.endings[at]:
                    total_reward += chance * later[table.successors[at], 0]
                    steps += chance * later[table.successors[at], 1]
            # Dividing by the mass undoes the float32 rounding of the probabilities, which would compound.
            decision.values[state, action] = total_reward / mass
            if _is_better(total_reward / mass, 1.0 + steps / mass, best_reward, best_steps):
                best_reward, best_steps = total_reward / mass, 1.0 + steps / mass
                decision.policy[state] = action
        now[state, 0], now[state, 1] = best_reward, best_steps
        change = max(change, abs(best_reward - later[state, 0]) / unit, abs(best_steps - later[state, 1]))
    return change
