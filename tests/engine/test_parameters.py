"""However a network gets at its parameters, they are evolved or it is refused."""

import functools
import warnings

import numpy as np
import pytest
import torch
from agents import draws_for, random_genomes
from torch import nn
from torch.nn.utils import parametrizations

import neuroevo
from neuroevo import Continuous, SettingError, World
from neuroevo.experiments.export import controller_with
from neuroevo.experiments.job import Job

SEEN = torch.tensor([0.3, -0.2])

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


class Echo(World):
    """Pays what the network gives, so that each score can be checked."""

    observation_size, actions, step_limit = 2, Continuous(2), 2

    def reset(self, noise):
        return SEEN.clone()

    def step(self, state, action, noise):
        return state, action[0] + 2 * action[1], False


class Plain(nn.Module):
    """Gives `observation @ w.T + b`. `keep` stores what `use` then takes that from."""

    def __init__(self, keep=lambda self: None, use=lambda self, x: x @ self.w.T + self.b):
        super().__init__()
        self.w, self.b = nn.Parameter(torch.randn(2, 2)), nn.Parameter(torch.randn(2))
        self.kept, self.use = keep(self), use

    def forward(self, observation):
        return self.use(self, observation)


def over_its_parameters(self):
    both = [self.w, self.b]
    return lambda x: x @ both[0].T + both[1]


WAYS = {
    "a list": (lambda self: [self.w, self.b], lambda self, x: x @ self.kept[0].T + self.kept[1]),
    "a tuple in a dict": (lambda self: {"w": (self.w,)}, lambda self, x: x @ self.kept["w"][0].T + self.b),
    "a closure over self": (lambda self: lambda x: x @ self.w.T + self.b, lambda self, x: self.kept(x)),
    "a closure over a list": (over_its_parameters, lambda self, x: self.kept(x)),
    "a default": (lambda self: lambda x, w=self.w: x @ w.T, lambda self, x: self.kept(x) + self.b),
    "a partial": (
        lambda self: functools.partial(nn.functional.linear, weight=self.w, bias=self.b),
        lambda self, x: self.kept(x),
    ),
    "a transpose": (lambda self: self.w.T, lambda self, x: x @ self.kept + self.b),
    "detached rows": (lambda self: list(self.w.data), lambda self, x: torch.stack(self.kept) @ x + self.b),
}


def scores_and_genomes(job):
    genomes = random_genomes(job.agent(0), job.codec, 1, 6)
    return job.task(0).engine.play(genomes, draws_for(job.agent(0), 1)).fitness[0], torch.from_numpy(genomes[0])


def worth(output):
    return 2 * float(output.detach().tanh() @ torch.tensor([1.0, 2.0]))


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize("way", WAYS)
def test_parameters_are_evolved_and_exported_however_they_are_reached(way, engine):
    network = Plain(*WAYS[way])
    job = Job(world=Echo, net=network if engine == "fused" else lambda: network, genome="real", engine=engine)
    scores, genomes = scores_and_genomes(job)
    expected = [worth(SEEN @ genome[:4].reshape(2, 2).T + genome[4:]) for genome in genomes]
    assert scores == pytest.approx(expected, abs=1e-5)
    assert worth(controller_with(job, genomes[0].numpy())(SEEN)) == pytest.approx(expected[0], abs=1e-5)


def tied():
    network = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2))
    network[2].weight = network[0].weight
    return network


def normed(normalise):
    with warnings.catch_warnings(action="ignore"):
        return nn.Sequential(normalise(nn.Linear(2, 2)), nn.Tanh(), nn.Linear(2, 2))


NETWORKS = {
    "aliases": lambda: Plain(*WAYS["a list"]),
    "a view": lambda: Plain(*WAYS["a transpose"]),
    "tied weights": tied,
    "jit.script": lambda: torch.jit.script(normed(lambda layer: layer)),
    "jit.trace": lambda: torch.jit.trace(normed(lambda layer: layer), SEEN),
    "weight_norm": lambda: normed(nn.utils.weight_norm),
    "its parametrization": lambda: normed(parametrizations.weight_norm),
}


