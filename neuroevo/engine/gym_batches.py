"""Many episodes of a Gymnasium environment in step with each other, each from its own seed."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing

import gymnasium
import numpy as np
import torch
from gymnasium import Env
from gymnasium.vector import VectorEnv

from neuroevo.core.world import Outcome
from neuroevo.worlds.gym import GymWorld
from neuroevo.worlds.gym.checks import checked_step
from neuroevo.worlds.gym.layers import active_wrappers, time_limit
from neuroevo.worlds.gym.spaces import one_by_one

Results = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""For each lane that was stepped: the network's input, the reward, terminated and truncated."""

CHECKED_SEEDS = [1, 2, 1, 3, 4, 5, 2]
CHECKED_STEPS = 50


class Batch(ABC):
    most_lanes: int

    def __init__(self, world: GymWorld) -> None:
        self.world, self.interface, self.pool = world, world.interface, world.recipe.pool

    @abstractmethod
    def reset(self, seeds: list[int]) -> np.ndarray:
        """Begins an episode in each lane, and gives the networks' inputs."""

    @abstractmethod
    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        """Takes `actions`, as networks give them, in `lanes`: all those whose episode goes on."""


class SingleEnvironments(Batch):
    """One environment a lane, kept from call to call. Unlike in a `SyncVectorEnv`, a finished lane costs nothing."""

    most_lanes = 256

    def __init__(self, world: GymWorld, *environments: Env) -> None:
        """It plays the `environments`, or else those of the world's pool."""
        super().__init__(world)
        self._given, self.environments = environments, list(environments)

    def reset(self, seeds: list[int]) -> np.ndarray:
        if not self._given:
            self.environments = [self.pool.get(lane, self.world.recipe.make) for lane in range(len(seeds))]
        pairs = zip(self.environments, seeds, strict=True)
        return self.interface.inputs([environment.reset(seed=seed)[0] for environment, seed in pairs])

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        pairs = zip(lanes.tolist(), one_by_one(self.interface.in_space(actions)), strict=True)
        results = [self.environments[lane].step(action) for lane, action in pairs]
        try:
            observations, *rest, _ = zip(*results, strict=True)
            rewards, terminated, truncated = (_column(values) for values in rest)
        except TypeError, ValueError:  # one at a time is slower, but takes any mixture of types or names the fault
            observations, *rest = zip(*[checked_step(self.interface.name, each) for each in results], strict=True)
            rewards, terminated, truncated = (_column(values) for values in rest)
        return self.interface.inputs(observations), rewards, terminated != 0, truncated != 0


def random_episode(
    world: GymWorld, environment: Env, seed: int, generator: np.random.Generator, most_steps: int
) -> tuple[float, int, bool, np.ndarray]:
    """Of random actions: the return, the steps, whether it terminated, and the last input of a network."""
    batch, lane, total, steps = SingleEnvironments(world, environment), np.zeros(1, np.int64), 0.0, 0
    batch.reset([seed])
    while True:
        seen, reward, terminated, truncated = batch.step(lane, world.interface.random_actions(generator, 1))
        total, steps = total + float(reward[0]), steps + 1
        if terminated[0] or truncated[0] or steps >= min(most_steps, world.step_limit):
            return total, steps, bool(terminated[0]), seen[0]


def random_outcome(world: GymWorld, seed: int) -> Outcome:
    """Of a whole episode of random actions, in an environment of its own."""
    with closing(world.recipe.make()) as environment:
        ending = random_episode(world, environment, seed, np.random.default_rng(seed), world.step_limit)
    return Outcome(*map(torch.tensor, ending))


def _column(values: tuple[object, ...]) -> np.ndarray:
    return np.array(values).astype(np.float64, casting="same_kind").reshape(len(values))


