"""A learner that carries the dynamics it has seen from task to task, and no values.

It looks for the goal where it last was, then in the nearest states that it has not entered in this task. With the goal
known, it tries the unknown actions that could still lead to a better path, and then follows its plan.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import number, probability, setting
from neuroevo.core.streams import Purpose, Stream, open_stream
from neuroevo.learning.frontier import (
    FAR,
    Aim,
    Search,
    find_route,
    measure_depths,
    planned_action,
    shortcut_radius,
    tries_needed,
)
from neuroevo.learning.loop import LearningBatch, close_episode, count_backups
from neuroevo.learning.world_model import NOTES, Arrival, Model, doubt_blocked_moves, forget_task, observe, plan
from neuroevo.optimisers.interface import State
from neuroevo.worlds.table import Table, draw_start, draw_step

OUTCOME_ARRAYS = {"successors": np.int32, "counts": np.float32, "rewards": np.float32, "endings": np.bool_}


class Models(NamedTuple):
    """The arrays of `Model`, with the run as their first dimension."""

    successors: np.ndarray
    counts: np.ndarray
    rewards: np.ndarray
    endings: np.ndarray
    tries: np.ndarray
    arrivals: np.ndarray
    state_values: np.ndarray
    notes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ModelTransfer:
    discount: float = setting(0.99, probability)
    hoped_reward: float | None = setting(None, number())

    needs_signal = True  # to forget where the last task ended

    def begin(self, table: Table, runs: int, carried: State | None) -> State:
        """Of the world's table it takes only the sizes, to make room."""
        if carried:
            forget_task(carried)
            room = max(0, table.successors.shape[2] - carried["counts"].shape[3])
            return carried | {name: np.pad(carried[name], [(0, 0)] * 3 + [(0, room)]) for name in OUTCOME_ARRAYS}
        shape, notes = (runs, *table.successors.shape), np.zeros((runs, 1), NOTES)
        notes["old_start"], notes["explored_from"], notes["changed"] = -1, -1, True
        return {
            **{name: np.zeros(shape, dtype) for name, dtype in OUTCOME_ARRAYS.items()},
            "tries": np.zeros(shape[:3], np.int32),
            "arrivals": np.zeros(shape[:2], np.int8),
            "state_values": np.zeros(shape[:2]),
            "notes": notes,
        }

    def learn(self, table: Table, batch: LearningBatch, state: State) -> None:
        models = Models(*(state[name] for name in Models._fields))
        search = Search(*np.full((len(Search._fields), table.states), -1, np.int32))
        least_hope = -math.inf if self.hoped_reward is None else self.hoped_reward
        _learn(table, batch, models, search, self.discount, least_hope)

    def run_bytes(self, table: Table) -> int:
        return 13 * table.successors.size + (8 * table.actions + 9) * table.states


@kernel
def _first_aim(model: Model, search: Search, start: int, discount: float, episode: int) -> tuple[int, int]:
    """What to explore for, and within what radius of the start."""
    notes = model.notes[0]
    # Noise never leaves everything known, so there a shrinking share of the episodes explores.
    rests = notes.noisy and notes.has_goal and episode % max(1, episode // 100) > 0
    if notes.explored_from == start and not notes.has_goal and int(math.sqrt(episode)) ** 2 == episode:
        doubt_blocked_moves(model)  # now and then, since with no goal anywhere one of them may have failed by chance
    if rests or notes.explored_from == start:
        return Aim.NOTHING.value, 0
    measure_depths(model, search, start)
    radius = shortcut_radius(model, start, discount)
    if notes.has_goal and (radius < FAR or notes.noisy):
        return Aim.SHORTCUTS.value, radius
    # A task with the old start has probably moved the goal, and a goal close by is the cheapest to rule out.
    return Aim.NEARBY.value if start == notes.old_start else Aim.OLD_GOAL.value, FAR


@kernel
def _episode(
    world: Table,
    model: Model,
    values: np.ndarray,
    search: Search,
    discount: float,
    least_hope: float,
    limit: int,
    episode: int,
    stream: Stream,
) -> tuple[float, int, bool, int]:
    """It touches `world` only through `draw_start` and `draw_step`."""
    notes, start, actions = model.notes[0], draw_start(world, stream), values.shape[1]
    total_reward, steps, terminated, state, left = 0.0, 0, False, start, 0
    notes.start, notes.backups, needed = start, 0, tries_needed(model, episode)
    if model.arrivals[start] == Arrival.NOT_YET:
        model.arrivals[start] = Arrival.MADE
    if notes.changed:
        plan(model, values, discount, least_hope)
    aim, radius = _first_aim(model, search, start, discount, episode)
    while steps < limit and not terminated:
        while aim != Aim.NOTHING and (left == 0 or search.route[left - 1] // actions != state):
            left = find_route(model, search, state, aim, radius, needed, stream)
            if not 0 < left <= limit - steps:
                aim, left = aim + 1 if aim < Aim.ANYTHING else Aim.NOTHING.value, 0
                if aim == Aim.NOTHING and notes.changed:
                    plan(model, values, discount, least_hope)
                if aim == Aim.NOTHING and steps == 0 and not notes.noisy:
                    notes.explored_from = start
        action = search.route[left - 1] % actions if left else planned_action(model, values, state, needed, stream)
        reached, reward, terminated = draw_step(world, state, action, stream)
        news = observe(model, state, action, reached, reward, terminated)
        if aim != Aim.NOTHING:
            search.depths[reached] = min(search.depths[reached], search.depths[state] + 1)
        elif news and not terminated and not notes.noisy:  # the plan has failed
            plan(model, values, discount, least_hope)
            aim, radius = _first_aim(model, search, start, discount, episode)
        total_reward, steps, state, left = total_reward + reward, steps + 1, reached, max(left - 1, 0)
    if notes.changed:
        plan(model, values, discount, least_hope)
    return total_reward, steps, terminated, state


@kernel
def _learn(
    world: Table, batch: LearningBatch, models: Models, search: Search, discount: float, least_hope: float
) -> None:
    no_starts = world.starts[:0], world.start_thresholds[:0]
    for run in range(len(batch.keys)):
        seen = Table(models.successors[run], models.counts[run], models.rewards[run], models.endings[run], *no_starts)
        model = Model(seen, models.tries[run], models.arrivals[run], models.state_values[run], models.notes[run])
        values, limit = batch.values[run], batch.episode_limit
        for episode in range(batch.first_episode, batch.end_episode):
            stream = open_stream(batch.keys[run], episode, Purpose.LEARNING, 0)
            outcome = _episode(world, model, values, search, discount, least_hope, limit, episode, stream)
            count_backups(batch, run, episode, model.notes[0].backups)
            close_episode(world, batch, run, episode, outcome, stream)
