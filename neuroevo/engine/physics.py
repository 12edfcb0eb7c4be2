"""Refuses a `with_physics` that would leave all tasks the same."""

from typing import Any

import torch
from torch import Tensor

from neuroevo.controllers.actions import output_size, to_action
from neuroevo.core.errors import SettingError
from neuroevo.core.world import World
from neuroevo.engine.agent import Agent, first_state
from neuroevo.engine.hidden.generators import seeded


class _Scale(Tensor):
    """All that is computed from one is one too, and `uses` counts the operations that take any."""

    uses = 0

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        cls.uses += 1
        return super().__torch_function__(func, types, args, kwargs)


def scaled_world(world: World) -> World:
    scaled = world.with_physics(torch.tensor(1.0).as_subclass(_Scale))
    if not isinstance(scaled, World):
        raise SettingError(
            f"{type(world).__name__}.with_physics must return a world, such as "
            f"neuroevo.changed_copy(self, mass=scale * self.mass); got {type(scaled).__name__}"
        )
    return scaled


def check_scale_is_used(agent: Agent) -> None:
    """Code that branches on values may use it only later, and so is let through."""
    if agent.hidden.reads_values:
        return
    world, action = (
        scaled_world(agent.world),
        to_action(agent.world.actions, torch.zeros(output_size(agent.world.actions))),
    )
    uses = _Scale.uses
    with torch.no_grad(), seeded(agent.hidden.generators, 0):
        world.observe(first_state(world))
        world.step(first_state(world), action, torch.full((world.step_noise,), 0.5))
    if _Scale.uses == uses:
        raise SettingError(
            f"reset, observe and step read nothing that {type(world).__name__}.with_physics scales, so all tasks would "
            "be the same; scale the attributes that they read, including any that __init__ computes"
        )
