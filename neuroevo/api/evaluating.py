"""Scoring one network, without evolving it."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from neuroevo.api.policy import Policy, TablePolicy
from neuroevo.core import threads
from neuroevo.core.errors import SettingError
from neuroevo.core.precision import float32_by_default
from neuroevo.core.settings import whole
from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Fitness
from neuroevo.engine.parameters.copies import copied
from neuroevo.experiments.choices import WorldChoice
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import CHANGE_KEYS


class Evaluation(NamedTuple):
    """Means over the episodes, and each episode's fitness."""

    fitness: float
    total_reward: float
    steps: float
    solved: float | None  # the share of episodes, if the world defines it
    episode_fitness: np.ndarray  # float32 (episodes,)


@float32_by_default()
def evaluate(
    network: nn.Module,
    *,
    world: WorldChoice = "corridor",
    task: Mapping[str, Any] | None = None,
    episodes: int = 100,
    seed: int = 0,
    fitness: Fitness | None = None,
    engine: str = "auto",
) -> Evaluation:
    """Plays a module with its own weights, which stay as they are. With one `seed`, all networks meet the same noise.

    `task` holds changes to the world's settings, and any such as `observation_offset`. The others are as for `evolve`.
    """
    if not isinstance(network, nn.Module) or isinstance(network, TablePolicy):
        raise SettingError(
            f"evaluate takes a torch.nn.Module, such as results.controller(); got {type(network).__name__}"
        )
    for key in (key for key, value in (task or {}).items() if key in CHANGE_KEYS and isinstance(value, Mapping)):
        raise SettingError(
            f"each run draws its own {key}; results.task(index, run) gives the task that one of them met"
        )
    network = network.network if isinstance(network, Policy) else network
    if not list(network.parameters()):  # an engine needs a genome, so it gets one that adds 0
        (network := copied(network)).register_parameter("unused", nn.Parameter(torch.zeros(1)))
        network.register_forward_pre_hook(lambda module, inputs: (inputs[0] + module.unused, *inputs[1:]))
    genome = {"name": "real", "evolve_frozen": True}
    job = Job(world=world, net=network, case=[task or {}], genome=genome, fitness=fitness, seed=seed, engine=engine)
    played, count = job.task(0), whole(1, 10_000_000)("episodes", episodes)
    assert played.engine is not None and played.start is not None
    draws = played.engine.agent.draws(run_keys(job.seed, 1), 0, Purpose.ASSESSMENT, count, played.changes[:1])
    scores = np.empty((4, 1, 1, count), np.float32)
    with closing(job), threads.allowing(job.threads):
        played.engine.fill_episode_scores(played.start[None, None], draws, scores)
    mean_fitness, total_reward, steps, solved = scores.mean(axis=(1, 2, 3), dtype=np.float64).tolist()
    return Evaluation(mean_fitness, total_reward, steps, solved if played.world.knows_solved else None, scores[0, 0, 0])
