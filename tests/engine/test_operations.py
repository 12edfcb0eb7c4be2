"""Each supported operation, compiled, against eager torch on the same inputs."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from neuroevo import Continuous, World
from neuroevo.core.streams import run_keys
from neuroevo.engine.agent import Agent
from neuroevo.engine.fused import machine_code
from neuroevo.engine.fused.engine import FusedEngine
from neuroevo.engine.noise import draw_episodes
from neuroevo.genomes.codecs import Real

SAMPLES = 40
TABLE = torch.arange(35.0).reshape(5, 7) ** 1.5
LARGE_TABLE = torch.arange(3000, dtype=torch.int32).reshape(1000, 3) * 7919 + 2**24 + 1


class Probe(World):
    """One step that applies `function` to noise in (-4, 4), and keeps the results as its state."""

    observation_size, actions, step_limit = 1, Continuous(1), 1

    def __init__(self, function, size):
        self.function, self.reset_noise = function, size

    def reset(self, noise):
        x = 8 * noise - 4
        return x, [torch.zeros_like(result) for result in self.function(torch.linspace(-1, 1, len(noise)))]

    def observe(self, state):
        return torch.zeros(1)

    def step(self, state, action, noise):
        return (state[0], list(self.function(state[0].clone()))), 0.0, False


def assert_compiles_faithfully(function, size):
    engine = FusedEngine(Agent(nn.Linear(1, 1), Probe(function, size)), Real())
    draws = draw_episodes(run_keys(1, SAMPLES), 0, 0, 1, size)
    moments = engine.endings(np.zeros((SAMPLES, 1, 2), np.float32), draws)
    for noise, moment in zip(draws.starts[:, 0], moments, strict=True):
        position = size
        for index, expected in enumerate(function(8 * torch.from_numpy(noise) - 4)):
            got, position = moment[position : position + expected.numel()], position + expected.numel()
            tolerance = 2e-5 if expected.is_floating_point() else 0
            np.testing.assert_allclose(
                got, expected.flatten().double(), tolerance, tolerance / 4, err_msg=f"result {index}"
            )


def arithmetic(x):
    y = x.flip(0)
    return (
        *(x + y, x - 2, 2 - x, x * y, x / y, 1 / x, -x, x.abs(), x.sign(), x.floor(), x.ceil(), x.round(), x.trunc()),
        *(x.frac(), x % 1.5, x % -1.5, x.fmod(1.5), x // 1.5, x**2, x**3, x**-2, x**0, x.abs() ** 0.5, x.abs() ** 1.7),
        *(0.8**x, x ** y.round(), x.abs().rsqrt(), torch.add(x, y, alpha=3), torch.lerp(x, y, 0.3), torch.hypot(x, y)),
        *(torch.addcmul(x, x, y, value=2), torch.div(x, 0.7, rounding_mode="trunc"), x.square(), torch.copysign(x, y)),
    )


def elementary_functions(x):
    return (
        *((20 * x).exp(), x.expm1(), (x / 1e4).expm1() * 1e4, x.exp2(), x.log(), (x * 1e-39).log(), (x * 0).log()),
        *(x.abs().log2(), x.abs().log10(), x.log1p(), (30 * x).sin(), (30 * x).cos(), (x / 3).tan(), x.atan(), x.erf()),
        *((x / 4).asin(), (x / 4).acos(), torch.atan2(x, x.flip(0)), torch.atan2(x * 0, x), x.sinh(), x.cosh()),
        *((5 * x).tanh(), (30 * x).sigmoid(), x.sqrt(), x.deg2rad()),
    )


def activations(x):
    layers = nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.ELU, nn.SELU, nn.CELU, nn.GELU, nn.SiLU, nn.Mish, nn.Softplus
    more = nn.Softsign, nn.Hardtanh, nn.Hardsigmoid, nn.Hardswish, nn.LogSigmoid, nn.Tanhshrink
    return (
        *(layer()(x) for layer in (*layers, *more)),
        *(F.gelu(x, approximate="tanh"), F.relu(x.clone(), inplace=True), x.softmax(0), x.log_softmax(0)),
        *(
            F.layer_norm(x, x.shape),
            F.layer_norm(x, x.shape, x.flip(0), x),
            F.normalize(x, dim=0),
            F.dropout(x, 0.5, False),
        ),
        F.prelu(x[None], torch.tensor([0.2])),
    )


def choices(x):
    y, undefined = x.flip(0), x.sqrt()
    return (
        *(x > y, x <= 1, x == x.max(), x != y, (x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(x > 0)),
        *(
            torch.logical_and(x > 1, y),
            torch.logical_not(x.round()),
            torch.where(x > 0, y, 0.0),
            torch.where(x > 0, 1, -1),
        ),
        *(
            x.clamp(-1, 2),
            x.clamp(min=y),
            x.clamp(max=0.5),
            torch.maximum(x, y),
            torch.min(x, y),
            x.masked_fill(y > 0, 9),
        ),
        *(undefined.isnan(), undefined.isfinite(), undefined.nan_to_num(7), undefined.clamp(0, 1), undefined.max()),
        *(undefined.argmax(), (x > 0) + (y > 0), (x > 0) * y, (x > 0).float(), x.bool()),
    )


def integers(x):
    i, j = (x * 1000).long(), (x.flip(0) * 3).long()
    odd = 2 * j + 1
    return (
        *(i + j, i - j, i * j, -i, i.abs(), i // odd, i % odd, i.fmod(odd), torch.div(i, odd, rounding_mode="trunc")),
        *(i / odd, i & 12, i | j, i ^ j, ~i, i >> 2, i << 3, i.clamp(-5, 5), i.sign(), i.float(), i.sum(), j**2),
        *(i * 100_003 + 1, i + 0.5, i > 0.5, i.max(), i.int() * 1_000_000_007, F.one_hot(j[0] % 3, 3), j.cumsum(0)),
    )


def reductions(x):
    grid = x.reshape(2, -1)
    return (
        *(x.sum(), x.mean(), x.max(), x.min(), x.argmax(), x.argmin(), x.round().argmax(), (x / 2).prod(), x.var()),
        *(x.std(correction=0), x.norm(), x.norm(1), torch.linalg.norm(grid, math.inf, dim=1), x.logsumexp(0)),
        *((x > 3).any(), (x > -3).all(), (x > 0).sum(), grid.sum(0), grid.mean(1, keepdim=True), grid.amax(0)),
        *(*grid.max(1), *grid.min(0, keepdim=True), grid.argmax(1), (grid > 0).any(0), grid.cumsum(1), x[0].sum()),
    )


def products(x):
    grid, weights = x.reshape(2, -1) / 4, torch.linspace(-1, 1, 3 * len(x)).reshape(3, -1)
    return (
        *(x @ x, weights @ x, x @ weights.T, grid @ grid.T, grid.T @ grid, torch.outer(x[:2], x[:3])),
        *(F.linear(x, weights, x[:3]), torch.einsum("ij,ij->i", grid, grid), grid[None] @ grid.T[None]),
    )


def shapes(x):
    grid = x.reshape(2, -1)
    return (
        *(torch.cat([x, torch.ones(2), x[:1].long()]), torch.stack([x, -x], 1), grid.T.reshape(-1), x.roll(1), x[::2]),
        *(x.repeat(2), x[:1].expand(3), *x.chunk(2), *grid.unbind(1)[:2], F.pad(x, (1, 2), value=3.0), x[[2, 0]]),
        *(torch.tensor([x[0], x[1] * 2, 3.0]), x.new_tensor([x[1], 1]), torch.zeros_like(x) + x.new_ones(1), x.diff()),
    )


def lookups(x):
    row, column, rows = (x[0] + 4).long() % 5, x[1].long(), (x[:3] + 4).long() % 5
    grid, place = x.reshape(2, -1), (x[2] > 0).long()
    return (
        *(
            TABLE[row],
            TABLE[row, column],
            TABLE[:, column],
            TABLE[..., column],
            TABLE[row, 2:4],
            TABLE[rows],
            x[column],
        ),
        *(TABLE[rows, rows], TABLE[:, rows], TABLE[row, rows], TABLE.T[column], LARGE_TABLE[(x[0] * 200).long()]),
        *(grid[place], grid[:, place], grid[place, place], F.embedding(row, TABLE), TABLE.index_select(1, rows)),
        *(x.gather(0, rows), TABLE.gather(1, rows[:, None]), (TABLE > 50)[row, column]),
    )


def assignments(x):
    place, results = (x[0] + 4).long() % 4, [x.clone() for _ in range(7)]
    results[0][1] = x[0] * 2
    results[1][x > 0] = 0.5
    results[2][place] = 7
    results[3][place] += x[1]
    results[4][1:3] *= 2
    results[5].clamp_(-1, 1).add_(x).mul_(2)
    results[6].reshape(2, -1)[:, place % 2] = x[:2]
    built, count = torch.zeros(4), place.clone()
    built[2], built[[0, 1]] = x[3], x[:2]
    count |= 8
    return *results, built, count, torch.zeros(4).scatter(0, place[None], 1.0)


GROUPS = (
    arithmetic,
    elementary_functions,
    activations,
    choices,
    integers,
    reductions,
    products,
    shapes,
    lookups,
    assignments,
)


@pytest.mark.parametrize("function", GROUPS)
def test_unrolled_operations_match_torch(function):
    assert_compiles_faithfully(function, 6)


@pytest.mark.parametrize("function", [choices, integers, reductions, products, shapes, lookups, assignments])
def test_looped_operations_match_torch(function):
    assert_compiles_faithfully(function, 134 if function in (reductions, products) else 14)


def test_lookups_and_narrow_vectors_match_torch_without_avx512(monkeypatch):
    if "+avx512f" in machine_code._host()[1]:
        monkeypatch.setattr(machine_code, "_host", lambda: ("haswell", ""))
    assert_compiles_faithfully(lambda x: (*lookups(x), x.tanh(), x.floor(), x.round(), x % 2), 6)
