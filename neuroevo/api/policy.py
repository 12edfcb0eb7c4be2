"""A solution as a module that acts, for use outside a job."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from neuroevo.controllers.actions import output_size, to_action
from neuroevo.core.errors import SettingError
from neuroevo.core.world import State, World
from neuroevo.worlds.gym import GymTable, GymWorld


class Policy(nn.Module):
    """From one observation to its action: a tensor for a tensor, and otherwise what a Gymnasium environment takes.

    It keeps the network's memory between calls, so call `reset()` at the start of each episode.
    """

    def __init__(self, network: nn.Module, world: World) -> None:
        super().__init__()
        self.network, self._world = network, world
        self._memory: Any = None

    def reset(self) -> None:
        """Forgets the episode so far."""
        self._memory = None

    @torch.no_grad()
    def forward(self, observation: Any) -> Tensor | np.ndarray:
        """`observation` is as the world's `observe` gives it, or as the Gymnasium environment does."""
        world, network, inputs = self._world, self.network, self._inputs(observation)
        if inputs.shape != (world.observation_size,):
            raise SettingError(
                f"a policy takes one observation of {world.observation_size} numbers; got {inputs.shape}"
            )
        if begin := getattr(network, "initial_memory", None):
            output, self._memory = network(inputs, begin() if self._memory is None else self._memory)
        else:
            output = network(inputs)
        action = to_action(world.actions, output.reshape(output_size(world.actions))).numpy()[None]
        return _like(observation, world.interface.in_space(action) if isinstance(world, GymWorld) else action)

    def _inputs(self, observation: Any) -> Tensor:
        if isinstance(self._world, GymWorld):
            plain = observation.numpy() if isinstance(observation, Tensor) else observation
            return torch.from_numpy(self._world.interface.inputs([plain])[0])
        inputs = torch.as_tensor(observation)
        if isinstance(self._world, GymTable) and not inputs.ndim:
            return self._world.observe(inputs.int())
        return inputs.float() if inputs.is_floating_point() else inputs


class TablePolicy(nn.Module):
    """From a state, which is what a table observes, to its greedy action. `reset()` starts a timed plan again."""

    def __init__(self, values: Tensor, states: State) -> None:
        super().__init__()
        self._actions = values.argmax(dim=-1).reshape(-1, values.shape[-2]).numpy()  # (steps, states)
        self._states = torch.cat([part.reshape(len(part), -1).long() for part in tree_leaves(states)], dim=1)
        self.reset()

    def reset(self) -> None:
        """Forgets the episode so far."""
        self._steps = 0

    def forward(self, state: State) -> Tensor | np.ndarray:
        """`state` is its number, or on a world of your own as `reset` and `step` give it."""
        given = torch.cat([torch.as_tensor(part).flatten() for part in tree_leaves(state)])
        if given.shape != self._states.shape[1:] or not len(rows := (self._states == given).all(dim=1).nonzero()):
            raise SettingError(f"the table has no row for the state {given.tolist()}; Results.states() lists them")
        self._steps += 1
        return _like(state, self._actions[min(self._steps, len(self._actions)) - 1, rows[0].numpy()])


def _like(observation: Any, actions: np.ndarray) -> Tensor | np.ndarray:
    return torch.as_tensor(actions[0]) if isinstance(tree_leaves(observation)[0], Tensor) else actions[0]
