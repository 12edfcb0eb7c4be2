import math

import numpy as np
import pytest
import torch
from agents import draws_for
from torch import nn

from neuroevo import Discrete, World
from neuroevo.engine.agent import Agent
from neuroevo.engine.base import Scores
from neuroevo.engine.choice import make_engine
from neuroevo.genomes.codecs import Real


class Payroll(World):
    """Pays the `rewards` in turn, over and over."""

    observation_size, actions = 1, Discrete(2)

    def __init__(self, rewards, step_limit):
        self.rewards, self.step_limit = torch.tensor(rewards, dtype=torch.float32), step_limit

    def reset(self, noise):
        return torch.tensor(0)

    def observe(self, state):
        return torch.zeros(1)

    def step(self, state, action, noise):
        return (state + 1) % len(self.rewards), self.rewards[state], False


def total_reward(world, engine):
    agent = Agent(nn.Linear(1, 2), world)
    scores = make_engine(agent, Real(), engine).play(np.zeros((1, 1, 4), np.float32), draws_for(agent, 1))
    return float(scores.total_reward[0, 0])


@pytest.mark.parametrize(("engine", "steps"), [("fused", 1_000_000), ("fused", 2**24), ("torch", 400)])
def test_many_small_rewards_add_up_to_seven_digits(engine, steps):
    assert total_reward(Payroll([0.1], steps), engine) == pytest.approx(steps / 10, rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_small_rewards_survive_large_ones_that_cancel(seed):
    small = np.random.default_rng(seed).uniform(0, 1, 98).astype(np.float32).tolist()
    world = Payroll([1e7, *small, -1e7], 10_000)
    assert total_reward(world, "fused") == pytest.approx(100 * math.fsum(small), rel=1e-7)


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize(("reward", "total"), [(-math.inf, -math.inf), (3e38, math.inf)])
def test_an_infinite_total_stays_infinite(engine, reward, total):
    assert total_reward(Payroll([reward], 40), engine) == total


def test_the_steps_of_many_long_episodes_are_counted_exactly():
    scores = np.full((4, 1, 1, 5), 2**24 - 1, np.float32)
    assert int(Scores.of_episodes(scores, None).env_steps[0, 0]) == 5 * (2**24 - 1)
