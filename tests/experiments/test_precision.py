"""Jobs compute in float32 whatever torch's default is, and refuse a fitness that float32 would turn into ties."""

import numpy as np
import pytest
import torch
from environments import toy
from torch import nn

import neuroevo
from neuroevo import Continuous, Discrete, SettingError, World

SMALL = {"runs": 1, "generations": 2, "method": {"name": "ga", "population": 6}}


class Bowl(World):
    """Pays `pay` of the action, once."""

    observation_size, actions, step_limit, reset_noise = 1, Continuous(1), 1, 1

    def __init__(self, pay=lambda x: -(x**2), start=1.0):
        self.pay, self.start = pay, start

    def reset(self, noise):
        return torch.zeros(1) + self.start

    def step(self, state, action, noise):
        return action, self.pay(action[0]), True


class Doors(World):
    observation_size, actions, step_limit = 1, Discrete(3), 1

    def reset(self, noise):
        return torch.ones(1, dtype=torch.int64)

    def observe(self, state):
        return state / 1

    def step(self, state, action, noise):
        return state, 1e9 + action.double(), True


BLURRED = {
    "float64": lambda x: 1e9 - x.double() ** 2,
    "a smaller constant": lambda x: 1e6 - x.double() ** 2,
    "a Python float": lambda x: 1e9 - float(x) ** 2,
    "NumPy": lambda x: 1e9 - np.square(x.numpy(), dtype=float),
    "int64": lambda x: 10**9 - (10 * x**2).long(),
    "tiny differences": lambda x: 1 - 1e-9 * x.double() ** 2,
    "beyond float32": lambda x: 1e60 * x.double() ** 2,
    "only for some": lambda x: torch.where(x > 0, 1e9 - x.double() ** 2, 0),
}


@pytest.mark.parametrize("where", ["reward", "fitness"])
@pytest.mark.parametrize("pay", BLURRED)
def test_scores_that_float32_would_tie_are_refused_at_once(pay, where, tmp_path):
    as_fitness = {"world": Bowl(), "fitness": lambda outcome: BLURRED[pay](outcome.state[0])}
    with pytest.raises(SettingError, match=r"rank fitness in float32.*take the constant out"):
        neuroevo.evolve(**as_fitness if where == "fitness" else {"world": Bowl(BLURRED[pay])}, **SMALL, output=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {"world": Doors, "method": "value_iteration"},
        {"world": toy(pay=lambda self, action: 1e9 + action)},
        {"world": "cartpole", "fitness": lambda outcome: 1e12 + outcome.steps.double()},
        {"world": {"name": "gym", "id": "CartPole-v1"}, "fitness": lambda outcome: 1e12 + outcome.steps.double()},
    ],
)
def test_such_scores_are_refused_in_any_kind_of_job(settings):
    with pytest.raises(SettingError, match="rank fitness in float32"):
        neuroevo.evolve(runs=1, **settings)


@pytest.mark.parametrize(
    "pay",
    [
        lambda x: 100 - x.double() ** 2,
        lambda x: -1e9 * x.double() ** 2,
        lambda x: 1e9 + 0.1 + 0 * x.double(),
        lambda x: -(float(x) ** 2) - 1e9 * (x < 0).item(),
        lambda x: (1e9 - x.double() ** 2).float(),
    ],
    ids=["a modest constant", "a large scale", "flat", "a large penalty", "rounded on purpose"],
)
def test_other_wide_scores_are_played(pay):
    assert neuroevo.evolve(world=Bowl(pay), **SMALL).record.finished


@pytest.fixture
def in_float64():
    def call(function):
        torch.set_default_dtype(torch.float64)
        result = function()
        assert torch.get_default_dtype() == torch.float64
        return result

    yield call
    torch.set_default_dtype(torch.float32)


class Recalling(nn.RNNCell):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)

    def initial_memory(self):
        return torch.zeros(self.hidden_size)

    def forward(self, observation, memory):
        return (super().forward(observation, memory),) * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"net": "elman", "case": "A"},
        {"world": Bowl, "net": Recalling, "case": [{}, {"start": -1.0}]},
        {"world": Bowl, "net": Recalling, "engine": "torch", "method": {"name": "snes", "population": 6}},
    ],
)
def test_a_default_of_float64_changes_no_result(settings, in_float64, tmp_path, caplog):
    expected = neuroevo.evolve(**SMALL | settings)
    results = in_float64(lambda: neuroevo.evolve(**SMALL | settings, output=tmp_path))
    assert torch.equal(results.solution(), expected.solution())
    assert np.array_equal(results.matrix(), expected.matrix())
    assert {each.dtype for each in results.controller().parameters()} == {torch.float64}
    assert "dtype=torch.float64" in caplog.text


def test_a_module_that_was_made_in_float64_is_a_start(in_float64):
    network = in_float64(lambda: nn.Linear(1, 1))
    results = neuroevo.evolve(world=Bowl, net=network, **SMALL)
    with torch.no_grad():
        first, best = (-float(each(torch.ones(1)).tanh() ** 2) for each in (network, results.controller()))
    assert first <= best == pytest.approx(results.measures()["best_fitness"][0], abs=1e-6)
