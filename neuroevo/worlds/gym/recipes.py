"""How to make as many of an environment as a job needs: by its name, by the user's function, or as copies."""

import copy
import functools
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Env

from neuroevo.core.errors import SettingError
from neuroevo.worlds.gym.layers import layers, name_of, reached_by
from neuroevo.worlds.gym.pool import Pool


@dataclass(frozen=True)
class Recipe:
    """Whoever calls `make` closes what it gives, or keeps it in `pool`."""

    id: str  # the registered name, or else the class's
    make: Callable[..., Env]
    by_name: bool = False  # then `make` takes further keywords
    original: Env | None = None  # the user's own environment, if `make` copies that
    pool: Pool = field(default_factory=Pool)

    def make_viewer(self) -> Env:
        """An environment whose `render` gives pictures, if it can draw at all."""
        if self.by_name:
            with warnings.catch_warnings(action="ignore"), suppress(SettingError, TypeError):
                return self.make(render_mode="rgb_array")
        viewer = self.make()
        if "rgb_array" in viewer.metadata.get("render_modes", ()):
            viewer.unwrapped.render_mode = "rgb_array"
        return viewer


def picture_of(viewer: Env) -> np.ndarray | None:
    """None if it cannot draw, as without pygame."""
    if viewer.render_mode != "rgb_array":
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = viewer.render()
    except gymnasium.error.Error, TypeError, ImportError, NotImplementedError:
        return None
    return np.array(picture) if isinstance(picture, np.ndarray) else None


def registered(id: str, options: Mapping[str, object]) -> Recipe:
    return Recipe(id, functools.partial(_make_registered, id, options), by_name=True)


def _make_registered(id: str, options: Mapping[str, Any], **extra: object) -> Env:
    try:
        return gymnasium.make(id, **{"disable_env_checker": True, **options, **extra})
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise SettingError(f"world.id={id} needs a package that is not installed: {error}") from error
    except gymnasium.error.Error as error:
        raise SettingError(
            f"world.id={id}: {error} If a package of yours registers it, name that in world.module."
        ) from error
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        if not options:
            raise
        cause = str(error).partition(" was raised from")[0]
        raise SettingError(f"{id} does not take world.options={dict(options)}: {cause}") from error


def repeating(maker: Callable[[], Env], first: Env) -> Recipe:
    """`maker` has made `first`. If it gives the same environment again, that one is the user's, and stays open."""
    check_kind(first)
    with ExitStack() as ours:
        ours.callback(first.close)
        second = ours.enter_context(closing(maker()))
        if second.unwrapped is first.unwrapped:
            ours.pop_all()
            return copying(first)
    return Recipe(name_of(first), functools.partial(_windowless, maker))


def copying(environment: Env) -> Recipe:
    """The user's environment is neither played by the job nor closed."""
    check_kind(environment)
    identities = {id(layer) for layer in layers(environment)}
    if any(id(value) in identities for layer in layers(environment) for value in reached_by(layer)):
        raise uncopyable(environment, "one of its functions would still read the original")
    make = functools.partial(_windowless, functools.partial(_copy, environment))
    return Recipe(name_of(environment), make, original=environment)


def uncopyable(environment: Env, cause: object) -> SettingError:
    return SettingError(
        f"episodes are played side by side, but this {name_of(environment)} cannot be copied ({cause}); "
        "as world, pass a function that makes a new one each time"
    )


def _copy(environment: Env) -> Env:
    try:
        copied = copy.deepcopy(environment)
    except Exception as error:  # each class refuses in its own way
        raise uncopyable(environment, error) from error
    copied.unwrapped.spec = environment.unwrapped.spec  # one that is rebuilt from its arguments has lost it
    return copied


def _windowless(make: Callable[[], Env]) -> Env:
    environment = make()
    if environment.unwrapped.render_mode == "human":
        environment.unwrapped.render_mode = None
    return environment


def check_kind(environment: object) -> None:
    name = type(environment).__name__
    if isinstance(environment, gymnasium.vector.VectorEnv):
        raise SettingError(f"{name} is a vector environment; pass a single one, since neuroevo makes its own batches")
    if not isinstance(environment, gymnasium.Env):
        raise SettingError(
            f"{name} is not a gymnasium.Env; subclass that, with a reset(seed, options) that returns (observation, "
            "info) and a step that returns (observation, reward, terminated, truncated, info)"
        )
