"""States, memories and scores in the forms that people write them in."""

import numpy as np
import pytest
import torch
from agents import draws_for
from torch import nn

import neuroevo
from neuroevo import Discrete, SettingError, World
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.genomes.codecs import Real

ALWAYS_RIGHT = np.array([[[0, 0, 0, 1]]], np.float32)


class Walk(World):
    """Earns its position less its fuel. `first` and `later` pack the two into a state, and `unpack` undoes both."""

    observation_size, actions, step_limit = 1, Discrete(2), 3

    def __init__(self, first, later, unpack=tuple):
        self.first, self.later, self.unpack = first, later, unpack

    def reset(self, noise):
        return self.first(torch.tensor(0), torch.tensor(10))

    def observe(self, state):
        return self.unpack(state)[0][None] / 1

    def step(self, state, action, noise):
        position, fuel = self.unpack(state)
        return self.later(position + action, fuel - 1), position - fuel, False


FORMS = {
    "keys in another order": Walk(
        lambda x, fuel: {"x": x, "fuel": fuel},
        lambda x, fuel: {"fuel": fuel, "x": x},
        lambda state: (state["x"], state["fuel"]),
    ),
    "a tuple, then a list": Walk(lambda *both: both, lambda *both: list(both)),
    "a list, then a tuple": Walk(lambda *both: list(both), lambda *both: both),
}


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize("form", FORMS)
def test_a_state_may_come_back_in_another_container(form, engine):
    agent = Agent(nn.Linear(1, 2), FORMS[form])
    assert make_engine(agent, Real(), engine).play(ALWAYS_RIGHT, draws_for(agent, 1)).total_reward == -24


@pytest.mark.parametrize("form", FORMS)
def test_a_state_in_another_container_still_has_a_table(form):
    assert neuroevo.evolve(world=FORMS[form], method="value_iteration").record.tasks[0].optimal_return == -24


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_a_state_may_drift_to_a_wider_type(dtype):
    world = Walk(lambda *both: torch.stack(both), lambda *both: torch.stack(both).to(dtype) + 0.5)
    assert neuroevo.evolve(world=world, runs=1, generations=2).measures()["best_fitness"][0] == -24


def test_a_state_that_gains_a_key_is_refused_with_the_keys():
    world = Walk(lambda x, fuel: {"x": x, "fuel": fuel}, lambda x, fuel: {"x": x, "gas": fuel}, lambda s: [*s.values()])
    with pytest.raises(SettingError, match="the keys gas, x, but was given the keys fuel, x"):
        neuroevo.evolve(world=world, runs=1, generations=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"engine": "auto"},
        {"engine": "torch"},
        {"method": "policy_ga"},
        {"method": "policy_ga", "world": FORMS["a tuple, then a list"]},
        {"world": {"name": "gym", "id": "CartPole-v1"}},
    ],
)
@pytest.mark.parametrize("pack", [tuple, torch.stack])
def test_a_fitness_of_two_numbers_is_refused(pack, settings):
    with pytest.raises(SettingError, match=r"fitness must be one number.*combine"):
        neuroevo.evolve(fitness=lambda end: pack([end.total_reward, end.steps / 1]), runs=1, generations=1, **settings)
