"""What one run of `model_transfer` has seen of the world, and the values that it plans from that."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import Integer, allocating_kernel, kernel
from neuroevo.learning.bellman import action_value, new_worklist, work_off
from neuroevo.learning.settling import LONGEST_WAIT
from neuroevo.worlds.table import Table

CARRIED_WEIGHT = 4.0
"""In a new task, all earlier tries of an action weigh as at most this many."""

TIME_COST = np.float32(-1e-6)
"""At discount 1 it stands in for a reward of 0, or standing still would look as good as arriving."""

PLANNING_SWEEPS = 200
"""The most work that one plan takes, in sweeps over the states."""


class Arrival(IntEnum):
    """What entering a state has shown in this task."""

    NOT_YET = 0
    OLD_GOAL = 1  # not yet, and it was the goal of the task before
    MADE = 2


NOTES = np.dtype(
    [
        ("noisy", np.bool_),  # an action has had two outcomes within one task
        ("suspicious", np.bool_),  # in this task, there is reason to think that the dynamics have changed
        ("changed", np.bool_),  # the model has changed since the last plan
        ("has_goal", np.bool_),  # some ending pays what is hoped for
        ("step_reward", np.float32),  # the best seen of a step that goes on
        ("hope", np.float32),  # what an untried action might pay
        ("start", np.int32),  # of the latest episode
        ("old_start", np.int32),  # of the last episode of the task before
        ("explored_from", np.int32),  # a start from which nothing is left to try, or -1
        ("backups", np.int64),  # in this episode
    ],
    align=True,
)


class Model(NamedTuple):
    """One run's knowledge. `seen.probabilities` holds counts."""

    seen: Table
    tries: np.ndarray  # int32 (states, actions): in this task
    arrivals: np.ndarray  # int8 (states,): `Arrival`
    state_values: np.ndarray  # float64 (states,)
    notes: np.ndarray  # NOTES (1,)


@kernel
def weight(model: Model, state: Integer, action: Integer) -> float:
    total = 0.0
    for count in model.seen.probabilities[state, action]:
        total += count
    return total


@kernel
def observe(model: Model, state: int, action: int, reached: int, reward: float, terminated: bool) -> bool:
    """Add a step to the model. Returns whether it was news."""
    seen, notes, is_first = model.seen, model.notes[0], model.tries[state, action] == 0
    counts, slot, expected = seen.probabilities[state, action], 0, False
    for outcome in range(len(counts)):
        at = state, action, outcome
        if counts[outcome] > 0 and seen.successors[at] == reached and (is_first or seen.endings[at] == terminated):
            slot, expected = outcome, True
            break
        slot = outcome if counts[outcome] < counts[slot] else slot
    at = state, action, slot
    if not expected and weight(model, state, action) > 0:
        notes.noisy |= not is_first
        if not notes.noisy:  # so the world has changed, and the old outcome is no longer true
            counts[:], notes.suspicious = 0, True
    news = not expected or seen.rewards[at] != reward or seen.endings[at] != terminated
    counts[slot] = counts[slot] + 1 if expected else 1
    if expected and not is_first:
        reward = seen.rewards[at] + (reward - seen.rewards[at]) / counts[slot]
    seen.successors[at], seen.rewards[at], seen.endings[at] = reached, reward, terminated
    model.tries[state, action] += 1
    if model.arrivals[reached] != Arrival.MADE:
        # If the start and the goal are as they were, something else must be new.
        notes.suspicious |= (
            terminated and model.arrivals[reached] == Arrival.OLD_GOAL and notes.start == notes.old_start
        )
        if terminated and (news or model.arrivals[reached] == Arrival.OLD_GOAL):
            _assume_ending(model, reached, seen.rewards[at])
        model.arrivals[reached] = Arrival.MADE
    tries = model.tries[state, action]
    if (news and not (expected and notes.noisy)) or (
        notes.noisy and tries & (tries - 1) == 0
    ):  # the tries have doubled
        notes.changed, notes.explored_from = True, -1
    return news


