"""A rod with a weak motor at its pivot: Gymnasium's Pendulum-v1, in float32."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, number, positive, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Continuous, World, changed_copy
from neuroevo.worlds.control.pictures import draw_links

START_SPREADS = (math.pi, 1.0)
SPIN_COST, TORQUE_COST = 0.1, 0.001


@dataclass(kw_only=True, eq=False)
class Pendulum(World):
    """Swing the rod up and hold it there. A step costs the square of its angle, and a little for spin and torque.

    The state is float32 (2,): the angle from upright, and the spin. The observation is the angle's cosine and sine, and
    the spin. The action is the torque.
    """

    mass: float = setting(1.0, positive)
    length: float = setting(1.0, positive)
    gravity: float = setting(10.0, number(0))
    torque: float = setting(2.0, positive)  # the most, each way
    top_spin: float = setting(8.0, positive)
    time_step: float = setting(0.05, positive)
    step_limit: int = setting(200, whole(1, MAX_STEP_LIMIT))

    observation_size = 3
    reset_noise = 2
    defaults = preset("pendulum")

    def __post_init__(self) -> None:
        check_settings(self, "world")
        self.actions = Continuous(1, -self.torque, self.torque, rough=True)

    def reset(self, noise: Tensor) -> Tensor:
        return (2 * noise - 1) * noise.new_tensor(START_SPREADS)

    def observe(self, state: Tensor) -> Tensor:
        angle, spin = state
        return torch.stack([angle.cos(), angle.sin(), spin])

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, bool]:
        (angle, spin), torque = state, action[0].clamp(-self.torque, self.torque)
        tilt = angle - math.tau * (angle * (1 / math.tau)).round()
        cost = tilt * tilt + SPIN_COST * spin * spin + TORQUE_COST * torque * torque
        spin_rate = 1.5 * self.gravity / self.length * angle.sin() + 3 / (self.mass * self.length**2) * torque
        spin = (spin + self.time_step * spin_rate).clamp(-self.top_spin, self.top_spin)
        return torch.stack([tilt + self.time_step * spin, spin]), -cost, False

    def with_physics(self, scale: Tensor) -> Self:
        return changed_copy(self, mass=scale * self.mass)

    def render(self, state: Tensor) -> np.ndarray:
        return draw_links([(self.length, math.pi + float(state[0]))])
