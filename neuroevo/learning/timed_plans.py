"""Plans that know the steps left, for worlds in which no single table of values earns the optimum.

They come from backward induction. That is value iteration from the last step back, and equally policy iteration that
improves each step's policy once the later ones are final, so both planners use it.
"""

import math

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.learning.planning import raise_to_top
from neuroevo.learning.settling import Effort
from neuroevo.worlds.optimum import Decision, backward_induction
from neuroevo.worlds.table import Table

MAX_TIMED_VALUES = 100_000_000


def first_step_values(table: Table, step_limit: int, effort: Effort) -> np.ndarray:
    """float32 (states, actions): the action values with all the steps left. It keeps no other step's in memory."""
    decision = Decision.empty(table.states, table.actions)
    for _ in backward_induction(table, step_limit, decision):
        effort.backups += decision.values.size
    return raise_to_top(*decision)


def fits(table: Table, step_limit: int, runs: int = 1) -> bool:
    """Whether timed plans of this size may be made."""
    return runs * step_limit * table.states * table.actions <= MAX_TIMED_VALUES


def timed_values(table: Table, step_limit: int, runs: int) -> np.ndarray:
    """float32 (runs, step_limit, states, actions): the action values at each step of an episode."""
    shape = runs, step_limit, table.states, table.actions
    if not fits(table, step_limit, runs):
        raise SettingError(
            f"the best plan here changes as time runs out, and would hold {math.prod(shape):,} values; the limit is "
            f"{MAX_TIMED_VALUES:,}, so lower runs, change world.step_limit, or set method.objective=discounted to "
            "plan without the step limit"
        )
    plan, decision = np.empty(shape, np.float32), Decision.empty(table.states, table.actions)
    step = step_limit
    for _ in backward_induction(table, step_limit, decision):
        step -= 1
        plan[:, step] = raise_to_top(*decision)
    plan[:, :step] = plan[:, step, None].copy()  # where the values had settled
    return plan
