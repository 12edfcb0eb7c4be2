"""A chain of two links, driven at its middle joint: Gymnasium's Acrobot-v1, in float32."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, number, positive, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Discrete, World, changed_copy
from neuroevo.worlds.control.pictures import draw_links

START_SPREAD = 0.1
TOP_SPINS = (4 * math.pi, 9 * math.pi)
LENGTH, CENTRE = 1.0, 0.5  # m: of a link, and from its joint to its centre of mass


@dataclass(kw_only=True, eq=False)
class Acrobot(World):
    """Swing the tip one link's length above the pivot. Every step but that last one costs 1.

    The observation is float32 (6,): the cosine and the sine of each joint's angle, then each joint's spin. The state
    has the two angles after those. Actions 0, 1 and 2 turn the middle joint backward, not at all and forward.
    """

    upper_mass: float = setting(1.0, positive)
    lower_mass: float = setting(1.0, positive)
    inertia: float = setting(1.0, positive)  # of each link
    gravity: float = setting(9.8, number(0))
    torque: float = setting(1.0, positive)
    time_step: float = setting(0.2, positive)
    step_limit: int = setting(500, whole(1, MAX_STEP_LIMIT))

    observation_size = 6
    actions = Discrete(3)
    reset_noise = 4
    defaults = preset("acrobot")

    def __post_init__(self) -> None:
        check_settings(self, "world")

    def reset(self, noise: Tensor) -> Tensor:
        return _state(*((2 * noise - 1) * START_SPREAD).split(2))

    def observe(self, state: Tensor) -> Tensor:
        return state[:6]

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One step of the classical Runge-Kutta method."""
        torque, step = (action.float() - 1) * self.torque, self.time_step
        spins, angles = state[4:].split(2)
        before = torch.cat([angles, spins])
        first = self._rates(state, torque)
        second = self._rates(_state(*before.add(first, alpha=step / 2).split(2)), torque)
        third = self._rates(_state(*before.add(second, alpha=step / 2).split(2)), torque)
        fourth = self._rates(_state(*before.add(third, alpha=step).split(2)), torque)
        angles, spins = before.add((first + fourth).add(second + third, alpha=2), alpha=step / 6).split(2)
        top_spins = spins.new_tensor(TOP_SPINS)
        turns = (angles * (1 / math.tau)).round()
        state = _state(angles.sub(turns, alpha=math.tau), spins.clamp(-top_spins, top_spins))
        cos1, sin1, cos2, sin2 = state[:4]
        is_high = sin1 * sin2 - cos1 * cos2 - cos1 > 1
        return state, torch.where(is_high, 0.0, -1.0), is_high

    def _rates(self, state: Tensor, torque: Tensor) -> Tensor:
        """Of the angles and the spins, in the symbols of Sutton & Barto (1998), section 11.3."""
        cos1, sin1, cos2, sin2, spin1, spin2 = state[:6]
        upper, lower = self.upper_mass, self.lower_mass
        coupling, lower_inertia = lower * LENGTH * CENTRE, lower * CENTRE**2 + self.inertia
        d1 = upper * CENTRE**2 + lower * LENGTH**2 + self.inertia + lower_inertia + 2 * coupling * cos2
        d2 = lower_inertia + coupling * cos2
        swing = coupling * sin2
        phi2 = lower * CENTRE * self.gravity * (sin1 * cos2 + cos1 * sin2)
        phi1 = (upper * CENTRE + lower * LENGTH) * self.gravity * sin1 - swing * spin2 * (spin2 + 2 * spin1) + phi2
        share = d2 / d1
        rate2 = (torque + share * phi1 - swing * spin1 * spin1 - phi2) / (lower_inertia - share * d2)
        return torch.stack([spin1, spin2, -(share * rate2 + phi1 / d1), rate2])

    def with_physics(self, scale: Tensor) -> Self:
        """Both masses are scaled, and the inertia is not."""
        return changed_copy(self, upper_mass=scale * self.upper_mass, lower_mass=scale * self.lower_mass)

    def render(self, state: Tensor) -> np.ndarray:
        upper, lower = state[6:].cumsum(0).tolist()
        return draw_links([(LENGTH, upper), (LENGTH, lower)], goal_height=LENGTH)


def _state(angles: Tensor, spins: Tensor) -> Tensor:
    """It holds the cosines and sines, since the end of one step, the network and the next step all need them."""
    return torch.cat([torch.stack([angles.cos(), angles.sin()], dim=1).flatten(), spins, angles])
