"""Whole jobs in worlds that reach awkward numbers, which evolution seeks out if they pay wrongly."""

import math

import pytest
import torch

import neuroevo


class Late(neuroevo.World):
    """Pays `function(x)` once, at a step beyond those that the fused engine checks against torch."""

    observation_size, actions, step_limit = 1, neuroevo.Discrete(2), 6

    def __init__(self, function, x):
        self.function, self.x = function, x

    def reset(self, noise):
        return torch.zeros(1)

    def step(self, state, action, noise):
        is_last = state[0] == self.step_limit - 1
        paid = self.function(torch.where(is_last, self.x, 1.0))
        return state + 1, torch.where(is_last, paid.nan_to_num(-1.0, 1e30, -1e30), 0.0), False


EXTREMES = {
    "sin": (torch.sin, 1e9),
    "tanh": (lambda x: -torch.log(1 - x.tanh() ** 2), 8.0),
    "floor_divide": (lambda x: 1 // (x - 2), 2.0),
    "softmax": (lambda x: torch.stack([x, x * 0]).softmax(0).log()[0], -94.0),
    "hypot": (lambda x: torch.hypot(x, x), 1e24),
    "addmm": (lambda x: torch.addmm(x, torch.ones(1, 1), torch.ones(1, 1), beta=0).sum(), math.nan),
}


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize(("function", "x"), EXTREMES.values(), ids=EXTREMES)
def test_a_job_is_paid_what_eager_torch_computes(function, x, engine):
    results = neuroevo.evolve(world=Late(function, x), net="mlp", engine=engine, runs=1, generations=1)
    assert results.curves(condition="scratch")["best_fitness"].item() == pytest.approx(
        float(function(torch.tensor(x)).nan_to_num(0, 1e30))
    )
