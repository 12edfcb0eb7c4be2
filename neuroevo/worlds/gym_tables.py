"""Gymnasium's toy-text environments, which publish their transition table, as tabular worlds."""

import functools
from collections import Counter
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv
from torch import Tensor

from neuroevo.worlds.grid import grid_layout
from neuroevo.worlds.table import Table, make_table
from neuroevo.worlds.tabular import Layout, TabularWorld

CHECKED_STEPS = 300


class GymTable(TabularWorld):
    """States and actions keep Gymnasium's numbers."""

    def __init__(self, recipe: Any, environment: Any, table: Table, step_limit: int, observation: str) -> None:
        super().__init__(table, step_limit=step_limit, observation=observation)
        self.recipe, self.layout = recipe, _layout(environment.unwrapped)
        self.defaults = {
            "episodes": min(max(1000, 20 * table.states) * (1 if table.deterministic else 10), 50_000),
            "learning_rate": 1.0 if table.deterministic else 0.05,
            "q_learning.epsilon": 0.5 if table.deterministic else 0.3,  # with rewards above 0, values of 0 do not lure
            "discount": 0.99,
            "hidden": 8,
        }

    @functools.cached_property
    def _viewer(self) -> Any:
        return self.recipe.make_viewer()

    def render(self, state: Tensor) -> np.ndarray | None:
        if self._viewer is None or not hasattr(self._viewer.unwrapped, "s"):
            return None
        self._viewer.unwrapped.s = int(state)
        return self._viewer.render()


def transition_table(environment: Any) -> Table | None:
    """None unless the environment has a table, `P`, and keeps to it."""
    core, sizes = environment.unwrapped, (environment.observation_space, environment.action_space)
    if not all(isinstance(space, spaces.Discrete) and space.start == 0 for space in sizes):
        return None
    if not hasattr(core, "P") or not hasattr(core, "initial_state_distrib"):
        return None
    if getattr(core, "fickle_passenger", False):  # Taxi's rare change of destination, which `P` leaves out
        return None
    states, actions = (int(space.n) for space in sizes)
    if (states, actions) != (len(core.P), len(core.P[0])):
        return None
    outcomes = [[_merged(core.P[state][action]) for action in range(actions)] for state in range(states)]
    if not _keeps_to(environment, outcomes):
        return None
    columns = np.zeros((states, actions, max(len(each) for row in outcomes for each in row), 4))
    for state, action in np.ndindex(states, actions):
        listed = [(*outcome, chance) for outcome, chance in outcomes[state][action].items()]
        columns[state, action] = (*listed[-1][:3], 0.0)
        columns[state, action, : len(listed)] = listed
    successors, rewards, endings, chances = np.moveaxis(columns, 3, 0)
    first = np.asarray(core.initial_state_distrib)
    starts = np.flatnonzero(first)
    return make_table(successors, rewards, endings, starts, probabilities=chances, start_probabilities=first[starts])


def _merged(transitions: list[tuple[float, int, float, bool]]) -> Counter:
    """The chance of each (successor, reward, terminated). One that is listed twice adds up."""
    chances: Any = Counter()
    for chance, successor, reward, terminated in transitions:
        chances[int(successor), float(reward), bool(terminated)] += chance
    return +chances


def _keeps_to(environment: Any, outcomes: list[list[Counter]]) -> bool:
    """A wrapper, or a subclass's own `step`, may change what the table says."""
    state, _ = environment.reset(seed=0)
    for action in np.random.default_rng(0).integers(len(outcomes[0]), size=CHECKED_STEPS).tolist():
        reached, reward, terminated, truncated, _ = environment.step(action)
        if (int(reached), float(reward), bool(terminated)) not in outcomes[state][action]:
            return False
        state = environment.reset()[0] if terminated or truncated else reached
    return True


def _layout(core: Any) -> Layout | None:
    if isinstance(core, FrozenLakeEnv):
        shape, names = (core.nrow, core.ncol), ("left", "down", "right", "up")
    elif isinstance(core, CliffWalkingEnv):
        shape, names = core.shape, ("up", "right", "down", "left")
    else:
        return None
    return grid_layout(np.zeros(shape, np.bool_))._replace(action_names=names)
