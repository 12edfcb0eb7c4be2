"""Dynamic programming (Kassahun & Sommer, section 2.2).

State values are float64 (states,), and hold for episodes without a step limit. At discount 1, a state from which
every policy may go on paying for ever has the value minus infinity. An `Effort` sets limits and counts the work.
"""

import math

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.learning.settling import (
    Effort,
    action_values,
    check_endless,
    idle_actions,
    low_values,
    mean_rewards,
    restricted,
    settle,
    settle_by_sweeps,
    unsettled,
    ways_out,
)
from neuroevo.worlds.table import Table

TIE = 1e-9
"""Action values this close, relative to their size, are equal."""


def evaluate_policy(table: Table, policy: np.ndarray, discount: float, effort: Effort | None = None) -> np.ndarray:
    """The value of each state under `policy`, float64 (states,): the solution of eq. 2.9.

    `policy` is (states,), an action for each state, or (states, actions) probabilities.
    """
    chain, effort = _followed(table, np.asarray(policy)), effort or Effort()
    values = low_values(chain, discount)
    solve = settle if chain.deterministic else _solve_directly
    return check_endless(chain, solve(chain, values, discount, effort))


def _followed(table: Table, policy: np.ndarray) -> Table:
    """The table with one action: to follow the policy."""
    if policy.shape == (table.states,) and np.isin(policy, range(table.actions)).all():
        arrays = [array[np.arange(table.states), policy.astype(np.intp)] for array in table[:4]]
    elif policy.shape == (table.states, table.actions) and policy.min() >= 0 and np.allclose(policy.sum(axis=1), 1):
        arrays = list(table._replace(probabilities=(table.probabilities * policy[..., None]).astype(np.float32))[:4])
    else:
        raise SettingError(
            f"a policy must give each of {table.states} states an action from 0 to {table.actions - 1}, "
            f"or {table.actions} probabilities that add up to 1"
        )
    return Table._make([*(array.reshape(table.states, 1, -1) for array in arrays), *table[4:]])


def _solve_directly(chain: Table, values: np.ndarray, discount: float, effort: Effort) -> np.ndarray:
    """As a linear system, since a poor policy can wander for longer than any number of sweeps would cover."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    # At discount 1, `low_values` is already right where the policy idles or never ends.
    unknown = np.flatnonzero(np.isfinite(values) & (values != 0) if discount == 1 else np.ones(chain.states))
    chances = chain.probabilities[:, 0].astype(np.float64)
    onward = chances / chances.sum(axis=1, keepdims=True) * ~chain.endings[:, 0]
    edges = np.nonzero(onward)
    moves = sparse.csr_array((onward[edges], (edges[0], chain.successors[:, 0][edges])), shape=(chain.states,) * 2)
    if len(unknown):
        system = sparse.identity(len(unknown), format="csr") - discount * moves[unknown][:, unknown]
        values[unknown] = spsolve(system, mean_rewards(chain)[unknown, 0])
    effort.backups += len(unknown)
    return values


def value_iteration(table: Table, discount: float, effort: Effort | None = None, *, sweeps: bool = False) -> np.ndarray:
    """The optimal values, float64 (states,).

    It backs up only the states whose successors have changed. With `sweeps` it follows Figure 2.5 as it stands, which
    is slow where paths are long.
    """
    solve = settle_by_sweeps if sweeps else settle
    return check_endless(table, solve(table, low_values(table, discount), discount, effort or Effort()))


def policy_iteration(table: Table, discount: float, effort: Effort | None = None) -> np.ndarray:
    """The optimal values, float64 (states,), by Figure 2.4. The first policy has finite values wherever any has."""
    effort = effort or Effort()
    idle = idle_actions(table) if discount == 1 else np.zeros((table.states, table.actions), np.bool_)
    policy = ways_out(table, idle).clip(min=0)
    for _ in range(effort.cap(table)):
        values = evaluate_policy(table, policy, discount, effort)
        lookahead = action_values(table, values, discount, effort)
        # An action gives way only to a better one, or equal policies could take turns for ever.
        stable = _are_best(lookahead, effort.tolerance)[np.arange(table.states), policy]
        if stable.all():
            return check_endless(table, values)
        policy = np.where(stable, policy, lookahead.argmax(axis=1))  # eq. 2.16
    raise unsettled(discount, f"the policy was still changing after {effort.cap(table):,} improvements")


def _are_best(lookahead: np.ndarray, tolerance: float) -> np.ndarray:
    best = lookahead.max(axis=1, keepdims=True)
    return lookahead >= best - TIE * abs(best) - tolerance


def count_optimal_policies(table: Table, values: np.ndarray, discount: float, tolerance: float = 1e-9) -> int:
    """How many deterministic policies are greedy for the optimal `values` (states,), to within `tolerance`."""
    if discount == 1 and idle_actions(table).any():
        raise SettingError("at discount 1 a greedy policy may idle here and not be optimal; use a discount below 1")
    choices = _are_best(action_values(table, values, discount, Effort()), tolerance).sum(axis=1)
    return math.prod(count ** int(states) for count, states in enumerate(np.bincount(choices)))


def solution_table(table: Table, values: np.ndarray, discount: float, effort: Effort | None = None) -> np.ndarray:
    """float32 (states, actions): action values whose first best action is optimal, and of such the quickest."""
    effort = effort or Effort()
    lookahead = action_values(table, values, discount, effort)
    solution, best = lookahead.astype(np.float32), _are_best(lookahead, effort.tolerance)
    del lookahead
    # At discount 1, to idle is as good as to end in the states that have nothing left to earn.
    spent = (abs(values) <= effort.tolerance)[:, None]
    policy = _quickest(table, best, idle_actions(table) & best & spent if discount == 1 else None, effort)
    return raise_to_top(solution, policy)


def raise_to_top(solution: np.ndarray, policy: np.ndarray) -> np.ndarray:
    """Makes `policy` (states,) the first best action of `solution` (states, actions), in place.

    Where rounding or a tie would hide the policy's action, its value is put just above the others.
    """
    hidden = np.flatnonzero((solution.argmax(axis=1) != policy) & np.isfinite(solution.max(axis=1)))
    top = solution[hidden].max(axis=1)
    solution[hidden, policy[hidden]] = top + np.maximum(np.spacing(abs(top)), np.finfo(np.float32).tiny)
    return solution


def _quickest(table: Table, best: np.ndarray, resting: np.ndarray | None, effort: Effort) -> np.ndarray:
    """Of the `best` actions, those that end the episode soonest. At discount 1 the others may put it off for ever."""
    policy = best.argmax(axis=1)
    if best.sum() == table.states:
        return policy
    timed = restricted(table, best, -1.0, resting)
    steps = action_values(timed, value_iteration(timed, 1.0, effort), 1.0, effort)
    return np.where(steps.max(axis=1) > -np.inf, steps.argmax(axis=1), policy)
