"""What the greedy policy of a table of values does. Ties go to the first action.

`values` is (states, actions), or (steps, states, actions) for a plan that changes as time runs out.
"""

from typing import Any

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Stream
from neuroevo.tasks.task import Target
from neuroevo.worlds.table import Table, draw_step

NEGLIGIBLE = 1e-12


@kernel
def first_best(action_values: np.ndarray) -> int:
    best = 0
    for action in range(1, len(action_values)):
        best = action if action_values[action] > action_values[best] else best
    return best


@kernel
def greedy_action(values: np.ndarray, state: Any, steps_left: int) -> int:
    """Under another step limit than its own, a plan's last step is still the episode's last."""
    if values.ndim == 3:
        return first_best(values[max(len(values) - steps_left, 0), state])
    return first_best(values[state])


@kernel
def greedy_episode(
    table: Table, values: np.ndarray, state: Any, step_limit: int, stream: Stream
) -> tuple[float, int, bool, Any]:
    """(total reward, steps, terminated, last state)."""
    total_reward, steps, terminated, state = 0.0, 0, False, np.int64(state)
    while steps < step_limit and not terminated:
        state, reward, terminated = draw_step(table, state, greedy_action(values, state, step_limit - steps), stream)
        total_reward, steps = total_reward + reward, steps + 1
    return total_reward, steps, terminated, state


@kernel
def acts_optimally(table: Table, values: np.ndarray, step_limit: int, target: Target, stream: Stream) -> bool:
    """On a deterministic table: whether the policy `is_optimal` over all starts. It gives up once it is too slow."""
    total_reward, spare_steps, before = 0.0, target[1] * (1 + 1e-5), 0.0
    for index in range(len(table.starts)):
        chance, before = table.start_thresholds[index] - before, table.start_thresholds[index]
        if chance > 0:
            allowed = int(min(step_limit, spare_steps / chance + 1))
            reward, steps, _, _ = greedy_episode(table, values, table.starts[index], allowed, stream)
            total_reward, spare_steps = total_reward + chance * reward, spare_steps - chance * steps
            if spare_steps < 0:
                return False
    return total_reward >= target[0]


@kernel
def expected_outcome(table: Table, values: np.ndarray, step_limit: int, room: np.ndarray) -> tuple[float, float]:
    """The exact expected total reward and steps. `room` is float64 (2, states), whose rows hold where the agent is."""
    here, there, before = room[0], room[1], 0.0
    here[:] = 0.0
    for index in range(len(table.starts)):
        here[table.starts[index]] += table.start_thresholds[index] - before
        before = table.start_thresholds[index]
    total_reward, steps = 0.0, 0.0
    for steps_left in range(step_limit, 0, -1):
        there[:], going = 0.0, 0.0
        for state in range(len(here)):
            if here[state] > NEGLIGIBLE**2:
                action, going = greedy_action(values, state, steps_left), going + here[state]
                mass = 0.0  # dividing by it undoes the float32 rounding of the probabilities
                for chance in table.probabilities[state, action]:
                    mass += chance
                for outcome in range(table.successors.shape[2]):
                    at = state, action, outcome
                    chance = here[state] * table.probabilities[at] / mass
                    total_reward += chance * table.rewards[at]
                    there[table.successors[at]] += 0.0 if table.endings[at] else chance
        steps, here, there = steps + going, there, here
        if going < NEGLIGIBLE:
            break
    return total_reward, steps


def favouring(values: np.ndarray, policies: np.ndarray) -> np.ndarray:
    """Raises `values` (runs, states, actions), in place, just enough that `policies` (runs, states) is greedy."""
    chosen = policies[..., None].astype(np.int64)
    highest = values.max(axis=2, keepdims=True)
    raised = highest + np.maximum(np.spacing(abs(highest)), np.finfo(np.float32).tiny)
    needless = values.argmax(axis=2, keepdims=True) == chosen
    np.put_along_axis(values, chosen, np.where(needless, highest, raised), axis=2)
    return values
