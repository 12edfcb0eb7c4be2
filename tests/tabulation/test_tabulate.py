import random

import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.core.world import Continuous, Discrete, Outcome, World
from neuroevo.engine.agent import Agent
from neuroevo.tabulation.tabulate import tabulated, tabulated_together
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.tmaze import TMaze


class Line(World):
    """Walk to the goal, paying 1 a step. `slips(noise)` says whether a step fails."""

    observation_size, actions, step_limit = 1, Discrete(2), 200
    defaults = {"discount": 0.9}

    def __init__(self, start=0, goal=4, step_noise=0, slips=lambda noise: torch.tensor(False)):
        self.start, self.goal, self.step_noise, self.slips = start, goal, step_noise, slips

    def reset(self, noise):
        return {"at": torch.tensor(self.start), "moved": torch.tensor(False)}

    def observe(self, state):
        return state["at"].float()[None] / 10

    def step(self, state, action, noise):
        at = torch.where(self.slips(noise), state["at"], (state["at"] + 2 * action - 1).clamp(0, 6))
        return {"at": at, "moved": torch.tensor(True)}, -1.0, at == self.goal


class Judged(Line):
    def fitness(self, outcome):
        return outcome.state["at"] * 10.0 - outcome.steps

    def solved(self, outcome):
        return outcome.state["at"] == self.goal


class Branching(Line):
    def step(self, state, action, noise):
        at = state["at"] if noise[0] < 0.5 or action == 0 else state["at"] + 1
        return {**state, "at": at}, -1, bool(at == self.goal)


def number_of(world, at):
    return max(n for n in range(world.table.states) if world.original_state(n)["at"] == at)


def test_q_learning_reaches_the_optimum_of_a_tabulated_world():
    world = tabulated(Line())
    assert world.table.deterministic and world.table.states == 6
    assert world.optimum[:2] == (-4, 4) and world.defaults["discount"] == 0.9
    assert (measured(played(world=world, method="q_learning", runs=3))["best_steps"] == 4).all()


@pytest.mark.parametrize(
    ("size", "slips", "chance"),
    [
        (1, lambda noise: noise[0] < 0.2, 0.2),
        (1, lambda noise: (noise[0] > 0.7) & (noise[0] < 0.7005), 0.0005),
        (1, lambda noise: (noise[0] - 0.3).abs() < 0.001, 0.002),
        (1, lambda noise: (noise[0] * 7).long() % 2 == 0, 4 / 7),
        (2, lambda noise: (noise[0] < 0.3) & (noise[1] > 0.9), 0.03),
    ],
)
def test_the_chances_of_a_step_are_exact(size, slips, chance):
    world = tabulated(Line(step_noise=size, slips=slips))
    assert world.table.successors.shape[2] == 2
    assert world.optimum.steps == pytest.approx(4 / (1 - chance), abs=2e-5)


def test_a_threshold_may_depend_on_the_state():
    class Muddy(Line):
        def step(self, state, action, noise):
            at = state["at"] + action * (noise[0] >= state["at"] / 10)
            return {**state, "at": at}, -1.0, at == self.goal

    expected = sum(1 / (1 - at / 10) for at in range(4))
    assert tabulated(Muddy(step_noise=1)).optimum.steps == pytest.approx(expected, abs=2e-5)


def test_starts_keep_their_chances():
    class Scattered(Line):
        reset_noise = 2

        def reset(self, noise):
            return {"at": (noise[0] * 2).long() + (noise[1] < 0.1), "moved": torch.tensor(False)}

    world = tabulated(Scattered())
    places = [int(world.original_state(start)["at"]) for start in world.table.starts]
    assert dict(zip(places, world.table.start_probabilities, strict=True)) == pytest.approx(
        {0: 0.45, 1: 0.5, 2: 0.05}, abs=1e-6
    )


def test_a_step_that_branches_in_python_is_tabulated():
    assert tabulated(Branching(goal=2, step_noise=1)).optimum.steps == pytest.approx(4)