@pytest.mark.parametrize(("engine", "frozen"), [("auto", 0), ("auto", -1), ("torch", 0), ("torch", None)])
@pytest.mark.parametrize("kind", NETWORKS)
def test_a_network_scores_as_its_state_dict_does_and_frozen_parameters_stay(kind, engine, frozen):
    network = NETWORKS[kind]()
    parameters = dict(network.named_parameters())
    kept = [] if frozen is None else [list(parameters)[frozen]]
    for name in kept:
        parameters[name].requires_grad_(False)
    job = Job(world=Echo, net=network, engine=engine)
    scores, genomes = scores_and_genomes(job)
    assert genomes.shape[1] == sum(each.numel() for name, each in parameters.items() if name not in kept)
    assert len(np.unique(scores)) == len(scores)
    fresh, state = NETWORKS[kind](), controller_with(job, genomes[0].numpy()).state_dict()
    fresh.load_state_dict(state)
    assert worth(fresh(SEEN)) == pytest.approx(scores[0], abs=1e-5)
    assert all(state[name].equal(parameters[name]) for name in kept)


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.RNNCell(2, 2)

    @torch.jit.export
    def initial_memory(self):
        return torch.zeros(2)

    def forward(self, observation, memory):
        memory = self.cell(observation, memory)
        return (memory if memory[0] > 0 else -memory), memory


def test_a_scripted_network_with_memory_is_played_saved_and_resumed(tmp_path):
    settings = {"world": Echo, "runs": 1, "method": {"name": "ga", "population": 6}, "genome": {"start": "random"}}
    neuroevo.evolve(net=torch.jit.script(Scripted()), generations=1, output=tmp_path, **settings)
    resumed = neuroevo.resume(tmp_path, world=Echo, net=torch.jit.script(Scripted()), generations=2)
    plain = neuroevo.evolve(net=Scripted(), generations=2, **settings)
    assert resumed.curves()["mean_fitness"] == pytest.approx(plain.curves()["mean_fitness"])


def lazily(self, x):
    if self.kept is None:
        self.kept = self.w.T
    return x @ self.kept + self.w.sum()


OUTSIDE = nn.Parameter(torch.zeros(2))
transposed = functools.cache(lambda self: self.w.T)


@pytest.mark.parametrize(
    ("keep", "use", "message"),
    [
        (lambda self: [nn.Linear(2, 2)], lambda self, x: self.kept[0](x) + self.b, "not among.*ModuleList"),
        (lambda self: 2 * self.w, lambda self, x: x @ self.kept + self.b, "computed from parameters once"),
        (lambda self: self.w.detach().numpy(), lambda self, x: x @ torch.tensor(self.kept) + self.b, "NumPy"),
        (lambda self: self.w.detach().clone(), lambda self, x: x @ self.kept, "uses none of its evolved"),
        (lambda self: nn.Parameter(self.w.T), lambda self, x: x @ self.kept @ self.w, "shares memory"),
        (lambda self: OUTSIDE, lambda self, x: x @ self.w + OUTSIDE, "`OUTSIDE`.*through self"),
        (lambda self: None, lazily, "one genome's weights for the next"),
        (lambda self: None, lambda self, x: x @ transposed(self) + self.b, "one genome's weights for the next"),
    ],
)
def test_a_network_whose_parameters_cannot_be_followed_is_refused_with_the_cause(keep, use, message):
    with pytest.raises(SettingError, match=message):
        Job(world=Echo, net=Plain(keep, use))


def with_a_lazy_constant(self, x):
    if self.kept is None:
        self.kept = torch.ones_like(self.w).tril()
    return x @ (self.w * self.kept) + OUTSIDE


def test_a_lazy_constant_an_unused_parameter_and_a_global_module_are_harmless():
    job = Job(world=Echo, net=Plain(use=with_a_lazy_constant), engine="fused")
    scores, genomes = scores_and_genomes(job)
    assert scores == pytest.approx([worth(SEEN @ each[:4].reshape(2, 2).tril()) for each in genomes], abs=1e-5)
