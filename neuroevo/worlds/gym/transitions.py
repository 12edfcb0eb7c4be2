"""An environment's true transition table: its core's `P`, with the rewards and endings that its wrappers give."""

import pickle
from collections import defaultdict
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, spaces, wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from neuroevo.worlds.grid import grid_layout
from neuroevo.worlds.gym.layers import active_wrappers, global_generators, held_by, layers, plays_as, time_limit
from neuroevo.worlds.table import Table, make_table
from neuroevo.worlds.tabular import Layout

TOY_TEXT = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)
TOY_TEXT_STATE = ("P", "initial_state_distrib", "s", "lastaction")
CHECKED_STEPS = 300


class Transition(NamedTuple):
    chance: float
    successor: int
    reward: float
    terminated: bool


Transitions = list[list[list[Transition]]]
"""By state and action."""


class NoTableError(Exception):
    """Why `P` may not be what the environment does."""


def publishes_a_table(environment: Env) -> bool:
    core = environment.unwrapped
    sizes = [
        getattr(each, name, None) for each in (environment, core) for name in ("observation_space", "action_space")
    ]
    is_numbered = all(isinstance(space, spaces.Discrete) and space.start == 0 for space in sizes)
    return is_numbered and sizes[:2] == sizes[2:] and hasattr(core, "P") and hasattr(core, "initial_state_distrib")


def wrapper_hiding_table(environment: Env) -> str | None:
    """The name of the innermost wrapper that changes the numbered states or actions of a core with a table."""
    *wrappers, core = layers(environment)
    hiding = [wrapper for wrapper in wrappers if not publishes_a_table(wrapper)]
    return type(hiding[-1]).__name__ if hiding and publishes_a_table(core) else None


def true_table(environment: Env, *, trusted: bool) -> Table:
    """Raises `NoTableError` if no table can say what the environment does."""
    transitions = published(environment) if trusted else _as_played(environment, published(environment))
    _check_by_walking(environment, transitions, trusted)
    core: Any = environment.unwrapped
    return _table(transitions, np.asarray(core.initial_state_distrib))


def published(environment: Env) -> Transitions:
    core: Any = environment.unwrapped
    if getattr(core, "fickle_passenger", False):
        raise NoTableError("it leaves out the fickle passenger")
    states, actions = range(core.observation_space.n), range(core.action_space.n)
    try:
        return [[_transitions(core.P[state][action]) for action in actions] for state in states]
    except LookupError, TypeError, ValueError:
        raise NoTableError("it does not list (chance, state, reward, terminated) for each state and action") from None


def _transitions(listed: list[tuple[float, int, float, bool]]) -> list[Transition]:
    return [Transition(float(p), int(state), float(reward), bool(ended)) for p, state, reward, ended in listed if p]


def _as_played(environment: Env, transitions: Transitions) -> Transitions:
    """Unless all its code is known to leave `P` true, it plays every transition, so that no rare one is missed."""
    core, added = environment.unwrapped, active_wrappers(environment)
    if isinstance(core, TOY_TEXT) and not plays_as(core, TOY_TEXT):
        added.append(core)
    if not added and isinstance(core, TOY_TEXT):
        return transitions
    try:
        with ExitStack() as afterwards:
            for steered in ("P", "initial_state_distrib"):
                afterwards.callback(setattr, core, steered, getattr(core, steered))
            return _play_each(environment, transitions, added)
    except Exception as error:  # steering may trip the user's code in any way
        if not added:
            return transitions  # the word of the environment's own author
        names = " or ".join(type(layer).__name__ for layer in added)
        raise NoTableError(
            f"{names} may move it otherwise, draw random numbers, or depend on the past or the time; if P holds all "
            "the same, register it and set world.table=trusted"
        ) from error


