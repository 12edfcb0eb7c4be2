"""A table has the chances that a count over every value of the noise gives, or there is no table."""

import bisect
import math
import random

import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Discrete, World
from neuroevo.tabulation.tabulate import tabulated, tabulated_together

EVERY_VALUE = (torch.arange(2**23) + 0.5) / 2**23


class Gamble(World):
    """The safe action pays 1. The risky one pays 2, or -9,998 if it `fails`."""

    observation_size, actions, step_limit = 1, Discrete(2), 1

    def __init__(self, fails, step_noise=1):
        self.fails, self.step_noise = fails, step_noise

    def reset(self, noise):
        return torch.zeros(1, dtype=torch.int64)

    def observe(self, state):
        return state.float()

    def step(self, state, action, noise):
        return state, torch.where(action == 0, 1.0, 2.0 - 10_000 * torch.as_tensor(self.fails(noise))), True


def chance_to_fail(fails, size=1):
    (world,) = tabulated_together([Gamble(fails, size)], needed=True)
    return float(world.table.probabilities[0, 1] @ (world.table.rewards[0, 1] < 0))


def counted(fails):
    return int(fails(EVERY_VALUE[None]).sum()) / 2**23


def test_a_rare_loss_at_the_peak_of_a_curve_counts_in_the_optimum():
    record = played(world=Gamble(lambda noise: (3 * noise[0]).sin() > 0.99999), method="value_iteration")
    assert record.tasks[0].optimal_return == measured(record)["best_return"] == 1


@pytest.mark.parametrize(
    "fails",
    [
        lambda noise: (3 * noise[0]).sin() > 0.99999,
        lambda noise: (40 * noise[0] + 1).cos() < -0.9999,
        lambda noise: (noise[0] - 0.3).abs() < 1e-4,
        lambda noise: (-((noise[0] - 0.3) ** 2) * 1e8).exp() > 0.5,
        lambda noise: noise[0] * 16 % 1 > 0.999,
        lambda noise: 1 / (noise[0] - 0.3) > 1e4,
        lambda noise: noise[0] == EVERY_VALUE[1_234_567],
        lambda noise: ((noise[0] - 0.3) * 1e4).acos() < 3,
        lambda noise: noise[0].clone().sub_(0.3).abs_().mul_(1e4).clamp(max=1).int() == 0,
    ],
    ids=["peak", "troughs", "window", "bell", "remainder", "pole", "one value", "domain", "in place"],
)
def test_a_narrow_outcome_has_the_chance_that_counting_gives(fails):
    assert chance_to_fail(fails) == counted(fails) > 0


@pytest.mark.parametrize("seed", range(6))
def test_random_curves_have_the_chance_that_counting_gives(seed):
    choose = random.Random(seed)
    bends = choose.choices([torch.sin, torch.cos, torch.abs, torch.square, torch.frac, torch.tanh, torch.relu], k=3)
    lines = [(choose.uniform(-3, 3), choose.uniform(-1, 1)) for _ in bends]

    def curve(noise):
        value = noise[0]
        for bend, (slope, offset) in zip(bends, lines, strict=True):
            value = bend(slope * value + offset)
        return value

    near_the_top = float(curve(EVERY_VALUE[None, ::64]).quantile(0.9995))

    def fails(noise):
        return curve(noise) >= near_the_top

    assert chance_to_fail(fails) == pytest.approx(counted(fails), abs=1e-6)


@pytest.mark.parametrize(
    ("size", "fails", "chance"),
    [
        (2, lambda noise: ((noise - 0.3).abs() < 0.01).all(), 0.02**2),
        (2, lambda noise: (noise[1] - torch.where(noise[0] < 0.001, 0.2, 5.0)).abs() < 0.01, 0.001 * 0.02),
        (3, lambda noise: noise[0] < 0.01 and noise[1] > 0.9 and 0.3 < noise[2] < 0.31, 1e-5),
    ],
    ids=["spot", "moved threshold", "nested branches"],
)
def test_numbers_of_the_noise_may_depend_on_each_other(size, fails, chance):
    assert chance_to_fail(fails, size) == pytest.approx(chance, rel=1e-3)


@pytest.mark.parametrize(
    "fails",
    [
        lambda noise: abs(noise[0].item() - 0.3) < 1e-4,
        lambda noise: 0.2999 < float(noise[0]) < 0.3001,
        lambda noise: bisect.bisect([0.2999, 0.3001], noise.tolist()[0]) == 1,
        lambda noise: abs(noise.numpy()[0] - 0.3) < 1e-4,
        lambda noise: np.searchsorted([0.2999, 0.3001], float(np.asarray(noise)[0])) == 1,
        lambda noise: math.floor(3 * noise) == 0 and torch.tensor(noise.item()) < 2e-4,
        lambda noise: math.cos(noise[0] - 0.3) > math.cos(1e-4),
    ],
)
def test_noise_is_followed_through_python(fails):
    assert chance_to_fail(fails) == pytest.approx(2e-4, rel=1e-3)
    assert "float" not in globals() and math.__class__ is bisect.__class__


def test_a_rare_start_is_found():
    class RareStart(Gamble):
        reset_noise = 1

        def reset(self, noise):
            return ((3 * noise).sin() > 0.99999).long()

    chances = tabulated(RareStart(lambda noise: False)).table.start_probabilities
    assert chances[1] == pytest.approx(counted(lambda noise: (3 * noise[0]).sin() > 0.99999))


def written_into(noise):
    both = torch.zeros(2)
    first = both[0]
    both += noise[0]
    return (first - 0.3).abs() < 1e-4


@pytest.mark.parametrize(
    ("fails", "cause"),
    [
        (lambda noise: noise[0] * (0.6 - noise[0]) > 0.0899999, "`mul` of two numbers"),
        (lambda noise: ((noise - 0.3) ** 2).sum() < 1e-6, "through `sum`"),
        (lambda noise: torch.sinc(noise[0] - 0.3) > 0.999999, "through `sinc`"),
        (lambda noise: math.gamma(1 + noise[0]) < 0.8857, "function of Python's"),
        (lambda noise: noise.view(torch.int32)[0] % 1000 == 1, "bits of the noise"),
        (lambda noise: (noise.new_tensor(noise[0].item()) - 0.3).abs() < 1e-4, "through `new_tensor`"),
        (written_into, "into another tensor"),
    ],
)
def test_noise_that_could_hide_an_outcome_gives_no_optimum_and_its_line_is_named(fails, cause):
    assert tabulated(Gamble(fails, 2)) is None
    with pytest.raises(SettingError, match=rf"test_exact_noise.py, line \d+, .*{cause}"):
        played(world=Gamble(fails, 2), method="value_iteration")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_noise_in_a_scripted_function_gives_no_table():
    @torch.jit.script
    def fails(noise):
        return (noise[0] - 0.3).abs() < 1e-4

    assert tabulated(Gamble(fails)) is None
