"""Short walks that show, before any work, whether an environment keeps to Gymnasium's interface and to its seed."""

import pickle
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Env

from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.signatures import signature
from neuroevo.core.streams import seeded_globals
from neuroevo.worlds.gym.layers import global_generators, held_by, layers
from neuroevo.worlds.gym.spaces import Interface, one_by_one

STEPS = 100
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def check_interface(environment: Env, interface: Interface) -> None:
    """Refuses the `reset` and `step` of the old Gym."""
    try:
        _check_layer(environment, _actions(interface)[0], is_wrapped=False)
    except TypeError, ValueError:
        # A wrapper trips over an old layer inside it, so find the innermost that is at fault.
        for layer in reversed(layers(environment)[1:]):
            _check_layer(layer, layer.action_space.sample(), is_wrapped=True)
        raise


def _check_layer(layer: Env, action: object, *, is_wrapped: bool) -> None:
    name, keywords = type(layer).__name__, {"seed": 0, "options": None} if is_wrapped else {"seed": 0}
    try:
        signature(layer.reset).bind(**keywords)
    except TypeError:
        raise SettingError(
            f"{name}.reset must take a seed and options; write reset(self, *, seed=None, options=None), "
            "and begin it with super().reset(seed=seed)"
        ) from None
    first = layer.reset(seed=0)
    if not isinstance(first, tuple | list) or len(first) != 2 or not isinstance(first[1], dict | None):
        raise SettingError(
            f"{name}.reset must return (observation, info), not the observation alone; add an empty dict"
        )
    checked_step(name, layer.step(action))


def checked_step(name: str, result: Any) -> tuple[object, float, bool, bool]:
    """The observation, reward, terminated and truncated in what the `step` of `name` has returned."""
    count = len(result) if isinstance(result, tuple | list) else 1
    if count != 5:
        remedy = "; split the old Gym's `done` into terminated and truncated" if count == 4 else ""
        raise SettingError(
            f"{name}.step returns {count} value{'s' * (count != 1)}, but must return five: "
            f"(observation, reward, terminated, truncated, info){remedy}"
        )
    try:
        reward, terminated, truncated = (np.asarray(each).item() for each in result[1:4])
        return result[0], float(reward), bool(terminated), bool(truncated)
    except TypeError, ValueError:
        raise SettingError(
            f"{name}.step must return one number each as reward, terminated and truncated; got {result[1:4]!r:.100}"
        ) from None


def _actions(interface: Interface) -> list[object]:
    return list(one_by_one(interface.in_space(interface.random_actions(np.random.default_rng(0), STEPS))))


def walk(environment: Env, interface: Interface) -> Iterator[bytes]:
    """What it observes and pays at each step, under fixed seeds and actions."""
    is_over = True
    for step, action in enumerate(_actions(interface)):
        if is_over:
            yield interface.inputs([environment.reset(seed=step)[0]]).tobytes()
        observation, reward, terminated, truncated = checked_step(interface.name, environment.step(action))
        is_over = terminated or truncated
        yield b"".join(np.asarray(each).tobytes() for each in (interface.inputs([observation]), reward, is_over))


def walk_alike(one: Env, other: Env, interface: Interface) -> bool:
    """They take turns, as in a batch, so a generator that they share makes them differ."""
    return all(ours == theirs for ours, theirs in zip(walk(one, interface), walk(other, interface), strict=False))


def keeps_to_its_seed(one: Env, other: Env, interface: Interface) -> bool:
    """Of two environments from one recipe. A draw that rarely matters still shows, in the state of its generator."""
    with seeded_globals(0):
        first = list(walk(one, interface)), _generators(one)
        second = list(walk(one, interface)), _generators(one)
        return first == second and walk_alike(one, other, interface)


def _generators(environment: Env) -> tuple[bytes, list[bytes]]:
    held = [value for layer in layers(environment) for value in held_by(layer) if type(value) in GENERATORS]
    return global_generators(), [pickle.dumps(each) for each in (environment.unwrapped._np_random, *held)]


def say_unrepeatable(name: str) -> None:
    say_once(
        f"{name} does not keep to the seed of its reset, so this job cannot be repeated or resumed exactly. "
        "Begin reset with super().reset(seed=seed), draw only from self.np_random, keep nothing from one episode to "
        "the next, and leave nothing to chance in the constructor."
    )
