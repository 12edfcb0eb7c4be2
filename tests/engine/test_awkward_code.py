"""Code that is hard to compile or to batch must give what plain torch does, or be refused."""

import copy
import random
import types

import numpy as np
import pytest
import torch
from agents import both_engines, draws_for, random_genomes
from playing import played
from torch import nn

from neuroevo import Continuous, Discrete, NeuroevoError, Outcome, SettingError, World
from neuroevo.controllers.actions import to_action
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.experiments.export import controller_with
from neuroevo.experiments.job import Job
from neuroevo.genomes.codecs import Real
from neuroevo.genomes.weights import load_weights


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


PRIVATE_GENERATOR = random.Random(0)
TOTAL = torch.zeros(())


@pytest.mark.parametrize(
    "reward",
    [
        lambda state: PRIVATE_GENERATOR.random(),
        lambda state: float(random.random() < 1e-9),
        lambda state: torch.rand(()),
        lambda state: TOTAL.copy_(state[0]).clone(),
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
    assert Job(world=Painting).outline(0).model.optimum.total_reward == 2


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
