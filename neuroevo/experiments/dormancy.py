"""The share of a network's hidden units that are dormant (Sokar et al., 2023), at the end of each phase of a life."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.controllers.actions import output_size, to_action
from neuroevo.core.precision import float32_by_default
from neuroevo.core.streams import Purpose
from neuroevo.core.world import Discrete
from neuroevo.engine.agent import Agent, checked_step
from neuroevo.engine.changes import Changes
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.rows import OverRows
from neuroevo.engine.states import as_tensors
from neuroevo.engine.vmap import CELLS
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record
from neuroevo.genomes.weights import unflatten
from neuroevo.worlds.gym import GymWorld

DORMANT_LEVEL = 0.025
"""A unit is dormant if its mean absolute activation is at most this share of its layer's."""

STATES, EPISODES, MOST_STEPS = 512, 32, 100
WEIGHTS_AT_ONCE = 2**16
ACTIVATIONS = {"relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "softplus", "tanh", "sigmoid"}
LAYERS = {"linear", "matmul", "__matmul__", "mv", "mm", "addmm", "addmv", "einsum"}


class _HiddenLayers(TorchFunctionMode):
    """Finds the results of activation functions and recurrent cells that come before a layer of weights."""

    def __init__(self) -> None:
        super().__init__()
        self.found, self._latest = list[Tensor](), list[Tensor]()

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name, result = getattr(func, "__name__", ""), func(*args, **(kwargs or {}))
        if name in LAYERS:
            self.found, self._latest = self.found + self._latest, []
        elif name.removesuffix("_") in ACTIVATIONS or name in CELLS:
            self._latest.append(tree_leaves(result)[0].abs().flatten())
        return result


def dormant_shares(agent: Agent, solutions: Tensor, observations: Tensor, changes: Tensor) -> np.ndarray:
    """(runs,), or NaN if the network shows no hidden units. Each observation meets a network's first memory.

    `solutions` is (runs, genes), `observations` (states, observation_size) and `changes` (runs, states, words).
    """

    def share(genes: Tensor, words: Tensor) -> Tensor:
        weights = unflatten(agent.controller, genes)

        def activity(observation: Tensor, words: Tensor) -> list[Tensor]:
            memory = agent.initial_memory(weights)
            with _HiddenLayers() as layers:
                agent.act(weights, observation, memory, Changes.of(agent.layout, words))
            return layers.found

        means = [layer.mean(dim=0) for layer in OverRows(activity, batched=batched)(observations, words)]
        dormant = [units <= DORMANT_LEVEL * units.mean() for units in means]
        return torch.cat(dormant).float().mean() if dormant else genes.new_full((), torch.nan)

    batched, runs = not (agent.hidden.cause or agent.hidden.is_random), max(1, WEIGHTS_AT_ONCE // agent.genes)
    parts = map(OverRows(share, batched=batched), solutions.split(runs), changes.split(runs), strict=True)
    return torch.cat(list(parts)).double().numpy()


@float32_by_default()
def measure_dormancy(job: Job, record: Record) -> None:
    """Sets each phase's `dormant_share`, on states of the first task that take turns to have each task's changes."""
    if job.controller is None or not (phases := record.life()):
        return
    agent, generator = job.agent(0), np.random.default_rng([job.seed, Purpose.DORMANCY])
    with torch.no_grad(), seeded(agent.hidden.generators, 0):
        walk = _gym_observations if isinstance(agent.world, GymWorld) else _observations
        seen = torch.cat(list(walk(agent, generator)))
        seen = seen[generator.permutation(len(seen))[:STATES]]
        words = np.stack([job.changes.words(task, job.runs) for task in sorted(set(job.first_played))[:STATES]], axis=1)
        changes = torch.from_numpy(words[:, np.arange(len(seen)) % words.shape[1]])
        for phase in phases:
            phase.dormant_share = dormant_shares(agent, torch.tensor(phase.solutions), seen, changes)


def _observations(agent: Agent, generator: np.random.Generator) -> Iterator[Tensor]:
    """(episodes that go on, observation_size) for each step of a random policy."""
    world, over_rows = agent.world, functools.partial(OverRows, batched=not agent.hidden.cause)

    def noise(size: int) -> Tensor:
        return torch.from_numpy(generator.uniform(1e-6, 1 - 1e-6, (EPISODES, size))).float()

    def step(state: Any, output: Tensor, noise: Tensor) -> tuple[Any, Tensor]:
        action = output.argmax() if isinstance(world.actions, Discrete) else to_action(world.actions, 4 * output - 2)
        state, _, terminated = checked_step(world, tree_map(torch.clone, state), action, noise)
        return tree_map(torch.as_tensor, state), torch.as_tensor(terminated).bool().reshape(())

    outputs = world.actions.count if isinstance(world.actions, Discrete) else output_size(world.actions)
    states = over_rows(lambda noise: as_tensors(world.reset(noise), "the state"))(noise(world.reset_noise))
    observe, step_all = over_rows(agent.observe), over_rows(step)
    for _ in range(min(MOST_STEPS, world.step_limit)):
        yield (seen := observe(states))
        states, ended = step_all(states, noise(outputs)[: len(seen)], noise(world.step_noise)[: len(seen)])
        if ended.all():
            return
        states = tree_map(lambda each, going=~ended: each[going], states)


def _gym_observations(agent: Agent, generator: np.random.Generator) -> Iterator[Tensor]:
    """(1, observation_size) for each of `STATES` steps."""
    from neuroevo.engine.gym_batches import SingleEnvironments

    world, lane, seeds, steps_left = agent.world, np.zeros(1, np.int64), itertools.count(), 0
    assert isinstance(world, GymWorld)
    with closing(world.recipe.make()) as environment:
        batch = SingleEnvironments(world, environment)
        for _ in range(STATES):
            if not steps_left:
                seen, steps_left = batch.reset([next(seeds)]), min(MOST_STEPS, world.step_limit)
            yield torch.tensor(seen)
            seen, _, terminated, truncated = batch.step(lane, world.interface.random_actions(generator, 1))
            steps_left = 0 if terminated[0] or truncated[0] else steps_left - 1
