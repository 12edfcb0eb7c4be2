"""Monte Carlo control with exploring starts (Kassahun & Sommer, section 2.3)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.kernels import allocating_kernel, kernel
from neuroevo.core.settings import one_of, probability, setting
from neuroevo.core.streams import Purpose, Stream, below, open_stream
from neuroevo.learning.loop import LearningBatch, close_episode
from neuroevo.learning.temporal_difference import best_value, greedy
from neuroevo.optimisers.interface import State
from neuroevo.worlds.table import Table, draw_step


class Averaging(NamedTuple):
    discount: float
    step_size: float  # 0 for the plain mean
    every_visit: bool


class Trace(NamedTuple):
    """The steps of one episode. A pair is state * actions + action."""

    pairs: np.ndarray  # uint32 (step limit,)
    rewards: np.ndarray  # float32 (step limit,)
    visits: np.ndarray  # int32 (states * actions,): zero between episodes


@dataclass(frozen=True, kw_only=True)
class MonteCarlo:
    discount: float = setting(0.99, probability)
    visits: str = setting("first", one_of("first", "every"))
    step_size: float | None = setting(None, probability)

    def begin(self, table: Table, runs: int, carried: State | None) -> State:
        """The carried values weigh as one return each, or the old task's returns would outvote the new one's."""
        counts = carried["counts"] if carried else np.zeros((runs, table.states, table.actions), np.int64)
        return {"counts": np.minimum(counts, 1, out=counts)}

    def learn(self, table: Table, batch: LearningBatch, state: State) -> None:
        limit, pairs = batch.episode_limit, table.states * table.actions
        trace = Trace(np.empty(limit, np.uint32), np.empty(limit, np.float32), np.zeros(pairs, np.int32))
        averaging = Averaging(self.discount, self.step_size or 0.0, self.visits == "every")
        _learn(table, batch, state["counts"], averaging, reachable_states(table), trace)

    def run_bytes(self, table: Table) -> int:
        return 12 * table.states * table.actions


@allocating_kernel
def reachable_states(table: Table) -> np.ndarray:
    """The states in which an agent may have to act."""
    states, actions, outcomes = table.successors.shape
    found, is_found, count, done = np.empty(states, np.int32), np.zeros(states, np.bool_), 0, 0
    for index, start in enumerate(table.starts):
        if not is_found[start] and table.start_thresholds[index] > (table.start_thresholds[index - 1] if index else 0):
            found[count], is_found[start], count = start, True, count + 1
    while done < count:
        for action in range(actions):
            for outcome in range(outcomes):
                at = found[done], action, outcome
                if table.probabilities[at] > 0 and not table.endings[at] and not is_found[table.successors[at]]:
                    found[count], is_found[table.successors[at]], count = table.successors[at], True, count + 1
        done += 1
    return found[:count]


@kernel
def _play(table: Table, values: np.ndarray, state: Any, trace: Trace, stream: Stream) -> tuple[float, int, bool, int]:
    """Figure 2.6 (a): a random first action, then greedy ones."""
    actions, total_reward, steps, terminated = values.shape[1], 0.0, 0, False
    while steps < len(trace.pairs) and not terminated:
        action = greedy(values[np.uint64(state)], stream) if steps else below(stream, actions)
        trace.pairs[steps] = state * actions + action
        state, reward, terminated = draw_step(table, state, action, stream)
        trace.rewards[steps], total_reward, steps = reward, total_reward + reward, steps + 1
    return total_reward, steps, terminated, state


@kernel
def average_returns(
    values: np.ndarray, counts: np.ndarray, trace: Trace, outcome: tuple[float, int, bool, int], averaging: Averaging
) -> None:
    """Figure 2.6 (b), by eq. 2.20 with equal weights, or by eq. 2.23 with a constant step size."""
    _, steps, terminated, last_state = outcome
    for step in range(steps):
        trace.visits[trace.pairs[step]] += 1
    # A time limit does not end the task, so the last state's value stands in for the rewards that were cut off.
    later_return = 0.0 if terminated else best_value(values[last_state])
    for step in range(steps - 1, -1, -1):
        pair, later_return = trace.pairs[step], trace.rewards[step] + averaging.discount * later_return
        trace.visits[pair] -= 1
        if averaging.every_visit or trace.visits[pair] == 0:
            at = divmod(pair, np.uint32(values.shape[1]))
            counts[at] += 1
            step_size = averaging.step_size if averaging.step_size > 0 else 1.0 / counts[at]
            values[at] += step_size * (later_return - values[at])


@kernel
def _learn(
    table: Table, batch: LearningBatch, counts: np.ndarray, averaging: Averaging, starts: np.ndarray, trace: Trace
) -> None:
    for run in range(len(batch.keys)):
        for episode in range(batch.first_episode, batch.end_episode):
            stream = open_stream(batch.keys[run], episode, Purpose.LEARNING, 0)
            outcome = _play(table, batch.values[run], np.int64(starts[below(stream, len(starts))]), trace, stream)
            average_returns(batch.values[run], counts[run], trace, outcome, averaging)
            close_episode(table, batch, run, episode, outcome, stream)
