import copy
import itertools
import random
import types

import numpy as np
import pytest
import torch
from playing import played
from torch import nn

from neuroevo import Continuous, Discrete, NeuroevoError, Outcome, SettingError, World
from neuroevo.controllers.actions import to_action
from neuroevo.controllers.networks import GRU, LSTM, MLP, Elman, Jordan
from neuroevo.core.streams import run_keys
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.engine.noise import draw_episodes
from neuroevo.engine.torch_engine import moved
from neuroevo.engine.vmap import mapped
from neuroevo.experiments.export import controller_with
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import load_weights, unflatten
from neuroevo.worlds.corridor import Corridor


def draws_for(agent, runs, episodes=1):
    return draw_episodes(run_keys(0, runs), 0, 0, episodes, agent.world.reset_noise)


def random_genomes(agent, codec, runs, population):
    return codec.encode(np.random.default_rng(0).uniform(-2, 2, (runs, population, agent.genes)))


def both_engines(agent, codec, genomes, episodes=1):
    draws = draws_for(agent, len(genomes), episodes)
    return [make_engine(agent, codec, name).play(genomes, draws) for name in ("fused", "torch")]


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
    assert (np.stack(fused) != np.stack(oracle)).any(axis=0).mean() < 1e-3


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
    np.testing.assert_allclose(np.stack(fused), np.stack(oracle), rtol=1e-3)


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


class Line(World):
    """Walks to the end of a line. The subclasses each do one thing that cannot be compiled."""

    observation_size, actions, step_limit = 1, Discrete(2), 8

    def reset(self, noise):
        return torch.zeros(1)

    def step(self, state, action, noise):
        return state + action, self.reward(state + action), state[0] + action >= 5

    def reward(self, state):
        return state[0]


class Branching(Line):
    def reward(self, state):
        return 10.0 if state[0] >= 5 else 1.0


class ThroughNumpy(Line):
    def reward(self, state):
        return 10.0 if state.numpy()[0] >= 5 else 1.0


class ThroughList(Line):
    def reward(self, state):
        return 10.0 if state.tolist()[0] >= 5 else 1.0


class Counting(Line):
    def reset(self, noise):
        self.clock = 0
        return super().reset(noise)

    def reward(self, state):
        self.clock += 1
        return 10.0 if self.clock == 5 else 1.0


class Sorting(Line):
    def reward(self, state):
        return torch.where(torch.cat([state, -state]).sort().values[1] >= 5, 10.0, 1.0)


def through_a_view(state):
    rewards = torch.cat([state, state])
    picked = rewards[(state[0] >= 5).long()]
    rewards[1] = 10.0
    return picked + 1


@pytest.mark.parametrize(
    ("world", "obstacle"),
    [
        (Branching, "reads a tensor's value"),
        (ThroughNumpy, "numpy"),
        (ThroughList, "tolist"),
        (Counting, "keeps state"),
        (Sorting, "sort"),
    ],
)
def test_what_cannot_be_compiled_is_named_and_runs_rightly_on_torch(world, obstacle, caplog):
    agent = Agent(nn.Linear(1, 2), world())
    with pytest.raises(SettingError, match=obstacle):
        make_engine(agent, Real(), "fused")
    engine = make_engine(agent, Real())
    always_right = np.array([[[0, 0, 0, 1]] * 2], np.float32)
    assert engine.name == "torch"
    assert obstacle in caplog.text
    assert engine.play(always_right, draws_for(agent, 1)).fitness.tolist() == [[14, 14]]


HIDDEN_COUNTER = itertools.count()
PRIVATE_GENERATOR = random.Random(0)
TOTAL = torch.zeros(())