def _play_each(environment: Env, transitions: Transitions, added: list[Env]) -> Transitions:
    """The `added` layers may neither draw nor remember, and must treat an episode's last step as they do its first."""
    core: Any = environment.unwrapped

    def memory() -> bytes:
        return pickle.dumps([held_by(layer, TOY_TEXT_STATE if layer is core else ()) for layer in added])

    def play(state: int, action: int, listed: Transition) -> Transition:
        core.initial_state_distrib = np.eye(1, len(transitions), state)[0]
        if environment.reset(seed=state)[0] != state:
            raise NoTableError
        first, truncated = _steer(environment, state, action, listed)
        if first.successor != listed.successor or (truncated and time_limit(environment) != 1):
            raise NoTableError
        third_draw = np.random.default_rng(state).random(3)[-1]  # the start and the step take one each
        if added and (core.np_random.random() != third_draw or memory() != first_memory):
            raise NoTableError
        if added and _as_last_step(environment, state, action, listed) != first:
            raise NoTableError
        return first

    environment.reset(seed=0)
    first_memory, generators = memory(), global_generators()
    played = [
        [[play(state, action, each) for each in listed] for action, listed in enumerate(row)]
        for state, row in enumerate(transitions)
    ]
    if global_generators() != generators:
        raise NoTableError
    return played


def _steer(environment: Env, state: int, action: int, listed: Transition) -> tuple[Transition, bool]:
    """Leaves the core only this transition. Gives it as the wrappers pass it on, and whether it was truncated."""
    core: Any = environment.unwrapped
    chance = listed.chance if isinstance(core, TOY_TEXT) else 1.0  # those take any chance, and show it in `info`
    core.P = {state: {action: [listed._replace(chance=chance)]}}
    successor, reward, terminated, truncated, _ = environment.step(action)
    return Transition(listed.chance, int(successor), np.asarray(reward, np.float64).item(), bool(terminated)), truncated


def _as_last_step(environment: Env, state: int, action: int, listed: Transition) -> Transition:
    """After a step on the spot, and with the time running out, both of which a wrapper can learn from those within."""
    environment.reset(seed=state)
    _steer(environment, state, action, listed._replace(successor=state, terminated=False))
    for layer in layers(environment):
        if isinstance(layer, wrappers.TimeLimit):
            vars(layer)["_elapsed_steps"] = layer._max_episode_steps - 1
    return _steer(environment, state, action, listed)[0]


def _check_by_walking(environment: Env, transitions: Transitions, trusted: bool) -> None:
    """It finds only common departures from the table."""
    state, steps = environment.reset(seed=0)[0], 0
    for action in np.random.default_rng(0).integers(len(transitions[0]), size=CHECKED_STEPS).tolist():
        reached, reward, terminated, truncated, _ = environment.step(action)
        steps += 1
        if (reached, reward, terminated) not in [each[1:] for each in transitions[state][action]]:
            raise NoTableError("a short walk departs from it")
        if truncated and steps != time_limit(environment) and not trusted:
            raise NoTableError(f"it cuts an episode short by itself; if always so, set world.step_limit={steps}")
        state, steps = (environment.reset()[0], 0) if terminated or truncated else (reached, steps)


def _table(transitions: Transitions, first: np.ndarray) -> Table:
    """`first` (states,) is the chance of starting in each."""
    outcomes = [[_merged(listed) for listed in row] for row in transitions]
    columns = np.zeros((len(outcomes), len(outcomes[0]), max(len(each) for row in outcomes for each in row), 4))
    for state, action in np.ndindex(columns.shape[:2]):
        listed = [(*outcome, chance) for outcome, chance in outcomes[state][action].items()]
        columns[state, action] = (*listed[-1][:3], 0.0)
        columns[state, action, : len(listed)] = listed
    successors, rewards, endings, chances = np.moveaxis(columns, 3, 0)
    starts = np.flatnonzero(first)
    return make_table(successors, rewards, endings, starts, probabilities=chances, start_probabilities=first[starts])


def _merged(transitions: list[Transition]) -> dict[tuple[int, float, bool], float]:
    """The chance of each (successor, reward, terminated). One that is listed twice adds up."""
    chances: dict[tuple[int, float, bool], float] = defaultdict(float)
    for transition in transitions:
        chances[transition[1:]] += transition.chance
    return chances


def layout_of(environment: Env) -> Layout | None:
    core = environment.unwrapped
    if isinstance(core, FrozenLakeEnv):
        shape, names = (core.nrow, core.ncol), ("left", "down", "right", "up")
    elif isinstance(core, CliffWalkingEnv):
        shape, names = core.shape, ("up", "right", "down", "left")
    else:
        return None
    return grid_layout(np.zeros(shape, np.bool_))._replace(action_names=names)