class VectorEnvironment(Batch):
    """The environment's own vector form, which steps all lanes in a few array operations."""

    most_lanes = 8192

    def of_size(self, lanes: int) -> VectorEnv:
        def make() -> VectorEnv:
            single = self.pool.get(0, self.world.recipe.make)
            spec = dataclasses.replace(single.unwrapped.spec, max_episode_steps=time_limit(single))  # type: ignore[type-var]
            return gymnasium.make_vec(spec, lanes, "vector_entry_point")  # type: ignore[arg-type]

        return self.pool.get(("vector", lanes), make)

    def reset(self, seeds: list[int]) -> np.ndarray:
        self.vector = self.of_size(len(seeds))
        self.vector.unwrapped.np_random = _LaneGenerator(seeds)  # type: ignore[assignment]
        observations, _ = self.vector.reset()
        self.vector.unwrapped.np_random = np.random.default_rng(0)  # for restarting finished lanes, which nothing reads
        self.actions: np.ndarray | None = None
        return self.interface.inputs(observations)

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> Results:
        if self.actions is None:  # on the first step all lanes are going
            self.actions = self.interface.in_space(actions)
        self.actions[lanes] = self.interface.in_space(actions)
        observations, rewards, terminated, truncated, _ = self.vector.step(self.actions)
        return self.interface.inputs(observations[lanes]), rewards[lanes], terminated[lanes], truncated[lanes]


class _LaneGenerator:
    """A vector form has one generator for all lanes. This gives each lane the draws of its own seed instead."""

    def __init__(self, seeds: list[int]) -> None:
        distinct, self._of_lane = np.unique(seeds, return_inverse=True)
        self._generators = [np.random.default_rng(seed) for seed in distinct.tolist()]

    def __getattr__(self, name: str) -> Callable[..., np.ndarray]:
        def draw(*arguments: object, size: int | tuple[int, ...], **keywords: object) -> np.ndarray:
            shape = np.atleast_1d(size).tolist()
            assert shape.pop() == len(self._of_lane), "the lanes must be the last axis"
            draws = [getattr(each, name)(*arguments, size=shape, **keywords) for each in self._generators]
            return np.stack(draws, axis=-1)[..., self._of_lane]

        return draw


def make_batch(world: GymWorld) -> Batch:
    """The vector form if it plays, seed for seed, the episodes that single environments do."""
    singles, vector = SingleEnvironments(world), VectorEnvironment(world)
    if not world.has_vector_form:
        return singles
    single = singles.pool.get(0, world.recipe.make)
    try:
        stands_in = _are_twins(single, vector.of_size(len(CHECKED_SEEDS))) and _play_alike(vector, singles)
    except AssertionError, AttributeError, TypeError, ValueError, ImportError, gymnasium.error.Error:
        return singles  # it cannot be seeded lane by lane, or does not take these options
    return vector if stands_in else singles


def _are_twins(single: Env, vector: VectorEnv) -> bool:
    """Not if the user has wrapped or subclassed one, or changed a setting, which may show only late in an episode."""
    core, vector = single.unwrapped, vector.unwrapped
    packages = {code.__module__.partition(".")[0] for code in (type(core), core.reset, core.step, type(vector))}
    shared = (vars(core).keys() & vars(vector).keys()) - {"render_mode"}
    settings = [name for name in shared if isinstance(getattr(vector, name), int | float | str)]
    same_settings = all(getattr(core, name) == getattr(vector, name) for name in settings if not name.startswith("_"))
    return not active_wrappers(single) and len(packages) == 1 and same_settings


def _play_alike(one: Batch, other: Batch) -> bool:
    if not np.allclose(one.reset(CHECKED_SEEDS), other.reset(CHECKED_SEEDS), atol=1e-6):
        return False
    generator, lanes = np.random.default_rng(0), np.arange(len(CHECKED_SEEDS))
    for _ in range(min(CHECKED_STEPS, one.world.step_limit)):
        actions = one.interface.random_actions(generator, len(lanes))
        ours, theirs = one.step(lanes, actions), other.step(lanes, actions)
        if not all(np.allclose(a, b, atol=1e-5) for a, b in zip(ours, theirs, strict=True)):
            return False
        if not len(lanes := lanes[~(ours[2] | ours[3])]):
            break
    return True