@pytest.mark.parametrize(
    "reward",
    [
        lambda state: float(next(HIDDEN_COUNTER)),
        lambda state: PRIVATE_GENERATOR.random(),
        lambda state: float(random.random() < 1e-9),
        lambda state: torch.rand(()),
        lambda state: TOTAL.add_(state[0]).clone(),
        lambda state: float(state[0]),
        lambda state: state.double().sin()[0],
        lambda state: state[state > 0].sum(),
        through_a_view,
    ],
)
def test_a_value_that_escapes_the_trace_is_never_baked_in(reward):
    world = Line()
    world.reward = reward
    with pytest.raises(SettingError, match="cannot compile"):
        make_engine(Agent(nn.Linear(1, 2), world), Real(), "fused")


@pytest.mark.parametrize(
    "reward", [lambda state: torch.arange(5.0)[state[0].long()], lambda state: state[0].long() * 500_000_000]
)
def test_an_index_out_of_range_or_a_wide_integer_stops_the_fused_engine(reward):
    world = Line()
    world.reward = reward
    agent = Agent(nn.Linear(1, 2), world)
    engine = make_engine(agent, Real(), "fused")
    engine.play(np.array([[[0, 0, 1, 0]]], np.float32), draws_for(agent, 1))
    with pytest.raises(NeuroevoError, match="engine=torch"):
        engine.play(np.array([[[0, 0, 0, 1]]], np.float32), draws_for(agent, 1))


def test_a_terminal_state_is_never_stepped_again():
    world = Line()
    world.observe = lambda state: torch.arange(5.0)[state.long()]
    agent = Agent(nn.Linear(1, 2), world)
    for scores in both_engines(agent, Real(), np.array([[[0, 0, 0, 1], [0, 0, 1, 0]]], np.float32)):
        assert scores.steps.tolist() == [[5, 8]]


