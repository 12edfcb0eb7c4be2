"""Q-learning's update and exploration (Kassahun & Sommer, sections 3.2 and 3.3). `values` is (states, actions)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import one_of, positive, probability, suited
from neuroevo.core.streams import Stream, below, uniform
from neuroevo.worlds.table import Table, draw_start, draw_step


class Learner(NamedTuple):
    """`LearningRule` as kernels take it."""

    learning_rate: float
    discount: float
    epsilon: float
    temperature: float  # 0 for epsilon-greedy


@dataclass(frozen=True, kw_only=True)
class LearningRule:
    """The settings of every method that uses the Q-learning update."""

    learning_rate: float = suited(0.1, probability)
    discount: float = suited(0.99, probability)
    exploration: str = suited("epsilon_greedy", one_of("epsilon_greedy", "softmax"))
    epsilon: float = suited(0.1, probability)
    temperature: float = suited(0.1, positive)

    @property
    def learner(self) -> Learner:
        temperature = self.temperature if self.exploration == "softmax" else 0.0
        return Learner(self.learning_rate, self.discount, self.epsilon, temperature)


@kernel
def best_value(action_values: np.ndarray) -> Any:
    best = action_values[0]
    for action in range(1, len(action_values)):
        best = action_values[action] if action_values[action] > best else best
    return best


@kernel
def update(
    values: np.ndarray, learner: Learner, state: Any, action: Any, reward: float, reached: Any, terminated: bool
) -> None:
    """Eq. 3.5. A time limit does not end the task, so only termination drops the future."""
    future = 0.0 if terminated else best_value(values[reached])
    values[state, action] += learner.learning_rate * (reward + learner.discount * future - values[state, action])


@kernel
def greedy(action_values: np.ndarray, stream: Stream) -> int:
    """Ties fall at random."""
    best, chosen, tied = best_value(action_values), 0, 0
    for action in range(len(action_values)):
        chosen = action if action_values[action] == best else chosen
        tied += action_values[action] == best
    if tied > 1:
        skip, chosen = below(stream, tied), -1
        while skip >= 0:
            chosen += 1
            skip -= action_values[chosen] == best
    return chosen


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
def explore(action_values: np.ndarray, learner: Learner, stream: Stream) -> int:
    if learner.temperature > 0:
        return softmax(action_values, learner.temperature, stream)
    return below(stream, len(action_values)) if uniform(stream) < learner.epsilon else greedy(action_values, stream)


@kernel
def learning_episode(
    table: Table, values: np.ndarray, learner: Learner, step_limit: int, stream: Stream
) -> tuple[float, int, bool, Any]:
    """One episode of Beigi et al., Figure 1. Returns (total reward, steps, terminated, last state)."""
    total_reward, steps, terminated, state = 0.0, 0, False, draw_start(table, stream)
    while steps < step_limit and not terminated:
        action = explore(values[state], learner, stream)
        reached, reward, terminated = draw_step(table, state, action, stream)
        update(values, learner, state, action, reward, reached, terminated)
        total_reward, steps, state = total_reward + reward, steps + 1, reached
    return total_reward, steps, terminated, state
