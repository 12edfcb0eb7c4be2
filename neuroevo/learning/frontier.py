"""Plans the exploration of `model_transfer`: which actions are worth a try, and the way to the nearest."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import Integer, kernel
from neuroevo.core.streams import Stream, below
from neuroevo.learning.temporal_difference import greedy
from neuroevo.learning.world_model import Arrival, Model, weight

FAR = 2**30
NEAR = 2


class Aim(IntEnum):
    """An episode without a known goal takes the first four in turn, moving on when nothing is left to try."""

    NEARBY = 0  # states not entered in this task, within `NEAR` steps of the start
    OLD_GOAL = 1  # the last task's goal
    NEW_STATES = 2  # states not entered in this task, and unknown actions
    ANYTHING = 3  # every action not tried in this task
    SHORTCUTS = 4  # the goal is known: unknown or doubted actions that could lead to a better path
    NOTHING = 5


class Search(NamedTuple):
    """Working arrays, all int32 (states,). A pair is state * actions + action."""

    depths: np.ndarray  # steps from the episode's start, as far as is known
    queue: np.ndarray
    came_by: np.ndarray  # the pair that led here; -1 between searches
    route: np.ndarray  # pairs, the next one last


@kernel
def shortcut_radius(model: Model, start: int, discount: float) -> int:
    """An action this many steps from the start, or more, cannot beat the plan even if it pays all that is hoped."""
    notes, planned = model.notes[0], model.state_values[start]
    if notes.noisy or notes.step_reward > 0:
        return FAR
    on_the_way, worth = 0.0, 1.0
    for depth in range(len(model.arrivals)):
        slack = 1e-6 * (depth + 0.5) if discount == 1 and notes.step_reward == 0 else 0.0  # for TIME_COST
        if on_the_way + worth * notes.hope - slack <= planned + 1e-9 * abs(planned):
            return depth
        on_the_way, worth = on_the_way + worth * notes.step_reward, worth * discount
    return FAR


@kernel
def tries_needed(model: Model, episode: int) -> tuple[float, float]:
    """To know an action that has had one outcome, and one that has had several. With noise both grow without end."""
    return (math.log2(episode + 2), math.sqrt(episode + 1)) if model.notes[0].noisy else (1.0, 1.0)


@kernel
def _is_known(model: Model, state: Integer, action: Integer, needed: tuple[float, float]) -> bool:
    tried, varies = weight(model, state, action), False
    for count in model.seen.probabilities[state, action]:
        varies |= 0 < count < tried
    return tried >= (needed[1] if varies else needed[0])


@kernel
def planned_action(
    model: Model, values: np.ndarray, state: Integer, needed: tuple[float, float], stream: Stream
) -> int:
    """With noise, the plan stops for unknown actions on its way: it may be the only safe way to get to them."""
    for action in range(values.shape[1] if model.notes[0].noisy else 0):
        if not _is_known(model, state, action, needed):
            return action
    return greedy(values[state], stream)


@kernel
def _is_wanted(model: Model, aim: int, state: Integer, action: Integer, needed: tuple[float, float]) -> bool:
    if aim > Aim.OLD_GOAL and not _is_known(model, state, action, needed if aim != Aim.NEW_STATES else (1.0, 1.0)):
        return True
    if model.tries[state, action] > 0:
        return False
    wanted = False
    for outcome in range(model.seen.successors.shape[2]):
        at = state, action, outcome
        if model.seen.probabilities[at] > 0:
            reached, ends = model.seen.successors[at], model.seen.endings[at]
            if aim == Aim.OLD_GOAL:
                wanted |= model.arrivals[reached] == Arrival.OLD_GOAL
            elif aim <= Aim.NEW_STATES:
                wanted |= model.arrivals[reached] != Arrival.MADE and not ends
            else:  # a way that has opened was blocked before, or ended badly
                closed = reached == state or (ends and model.seen.rewards[at] < model.notes[0].hope)
                wanted |= aim == Aim.ANYTHING or (model.notes[0].suspicious and closed)
    return wanted


@kernel
def _reaches_goal(model: Model, state: Integer, action: Integer) -> bool:
    seen, reaches = model.seen, False
    for outcome in range(seen.successors.shape[2]):
        at = state, action, outcome
        reaches |= seen.probabilities[at] > 0 and seen.endings[at] and seen.rewards[at] >= model.notes[0].hope
    return reaches


@kernel
def _spread(model: Model, search: Search, state: Integer, action: Integer, count: int) -> int:
    """Queue the states that this action leads on to. Returns the queue's new length."""
    for outcome in range(model.seen.successors.shape[2]):
        at = state, action, outcome
        reached = model.seen.successors[at]
        if model.seen.probabilities[at] > 0 and not model.seen.endings[at] and search.came_by[reached] < 0:
            search.came_by[reached], search.queue[count] = state * model.tries.shape[1] + action, reached
            count += 1
    return count


@kernel
def measure_depths(model: Model, search: Search, start: int) -> None:
    actions, done, count = model.tries.shape[1], 0, 1
    search.depths[:] = FAR - 1
    search.queue[0], search.came_by[start] = start, FAR
    while done < count:
        state = np.int64(search.queue[done])
        search.depths[state] = search.depths[search.came_by[state] // actions] + 1 if done else 0
        for action in range(actions):
            count = _spread(model, search, state, action, count)
        done += 1
    search.came_by[:] = -1
    model.notes[0].backups += count * actions


@kernel
def find_route(
    model: Model, search: Search, origin: int, aim: int, radius: int, needed: tuple[float, float], stream: Stream
) -> int:
    """Breadth first to the nearest wanted action within `radius` of the start. Returns the route's length, or 0.

    From a state with no known way back to the goal, any unknown action is wanted.
    """
    actions, done, count, target, unknown, is_lost = model.tries.shape[1], 0, 1, -1, -1, aim == Aim.SHORTCUTS
    search.queue[0], search.came_by[origin], radius = origin, FAR, NEAR if aim == Aim.NEARBY else radius
    while done < count and target < 0:
        state, first_action = np.int64(search.queue[done]), below(stream, actions)
        for turn in range(actions):
            action = (first_action + turn) % actions
            if search.depths[state] < radius and _is_wanted(model, aim, state, action, needed):
                target = state * actions + action
                break
            if is_lost:
                unknown = state * actions + action if unknown < 0 and weight(model, state, action) == 0 else unknown
                is_lost = not _reaches_goal(model, state, action)
            count = _spread(model, search, state, action, count)
        done += 1
    target, length = unknown if target < 0 and is_lost else target, 0
    while 0 <= target < FAR:
        search.route[length], target, length = target, search.came_by[target // actions], length + 1
    for index in range(count):
        search.came_by[search.queue[index]] = -1
    model.notes[0].backups += done * actions
    return length
