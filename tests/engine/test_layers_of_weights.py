"""Layers that are fused with what follows them, and episodes that share their genome's weights."""

import numpy as np
import pytest
import torch

from neuroevo.controllers.networks import GRU, MLP, Elman
from neuroevo.core import threads
from neuroevo.core.errors import NeuroevoError
from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Agent
from neuroevo.engine.fused.engine import FusedEngine
from neuroevo.engine.fused.program import Loop
from neuroevo.engine.torch_engine import TorchEngine
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.worlds.cartpole import CartPole
from neuroevo.worlds.control.pendulum import Pendulum


class Tangled(torch.nn.Module):
    """Its first layer has two readers, and one vector joins its last weight to an episode's own number."""

    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(3, 37), torch.nn.Linear(37, 13)

    def forward(self, observation):
        before = self.first(observation)
        hidden = self.second(before.relu() * before.flip(0))
        mixed = torch.stack([self.second.bias[-1], observation[2]])[:, None] * hidden.sin()
        return 0.01 * mixed.sum().reshape(1)


def contest(agent, codec, trials):
    genomes = codec.encode(np.random.default_rng(0).uniform(-0.5, 0.5, (2, 70, agent.genes)))
    return genomes, agent.draws(run_keys(0, 2), 0, Purpose.EPISODES, trials, np.empty((2, 0)))


@pytest.mark.parametrize(
    ("network", "world", "codec", "trials"),
    [
        (MLP(4, 2, [16, 16], "relu"), CartPole(step_limit=30), Real(), 3),
        (Elman(3, 1, [19, 5]), Pendulum(step_limit=4), Quantised(low=-1, high=1), 5),
        (GRU(3, 1, 14), Pendulum(step_limit=4), Real(), 2),
        (Tangled(), Pendulum(step_limit=4), Real(), 2),
    ],
    ids=["mlp", "elman", "gru", "tangled"],
)
def test_episodes_played_together_equal_those_played_alone_and_torchs(network, world, codec, trials):
    agent = Agent(network, world)
    inputs, together = contest(agent, codec, trials), FusedEngine(agent, codec, trials)
    assert together._together == trials
    with threads.allowing(2):
        together._seconds_a_job = 1  # so that the jobs are divided
        np.testing.assert_array_equal(together.endings(*inputs), FusedEngine(agent, codec).endings(*inputs))
    expected = TorchEngine(agent, codec).play(*inputs).fitness
    np.testing.assert_allclose(FusedEngine(agent, codec, trials).play(*inputs).fitness, expected, rtol=1e-4)


def test_a_fault_in_any_of_a_lanes_episodes_is_reported():
    class Faulty(Pendulum):
        def step(self, state, action, noise):
            return state, torch.ones(2)[torch.where(state[0] > 3, 7, 0)], False

    agent = Agent(MLP(3, 1, [16, 16], "relu"), Faulty(step_limit=2))
    genomes, draws = contest(agent, Real(), 2)
    draws.starts[...] = 0.5
    FusedEngine(agent, Real(), 2).play(genomes, draws)
    draws.starts[1, 1, 0] = 0.999
    with pytest.raises(NeuroevoError, match="index out of range"):
        FusedEngine(agent, Real(), 2).play(genomes, draws)


def test_a_layer_its_bias_and_its_activation_are_one_loop():
    program = FusedEngine(Agent(MLP(4, 2, [16, 16], "relu"), CartPole(step_limit=30)), Real())._program
    loops = [each for each in program.functions["step"] if isinstance(each, Loop)]
    assert [[then.operation[0] for then in loop.then] for loop in loops] == [["add", "relu"], ["add", "relu"], []]
