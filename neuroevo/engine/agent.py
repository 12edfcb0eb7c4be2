"""A controller in a world: the closed loop for one individual, which every engine runs in its own way."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from neuroevo.controllers.actions import has_spare_codes, output_size, to_action
from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome, State, World
from neuroevo.engine.noise import step_noise
from neuroevo.genomes.weights import count_weights, unflatten

Fitness = Callable[[Outcome], Tensor]


class Moment(NamedTuple):
    """All that an episode carries from one step to the next."""

    state: State
    memory: Any
    total_reward: Tensor
    steps: Tensor
    terminated: Tensor


class Agent:
    def __init__(self, controller: nn.Module, world: World, fitness: Fitness | None = None) -> None:
        self.controller, self.world, self.fitness = controller, world, fitness or world.fitness
        self.genes = count_weights(controller)
        self.recurrent = hasattr(controller, "initial_memory")
        arguments = inspect.signature(controller.forward).parameters.values()
        if not self.recurrent and sum(a.default is a.empty and a.kind < a.VAR_POSITIONAL for a in arguments) > 1:
            raise SettingError(f"{type(controller).__name__}.forward takes a memory, so it needs initial_memory()")
        if not self.genes:
            raise SettingError(f"{type(controller).__name__} has no parameters to evolve")

    def try_out(self) -> None:
        """Acts once, so that a network that does not fit the world is refused before any work."""
        weights = unflatten(self.controller, torch.zeros(self.genes))
        try:
            with torch.no_grad():
                self.act(weights, torch.zeros(self.world.observation_size), self.initial_memory())
        except RuntimeError as error:
            raise SettingError(
                f"the network cannot take this world's {self.world.observation_size} observations: {error}"
            ) from error

    def start(self, noise: Tensor) -> Moment:
        state = tree_map(torch.as_tensor, self.world.reset(noise))
        zero = noise.new_zeros(())
        return Moment(state, self.initial_memory(), zero, zero.long(), zero.bool())

    def initial_memory(self) -> Any:
        return self.controller.initial_memory() if self.recurrent else ()  # type: ignore[operator]

    def act(self, weights: dict[str, Tensor], observation: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """The action and the next memory. This swaps the module's parameters, so only one thread may be in it."""
        if self.recurrent:
            output, memory = torch.func.functional_call(self.controller, weights, (observation, memory))
        else:
            output = torch.func.functional_call(self.controller, weights, (observation,))
        needed = output_size(self.world.actions)
        if output.numel() != needed:
            raise SettingError(f"the network gives {output.numel()} outputs, but this world needs {needed}")
        return to_action(self.world.actions, output.reshape(needed)), memory

    def step(self, weights: dict[str, Tensor], moment: Moment, noise: Tensor) -> Moment:
        # A copy, since a world may update its state in place.
        before = tree_map(torch.clone, moment.state)
        action, memory = self.act(weights, self.world.observe(before), tree_map(torch.clone, moment.memory))
        step = self._step_or_stay if has_spare_codes(self.world.actions) else self.world.step
        state, reward, terminated = step(before, action, noise)
        total_reward = moment.total_reward + _scalar(reward, torch.float32)
        terminated = moment.terminated | _scalar(terminated, torch.bool)
        return Moment(tree_map(torch.as_tensor, state), memory, total_reward, moment.steps + 1, terminated)

    def _step_or_stay(self, state: State, code: Tensor, noise: Tensor) -> tuple[State, Tensor, Tensor]:
        last_action = self.world.actions.count - 1  # type: ignore[union-attr]
        moved, reward, terminated = self.world.step(tree_map(torch.clone, state), code.clamp(max=last_action), noise)
        acts = code <= last_action
        return choose(acts, moved, state), torch.where(acts, reward, 0.0), acts & terminated

    def judge(self, moment: Moment) -> Tensor:
        """float32 (4,): fitness, total reward, steps, and 1 if solved."""
        outcome = Outcome(moment.total_reward, moment.steps, moment.terminated, moment.state)
        solved = self.world.solved(outcome)
        verdicts = self.fitness(outcome), moment.total_reward, moment.steps, False if solved is None else solved
        return torch.stack([_scalar(verdict, torch.float32) for verdict in verdicts])

    def episode(self, weights: Tensor, start_noise: Tensor, key: int) -> Iterator[Moment]:
        """Each moment of one episode, the first included, in plain eager torch. `weights` is (genes,)."""
        named, moment = unflatten(self.controller, weights), self.start(start_noise)
        yield moment
        for step in range(self.world.step_limit):
            with torch.no_grad():
                moment = self.step(named, moment, step_noise(torch.tensor(key), step, self.world.step_noise))
            yield moment
            if moment.terminated:
                return


def choose(condition: Tensor, if_true: Any, if_false: Any) -> Any:
    """`torch.where` over two trees of tensors."""
    return tree_map(lambda a, b: torch.where(condition, a, b), if_true, if_false)


def _scalar(value: Any, dtype: torch.dtype) -> Tensor:
    return torch.as_tensor(value).to(dtype).reshape(())
