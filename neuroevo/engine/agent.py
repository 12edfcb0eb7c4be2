"""A controller in a world: the closed loop for one individual, which every engine runs in its own way."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.controllers.actions import has_spare_codes, output_size, to_action
from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome, State, World
from neuroevo.engine.noise import step_noise
from neuroevo.engine.purity import attributes_of, python_state
from neuroevo.genomes.weights import count_weights, unflatten

Fitness = Callable[[Outcome], Tensor]
Weights = dict[str, Tensor]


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
        names = {parameter: name for name, parameter in controller.named_parameters()}
        self._places: list[tuple[Any, str, str, Tensor]] = [
            (module._parameters, key, names[parameter], parameter)
            for module in controller.modules()
            for key, parameter in module._parameters.items()
            if parameter is not None
        ]
        self.recurrent = hasattr(controller, "initial_memory")
        arguments = inspect.signature(controller.forward).parameters.values()
        if not self.recurrent and sum(a.default is a.empty and a.kind < a.VAR_POSITIONAL for a in arguments) > 1:
            raise SettingError(f"{type(controller).__name__}.forward takes a memory, so it needs initial_memory()")
        if not self.genes:
            raise SettingError(f"{type(controller).__name__} has no parameters to evolve")

    def python_state(self) -> list[Any]:
        return python_state(self.controller, self.world, self.fitness)

    def try_out(self) -> None:
        """Acts once, so that a network that cannot work is refused before any work."""
        weights, before = unflatten(self.controller, torch.zeros(self.genes)), attributes_of(self.controller)
        try:
            with torch.no_grad():
                self.act(weights, torch.zeros(self.world.observation_size), self.initial_memory(weights))
        except (RuntimeError, ValueError) as error:
            raise SettingError(
                f"the network cannot take this world's {self.world.observation_size} observations: {error}"
            ) from error
        if attributes_of(self.controller) != before:
            raise SettingError(
                f"{type(self.controller).__name__} changes its own attributes as it acts, which would leak between "
                "episodes; give it initial_memory(), and forward(observation, memory) -> (output, memory)"
            )

    def start(self, weights: Weights, noise: Tensor) -> Moment:
        state = tree_map(torch.as_tensor, self.world.reset(noise))
        zero = noise.new_zeros(())
        return Moment(state, self.initial_memory(weights), zero, zero.long(), zero.bool())

    def initial_memory(self, weights: Weights) -> Any:
        if not self.recurrent:
            return ()
        with self._holding(weights):
            memory = self.controller.initial_memory()  # type: ignore[operator]
        if any(leaf is None for leaf in tree_leaves(memory)):
            raise SettingError("initial_memory() must return tensors, such as torch.zeros(size), and not None")
        return tree_map(torch.as_tensor, memory)

    @contextmanager
    def _holding(self, weights: Weights) -> Iterator[None]:
        """Puts `weights` in the place of the module's parameters, so only one thread may be here at a time."""
        for held, key, name, _ in self._places:
            held[key] = weights[name]
        try:
            yield
        finally:
            for held, key, _, parameter in self._places:
                held[key] = parameter

    def act(self, weights: Weights, observation: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """The action and the next memory."""
        with self._holding(weights):
            output, memory = (
                self.controller(observation, memory) if self.recurrent else (self.controller(observation), ())
            )
        needed = output_size(self.world.actions)
        if output.numel() != needed:
            raise SettingError(f"the network gives {output.numel()} outputs, but this world needs {needed}")
        return to_action(self.world.actions, output.reshape(needed)), memory

    def step(self, weights: Weights, moment: Moment, noise: Tensor) -> Moment:
        # Copies, since a world or a network may change what it is given in place.
        before, memory = tree_map(torch.clone, (moment.state, moment.memory))
        action, memory = self.act(weights, self.world.observe(before).clone(), memory)
        if has_spare_codes(self.world.actions):
            state, reward, terminated = self._step_or_stay(before, action, noise)
        else:
            state, reward, terminated = checked_step(self.world, before, action, noise)
        total_reward = moment.total_reward + _scalar(reward, torch.float32)
        terminated = moment.terminated | _scalar(terminated, torch.bool)
        state, memory = tree_map(torch.as_tensor, (state, memory))
        return Moment(state, memory, total_reward, moment.steps + 1, terminated)

    def _step_or_stay(self, state: State, code: Tensor, noise: Tensor) -> tuple[State, Tensor, Tensor]:
        last_action = self.world.actions.count - 1  # type: ignore[union-attr]
        moved, reward, terminated = checked_step(
            self.world, tree_map(torch.clone, state), code.clamp(max=last_action), noise
        )
        acts = code <= last_action
        return choose(acts, moved, state), torch.where(acts, reward, 0.0), acts & terminated

    def judge(self, moment: Moment) -> Tensor:
        """float32 (4,): fitness, total reward, steps, and 1 if solved."""
        outcome = Outcome(moment.total_reward, moment.steps, moment.terminated, moment.state)
        fitness, solved = (verdict(tree_map(torch.clone, outcome)) for verdict in (self.fitness, self.world.solved))
        if fitness is None:
            raise SettingError("the fitness function returned None; it must return a number or a scalar tensor")
        verdicts = fitness, moment.total_reward, moment.steps, False if solved is None else solved
        return torch.stack([_scalar(verdict, torch.float32) for verdict in verdicts])

    def episode(self, weights: Tensor, start_noise: Tensor, key: int) -> Iterator[Moment]:
        """Each moment of one episode, the first included, in plain eager torch. `weights` is (genes,)."""
        named = unflatten(self.controller, weights)
        moment = self.start(named, start_noise)
        yield moment
        for step in range(self.world.step_limit):
            with torch.no_grad():
                moment = self.step(named, moment, step_noise(torch.tensor(key), step, self.world.step_noise))
            yield moment
            if moment.terminated:
                return


def checked_step(world: World, state: State, action: Tensor, noise: Tensor) -> tuple[State, Any, Any]:
    result = world.step(state, action, noise)
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise SettingError(f"{type(world).__name__}.step must return (state, reward, terminated)")
    return result


def choose(condition: Tensor, if_true: Any, if_false: Any) -> Any:
    """`torch.where` over two trees of tensors."""
    return tree_map(lambda a, b: torch.where(condition, a, b), if_true, if_false)


def _scalar(value: Any, dtype: torch.dtype) -> Tensor:
    return torch.as_tensor(value).to(dtype).reshape(())