@pytest.mark.parametrize("world", ["corridor", "pit_maze", "tmaze", "cartpole", "double_pole"])
def test_a_step_on_another_device_mixes_in_no_cpu_tensor(world):
    """The meta device refuses CPU tensors as CUDA does, so this tests the path of device=cuda without a GPU."""
    device = torch.device("meta")
    job = Job(world=world, net="elman")
    agent = moved(job.agent(0), device)
    with device:
        weights = unflatten(agent.controller, torch.zeros(2, agent.genes))
        moments = mapped(agent.start)(weights, torch.zeros(2, agent.world.reset_noise))
        verdicts = mapped(agent.judge)(mapped(agent.step)(weights, moments, torch.zeros(2, agent.world.step_noise)))
    assert (verdicts.device, verdicts.shape) == (device, (2, 4))
    assert next(job.controller.parameters()).device.type == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    agent = Agent(Elman(2, 2, 5), Drift())
    genomes, draws = random_genomes(agent, Real(), 3, 50), draws_for(agent, 3, 2)
    cpu, cuda = (make_engine(agent, Real(), "torch", device).play(genomes, draws) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(np.stack(cuda), np.stack(cpu), rtol=1e-3)


class Painting(Line):
    """Earns 1 for each cell that it paints for the first time, which it marks through a view."""

    def reset(self, noise):
        return torch.zeros(2, 2, dtype=torch.int64)

    def observe(self, state):
        return state[0, 1].float()[None]

    def step(self, state, action, noise):
        reward = 1 - state[action][1].clone()
        state[action][1] = 1
        return state, reward, False


class Ticking(Line):
    def __init__(self):
        self.clock = types.SimpleNamespace(time=0)

    def reset(self, noise):
        self.clock.time = 0
        return super().reset(noise)

    def reward(self, state):
        self.clock.time += 1
        return state[0] if self.clock.time > 4 else 0.0


class Listing(Line):
    actions = Continuous(1)

    def step(self, state, action, noise):
        pair = torch.tensor([action, 2 * action]) * torch.tensor([1.0, 3.0])
        pair[(state[0] > 0).long()] = action
        return state + pair.sum(), (pair - 0.1).gt_(0).sum(), False


class Shaking(Line):
    def reward(self, state):
        return state[0] * np.random.rand()  # noqa: NPY002


class LearnedStart(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.layer = nn.Parameter(torch.zeros(2)), nn.Linear(2, 2)

    def initial_memory(self):
        return self.first, 0

    def forward(self, observation, memory):
        return memory[0], (self.layer(memory[0]).tanh(), memory[1] + 1)


class Sequence(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.LSTM(1, 2)

    def forward(self, observation):
        return self.layer(observation[None])[0][0]


def plainly_played(controller, world, weights):
    """An episode written out by hand, with nothing of the engines."""
    controller = load_weights(copy.deepcopy(controller), torch.from_numpy(weights)).requires_grad_(False)
    state, memory, total = world.reset(None), getattr(controller, "initial_memory", tuple)(), 0.0
    for steps in range(1, world.step_limit + 1):
        seen = world.observe(state).clone()
        output, memory = controller(seen, memory) if memory else (controller(seen), ())
        state, reward, terminated = world.step(state, to_action(world.actions, output), None)
        total += float(reward)
        if terminated or steps == world.step_limit:
            return Outcome(torch.tensor(total), torch.tensor(steps), torch.as_tensor(terminated), state)


def spending(outcome):
    reward = outcome.total_reward
    reward -= 1
    return reward


SHARED_LAYER = nn.Linear(2, 2)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("engine", ["auto", "torch"])
@pytest.mark.parametrize(
    ("controller", "world", "fitness"),
    [
        (nn.Linear(1, 2), Painting(), None),
        (nn.Linear(1, 2), Ticking(), None),
        (nn.Linear(1, 1), Listing(), None),
        (nn.Sequential(nn.ReLU(inplace=True), nn.Linear(1, 1)), Listing(), None),
        (LearnedStart(), Line(), None),
        (Sequence(), Line(), None),
        (nn.Sequential(nn.Linear(1, 2), SHARED_LAYER, nn.Tanh(), SHARED_LAYER), Line(), None),
        (nn.Linear(1, 2), Line(), spending),
        (nn.Linear(1, 2), Line(), lambda outcome: torch.Tensor([outcome.state[0], outcome.steps]).sum()),
        (nn.Linear(1, 2), Line(), lambda outcome: outcome.steps + 100 // (outcome.steps // 5)),
        (
            nn.Linear(1, 2),
            Line(),
            lambda outcome: (2.0 ** (outcome.steps + 10)).long() + (2 ** outcome.steps.float() * 256).log2().long(),
        ),
    ],
)
def test_awkward_code_gives_what_plain_torch_does(engine, controller, world, fitness):
    job = Job(net=controller, world=world, fitness=fitness, engine=engine, genome="real")
    genomes = random_genomes(job.agent(0), job.codec, 1, 12)
    scores = job.task(0).engine.play(genomes, draws_for(job.agent(0), 1))
    outcomes = [plainly_played(controller, world, weights) for weights in genomes[0]]
    assert scores.total_reward[0] == pytest.approx([float(outcome.total_reward) for outcome in outcomes], rel=1e-5)
    assert scores.fitness[0] == pytest.approx([float((fitness or world.fitness)(each)) for each in outcomes], rel=1e-6)
    assert len(np.unique(scores.fitness)) > 1
    assert controller_with(job, genomes[0, 0]).state_dict().keys() == controller.state_dict().keys()


def test_a_world_that_writes_through_a_view_is_tabulated_rightly():
    assert Job(world=Painting).outline(0).optimum.total_reward == 2


def test_a_world_that_draws_from_numpy_still_repeats():
    first, second = (played(world=Shaking, runs=1, generations=1).stages[0].curves.tobytes() for _ in range(2))
    assert first == second


def test_a_network_that_keeps_state_in_an_attribute_is_refused():
    class Leaking(nn.Linear):
        total = 0

        def forward(self, observation):
            self.total = self.total + super().forward(observation)
            return self.total

    with pytest.raises(SettingError, match="initial_memory"):
        Job(net=Leaking(1, 2), world=Line)
