"""The chromosomes of evolutionary Q-learning (Beigi et al., section 5.3).

A path is int32 (room, 2): a state and its action for each move, then the last state with the action `END`. A step that
left the agent in place by bad luck is no move, since a later walk along the path has its own luck.
"""

import numpy as np

from neuroevo.core.kernels import Integer, copy_into, kernel
from neuroevo.core.streams import Stream, below, uniform
from neuroevo.learning.temporal_difference import Rates, explore, update
from neuroevo.worlds.table import Table, draw_start, draw_step

END = -1


@kernel
def stay_chance(table: Table, state: Integer, action: Integer) -> float:
    chance, state, action = 0.0, np.uint64(state), np.uint64(action)
    for outcome in range(table.successors.shape[2]):
        if table.successors[state, action, outcome] == np.int64(state) and not table.endings[state, action, outcome]:
            chance += table.probabilities[state, action, outcome]
    return chance


@kernel
def _effect(table: Table, state: Integer, action: Integer, reached: Integer) -> tuple[float, bool]:
    """The reward of a step that the table allows, and whether it terminates."""
    state, action, outcome = np.uint64(state), np.uint64(action), 0
    while outcome < table.successors.shape[2] - 1 and (
        table.successors[state, action, outcome] != reached or table.probabilities[state, action, outcome] == 0
    ):
        outcome += 1
    return table.rewards[state, action, np.uint64(outcome)], table.endings[state, action, np.uint64(outcome)]


@kernel
def sample_path(
    table: Table, values: np.ndarray, rates: Rates, guide: np.ndarray, stream: Stream, path: np.ndarray
) -> tuple[int, int]:
    """Fills `path` with one episode of at most `len(path) - 1` steps. Returns its moves and its steps.

    It follows the path `guide`, which may be empty or from another task, for as long as that still fits the world, and
    from there on explores by `values`.
    """
    state, moves, steps, terminated, guided = draw_start(table, stream), 0, 0, False, len(guide) > 0
    while steps < len(path) - 1 and not terminated:
        guided = guided and guide[moves, 0] == state and guide[moves, 1] != END
        action = guide[moves, 1] if guided else explore(values[np.uint64(state)], rates, stream)
        reached, _, terminated = draw_step(table, state, action, stream)
        path[np.uint64(moves), 0], path[np.uint64(moves), 1] = state, action
        moves += reached != state or terminated or stay_chance(table, state, action) > 1 - 1e-6
        state, steps = reached, steps + 1
    path[moves, 0], path[moves, 1] = state, END
    return moves, steps


@kernel
def walk(table: Table, path: np.ndarray, walks: int, stream: Stream) -> tuple[float, float, bool]:
    """The mean total reward and steps of `walks` along a path, and whether it terminates.

    A walk tries each move until it leaves the state, so only moves that can fail need random numbers. One that slips
    to another state is put back on the path. The mean is cut off at the step limit, which is `len(path) - 1`.
    """
    total_reward, retry_reward, retries, moves, terminated = 0.0, 0.0, 0, 0, False
    most = walks * (len(path) - 1)
    while path[np.uint64(moves), 1] != END:
        state, action, reached = path[np.uint64(moves), 0], path[np.uint64(moves), 1], path[np.uint64(moves + 1), 0]
        reward, terminated = _effect(table, state, action, reached)
        total_reward, moves = total_reward + reward, moves + 1
        chance = stay_chance(table, state, action) if table.successors.shape[2] > 1 and reached != state else 0.0
        if chance > 0:
            left, failed = walks, 0
            while left and retries + failed < most:
                stays = uniform(stream) < chance
                left, failed = left - (not stays), failed + stays
            retries, retry_reward = retries + failed, retry_reward + failed * _effect(table, state, action, state)[0]
    return total_reward + retry_reward / walks, min(moves + retries / walks, len(path) - 1), terminated


@kernel
def cross_paths(
    first: np.ndarray, second: np.ndarray, stream: Stream, first_child: np.ndarray, second_child: np.ndarray
) -> tuple[int, int]:
    """Figure 7: swaps the parts between two states of `first`, sought in `second` from its start and from its end.

    The parents are cut to their length. Returns each child's moves, or 0 for a child that cannot be made: `second`
    lacks the states in order, or the child has no room.
    """
    if len(first) < 2:
        return 0, 0
    head, tail = below(stream, len(first)), below(stream, len(first) - 1)
    head, tail = (head, tail + 1) if tail >= head else (tail, head)
    other_head, other_tail = 0, len(second) - 1
    while other_head < len(second) - 1 and second[other_head, 0] != first[head, 0]:
        other_head += 1
    while other_tail >= other_head and not _same_place(second[other_tail], first[tail]):
        other_tail -= 1
    if other_head == len(second) - 1 or other_tail < other_head:
        return 0, 0
    return (
        _join(first[:head], second[other_head:other_tail], first[tail:], first_child),
        _join(second[:other_head], first[head:tail], second[other_tail:], second_child),
    )


@kernel
def _same_place(entry: np.ndarray, other: np.ndarray) -> bool:
    """A path's end matches only another's end, so that no child goes on past a move that terminates."""
    return entry[0] == other[0] and (entry[1] == END) == (other[1] == END)


@kernel
def _join(head: np.ndarray, middle: np.ndarray, tail: np.ndarray, child: np.ndarray) -> int:
    second, third = len(head), len(head) + len(middle)
    if third + len(tail) > len(child):
        return 0
    copy_into(child[:second], head)
    copy_into(child[second:third], middle)
    copy_into(child[third : third + len(tail)], tail)
    return third + len(tail) - 1


@kernel
def learn_along(table: Table, values: np.ndarray, rates: Rates, path: np.ndarray) -> None:
    """One Q-learning update for each move of a path that is cut to its length, from the end backward."""
    for move in range(len(path) - 2, -1, -1):
        state, action, reached = path[move, 0], path[move, 1], path[move + 1, 0]
        reward, terminated = _effect(table, state, action, reached)
        update(values, rates, state, action, reward, reached, terminated)