def test_fitness_solved_and_observe_see_the_original_state():
    world = tabulated(Judged())
    states = torch.tensor([number_of(world, 2), number_of(world, 4)], dtype=torch.int32)
    outcomes = Outcome(torch.zeros(2), torch.tensor([3, 5]), torch.tensor([False, True]), states)
    assert world.fitness(outcomes).tolist() == [17, 35]
    assert world.solved(outcomes).tolist() == [False, True]
    assert world.observe(states[0]).tolist() == pytest.approx([0.2])
    assert measured(played(world=world, method="q_learning", runs=2))["best_fitness"].tolist() == [36, 36]
    assert type(tabulated(Line())).solved is World.solved


def test_a_network_scores_the_same_on_the_table_as_on_the_world():
    network, weights = torch.nn.Linear(1, 2), torch.tensor([0.0, -1.0, 0.0, 0.25])
    agents = [Agent(network, world) for world in (Judged(), tabulated(Judged()))]
    first, second = (agent.judge(list(agent.episode(weights, torch.zeros(0), 0))[-1]).tolist() for agent in agents)
    assert first == second and first[2] == 200


def test_tasks_share_their_state_numbers():
    near = Line(start=0, goal=2)
    first, second, third = tabulated_together([near, Line(start=6, goal=1), near])
    assert first is third and first.table.states == second.table.states
    assert (first.optimum.steps, second.optimum.steps) == (2, 5)
    assert first.optimum.last_state == number_of(first, 2) == number_of(second, 2)


def test_a_clock_in_the_state_ends_at_the_step_limit():
    class Clock(Line):
        step_limit = 9

        def step(self, state, action, noise):
            return {**state, "at": state["at"] + 1}, action * 0.5, False

    world = tabulated(Clock())
    assert world.table.states == 10 and world.optimum.total_reward == 4.5


def test_a_learner_on_the_t_mazes_table_sees_the_hidden_cue():
    world = tabulated(TMaze(length=10))
    assert world.optimum[:2] == (1, 11)
    assert (measured(played(world=world, method="q_learning", runs=10))["best_return"] == 1).all()


def test_a_tabular_world_stays_as_it_is():
    corridor = Corridor()
    assert tabulated(corridor) is corridor


class Floating(Line):
    def reset(self, noise):
        return torch.zeros(1)


class Steered(Line):
    actions = Continuous(1)


class NoisyReward(Line):
    def step(self, state, action, noise):
        return state, noise[0], False


class Doubling(Line):
    def step(self, state, action, noise):
        return {**state, "at": state["at"] * 2 + action}, 0.0, False


@pytest.mark.parametrize(
    "world",
    [
        Floating(),
        Steered(),
        NoisyReward(step_noise=1),
        Doubling(),
        Line(step_noise=2, slips=lambda noise: noise[0] < noise[1]),
        Line(slips=lambda noise: torch.rand(()) < 1e-9),
        Line(slips=lambda noise: torch.tensor(random.random() < 1e-9)),
    ],
    ids=["floats", "continuous", "noisy reward", "endless", "slanted threshold", "torch.rand", "random"],
)
def test_no_table_rather_than_a_wrong_one(world):
    assert tabulated(world, max_states=5000) is None


def test_the_table_matches_the_world_step_by_step():
    original = Line(step_noise=1, slips=lambda noise: noise[0] < 0.25)
    world = tabulated(original)
    table = world.table
    for at, action in np.ndindex(4, 2):
        state, seen = number_of(world, at), {}
        for noise in torch.arange(0.125, 1, 0.25):
            reached = int(original.step(world.original_state(state), torch.tensor(action), noise[None])[0]["at"])
            seen[number_of(world, reached)] = seen.get(number_of(world, reached), 0) + 0.25
        listed = np.bincount(table.successors[state, action], table.probabilities[state, action])
        assert {reached: chance for reached, chance in enumerate(listed) if chance} == seen
