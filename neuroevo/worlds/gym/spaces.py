"""Between an environment's spaces and a network's inputs and outputs."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from gymnasium import Env, spaces

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Continuous, Discrete

BRIGHTEST = 255


class Interface:
    """`actions` is what an `Agent` makes of a network's outputs, and `in_space` finishes the job."""

    def __init__(self, name: str, environment: Env, raw: bool) -> None:
        for attribute in ("observation_space", "action_space"):
            if not isinstance(getattr(environment, attribute, None), spaces.Space):
                raise SettingError(f"{name} must declare its `{attribute}`, as one of gymnasium.spaces")
        self.name = name
        self.observation_space, self.action_space = environment.observation_space, environment.action_space
        try:
            self.observation_size = int(spaces.flatdim(self.observation_space))
        except (ValueError, NotImplementedError) as error:
            raise SettingError(
                f"{name} observes {self.observation_space}, which has no fixed size; wrap it to give a Box"
            ) from error
        divisors = _divisors(self.observation_space)
        self._divisors = None if raw or (divisors == 1).all() else divisors
        self.actions = _declared(name, self.action_space)
        if raw and isinstance(self.actions, Continuous):
            self.actions = dataclasses.replace(self.actions, no_bound=np.inf)

    def inputs(self, observations: Sequence[object] | np.ndarray) -> np.ndarray:
        """float32 (observations, observation_size)."""
        if not isinstance(self.observation_space, spaces.Box):
            observations = [spaces.flatten(self.observation_space, each) for each in observations]
        flat = np.array(observations, np.float32).reshape(len(observations), -1)
        if flat.shape[1] != self.observation_size:
            raise SettingError(
                f"{self.name} observes {flat.shape[1]} numbers, but its observation_space has {self.observation_size}"
            )
        return flat if self._divisors is None else flat / self._divisors

    def in_space(self, actions: np.ndarray) -> np.ndarray:
        """The environment's actions for a batch of `self.actions`."""
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return actions + space.start
        if isinstance(space, spaces.MultiDiscrete):
            groups = itertools.pairwise(np.r_[0, np.cumsum(space.nvec)])
            chosen = np.stack([actions[:, first:last].argmax(axis=1) for first, last in groups], axis=1)
            return (chosen.reshape(-1, *space.shape) + space.start).astype(space.dtype)
        if isinstance(space, spaces.MultiBinary):
            return (actions.reshape(-1, *space.shape) > 0).astype(space.dtype)
        assert isinstance(space, spaces.Box)
        actions = actions.reshape(-1, *space.shape)
        if space.low.dtype.kind != "f":
            actions = np.rint(np.nan_to_num(actions).astype(np.float64)).clip(space.low, space.high)
        return actions.astype(space.dtype).clip(space.low, space.high)

    def random_actions(self, generator: np.random.Generator, count: int) -> np.ndarray:
        """A batch of `self.actions`. A space's own `sample` would overflow between bounds of ±3e38."""
        if isinstance(self.actions, Discrete):
            return generator.integers(self.actions.count, size=count)
        return generator.standard_normal((count, self.actions.size), np.float32)


def one_by_one(actions: np.ndarray) -> Iterable[int | float | np.ndarray]:
    """A batch from `in_space` as `step` takes each, with Python's numbers for scalars."""
    return actions.tolist() if actions.ndim == 1 else actions


def _divisors(space: spaces.Space) -> np.ndarray:
    """For each number of a flattened observation: 255 in a picture, and otherwise 1."""
    if isinstance(space, spaces.Dict | spaces.Tuple) and len(space):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return np.concatenate([_divisors(part) for part in parts])
    is_picture = isinstance(space, spaces.Box) and space.dtype == np.uint8 and BRIGHTEST in space.high
    return np.full(spaces.flatdim(space), BRIGHTEST if is_picture else 1, np.float32)


def _declared(name: str, space: spaces.Space) -> Discrete | Continuous:
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n))
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return Continuous(int(spaces.flatdim(space)), -np.inf, np.inf)  # the outputs as they are
    if not isinstance(space, spaces.Box):
        raise SettingError(
            f"{name} acts in {space}; wrap it to take a Discrete, MultiDiscrete, MultiBinary or Box action, "
            "as with gymnasium.wrappers.TransformAction"
        )
    low, high = space.low.astype(np.float64), space.high.astype(np.float64)
    if space.low.dtype.kind != "f":  # each whole number gets an equal share
        low = np.where(space.bounded_below, low - 0.5, -np.inf)
        high = np.where(space.bounded_above, high + 0.5, np.inf)
    return Continuous(low.size, tuple(low.ravel().tolist()), tuple(high.ravel().tolist()))
