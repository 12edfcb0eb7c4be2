"""What a task can change in any world: what the controller sees of it, and what its actions do.

Changes are data. They come with an episode's start as a few float32 words, so they may differ from run to run, and
tasks that differ only by them share one engine. Words of zero change nothing.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from neuroevo.controllers.actions import to_action
from neuroevo.core.world import Continuous, Discrete, World

type Words = Tensor | tuple[()]
"""Empty where no task of the job makes this change."""

Layout = Mapping[str, int]
"""The fields of `Changes` that a job uses, in the order of their words, with how many each has."""


class Changes(NamedTuple):
    """Of one episode. Those of the observation are (observation_size,), and the other two (1,)."""

    observation_order: Words = ()  # how far on lies the observation that each place shows
    observation_offset: Words = ()
    observation_noise: Words = ()  # standard deviations
    reverse_actions: Words = ()  # 1 or 0
    physics_scale: Words = ()  # less 1

    @staticmethod
    def of(layout: Layout, words: Tensor) -> Changes:
        """From `words` (..., all of the layout's)."""
        return Changes(**dict(zip(layout, words.split(list(layout.values()), dim=-1), strict=True)) if layout else {})

    def seen(self, observation: Tensor, noise: Tensor | None) -> Tensor:
        """`noise` holds two uniform numbers for each observation, if there is `observation_noise`."""
        if isinstance(self.observation_order, Tensor):
            observation = observation[torch.arange(len(observation)) + self.observation_order.long()]
        if isinstance(self.observation_offset, Tensor):
            observation = observation + self.observation_offset
        if isinstance(self.observation_noise, Tensor) and noise is not None:
            radius, turn = noise.chunk(2)
            normal = torch.sqrt(-2 * torch.log(radius)) * torch.cos(math.tau * turn)  # Box and Muller's transform
            observation = observation + self.observation_noise * normal
        return observation

    def action(self, actions: Discrete | Continuous, output: Tensor) -> Tensor:
        """Reversal makes action a into count - 1 - a, and mirrors a continuous one in the middle of its bounds."""
        if not isinstance(self.reverse_actions, Tensor):
            return to_action(actions, output)
        is_reversed = self.reverse_actions[0] > 0.5
        if isinstance(actions, Continuous):
            return to_action(actions, torch.where(is_reversed, -output, output))
        code = to_action(actions, output)
        return torch.where(is_reversed & (code < actions.count), actions.count - 1 - code, code)

    def physics(self, world: World) -> World:
        return world.with_physics(1 + self.physics_scale[0]) if isinstance(self.physics_scale, Tensor) else world


UNCHANGED = Changes()
