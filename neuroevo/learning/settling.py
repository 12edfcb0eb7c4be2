"""Repeats backups until the values settle, from a start that makes them settle on the right values.

At discount 1 the Bellman equation has many solutions, and a state from which the episode cannot end may have no finite
value. So such states are found first, and the rest start too low, from where they can only rise to the optimum.
"""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.learning.bellman import fill_action_values, new_worklist, sweep, work_off
from neuroevo.worlds.table import Table

LONGEST_WAIT = 1e12
"""More steps than any episode takes on average whose values could settle within a cap."""

BACKUPS_A_CALL = 4_000_000  # states; Ctrl-C waits for a kernel


@dataclass
class Effort:
    """The limits of one plan, and the work that it has taken so far."""

    tolerance: float = 1e-12  # values have settled once no backup changes one by this much
    max_sweeps: int | None = None  # for each set of values; None allows some seconds of work
    backups: int = 0  # action values computed
    sweeps: int = 0  # those of Figure 2.5 alone

    def cap(self, table: Table) -> int:
        return self.max_sweeps or int(np.clip(2e9 / table.successors.size, 100, 200_000))


class UnsettledError(SettingError):
    """The values of an episode without a step limit could not be found."""


def unsettled(discount: float, what: str) -> UnsettledError:
    cause = "at discount 1 a loop that earns reward has no finite value, so " if discount == 1 else ""
    return UnsettledError(f"{what}; {cause}lower method.discount, or raise method.max_sweeps or method.tolerance")


def action_values(table: Table, values: np.ndarray, discount: float, effort: Effort) -> np.ndarray:
    """float64 (states, actions), by one step of lookahead."""
    out = np.empty((table.states, table.actions))
    fill_action_values(table, values, float(discount), out)
    effort.backups += out.size
    return out


def mean_rewards(table: Table) -> np.ndarray:
    return action_values(table, np.zeros(table.states), 0.0, Effort())


def settle_by_sweeps(table: Table, values: np.ndarray, discount: float, effort: Effort) -> np.ndarray:
    for _ in range(effort.cap(table)):
        effort.sweeps, effort.backups = effort.sweeps + 1, effort.backups + table.states * table.actions
        if not sweep(table, values, float(discount), effort.tolerance):
            return values
    raise unsettled(discount, f"the values had not settled after {effort.cap(table):,} sweeps")


def settle(table: Table, values: np.ndarray, discount: float, effort: Effort) -> np.ndarray:
    """Like `settle_by_sweeps`, but backs up only the states whose successors have changed."""
    due, left = new_worklist(table), effort.cap(table) * table.states
    while due.ring[1]:
        if not left:
            raise unsettled(discount, f"the values had not settled after the work of {effort.cap(table):,} sweeps")
        done = work_off(table, values, float(discount), effort.tolerance, -np.inf, due, min(left, BACKUPS_A_CALL))
        left, effort.backups = left - done, effort.backups + done * table.actions
    return values


def restricted(table: Table, allowed: np.ndarray, reward: float, resting: np.ndarray | None = None) -> Table:
    """Actions that are `allowed` (states, actions) earn `reward`, and those that are `resting` end the episode."""
    rewards = np.full(table.rewards.shape, -np.inf, np.float32)
    rewards[allowed] = reward
    return table._replace(rewards=rewards, endings=table.endings | (False if resting is None else resting[..., None]))


def _closed(table: Table, allowed: np.ndarray) -> np.ndarray:
    """The `allowed` actions after which, whatever happens, one can go on taking allowed actions."""
    if not allowed.any():
        return allowed
    marked, effort = restricted(table, allowed, 0.0), Effort()
    return action_values(marked, settle(marked, np.zeros(table.states), 1.0, effort), 1.0, effort) == 0


def idle_actions(table: Table) -> np.ndarray:
    """bool (states, actions): those after which one can go on earning nothing for good."""
    return _closed(table, mean_rewards(table) == 0)


def may_earn_for_ever(table: Table) -> bool:
    """Whether an action pays, after which the episode need never end."""
    goes_on = ~(table.endings & (table.probabilities > 0)).any(axis=2)
    pays = goes_on & (mean_rewards(table) > 0)
    return bool(pays.any() and (pays & _closed(table, goes_on)).any())


def ways_out(table: Table, idle: np.ndarray) -> np.ndarray:
    """int (states,): a policy that surely ends the episode or idles, and -1 in states that have none.

    It heads for the best-paid endings where it can, which on a map keeps it out of the holes.
    """
    usable = mean_rewards(table) > -np.inf
    while True:
        closeness, nearer = _closeness(table, usable, idle)
        safe = _closed(table, usable & (closeness > -np.inf)[:, None])
        if table.deterministic or np.array_equal(safe, usable):
            break
        usable = safe
    possible = (table.probabilities > 0) & usable[..., None]
    drift = (np.where(possible, nearer, 0.0) * table.probabilities).sum(axis=2)
    advances = (possible & (nearer >= closeness[:, None, None])).any(axis=2)
    policy = np.where(idle.any(axis=1), idle.argmax(axis=1), np.where(advances, drift, -np.inf).argmax(axis=1))
    return np.where(closeness > -np.inf, policy, -1)


def _closeness(table: Table, usable: np.ndarray, idle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minus the steps to an ending if one could choose each outcome: for each state, and for each outcome."""
    steps, effort = restricted(table, usable, -1.0, idle), Effort()
    better_paid = np.unique(-table.rewards[table.endings], return_inverse=True)[1]
    steps.rewards[table.endings] -= table.states * better_paid  # longer than any path to a better ending
    lucky = Table._make([*(array.reshape(table.states, -1, 1) for array in steps[:4]), *table[4:]])
    closeness = settle(lucky, np.full(table.states, -np.inf), 1.0, effort)
    return closeness, action_values(lucky, closeness, 1.0, effort).reshape(table.rewards.shape)


def low_values(table: Table, discount: float) -> np.ndarray:
    """float64 (states,): no higher than the optimal values."""
    rewards = mean_rewards(table)
    if discount < 1:
        return np.full(table.states, min(0.0, rewards.max(axis=1).min()) / (1 - discount))
    idle, values = idle_actions(table), np.full(table.states, -np.inf)
    if not table.deterministic:  # an action that may lead back would stay at minus infinity for ever
        values[ways_out(table, idle) >= 0] = -LONGEST_WAIT * abs(rewards).max(where=np.isfinite(rewards), initial=1.0)
    values[idle.any(axis=1)] = 0.0
    return values


def check_endless(table: Table, values: np.ndarray) -> np.ndarray:
    """Minus infinity is the right value for a state that cannot end the episode only if nothing is earned there."""
    if (mean_rewards(table)[values == -np.inf] > 0).any():
        raise UnsettledError(
            "at discount 1, reward in an episode that never ends has no sum; set method.discount below 1"
        )
    return values
