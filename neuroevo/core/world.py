"""The interface of a world: pure tensor functions, written for one episode."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from torch import Tensor

from neuroevo.core.errors import SettingError

State = Any
"""A tensor, or a tuple or dict of tensors. Shapes and dtypes stay the same through an episode."""

MAX_STEP_LIMIT = 2**24
"""Engines report steps as float32, which counts exactly up to here."""


@dataclass(frozen=True)
class Discrete:
    """Actions 0 to `count - 1`, as an int64 scalar.

    With `code="argmax"` a network has one output an action. With `"binary"` its outputs are the action's bits, most
    significant first, and a code past the last action stays put for a step, without reward.
    """

    count: int
    code: Literal["argmax", "binary"] = "argmax"


@dataclass(frozen=True)
class Continuous:
    """A float32 vector of `size` actions. A network's outputs pass through tanh and are scaled to the bounds.

    A bound as far out as `no_bound`, such as float32's largest number, stands for none. With one bound an output
    passes through softplus, and with none it is the action. `rough` says that an error of a few ulps next to a bound
    is nothing to this world, as it would not be to one that takes log(1 - action).
    """

    size: int
    low: float | tuple[float, ...] = -1.0
    high: float | tuple[float, ...] = 1.0
    no_bound: float = 1e15
    rough: bool = False


class Outcome(NamedTuple):
    """How an episode ended. All but `state` are scalars."""

    total_reward: Tensor  # float32, undiscounted
    steps: Tensor  # int64
    terminated: Tensor  # bool: false if the step limit cut the episode short
    state: State  # the last


@dataclass(frozen=True)
class Exam:
    """A further test of a generation's winner: its mean fitness over `episodes` of `world` must reach `pass_mark`.

    `starts` (episodes, reset_noise) fixes the noise that `reset` gets; without it every episode is fresh.
    """

    world: World
    episodes: int
    pass_mark: float
    starts: np.ndarray | None = None


class World:
    """Subclass this, declare the sizes, and write `reset`, `observe` and `step`.

    The constructor's keyword arguments are the world's settings, and a task is a set of changes to them. The
    functions must not keep anything between calls, and take all their randomness from `noise`, which holds
    `reset_noise` or `step_noise` numbers that are uniform in (0, 1).
    """

    observation_size: int
    """The length of the vector that `observe` returns."""
    actions: Discrete | Continuous
    """What `step` takes, and so how many outputs a network has."""
    step_limit: int
    """The most steps of an episode, up to `MAX_STEP_LIMIT`."""
    reset_noise: int = 0
    """The length of the float32 vector of noise that `reset` gets."""
    step_noise: int = 0
    """The same for `step`, which gets new numbers each time."""

    fitness_from_zero: bool = False
    """True if failure scores 0, as with discount^steps. `learning_time` then measures from 0, not from generation 0."""

    keeps_solver: bool = True
    """Whether a genome that has solved the task stays a run's result until a fitter one passes the exams too."""

    defaults: Mapping[str, Any] = {}
    """Settings that suit this world, for those that the user leaves out: `runs`, `generations`, `episodes`, `net`,
    or any name under `method`, `net` or `genome`. A key such as `"eql.discount"` holds for that method alone.
    `random_tasks` makes the world's own case that many of `random_task`. `offset_scale` and `physics_range` are the
    `case.scale` of `case=offsets` and `case=physics`."""

    def reset(self, noise: Tensor) -> State:
        """The first state. Over a genome's episodes, `noise[0]` is spread evenly, so that it can pick among starts."""
        raise NotImplementedError(f"{type(self).__name__} needs a reset(noise) method")

    def observe(self, state: State) -> Tensor:
        """What the controller sees: float32 (observation_size,)."""
        return state

    def step(self, state: State, action: Tensor, noise: Tensor) -> tuple[State, Tensor | float, Tensor | bool]:
        """The next state, the reward, and whether the episode has terminated. The engine applies the step limit."""
        raise NotImplementedError(f"{type(self).__name__} needs a step(state, action, noise) method")

    def fitness(self, outcome: Outcome) -> Tensor:
        """Higher is better. A genome's fitness is the mean over its episodes."""
        return outcome.total_reward

    def solved(self, outcome: Outcome) -> Tensor | None:
        """Whether the episode is a success, or None if the world has no such notion."""
        return None

    def exams(self) -> Sequence[Exam]:
        """What a winner must also pass, in order, once all of its own episodes are `solved`."""
        return ()

    def tasks(self) -> list[dict[str, Any]]:
        """The world's own case."""
        return [{}]

    def random_task(self, generator: np.random.Generator) -> dict[str, Any]:
        """One task for `case=random`."""
        raise SettingError(f"{type(self).__name__} has no random_task method; list the tasks in case.tasks instead")

    def with_physics(self, scale: Tensor) -> World:
        """The world in which `case=physics` resets, observes and steps: a copy with something `scale` times as large.

        `scale` is a float32 scalar. `changed_copy` makes such a copy.
        """
        raise SettingError(
            f"{type(self).__name__} has no with_physics(scale) method, so its physics cannot be scaled; "
            "write one, or list the settings that change in case.tasks"
        )

    def render(self, state: State) -> np.ndarray | None:
        """A picture of the state, uint8 (height, width, 3), or None if the world cannot draw itself."""
        return None

    def is_noisy_over(self, episodes: int) -> bool:
        """Whether a controller's mean result over this many episodes depends on the noise."""
        return self.reset_noise + self.step_noise > 0

    @property
    def knows_solved(self) -> bool:
        """Whether the world overrides `solved`."""
        return type(self).solved is not World.solved

    @property
    def default_trials(self) -> int:
        """How many episodes score a genome, unless `method.trials` or `defaults` says."""
        return 5 if self.is_noisy_over(1) else 1


def changed_copy[Kind: World](world: Kind, **attributes: object) -> Kind:
    """A shallow copy with other attributes. No constructor runs, so they may be tensors, and nothing follows them."""
    for name in attributes:
        if not hasattr(world, name) or isinstance(getattr(type(world), name, None), property):
            raise SettingError(
                f"changed_copy replaces plain attributes, and {type(world).__name__} has none named {name}"
            )
    changed = copy.copy(world)
    vars(changed).update(attributes)
    return changed
