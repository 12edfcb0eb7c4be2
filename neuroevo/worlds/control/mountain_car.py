"""A weak car in a valley: Gymnasium's MountainCar-v0, in float32."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, number, positive, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Discrete, World, changed_copy
from neuroevo.worlds.control.pictures import draw_valley

LEFT_END, RIGHT_END = ENDS = (-1.2, 0.6)
LEFTMOST_START, START_RANGE = -0.6, 0.2


@dataclass(kw_only=True, eq=False)
class MountainCar(World):
    """Rock the car up to the flag on the right. Every step costs 1.

    The state and the observation are float32 (2,): position and speed. Actions 0, 1 and 2 push left, not at all and
    right.
    """

    force: float = setting(0.001, positive)
    gravity: float = setting(0.0025, number(0))
    top_speed: float = setting(0.07, positive)
    goal: float = setting(0.5, number(*ENDS))
    step_limit: int = setting(200, whole(1, MAX_STEP_LIMIT))

    observation_size = 2
    actions = Discrete(3)
    reset_noise = 1
    defaults = preset("mountain_car")

    def __post_init__(self) -> None:
        check_settings(self, "world")

    def reset(self, noise: Tensor) -> Tensor:
        return torch.cat([LEFTMOST_START + START_RANGE * noise, noise.new_zeros(1)])

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, float, Tensor]:
        position, speed = state
        speed = speed + ((action.float() - 1) * self.force - self.gravity * torch.cos(3 * position))
        speed = speed.clamp(-self.top_speed, self.top_speed)
        position = (position + speed).clamp(*ENDS)
        speed = torch.where((position == LEFT_END) & (speed < 0), 0.0, speed)
        return torch.stack([position, speed]), -1.0, (position >= self.goal) & (speed >= 0)

    def with_physics(self, scale: Tensor) -> Self:
        return changed_copy(self, gravity=scale * self.gravity)

    def render(self, state: Tensor) -> np.ndarray:
        return draw_valley(float(state[0]), self.goal, ENDS, lambda position: math.sin(3 * position))
