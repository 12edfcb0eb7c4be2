"""A job's own code, set up to be tried, and a few numbers that show how it behaves under any Python."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from neuroevo.controllers.actions import output_size
from neuroevo.core.streams import seeded_globals
from neuroevo.engine.agent import Agent, EpisodeState
from neuroevo.engine.hidden.generators import is_global
from neuroevo.engine.hidden.reach import Reach
from neuroevo.experiments.job import Job
from neuroevo.worlds.gym import GymTable, GymWorld

Probe = list[float | None]

EPISODES, STEPS = 3, 12
"""Short enough that another processor's rounding does not grow."""


def probes(job: Job) -> list[Probe]:
    """One for each task. Tasks that share a world share it."""
    indices = {id(world): index for index, world in enumerate(job.worlds)}
    found = {world: _probe(job, index) for world, index in indices.items()}
    return [found[id(world)] for world in job.worlds]


def _probe(job: Job, index: int) -> Probe:
    """The states, rewards and verdicts of some fixed episodes. Empty if they would show nothing of the user's."""
    world = job.worlds[index]
    if not job.has_own_code or isinstance(world, GymWorld):
        return []
    agent = probed_agent(job, index)
    if not all(map(is_global, agent.hidden.generators)):  # whose state no folder holds
        return []
    may_record = own_agent(job, index).records_outcomes
    generator, found = np.random.default_rng(0), Probe()
    with seeded_globals(0):
        for key in range(EPISODES):
            weights = torch.from_numpy(generator.uniform(-1, 1, agent.genes) / agent.genes**0.25).float()
            noise = torch.zeros(agent.start_size)  # without changes, so that adding a task with some changes no probe
            noise[: world.reset_noise] = torch.from_numpy(generator.uniform(0.01, 0.99, world.reset_noise))
            moments = list(itertools.islice(agent.episode(weights, noise, key), STEPS + 1))
            found.append(sum(float(x.sum()) for x in tree_leaves(moments[-1].state)))
            found += _episode_scores(agent, moments[-1], may_record)
    return [None if number is None else float(np.nan_to_num(number)) for number in found]


def _episode_scores(agent: Agent, moment: EpisodeState, may_record: bool) -> Probe:
    """Code that may record its outcomes is not asked about an episode that was cut short."""
    if may_record and not moment.terminated and moment.steps < agent.world.step_limit:
        return [None, float(moment.total_reward), float(moment.steps), None]
    return list(agent.judge(moment).tolist())


def probed_agent(job: Job, index: int) -> Agent:
    """The task's agent, with a linear network if the job evolves none."""
    task = job.outline(index)
    if task.agent:
        return task.agent
    with seeded_globals(0):
        return Agent(nn.Linear(task.world.observation_size, output_size(task.world.actions)), task.world, task.fitness)


def own_agent(job: Job, index: int) -> Agent:
    """As `probed_agent`, in the world as it was written and not in its table."""
    agent = probed_agent(job, index)
    return agent if job.controller is not None else Agent(agent.controller, job.own_world(index), job.fitness)


@contextmanager
def environment_reach(job: Job, world: GymWorld | GymTable) -> Iterator[Reach]:
    """Of a new Gymnasium environment, which is its root "world". It has `code` if any of that is the user's."""
    with seeded_globals(job.seed), closing(world.recipe.make()) as environment:
        yield Reach({"world": environment}, {"reset", "step"})


def alike(one: Probe, other: Probe) -> bool:
    if len(one) != len(other):
        return not one or not other
    pairs = [(a, b) for a, b in zip(one, other, strict=True) if a is not None and b is not None]
    return all(np.isclose(a, b, rtol=1e-3, atol=1e-4) for a, b in pairs)
