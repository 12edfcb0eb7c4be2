"""Two poles of different lengths on one cart, with Wieland's equations and Gruau's damping fitness."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, flag, number, positive, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Continuous, Exam, Outcome, World
from neuroevo.worlds.cart_picture import draw_cart

TIME_STEP, STEPS_AN_ACTION = 0.01, 2
SUCCESS_STEPS, DAMPING_STEPS, DAMPING_WINDOW = 100_000, 1_000, 100

START_RANGES = ((2.16, math.radians(3.6), 0.0), (1.35, math.radians(8.6), 0.0))
START_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
STARTS_TO_PASS = 200
"""The generalisation test: each of the four ranges at each share makes 625 starts."""

INPUT_UNITS = ((4.8, 0.2, 0.2), (4.0, 1.0, 2.0))
"""A network sees the motion divided by these. They are our choice, and much affect how soon a search succeeds."""


class Poles(NamedTuple):
    """The state of `DoublePole`."""

    motion: Tensor  # (2, 3): x, the long pole's angle and the short one's; then their velocities
    wobbles: Tensor  # |x| + |x'| + |angle| + |angle'| of the latest steps, if the fitness needs them


@dataclass(kw_only=True, eq=False)
class DoublePole(World):
    """Keep two poles upright on one cart. Each step that ends with the cart on the track and both poles up earns 1.

    The state is `Poles`, and the action (1,) is the force. The observation is the motion over `INPUT_UNITS`: float32
    (6,), or without `velocities` only the three positions.
    """

    velocities: bool = setting(True, flag)
    cart_mass: float = setting(1.0, positive)
    long_mass: float = setting(0.1, positive)
    short_mass: float = setting(0.01, positive)
    long_half_length: float = setting(0.5, positive)
    short_half_length: float = setting(0.05, positive)
    hinge_friction: float = setting(2e-6, number(0))
    gravity: float = setting(9.8, number(0))
    force: float = setting(10.0, positive)
    track: float = setting(2.4, positive)
    start_angle: float = setting(4.0, number(-180, 180))  # degrees, as is the next
    max_angle: float = setting(36.0, positive)
    step_limit: int = setting(None, whole(1, MAX_STEP_LIMIT))

    fitness_from_zero = True

    def __post_init__(self) -> None:
        check_settings(self, "world")
        self.step_limit = self.step_limit or (SUCCESS_STEPS if self.velocities else DAMPING_STEPS)
        self.observation_size = 6 if self.velocities else 3
        self.actions = Continuous(1, -self.force, self.force, rough=True)
        self._masses = torch.tensor([self.long_mass, self.short_mass])
        self._lengths = torch.tensor([self.long_half_length, self.short_half_length])
        self._moments = self._masses * self._lengths
        self._drags, self._agilities = self.hinge_friction / self._moments, -0.75 / self._lengths
        self._limits = torch.tensor([self.track, *[math.radians(self.max_angle)] * 2])
        self._start = torch.tensor([[0.0, math.radians(self.start_angle), 0.0], [0.0, 0.0, 0.0]])
        self._input_scales = 1 / torch.tensor(INPUT_UNITS)
        self._window = 0 if self.velocities else DAMPING_WINDOW

    @property
    def defaults(self) -> Mapping[str, object]:  # type: ignore[override]
        return preset("double_pole") | ({} if self.velocities else preset("double_pole_without_velocities"))

    def reset(self, noise: Tensor) -> Poles:
        return Poles(self._start.clone(), torch.zeros(self._window))

    def observe(self, state: Poles) -> Tensor:
        return (state.motion * self._input_scales).flatten()[: self.observation_size]

    def step(self, state: Poles, action: Tensor, noise: Tensor) -> tuple[Poles, Tensor, Tensor]:
        motion, wobbles = state
        for _ in range(STEPS_AN_ACTION):
            motion = self._runge_kutta(motion, action[0])
        if self._window:
            wobbles = torch.cat([wobbles[1:], motion[:, :2].abs().sum()[None]])
        standing = (motion[0].abs() <= self._limits).all()
        return Poles(motion, wobbles), standing.float(), ~standing

    def _runge_kutta(self, motion: Tensor, force: Tensor) -> Tensor:
        first = self._rates(motion, force)
        second = self._rates(motion + TIME_STEP / 2 * first, force)
        third = self._rates(motion + TIME_STEP / 2 * second, force)
        fourth = self._rates(motion + TIME_STEP * third, force)
        return motion + TIME_STEP / 6 * (first + 2 * (second + third) + fourth)

    def _rates(self, motion: Tensor, force: Tensor) -> Tensor:
        angles, spins = motion[:, 1:]
        sin, cos = angles.sin(), angles.cos()
        righting, sharing = self._drags * spins - self.gravity * sin, 0.75 * self._masses * cos
        pull = force + (self._moments * spins * spins * sin + sharing * righting).sum()
        cart = pull / (self.cart_mass + (self._masses - sharing * cos).sum())
        return torch.stack([motion[1], torch.cat([cart[None], self._agilities * (cart * cos + righting)])])

    def fitness(self, outcome: Outcome) -> Tensor:
        """The steps balanced or, without velocities, a score that a controller cannot earn by jiggling the cart."""
        steps = outcome.total_reward
        if self.velocities:
            return steps
        stillness = torch.where(steps >= DAMPING_WINDOW, 0.75 / outcome.state.wobbles.sum(), 0.0)
        return 0.1 * steps / DAMPING_STEPS + 0.9 * stillness

    def solved(self, outcome: Outcome) -> Tensor:
        return ~outcome.terminated

    def exams(self) -> list[Exam]:
        exams = []
        if not self.velocities:
            starts = np.array(list(itertools.product(START_SHARES, repeat=4)), np.float32)
            trial = _Survival(self, DAMPING_STEPS, torch.zeros(2, 3), torch.tensor(START_RANGES))
            exams.append(Exam(trial, len(starts), STARTS_TO_PASS / len(starts), starts))
        if self.step_limit < SUCCESS_STEPS:
            exams.append(Exam(_Survival(self, SUCCESS_STEPS, self._start, torch.zeros(2, 3)), 1, 1.0))
        return exams

    def random_task(self, generator: np.random.Generator) -> dict[str, float]:
        """The closer the lengths, the harder the task. A pole keeps its published mass for each metre."""
        half_length = round(generator.uniform(0.05, 0.15), 3)
        return {"short_half_length": half_length, "short_mass": round(half_length / 5, 4)}

    def render(self, state: Poles) -> np.ndarray:
        position, *angles = state.motion[0].tolist()
        return draw_cart(position, self.track, list(zip(self._lengths.tolist(), angles, strict=True)))


class _Survival(DoublePole):
    """The same poles, started within `centre` +- `ranges`. The fitness is 1 if they last, else 0."""

    reset_noise = 4

    def __init__(self, world: DoublePole, steps: int, centre: Tensor, ranges: Tensor) -> None:
        super().__init__(**asdict(world))
        self.step_limit, self._start, self._ranges, self._window = steps, centre, ranges, 0

    def reset(self, noise: Tensor) -> Poles:
        offsets = torch.cat([2 * noise.reshape(2, 2) - 1, torch.zeros(2, 1)], dim=1)
        return Poles(self._start + self._ranges * offsets, torch.zeros(0))

    def fitness(self, outcome: Outcome) -> Tensor:
        return self.solved(outcome).float()
