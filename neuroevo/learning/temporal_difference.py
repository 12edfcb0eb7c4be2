"""Q-learning's update and exploration (Kassahun & Sommer, sections 3.2 and 3.3). `values` is (states, actions)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import Integer, kernel
from neuroevo.core.settings import one_of, positive, probability, setting, when
from neuroevo.core.streams import Stream, random_bits, uniform
from neuroevo.worlds.table import Table, draw_start, draw_step

FEW = 4


def _member(actions: int, lot: int) -> int:
    members = [action for action in range(FEW) if actions >> action & 1] or [0]
    return members[lot % len(members)]


MEMBERS = np.array([sum(_member(actions, lot) << 2 * actions for actions in range(2**FEW)) for lot in range(12)])
"""For each of 12 lots, which any set of up to four shares evenly: the member that it draws from each set, in 2 bits."""


class Rates(NamedTuple):
    """`LearningRule` as kernels take it."""

    learning_rate: float
    discount: float
    epsilon: float
    temperature: float  # 0 for epsilon-greedy


@dataclass(frozen=True, kw_only=True)
class LearningRule:
    """The settings of every method that uses the Q-learning update."""

    learning_rate: float = setting(0.1, probability)
    discount: float = setting(0.99, probability)
    exploration: str = setting("epsilon_greedy", one_of("epsilon_greedy", "softmax"))
    epsilon: float = setting(0.1, probability, when("exploration", "epsilon_greedy"))
    temperature: float = setting(0.1, positive, when("exploration", "softmax"))

    @property
    def rates(self) -> Rates:
        temperature = self.temperature if self.exploration == "softmax" else 0.0
        return Rates(self.learning_rate, self.discount, self.epsilon, temperature)


@kernel
def _few(action_values: np.ndarray) -> tuple[np.float32, ...]:
    """The first four values, the last repeated if there are fewer. Most worlds have no more, and so need no loop."""
    last = np.uint64(len(action_values) - 1)
    return (
        action_values[0],
        action_values[min(np.uint64(1), last)],
        action_values[min(np.uint64(2), last)],
        action_values[min(np.uint64(3), last)],
    )


@kernel
def _larger(one: np.float32, other: np.float32) -> np.float32:
    return one if one > other else other


@kernel
def best_value(action_values: np.ndarray) -> np.float32:
    first, second, third, fourth = _few(action_values)
    best = _larger(_larger(first, second), _larger(third, fourth))
    for action in range(FEW, len(action_values)):
        best = _larger(action_values[action], best)
    return best


@kernel
def update(
    values: np.ndarray, rates: Rates, state: Integer, action: Integer, reward: float, reached: Integer, terminated: bool
) -> None:
    """Eq. 3.5. A time limit does not end the task, so only termination drops the future."""
    state, action = np.uint64(state), np.uint64(action)
    future = 0.0 if terminated else best_value(values[np.uint64(reached)])
    values[state, action] += rates.learning_rate * (reward + rates.discount * future - values[state, action])


@kernel
def epsilon_greedy(action_values: np.ndarray, epsilon: float, stream: Stream) -> int:
    """Any action with chance `epsilon`, else a best one. Ties fall at random."""
    best, bits = best_value(action_values), random_bits(stream)
    explores, lot = np.int64(bits >> np.uint64(32)) < epsilon * 2**32, np.int64(np.uint32(bits))
    if len(action_values) <= FEW:  # without a branch, since chance would defeat its prediction
        first, second, third, fourth = _few(action_values)
        allowed = (first == best) | (second == best) << 1 | (third == best) << 2 | (fourth == best) << 3
        allowed = (allowed | -np.int64(explores)) & (1 << len(action_values)) - 1
        return MEMBERS[np.uint64(lot * len(MEMBERS) >> 32)] >> 2 * allowed & 3
    count = 0
    for value in action_values:
        count += explores | (value == best)
    skip = lot * count >> 32
    for action in range(len(action_values)):
        skip -= explores | (action_values[action] == best)
        if skip < 0:
            return action
    return 0  # the values are NaN


@kernel
def greedy(action_values: np.ndarray, stream: Stream) -> int:
    return epsilon_greedy(action_values, 0.0, stream)


@kernel
def softmax(action_values: np.ndarray, temperature: float, stream: Stream) -> int:
    """Eq. 3.6, without the paper's minus sign, which would favour the worst action."""
    best, total = best_value(action_values), 0.0
    for value in action_values:
        total += math.exp((value - best) / temperature)
    remaining = total * uniform(stream)
    for action in range(len(action_values) - 1):
        remaining -= math.exp((action_values[action] - best) / temperature)
        if remaining < 0:
            return action
    return len(action_values) - 1


@kernel
def explore(action_values: np.ndarray, rates: Rates, stream: Stream) -> int:
    if rates.temperature > 0:
        return softmax(action_values, rates.temperature, stream)
    return epsilon_greedy(action_values, rates.epsilon, stream)


@kernel
def learning_step(
    table: Table, values: np.ndarray, rates: Rates, state: int, stream: Stream
) -> tuple[int, float, bool]:
    """Returns (state reached, reward, terminated)."""
    action = explore(values[np.uint64(state)], rates, stream)
    reached, reward, terminated = draw_step(table, state, action, stream)
    update(values, rates, state, action, reward, reached, terminated)
    return reached, reward, terminated


@kernel
def learning_episode(
    table: Table, values: np.ndarray, rates: Rates, step_limit: int, stream: Stream
) -> tuple[float, int, bool, int]:
    """One episode of Beigi et al., Figure 1. Returns (total reward, steps, terminated, last state)."""
    total_reward, steps, terminated, state = 0.0, 0, False, draw_start(table, stream)
    while steps < step_limit and not terminated:
        state, reward, terminated = learning_step(table, values, rates, state, stream)
        total_reward, steps = total_reward + reward, steps + 1
    return total_reward, steps, terminated, state
