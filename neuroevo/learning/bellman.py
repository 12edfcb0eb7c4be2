"""Bellman backups over a `Table` (Kassahun & Sommer, eq. 2.17). `values` is float64 (states,).

A reward of minus infinity forbids an action. Probabilities need only be in proportion, so counts serve too.
"""

from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import allocating_kernel, kernel
from neuroevo.worlds.table import Table

ROUNDING = 1e-15
"""A change this small, relative to the value, is no change."""


class Worklist(NamedTuple):
    """The states that are due for a backup, and who is due when a state's value changes."""

    first: np.ndarray  # int64 (states + 1,): where each state's predecessors begin
    predecessors: np.ndarray  # int32
    queue: np.ndarray  # int32 (states,): a ring
    queued: np.ndarray  # bool (states,)
    ring: np.ndarray  # int64 (2,): the queue's head and length


@kernel
def action_value(table: Table, values: np.ndarray, discount: float, state: int, action: int) -> float:
    """Minus infinity if the action has no outcome."""
    total, mass = 0.0, 0.0
    for outcome in range(table.successors.shape[2]):
        at = np.uint64(state), np.uint64(action), np.uint64(outcome)
        if table.probabilities[at] > 0:
            future = 0.0 if table.endings[at] else discount * values[table.successors[at]]
            total += table.probabilities[at] * (table.rewards[at] + future)
            mass += table.probabilities[at]
    return total / mass if mass > 0 else -np.inf


@kernel
def fill_action_values(table: Table, values: np.ndarray, discount: float, out: np.ndarray) -> None:
    for state in range(out.shape[0]):
        for action in range(out.shape[1]):
            out[state, action] = action_value(table, values, discount, state, action)


@kernel
def _back_up(table: Table, values: np.ndarray, discount: float, tolerance: float, floor: float, state: int) -> bool:
    """Whether the value changed. Smaller changes are dropped, so that they cannot add up unseen."""
    best = floor
    for action in range(table.successors.shape[1]):
        best = max(best, action_value(table, values, discount, state, action))
    if best == values[state] or abs(best - values[state]) < tolerance + ROUNDING * min(abs(best), abs(values[state])):
        return False
    values[state] = best
    return True


@kernel
def sweep(table: Table, values: np.ndarray, discount: float, tolerance: float) -> bool:
    """The inner loop of Figure 2.5, in place. Returns whether any value changed."""
    changed = False
    for state in range(len(values)):
        changed |= _back_up(table, values, discount, tolerance, -np.inf, state)
    return changed


@allocating_kernel
def new_worklist(table: Table) -> Worklist:
    """With every state due."""
    states = table.successors.shape[0]
    successors, width = table.successors.reshape(-1), table.successors.size // states
    probabilities, endings = table.probabilities.reshape(-1), table.endings.reshape(-1)
    first, queue = np.zeros(states + 1, np.int64), np.empty(states, np.int32)
    queued, ring = np.empty(states, np.bool_), np.zeros(2, np.int64)
    for edge in range(len(successors)):
        first[successors[edge]] += probabilities[edge] > 0 and not endings[edge]
    for state in range(states):
        first[state + 1] += first[state]
        queue[state], queued[state] = state, True
    predecessors, ring[1] = np.empty(first[states], np.int32), states
    for state in range(states):
        for edge in range(state * width, (state + 1) * width):
            if probabilities[edge] > 0 and not endings[edge]:
                first[successors[edge]] -= 1
                predecessors[first[successors[edge]]] = state
    return Worklist(first, predecessors, queue, queued, ring)


@kernel
def work_off(
    table: Table, values: np.ndarray, discount: float, tolerance: float, floor: float, due: Worklist, budget: int
) -> int:
    """Back up the states that are due, first come first served, but at most `budget`. Returns how many it took.

    From values that are too low, news spreads outward from the rewards, so a maze takes about two backups a state.
    """
    head, length, done, states = due.ring[0], due.ring[1], 0, len(values)
    while length > 0 and done < budget:
        state = due.queue[head]
        due.queued[state], head, length, done = False, head + 1 if head + 1 < states else 0, length - 1, done + 1
        if _back_up(table, values, discount, tolerance, floor, state):
            for edge in range(due.first[state], due.first[state + 1]):
                earlier = due.predecessors[edge]
                if not due.queued[earlier]:
                    tail = head + length if head + length < states else head + length - states
                    due.queue[tail], due.queued[earlier], length = earlier, True, length + 1
    due.ring[0], due.ring[1] = head, length
    return done
