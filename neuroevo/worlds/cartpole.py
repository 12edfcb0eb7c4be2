"""A pole on a cart: Gymnasium's CartPole-v1, in float32."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, number, positive, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Discrete, Exam, Outcome, World, changed_copy
from neuroevo.worlds.cart_picture import draw_cart

START_SPREAD = 0.05
EXAM_EPISODES = 100


@dataclass(kw_only=True, eq=False)
class CartPole(World):
    """Keep a pole upright by pushing its cart. Every step earns 1, the last too.

    The state and the observation are float32 (4,): x, x', angle, angle'. Action 0 pushes left and 1 right.
    """

    cart_mass: float = setting(1.0, positive)
    pole_mass: float = setting(0.1, positive)
    half_length: float = setting(0.5, positive)
    gravity: float = setting(9.8, number(0))
    force: float = setting(10.0, positive)
    time_step: float = setting(0.02, positive)
    track: float = setting(2.4, positive)
    max_angle: float = setting(12.0, positive)  # degrees
    step_limit: int = setting(500, whole(1, MAX_STEP_LIMIT))

    observation_size = 4
    actions = Discrete(2)
    reset_noise = 4
    defaults = preset("cartpole")

    def __post_init__(self) -> None:
        check_settings(self, "world")

    @property
    def pass_mark(self) -> float:
        """475 of 500."""
        return 95 * self.step_limit / 100

    def reset(self, noise: Tensor) -> Tensor:
        return (2 * noise - 1) * START_SPREAD

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, float, Tensor]:
        _, speed, angle, spin = state
        mass, sin, cos = self.cart_mass + self.pole_mass, angle.sin(), angle.cos()
        lever = self.pole_mass * self.half_length / mass
        push = torch.where(action == 1, self.force / mass, -self.force / mass) + lever * spin * spin * sin
        spin_rate = (self.gravity * sin - cos * push) / (4 / 3 * self.half_length - lever * cos * cos)
        state = state + self.time_step * torch.stack([speed, push - lever * spin_rate * cos, spin, spin_rate])
        within = (state[0].abs() <= self.track) & (state[2].abs() <= math.radians(self.max_angle))
        return state, 1.0, ~within

    def solved(self, outcome: Outcome) -> Tensor:
        return outcome.total_reward >= self.pass_mark

    def exams(self) -> list[Exam]:
        return [Exam(self, EXAM_EPISODES, self.pass_mark)]

    def random_task(self, generator: np.random.Generator) -> dict[str, float]:
        half_length, pole_mass = generator.uniform((0.25, 0.05), (1.5, 0.5)).round(2).tolist()
        return {"half_length": half_length, "pole_mass": pole_mass}

    def with_physics(self, scale: Tensor) -> Self:
        return changed_copy(self, half_length=scale * self.half_length)

    def render(self, state: Tensor) -> np.ndarray:
        return draw_cart(float(state[0]), self.track, [(self.half_length, float(state[2]))])
