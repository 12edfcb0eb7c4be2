"""The dynamics of a finite world as arrays, and the kernels that draw from them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neuroevo.core.errors import SettingError
from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Stream, uniform

MAX_ENTRIES = 20_000_000
"""The most states x actions x outcomes of a table that is made from a user's code or arrays."""


class Table(NamedTuple):
    """The first four are (states, actions, outcomes). An action with fewer outcomes pads with probability 0."""

    successors: np.ndarray  # int32
    probabilities: np.ndarray  # float32
    rewards: np.ndarray  # float32
    endings: np.ndarray  # bool: the outcome terminates the episode
    starts: np.ndarray  # int32 (starts,)
    start_thresholds: np.ndarray  # float32 (starts,): cumulative probabilities, the last of which is 1

    @property
    def states(self) -> int:
        return self.successors.shape[0]

    @property
    def actions(self) -> int:
        return self.successors.shape[1]

    @property
    def deterministic(self) -> bool:
        """Every action has one outcome. There may still be several starts."""
        return self.successors.shape[2] == 1

    @property
    def start_probabilities(self) -> np.ndarray:
        return np.diff(self.start_thresholds.astype(np.float64), prepend=0.0)


def make_table(
    successors: ArrayLike,
    rewards: ArrayLike,
    endings: ArrayLike,
    starts: ArrayLike,
    *,
    probabilities: ArrayLike = 1.0,
    start_probabilities: ArrayLike = 1.0,
) -> Table:
    """`successors` is (states, actions) or (states, actions, outcomes); the other arrays are broadcast to it."""
    shape = np.shape(successors)

    def full(values: ArrayLike, dtype: type) -> np.ndarray:
        return np.array(np.broadcast_to(values, shape), dtype, order="C").reshape(*shape[:2], -1)

    first_states = np.array(starts, np.int32, ndmin=1)
    weights = np.cumsum(np.broadcast_to(start_probabilities, first_states.shape), dtype=np.float64)
    table = Table(
        full(successors, np.int32),
        full(probabilities, np.float32),
        full(rewards, np.float32),
        full(endings, np.bool_),
        first_states,
        (weights / weights[-1]).astype(np.float32),
    )
    for states in (table.successors, table.starts):
        if states.min() < 0 or states.max() >= table.states:
            raise SettingError(f"a tabular world's starts and successors must be states 0 to {table.states - 1}")
    totals = table.probabilities.sum(axis=2)
    if table.probabilities.min() < 0 or not 1 - 1e-4 < totals.min() <= totals.max() < 1 + 1e-4:
        raise SettingError("the probabilities of each action's outcomes must add up to 1")
    return table


@kernel
def draw_start(table: Table, stream: Stream) -> Any:
    """The compiled twin of `TabularWorld.reset`."""
    index = 0
    if len(table.starts) > 1:
        noise = uniform(stream)
        while noise >= table.start_thresholds[index]:
            index += 1
    return np.int64(table.starts[index])


@kernel
def transition(table: Table, state: int | np.integer, action: int | np.integer, noise: float) -> tuple[Any, Any, Any]:
    """The compiled twin of `TabularWorld.step`: (state reached, reward, terminated)."""
    state, action = np.uint64(state), np.uint64(action)  # unsigned, to skip the handling of negative indices
    outcome, threshold = np.uint64(0), np.float32(0.0)
    for earlier in range(table.successors.shape[2] - 1):
        threshold += table.probabilities[state, action, earlier]
        outcome += np.uint64(noise >= threshold)
    at = state, action, outcome
    return np.int64(table.successors[at]), table.rewards[at], table.endings[at]


@kernel
def draw_step(table: Table, state: int | np.integer, action: int | np.integer, stream: Stream) -> tuple[Any, Any, Any]:
    """`transition`, with noise from `stream` if the table needs any."""
    return transition(table, state, action, uniform(stream) if table.successors.shape[2] > 1 else 0.0)
