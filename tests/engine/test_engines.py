import numpy as np
import pytest
import torch
from agents import both_engines, draws_for, random_genomes
from playing import played
from torch import nn

from neuroevo import Continuous, SettingError, World
from neuroevo.controllers.networks import GRU, LSTM, MLP, Elman, Jordan
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.engine.torch_engine import moved
from neuroevo.engine.vmap import mapped
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import unflatten
from neuroevo.worlds.corridor import Corridor


class Drift(World):
    """A point pushed about by the controller and by noise, until it leaves the unit box."""

    observation_size, actions, step_limit, reset_noise, step_noise = 2, Continuous(2, -0.1, (0.1, 0.2)), 12, 2, 2

    def reset(self, noise):
        return noise - 0.5

    def step(self, state, action, noise):
        state = state + action + 0.3 * (noise - 0.5)
        return state, -state.norm(), state.abs().max() > 1


@pytest.mark.parametrize("net", ["mlp", "jordan", "elman"])
def test_engines_agree_on_evolved_populations(net):
    job = Job(net=net, runs=100, generations=30, case=[{"start": 1, "goal": 11}])
    progress = new_progress(job)
    list(play(job, progress))
    fused, oracle = both_engines(job.agent(0), job.codec, progress.state["genomes"])
    assert 0.2 < (oracle.fitness > 0).mean() < 0.8
    assert (np.stack(fused[:5]) != np.stack(oracle[:5])).any(axis=0).mean() < 1e-3


class Gated(nn.Module):
    """A network that the package does not contain."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 20), nn.LayerNorm(20), nn.GELU())
        self.cell, self.head = nn.RNNCell(20, 5), nn.Linear(5, outputs)
        self.gate = nn.Parameter(torch.zeros(5))
        self.register_buffer("scale", torch.linspace(0.5, 1.5, inputs))

    def initial_memory(self):
        return {"hidden": torch.zeros(5), "age": torch.tensor(0)}

    def forward(self, observation, memory):
        hidden = self.cell(self.body(observation * self.scale) / 20, memory["hidden"] / 5)
        return self.head(hidden * self.gate.sigmoid()), {"hidden": hidden, "age": memory["age"] + 1}


def test_a_network_from_outside_the_package_runs_fused_and_learns():
    record = played(net=Gated, runs=4, generations=30, case=[{"start": 5, "goal": 15}])
    assert record.engine == "fused"
    assert (record.stages[0].scores[2] == 3).all()


@pytest.mark.parametrize(
    ("net", "codec"),
    [
        (Gated(2, 2), Real()),
        (GRU(2, 2, 3), Quantised(12, -1, 1, gray=True)),
        (LSTM(2, 2, 3), Quantised(3)),
        (MLP(2, 2, 67), Quantised(16, -0.5, 0.5)),
        (nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2)), Quantised(1, -1, 1)),
    ],
)
def test_engines_agree_on_a_noisy_world(net, codec):
    agent = Agent(net, Drift())
    fused, oracle = both_engines(agent, codec, random_genomes(agent, codec, 3, 21), episodes=3)
    assert len(np.unique(oracle.steps)) > 3
    np.testing.assert_allclose(np.stack(fused[:5]), np.stack(oracle[:5]), rtol=1e-3)


def test_all_genomes_of_a_generation_meet_the_same_noise_and_runs_do_not():
    agent = Agent(MLP(2, 2), Drift())
    fitness = (
        make_engine(agent, Real()).play(np.zeros((2, 40, agent.genes), np.float32), draws_for(agent, 2, 3)).fitness
    )
    assert (fitness == fitness[:, :1]).all()
    assert fitness[0, 0] != fitness[1, 0]


@pytest.mark.parametrize("name", ["fused", "torch"])
@pytest.mark.parametrize("net", [Jordan, Elman])
def test_a_recurrent_genome_scores_the_same_alone_twice_and_shuffled(name, net):
    agent, codec = Agent(net(2, 2, 5), Drift()), Quantised()
    engine, genomes, draws = make_engine(agent, codec, name), random_genomes(agent, codec, 1, 150), draws_for(agent, 1)
    together = engine.play(genomes, draws).fitness[0]
    order = np.random.default_rng(1).permutation(150)
    assert (engine.play(genomes[:, order], draws).fitness[0] == together[order]).all()
    for index in (0, 77, 149):
        assert engine.play(genomes[:, [index]], draws).fitness[0, 0] == together[index]
        assert (engine.play(genomes[:, [index, index]], draws).fitness == together[index]).all()


def test_a_genome_of_the_wrong_length_is_refused_with_both_lengths():
    agent = Agent(Elman(4, 2, 6, bias=False), Corridor())
    with pytest.raises(SettingError, match="71 genes, but 72"):
        make_engine(agent, Quantised()).play(np.zeros((1, 1, 71), np.uint8), draws_for(agent, 1))


def test_the_spare_code_stays_put_and_costs_a_step():
    agent = Agent(nn.Linear(4, 2), Corridor(step_limit=3))
    weights = torch.tensor([0.0] * 8 + [1.0, 1.0])
    last = list(agent.episode(weights, torch.zeros(0), 0))[-1]
    assert (last.state, last.steps, last.total_reward) == (1, 3, 0)


@pytest.mark.parametrize("world", ["corridor", "pit_maze", "tmaze", "cartpole", "double_pole"])
def test_a_step_on_another_device_mixes_in_no_cpu_tensor(world):
    """The meta device refuses CPU tensors as CUDA does, so this tests the path of device=cuda without a GPU."""
    device = torch.device("meta")
    job = Job(world=world, net="elman")
    agent = moved(job.agent(0), device)
    with device:
        weights = unflatten(agent.controller, torch.zeros(2, agent.genes))
        moments = mapped(agent.start)(weights, torch.zeros(2, agent.world.reset_noise))
        scores = mapped(agent.judge)(mapped(agent.step)(weights, moments, torch.zeros(2, agent.world.step_noise)))
    assert (scores.device, scores.shape) == (device, (2, 4))
    assert next(job.controller.parameters()).device.type == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    agent = Agent(Elman(2, 2, 5), Drift())
    genomes, draws = random_genomes(agent, Real(), 3, 50), draws_for(agent, 3, 2)
    cpu, cuda = (make_engine(agent, Real(), "torch", device).play(genomes, draws) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(np.stack(cuda[:5]), np.stack(cpu[:5]), rtol=1e-3)
