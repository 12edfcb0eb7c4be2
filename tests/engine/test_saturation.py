"""The cheaper tanh is used where its last bits cannot show, and nowhere else."""

import numpy as np
import pytest
import torch
from agents import both_engines
from torch import nn

from neuroevo import Continuous, World
from neuroevo.controllers.networks import GRU, LSTM, MLP, Elman
from neuroevo.engine.agent import Agent
from neuroevo.engine.fused.phases import trace_agent
from neuroevo.genomes.codecs import Real


class Paying(World):
    observation_size, step_limit = 1, 2

    def __init__(self, actions, reward):
        self.actions, self.reward = actions, reward

    def reset(self, noise):
        return torch.ones(1)

    def step(self, state, action, noise):
        return state, self.reward(action[0]), False


def surprise(squashed):
    return -torch.log(1 - squashed**2)


class Remembering(nn.Linear):
    """Its tanh goes to memory alone, and is magnified a step later."""

    def initial_memory(self):
        return torch.zeros(1)

    def forward(self, observation, memory):
        return surprise(memory), super().forward(observation).tanh()


UNBOUNDED = Paying(Continuous(1, -np.inf, np.inf), lambda action: action)


@pytest.mark.parametrize("network", [MLP, Elman, GRU, LSTM])
def test_hidden_units_get_the_cheaper_tanh(network):
    program, _ = trace_agent(Agent(network(1, 1), UNBOUNDED), Real())
    parts = [part for each in program.functions["step"] for part in (each, *getattr(each, "then", ()))]
    names = {part.operation[0] for part in parts if hasattr(part, "operation")}
    assert "rough_tanh" in names
    assert "tanh" not in names


@pytest.mark.parametrize(
    "agent",
    [Agent(nn.Linear(1, 1, False), Paying(Continuous(1), surprise)), Agent(Remembering(1, 1, False), UNBOUNDED)],
    ids=["action", "memory"],
)
def test_a_tanh_whose_distance_from_one_counts_equals_torch(agent):
    fused, oracle = both_engines(agent, Real(), np.arange(6, 10, 0.25, np.float32).reshape(1, -1, 1))
    np.testing.assert_allclose(fused.fitness, oracle.fitness, 1e-4)
