"""`Search` and the GA round and clip nothing that they were not asked to."""

import numpy as np
import pytest
import torch
from little_worlds import Lock, linear

import neuroevo
from neuroevo import Search, SettingError


def run(search, fitness, generations=40):
    for _ in range(generations):
        search.tell(fitness(search.ask()))
    return search


def bowl(weights):
    return -weights.double().square().sum(-1)


@pytest.mark.parametrize("selection", ["truncation", "tournament", "plus", "linear_ranking"])
@pytest.mark.parametrize(
    "told",
    [
        lambda values: 1e9 + values,
        lambda values: (1e9 + values).numpy(),
        lambda values: (1e9 + values).tolist(),
        lambda values: 1e-60 * values,
        lambda values: 1e60 * values,
        lambda values: 2**50 + (1e9 * values).long(),
    ],
    ids=["offset", "numpy", "list", "tiny", "huge", "int64"],
)
def test_only_the_order_of_the_fitness_counts(told, selection):
    search = run(Search(5, genome="real", selection=selection), lambda weights: told(bowl(weights)))
    assert bowl(search.best) > -0.05
    assert search.best_fitness.item() == told(bowl(search.best[None]))[0]


@pytest.mark.parametrize("make", [torch.tensor, np.array, np.ndarray.tolist])
def test_a_first_population_is_kept_as_it_is(make):
    first = np.random.default_rng(0).normal(100, 1, (20, 3))
    search = Search(3, first_population=make(first))
    np.testing.assert_array_equal(search.ask(), first.astype(np.float32))
    assert bowl(run(search, lambda weights: bowl(weights - 101)).best - 101) > -0.05


def test_bits_refuse_a_first_population_that_they_would_clip():
    with pytest.raises(SettingError, match="genome=bits holds only -4 to 4"):
        Search(3, genome="bits", first_population=torch.full((20, 3), 100.0))


def nudge(weights):
    return weights + 0.002 * torch.randn(weights.shape)


def test_a_small_mutation_of_ones_own_is_not_rounded_away():
    search = Search(3, mutation_kind=nudge, crossover=0, population=20)
    start = bowl(search.ask()).max()
    assert bowl(run(search, bowl).best) > start
    method = {"name": "ga", "mutation_kind": nudge, "crossover": 0, "population": 20}
    best = neuroevo.evolve(world=Lock, net=linear, method=method, runs=2, generations=10).curves()["best_fitness"]
    assert (best[:, -1] > best[:, 0]).all()


def test_bits_refuse_a_mutation_that_they_would_round_away():
    with pytest.raises(SettingError, match="rounds nearly all"):
        run(Search(3, genome="bits", mutation_kind=nudge), bowl)


def test_a_fitness_of_two_numbers_is_refused():
    search = Search(3, population=10)
    with pytest.raises(SettingError, match=r"shape \(10,\); got \(10, 2\)"):
        search.tell(torch.zeros(10, 2))
