"""Many episodes of a Gymnasium environment in step with each other, each from its own seed."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from neuroevo.core.errors import SettingError
from neuroevo.worlds.gym import GymWorld

Results = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""For each lane that was stepped: the flat float32 observation, the reward, terminated and truncated."""

CHECKED_SEEDS = [1, 2, 1, 3, 4, 5, 2]
CHECKED_STEPS = 50


class Batch(ABC):
    most_lanes: int

    def __init__(self, world: GymWorld) -> None:
        self.world = world

    @abstractmethod
    def reset(self, seeds: list[int]) -> np.ndarray:
        """Begins an episode in each lane, and gives the observations."""

    @abstractmethod
    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        """Takes `actions`, as networks give them, in `lanes`: all those whose episode goes on."""

    def _flat(self, observations: Any) -> np.ndarray:
        space = self.world.observation_space
        if not isinstance(space, spaces.Box):
            observations = [spaces.flatten(space, each) for each in observations]
        return np.array(observations, np.float32).reshape(-1, self.world.observation_size)

    def _in_space(self, actions: np.ndarray) -> np.ndarray:
        space = self.world.action_space
        if isinstance(space, spaces.Discrete):
            return actions + space.start
        return actions.astype(space.dtype).reshape(-1, *space.shape).clip(space.low, space.high)


class SingleEnvironments(Batch):
    """One environment a lane, kept from call to call. Unlike in a `SyncVectorEnv`, a finished lane costs nothing."""

    most_lanes = 256

    def __init__(self, world: GymWorld, *environments: Any) -> None:
        super().__init__(world)
        self.environments = list(environments)

    def reset(self, seeds: list[int]) -> np.ndarray:
        self.environments += [self.world.recipe.make() for _ in range(len(seeds) - len(self.environments))]
        return self._flat([each.reset(seed=seed)[0] for each, seed in zip(self.environments, seeds, strict=False)])

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        taken = self._in_space(actions)
        pairs = zip(lanes.tolist(), taken.tolist() if taken.ndim == 1 else taken, strict=True)
        observations, *rest, _ = zip(*[self.environments[lane].step(action) for lane, action in pairs], strict=True)
        rewards, terminated, truncated = (np.array(values).reshape(len(lanes)) for values in rest)
        return self._flat(observations), rewards, terminated.astype(np.bool_), truncated.astype(np.bool_)


class VectorEnvironment(Batch):
    """The environment's own vector form, which steps all lanes in a few array operations."""

    most_lanes = 8192

    def __init__(self, world: GymWorld) -> None:
        super().__init__(world)
        self._by_size: dict[int, Any] = {}

    def reset(self, seeds: list[int]) -> np.ndarray:
        if len(seeds) not in self._by_size:
            recipe = self.world.recipe
            self._by_size[len(seeds)] = gymnasium.make_vec(
                recipe.id, len(seeds), "vector_entry_point", **recipe.options
            )
        self.vector = self._by_size[len(seeds)]
        self.vector.unwrapped.np_random = _LaneGenerator(seeds)
        observations, _ = self.vector.reset()
        self.vector.unwrapped.np_random = np.random.default_rng(0)  # for restarting finished lanes, which nothing reads
        self.actions: np.ndarray | None = None
        return self._flat(observations)

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        if self.actions is None:  # on the first step all lanes are going
            self.actions = self._in_space(actions)
        self.actions[lanes] = self._in_space(actions)
        observations, rewards, terminated, truncated, _ = self.vector.step(self.actions)
        return self._flat(observations[lanes]), rewards[lanes], terminated[lanes], truncated[lanes]


class _LaneGenerator:
    """A vector form has one generator for all lanes. This gives each lane the draws of its own seed instead."""

    def __init__(self, seeds: list[int]) -> None:
        distinct, self._of_lane = np.unique(seeds, return_inverse=True)
        self._generators = [np.random.default_rng(seed) for seed in distinct.tolist()]

    def __getattr__(self, name: str) -> Any:
        def draw(*arguments: Any, size: Any, **keywords: Any) -> np.ndarray:
            shape = np.atleast_1d(size).tolist()
            assert shape.pop() == len(self._of_lane), "the lanes must be the last axis"
            draws = [getattr(each, name)(*arguments, size=shape, **keywords) for each in self._generators]
            return np.stack(draws, axis=-1)[..., self._of_lane]

        return draw


def make_batch(world: GymWorld) -> Batch:
    """The vector form if it plays, seed for seed, the episodes that single environments do."""
    singles = SingleEnvironments(world)
    if world.has_vector_form:
        try:
            if _play_alike(vector := VectorEnvironment(world), singles):
                return vector
        except (
            AssertionError,
            AttributeError,
            TypeError,
            ValueError,
            ImportError,
            SettingError,
            gymnasium.error.Error,
        ):
            pass  # it cannot be seeded lane by lane, or does not take these options
    return singles


def _play_alike(one: Batch, other: Batch) -> bool:
    if not np.allclose(one.reset(CHECKED_SEEDS), other.reset(CHECKED_SEEDS), atol=1e-6):
        return False
    space, lanes = one.world.action_space, np.arange(len(CHECKED_SEEDS))
    space.seed(0)
    for _ in range(min(CHECKED_STEPS, one.world.step_limit)):
        actions = np.array([space.sample() for _ in lanes]) - getattr(space, "start", 0)
        ours, theirs = one.step(lanes, actions), other.step(lanes, actions)
        if not all(np.allclose(a, b, atol=1e-5) for a, b in zip(ours, theirs, strict=True)):
            return False
        if not len(lanes := lanes[~(ours[2] | ours[3])]):
            break
    return True
