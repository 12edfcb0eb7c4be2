"""Refuses a fitness whose differences would be lost in float32, in which a job ranks and stores it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome
from neuroevo.engine.agent import Agent, one_number, steps_by_itself
from neuroevo.engine.hidden.generators import seeded
from neuroevo.experiments.job import Job
from neuroevo.experiments.probes import environment_reach, own_agent
from neuroevo.genomes.weights import unflatten
from neuroevo.worlds.gym import GymWorld

SCALES = (1.0, 0.3, 3.0, 0.1)
"""Of the random weights that are tried, so that some are idle and some saturate."""

GENOMES, MOST_STEPS = 16, 500
LARGE = 2**13
"""Above this, neighbouring float32 numbers lie a thousandth or more apart."""

CLOSE = 2**-15
"""Selection soon stalls if random genomes score within this share of each other, a few hundred values of float32."""

NOISE = 1e-13
"""Relative differences below this come from the order of float64 additions."""


def check_rounding(job: Job) -> None:
    for index in job.distinct_worlds:
        if len(blurred := _blurred(_sample(_scores(job, index)))):
            raise SettingError(
                f"jobs rank fitness in float32, whose 7 digits are too few for scores from {blurred[0]:.16g} to "
                f"{blurred[-1]:.16g} in task {index + 1}; take the constant out of the reward or the fitness, or "
                "rescale it, or return float32 if such differences do not matter"
            )


def _has_more_digits(agent: Agent) -> bool:
    """Whether a reward or a fitness that depends on the genome may hold more than float32 does."""
    with torch.no_grad(), seeded(agent.hidden.generators, 0):
        rewards, outcome = _episode(agent, 0, 1)
        numbers = tree_leaves((rewards, agent.fitness(outcome)))
    return agent.hidden.reads_values or any(
        number.dtype == torch.float64 or (not number.is_floating_point() and bool((number.long().abs() > 2**24).any()))
        for number in numbers
        if isinstance(number, Tensor)
    )


def _sample(scores: Iterator[float]) -> np.ndarray:
    """The finite ones. Episodes are slow here, so it takes few if they are small."""
    sample: list[float] = []
    for score in filter(math.isfinite, scores):
        sample.append(score)
        if len(sample) == len(SCALES) and max(map(abs, sample)) <= LARGE:
            break
    return np.array(sample)


def _scores(job: Job, index: int) -> Iterator[float]:
    """The fitness of some random behaviours, in full. None where float32 is known to hold it."""
    if isinstance(world := job.worlds[index], GymWorld) and job.fitness is None:
        yield from _returns(job, world)
    elif job.has_own_code and _has_more_digits(agent := own_agent(job, index)):
        yield from (_fitness(agent, key) for key in range(GENOMES))


def _returns(job: Job, world: GymWorld) -> list[float]:
    """Of random actions, if the environment is the user's."""
    from neuroevo.engine.gym_batches import random_episode

    generator = np.random.default_rng(0)
    with environment_reach(job, world) as reach:
        keys = range(len(SCALES) if reach.code else 0)
        return [random_episode(world, reach.roots["world"], key, generator, MOST_STEPS)[0] for key in keys]


def _fitness(agent: Agent, key: int) -> float:
    with torch.no_grad(), seeded(agent.hidden.generators, key):
        rewards, outcome = _episode(agent, key, MOST_STEPS)
        try:
            score = agent.fitness(outcome._replace(total_reward=torch.stack([*map(_exact, rewards)]).sum()))
        except RuntimeError:  # it takes only float32, as a matrix product with constants does
            score = agent.fitness(outcome)
    return float(_exact(score))


def _episode(agent: Agent, key: int, most_steps: int) -> tuple[list[Any], Outcome]:
    """The rewards of a random genome as the world gives them, and its outcome.

    A fitness function that may record its outcomes is given real ones, of whole episodes.
    """
    world, generator = agent.world, np.random.default_rng(key)
    most_steps = world.step_limit if agent.records_outcomes else min(most_steps, world.step_limit)

    def drawn(low: float, high: float, size: Any) -> Tensor:
        return torch.tensor(generator.uniform(low, high, size), dtype=torch.float32)

    if isinstance(world, GymWorld) and agent.records_outcomes:
        from neuroevo.engine.gym_batches import random_outcome

        outcome = random_outcome(world, key)
        return [outcome.total_reward], outcome
    if steps_by_itself(world):  # only the fitness function is to be tried
        total, steps = drawn(0, 100, ()), drawn(1, world.step_limit + 1, ()).long()
        return [total], Outcome(total, steps, torch.tensor(key % 2 == 1), drawn(-1, 1, world.observation_size))
    weights = unflatten(agent.controller, SCALES[key % len(SCALES)] * drawn(-1, 1, agent.genes))
    moment, rewards = agent.start(weights, drawn(0.01, 0.99, agent.start_size)), list[Any]()
    while len(rewards) < most_steps and not moment.terminated:
        noise = agent.noise(torch.tensor(key), len(rewards))
        memory, (state, reward, terminated) = agent.respond(weights, moment, noise)
        rewards.append(reward)
        moment = agent.state_after(moment, memory, state, reward, terminated)
    return rewards, moment.outcome


def _exact(value: Any) -> Tensor:
    wide = tree_map(lambda leaf: leaf if leaf is None else torch.as_tensor(leaf, dtype=torch.float64), value)
    return one_number(wide, "the fitness")


def _blurred(scores: np.ndarray) -> np.ndarray:
    """The highest scores, in order, if float32 would lose most of what tells them apart; or else none."""
    ordered = np.sort(scores)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > NOISE * np.abs(ordered)]
    with np.errstate(over="ignore"):
        rounded = distinct.astype(np.float32)
    if np.array_equal(distinct, rounded):
        return distinct[:0]
    best = distinct[-1]
    top = distinct[(best - distinct < CLOSE * abs(best)) | (rounded == rounded[-1])]
    if abs(best) > LARGE:
        return top if len(top) >= 2 and 2 * len(top) > len(distinct) else top[:0]
    # A few small scores may differ by no more than the rounding of the world's own float32 state.
    return top if len(top) == len(distinct) >= len(SCALES) else top[:0]