@kernel
def _assume_ending(model: Model, last_state: int, reward: float) -> None:
    """Until they are tried, the other known ways into this state are taken to end the episode too."""
    seen = model.seen
    for at in np.ndindex(seen.successors.shape):
        if seen.successors[at] == last_state and seen.probabilities[at] > 0 and model.tries[at[0], at[1]] == 0:
            seen.rewards[at], seen.endings[at] = reward, True


@kernel
def doubt_blocked_moves(model: Model) -> None:
    """Count the actions that have only ever stayed put as not yet tried in this task."""
    for state, action in np.ndindex(model.tries.shape):
        if model.seen.successors[state, action, 0] == state:
            model.tries[state, action] = 0
    model.notes[0].explored_from = -1


@kernel
def _take_stock(model: Model, least_hope: float) -> float:
    """Update the notes on rewards. Returns the worst reward seen, or 0."""
    seen, notes = model.seen, model.notes[0]
    worst, step_reward, end_reward = 0.0, -np.inf, -np.inf
    for at in np.ndindex(seen.successors.shape):
        if seen.probabilities[at] > 0:
            reward = float(seen.rewards[at])
            worst = min(worst, reward)
            end_reward = max(end_reward, reward) if seen.endings[at] else end_reward
            step_reward = step_reward if seen.endings[at] else max(step_reward, reward)
    notes.step_reward = step_reward if step_reward > -np.inf else 0.0
    notes.hope = max(least_hope, notes.step_reward, end_reward)
    if notes.hope == 0 and notes.step_reward == 0:  # nothing has paid yet, so something else must
        notes.hope = 1.0
    notes.has_goal = end_reward >= notes.hope
    return worst


@allocating_kernel
def plan(model: Model, values: np.ndarray, discount: float, least_hope: float) -> None:
    """Value iteration on the model, into float32 `values` (states, actions). Untried actions get minus infinity."""
    seen, notes, worst = model.seen, model.notes[0], _take_stock(model, least_hope)
    rewards = seen.rewards
    if discount == 1:
        rewards = np.empty_like(seen.rewards)
        for at in np.ndindex(rewards.shape):
            rewards[at] = TIME_COST if seen.rewards[at] == 0 else seen.rewards[at]
    timed = Table(seen.successors, seen.probabilities, rewards, seen.endings, seen.starts, seen.start_thresholds)
    floor = worst / (1 - discount) if discount < 1 else -LONGEST_WAIT
    if not (notes.noisy and notes.has_goal):  # where only the odds have moved, the last plan is a close start
        model.state_values[:] = floor
    budget, tolerance = PLANNING_SWEEPS * len(values), 1e-8 if notes.noisy else 1e-30 if notes.has_goal else 1e-12
    backed_up = work_off(timed, model.state_values, discount, tolerance, floor, new_worklist(timed), budget)
    for state, action in np.ndindex(values.shape):
        values[state, action] = action_value(timed, model.state_values, discount, state, action)
    notes.changed, notes.backups = False, notes.backups + (backed_up + len(values)) * values.shape[1]


def forget_task(state: dict[str, np.ndarray]) -> None:
    """Keep the dynamics and the hazards of every run, and doubt its goal."""
    counts, rewards, notes = state["counts"], state["rewards"], state["notes"][:, 0]
    goals = state["endings"] & (counts > 0) & (rewards >= notes["hope"][:, None, None, None])
    runs = np.nonzero(goals)[0]
    state["arrivals"][:] = Arrival.NOT_YET
    state["arrivals"][runs, state["successors"][goals]] = Arrival.OLD_GOAL
    state["endings"][goals], rewards[goals] = False, notes["step_reward"][runs]
    counts *= CARRIED_WEIGHT / counts.sum(axis=3, keepdims=True).clip(min=CARRIED_WEIGHT)
    state["tries"][:] = 0
    notes["old_start"], notes["suspicious"], notes["changed"], notes["explored_from"] = notes["start"], False, True, -1
