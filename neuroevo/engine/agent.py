"""A controller in a world: the closed loop for one individual, which every engine runs in its own way."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.controllers.actions import has_spare_codes, output_size
from neuroevo.core.errors import SettingError
from neuroevo.core.signatures import signature
from neuroevo.core.streams import Purpose
from neuroevo.core.world import Outcome, State, World
from neuroevo.engine.changes import UNCHANGED, Changes, Layout
from neuroevo.engine.hidden.audit import Hidden, audit
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.hidden.reach import NETWORK_ENTRIES, WORLD_ENTRIES, Reach
from neuroevo.engine.hidden.recording import may_record
from neuroevo.engine.hidden.snapshot import generators_in
from neuroevo.engine.noise import Draws, draw_episodes, step_noise
from neuroevo.engine.parameters.holding import Holder, Weights
from neuroevo.engine.parameters.trial import check_follows_weights
from neuroevo.engine.states import Tree, arranged_like, as_tensors, choose
from neuroevo.engine.summation import PLAINLY_SUMMED_TERMS, compensated_add
from neuroevo.genomes.weights import count_inputs, count_weights, unflatten

Fitness = Callable[[Outcome], Tensor]
Step = tuple[State, Tensor | float, Tensor | bool]
"""What `World.step` returns."""

AUDITED_STEPS = 8


class EpisodeState(NamedTuple):
    """All that an episode carries from one step to the next."""

    state: State
    memory: Tree
    total_reward: Tensor
    steps: Tensor
    terminated: Tensor
    remainder: Tensor | tuple[()] = ()  # in a long episode, what rounding has left out of `total_reward`
    changes: Changes = UNCHANGED

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.total_reward, self.steps, self.terminated, self.state)


class Agent:
    def __init__(
        self, controller: nn.Module, world: World, fitness: Fitness | None = None, layout: Layout | None = None
    ) -> None:
        """`layout` says which changes come with each start."""
        self.controller, self.world, self.fitness = controller, world, fitness or world.fitness
        self.layout = layout or {}
        self.start_size = world.reset_noise + sum(self.layout.values())
        self.seeing_noise = 2 * self.layout.get("observation_noise", 0)
        self.genes = count_weights(controller)
        self.recurrent = hasattr(controller, "initial_memory")
        if not self.recurrent and _needed_arguments(controller.forward) > 1:
            kept = ", marked with @torch.jit.export" * isinstance(controller, torch.jit.ScriptModule)
            raise SettingError(
                f"{type(controller).__name__}.forward takes a memory, so it needs initial_memory(){kept}"
            )
        if not self.genes:
            raise SettingError(f"{type(controller).__name__} has no parameters to evolve")

    def __reduce__(self) -> tuple[object, ...]:
        """What has been found out about the code holds for this process's objects alone."""
        return Agent, (self.controller, self.world, self.fitness, self.layout)

    @functools.cached_property
    def inputs(self) -> np.ndarray:
        return count_inputs(self.controller)

    def is_noisy_over(self, episodes: int) -> bool:
        return self.world.is_noisy_over(episodes) or bool(self.seeing_noise)

    def draws(self, keys: np.ndarray, iteration: int, purpose: Purpose, episodes: int, changes: np.ndarray) -> Draws:
        """For the runs of `keys`, each with its row of `changes` (runs, words)."""
        draws = draw_episodes(keys, iteration, purpose, episodes, self.world.reset_noise)
        if not self.layout:
            return draws
        of_episodes = np.broadcast_to(changes[:, None], (len(keys), episodes, changes.shape[1]))
        return draws._replace(starts=np.concatenate([draws.starts, of_episodes], axis=2))

    def noise(self, keys: Tensor, step: int) -> Tensor:
        """What `step` takes: the world's noise, and then that of the observation, which leaves the first as it is."""
        of_world = step_noise(keys, step, self.world.step_noise)
        return torch.cat([of_world, step_noise(~keys, step, self.seeing_noise)], -1) if self.seeing_noise else of_world

    @functools.cached_property
    def _holder(self) -> Holder:
        return Holder(self.controller)

    @functools.cached_property
    def reach(self) -> Reach:
        """All that the user's code in an episode can get at."""
        roots = {"world": self.world, "net": self.controller, "fitness": self.fitness}
        return Reach(roots, WORLD_ENTRIES | NETWORK_ENTRIES | self.physics_entries)

    @property
    def physics_entries(self) -> set[str]:
        return {"with_physics"} if "physics_scale" in self.layout else set()

    @functools.cached_property
    def hidden(self) -> Hidden:
        """What that code does outside its arguments. Raises `SettingError` if no engine could make it repeat."""
        outcome = self.sample_outcome if self.records_outcomes else None
        return audit(self.reach, lambda: self._audited_episode(outcome))

    @functools.cached_property
    def records_outcomes(self) -> bool:
        """Whether the user's `fitness` or `solved` may keep what it is shown, which must then be a real outcome."""
        return bool(self.reach.code) and may_record(self.fitness, self.world.solved)

    @functools.cached_property
    def sample_outcome(self) -> Outcome:
        """One on which to try `fitness` and `solved`. Unless they may record it, it is made up, which costs nothing."""
        if not self.records_outcomes:
            state = torch.zeros(self.world.observation_size) if steps_by_itself(self.world) else first_state(self.world)
            return Outcome(torch.tensor(1.0), torch.tensor(1), torch.tensor(True), state)
        with torch.no_grad(), seeded(generators_in(self.reach), 0):
            if steps_by_itself(self.world):
                from neuroevo.engine.gym_batches import random_outcome

                return random_outcome(self.world, 0)  # type: ignore[arg-type]
            return deque(self.episode(*self._sample_inputs(), 0), maxlen=1)[0].outcome

    def _sample_inputs(self) -> tuple[Tensor, Tensor]:
        """Weights, and the noise of a start."""
        generator = np.random.default_rng(0)
        weights = torch.from_numpy(generator.uniform(-1, 1, self.genes) / self.genes**0.25).float()
        return weights, torch.from_numpy(generator.uniform(0.01, 0.99, self.start_size)).float()

    def _audited_episode(self, outcome: Outcome | None) -> Iterator[Tree]:
        """A few steps, and the scores of `outcome`, or else of those steps."""
        weights, noise = self._sample_inputs()
        if steps_by_itself(self.world):
            yield self._first_action(unflatten(self.controller, weights))
            yield self._episode_scores(self.sample_outcome)
            return
        for current in itertools.islice(self.episode(weights, noise, 0), AUDITED_STEPS + 1):
            yield current
        yield self._episode_scores(outcome or current.outcome)

    def try_out(self) -> None:
        """Acts a few times, so that a network that cannot work is refused before any work."""
        try:
            check_follows_weights(self.controller, self._first_action)
        except SettingError:
            raise
        except (RuntimeError, ValueError) as error:
            raise SettingError(
                f"the network cannot take this world's {self.world.observation_size} observations: {error}"
            ) from error

    def _first_action(self, weights: Weights) -> tuple[Tensor, Tree]:
        return self.act(weights, torch.zeros(self.world.observation_size), self.initial_memory(weights))

    def start(self, weights: Weights, noise: Tensor) -> EpisodeState:
        """`noise` (start_size,) is the world's, followed by the words of the changes."""
        zero, changes = noise.new_zeros(()), Changes.of(self.layout, noise[self.world.reset_noise :])
        state = as_tensors(changes.physics(self.world).reset(noise[: self.world.reset_noise]), "the state")
        remainder = zero if self.world.step_limit > PLAINLY_SUMMED_TERMS else ()
        return EpisodeState(state, self.initial_memory(weights), zero, zero.long(), zero.bool(), remainder, changes)

    def initial_memory(self, weights: Weights) -> Tree:
        if not self.recurrent:
            return ()
        with self._holder.holding(weights):
            memory = self.controller.initial_memory()  # type: ignore[operator]
        memory = self._holder.substituted(memory, weights)
        if any(leaf is None for leaf in tree_leaves(memory)):
            raise SettingError("initial_memory() must return tensors, such as torch.zeros(size), and not None")
        return as_tensors(memory, "the memory")

    def act(
        self,
        weights: Weights,
        observation: Tensor,
        memory: Tree,
        changes: Changes = UNCHANGED,
        noise: Tensor | None = None,
    ) -> tuple[Tensor, Tree]:
        """The action and the next memory. `noise` is that of the observation."""
        with self._holder.holding(weights):
            result = self._forward(changes.seen(observation, noise), memory)
        output, memory = self._holder.substituted(result, weights)
        needed = output_size(self.world.actions)
        if output.numel() != needed:
            raise SettingError(f"the network gives {output.numel()} outputs, but this world needs {needed}")
        return changes.action(self.world.actions, output.reshape(needed)), memory

    def _forward(self, observation: Tensor, memory: Tree) -> tuple[Tensor, Tree]:
        name = type(self.controller).__name__
        result = self.controller(observation, memory) if self.recurrent else (self.controller(observation), ())
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[0], Tensor):
            wanted = "(output, memory)" if self.recurrent else "one tensor, since it has no initial_memory()"
            raise SettingError(f"{name}.forward must return {wanted}")
        return result[0], arranged_like(memory, result[1], f"{name}.forward returned a memory")

    def observe(self, state: State, changes: Changes = UNCHANGED) -> Tensor:
        """A copy of what the world shows, in the network's precision."""
        seen = changes.physics(self.world).observe(state)
        if isinstance(seen, dict) or (seen is state and not isinstance(seen, Tensor)):
            raise SettingError(
                f"{type(self.world).__name__} needs an observe(state) that returns one vector; "
                f"got a {type(seen).__name__}"
            )
        seen = torch.as_tensor(seen)
        return seen.to(torch.float32, copy=True) if seen.is_floating_point() else seen.clone()

    def step(self, weights: Weights, current: EpisodeState, noise: Tensor) -> EpisodeState:
        memory, (state, reward, terminated) = self.respond(weights, current, noise)
        return self.state_after(current, memory, state, reward, terminated)

    @staticmethod
    def state_after(
        current: EpisodeState, memory: Tree, state: State, reward: object, terminated: object
    ) -> EpisodeState:
        reward = one_number(reward, "the reward").to(torch.float32)
        remainder = current.remainder
        if isinstance(remainder, Tensor):
            total_reward, remainder = compensated_add(current.total_reward, remainder, reward)
        else:
            total_reward = current.total_reward + reward
        terminated = current.terminated | one_number(terminated, "`terminated`").to(torch.bool)
        state, memory = tree_map(torch.as_tensor, (state, memory))
        steps = (current.steps.int() + 1).long()  # it fits, which spares compiled code a check in every step
        return EpisodeState(state, memory, total_reward, steps, terminated, remainder, current.changes)

    def respond(self, weights: Weights, current: EpisodeState, noise: Tensor) -> tuple[Tree, Step]:
        """The network's next memory, and what the world's `step` makes of its action."""
        # Copies, since a world or a network may change what it is given in place.
        before, memory = tree_map(torch.clone, (current.state, current.memory))
        changes, of_world = current.changes, self.world.step_noise
        action, memory = self.act(weights, self.observe(before, changes), memory, changes, noise[of_world:])
        step = _step_or_stay if has_spare_codes(self.world.actions) else checked_step
        return memory, step(changes.physics(self.world), before, action, noise[:of_world])

    def judge(self, current: EpisodeState) -> Tensor:
        """float32 (4,): fitness, total reward, steps, and 1 if solved."""
        return self._episode_scores(current.outcome)

    def _episode_scores(self, outcome: Outcome) -> Tensor:
        fitness, solved = (measure(tree_map(torch.clone, outcome)) for measure in (self.fitness, self.world.solved))
        scores = {
            "the fitness": fitness,
            "the total reward": outcome.total_reward,
            "the steps": outcome.steps,
            "`solved`": False if solved is None else solved,
        }
        return torch.stack([one_number(score, name).to(torch.float32) for name, score in scores.items()])

    def episode(self, weights: Tensor, start_noise: Tensor, key: int) -> Iterator[EpisodeState]:
        """Each state of one episode, the first included, in plain eager torch. `weights` is (genes,)."""
        named = unflatten(self.controller, weights)
        current = self.start(named, start_noise)
        yield current
        for step in range(self.world.step_limit):
            with torch.no_grad():
                current = self.step(named, current, self.noise(torch.tensor(key), step))
            yield current
            if current.terminated:
                return


def steps_by_itself(world: World) -> bool:
    """As Gymnasium's do, which have no `reset` and `step` of ours."""
    return type(world).reset is World.reset


def first_state(world: World) -> State:
    return as_tensors(world.reset(torch.full((world.reset_noise,), 0.5)), "the state")


def _needed_arguments(forward: Callable[..., object]) -> int:
    if isinstance(forward, torch.ScriptMethod):
        return sum(not argument.has_default_value() for argument in forward.schema.arguments[1:])
    arguments = signature(forward).parameters.values()
    return sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in arguments)


def checked_step(world: World, state: State, action: Tensor, noise: Tensor) -> Step:
    result = world.step(state, action, noise)
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise SettingError(f"{type(world).__name__}.step must return (state, reward, terminated)")
    reached, reward, terminated = result
    return arranged_like(state, reached, f"{type(world).__name__}.step returned a state"), reward, terminated


def _step_or_stay(world: World, state: State, code: Tensor, noise: Tensor) -> Step:
    last_action = world.actions.count - 1  # type: ignore[union-attr]
    moved, reward, terminated = checked_step(world, tree_map(torch.clone, state), code.clamp(max=last_action), noise)
    acts = code <= last_action
    return choose(acts, moved, state), torch.where(acts, reward, 0.0), acts & terminated


def one_number(value: object, name: str) -> Tensor:
    """`value` as a scalar tensor. `name` says what it is, for the message if it is not one."""
    if value is None:
        raise SettingError(f"{name} must be one number, but the function returned None")
    leaves = [torch.as_tensor(leaf) for leaf in tree_leaves(value) if leaf is not None]
    count = sum(leaf.numel() for leaf in leaves)
    if count != 1:
        remedy = "; combine them into one" if count else ""
        raise SettingError(f"{name} must be one number, but has {count}{remedy}")
    return leaves[0].reshape(())
