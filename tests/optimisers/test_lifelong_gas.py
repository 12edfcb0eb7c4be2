"""`memory_ga`, `focusing_ga`, and what the GA has for the lifelong benchmark."""

import numpy as np
import pytest
import torch

import neuroevo
from neuroevo.optimisers.memory_ga import store

HERE, THERE = torch.full((6,), 4.0), torch.full((6,), -4.0)


def climb(search, goal, generations):
    """The distance to the goal of each generation's best genome."""
    distances = []
    for _ in range(generations):
        distance = (search.ask() - goal).norm(dim=-1)
        search.tell(-distance)
        distances.append(distance.min().item())
    return distances


@pytest.mark.parametrize("archive", [0, 4, 200])
def test_the_archive_brings_back_an_earlier_task_at_once(archive):
    search = neuroevo.Search(6, method="memory_ga", population=32, archive=archive, store_every=20 if archive else None)
    assert climb(search, HERE, 60)[-1] < 0.1
    assert climb(search, THERE, 300)[-1] < 0.1
    assert (min(climb(search, HERE, 4)) < 0.3) == bool(archive)
    assert len(search.ask()) == 32


def test_a_full_memory_gives_up_the_older_of_its_most_similar_pair():
    memory, stored = np.zeros((3, 1), np.float32), 0
    for value in (0, 10, 10, 20, 11, 40):
        stored = store(memory, stored, np.float32([value]))
    assert (stored, memory[:, 0].tolist()) == (3, [0, 11, 40])


def test_children_mutate_at_scales_spread_evenly_in_the_logarithm():
    search = neuroevo.Search(400, method="memory_ga", population=2000, parents=0)
    parent, *children = search.ask()
    scales = (torch.stack(children) - parent).std(dim=1).log10()
    np.testing.assert_allclose(scales.quantile(torch.linspace(0, 1, 5)), np.linspace(-2, 0, 5), atol=0.08)


def test_on_a_plateau_the_best_stays_and_the_other_parents_drift():
    search = neuroevo.Search(3, method="memory_ga", population=32, archive=0)
    first = search.ask()
    for _ in range(10):
        search.tell(np.zeros(32))
    assert torch.equal(search.ask()[0], first[0])
    assert not np.isin(search.ask()[1:4], first).any()


@pytest.mark.parametrize(("ties", "survivors"), [("children", {0}), ("random", range(5, 20))])
def test_children_can_win_the_gas_ties(ties, survivors):
    settings = {"population": 50, "selection": "plus", "parents": 0.5, "mutation": 1, "crossover": 0, "ties": ties}
    search = neuroevo.Search(3, genome="real", **settings)
    search.tell(np.zeros(50))
    parents = search.ask()[:25]
    search.tell(np.zeros(50))
    assert np.isin(search.ask()[:25, 0], parents[:, 0]).sum() in survivors


def test_the_gas_centre_is_the_mean_of_its_parents():
    method, seen = {"name": "ga", "population": 10, "solution": "centre"}, []
    settings = {"world": "pendulum", "genome": "real", "runs": 1, "generations": 2}
    results = neuroevo.evolve(method=method, on_generation=seen.append, **settings)
    torch.testing.assert_close(results.solution(), seen[-1].genomes[0, seen[-1].fitness[0].topk(2).indices].mean(0))


def test_the_search_narrows_while_the_mean_is_worse_than_the_parents():
    search = neuroevo.Search(400, method="focusing_ga", population=16)
    for _ in range(10):
        search.tell(np.r_[np.ones(15), 0])
    parents, children, mean = search.ask().split([8, 7, 1])
    torch.testing.assert_close(mean[0], parents.mean(0))
    distances, nearest = (children[:, None] - parents).std(dim=2).min(dim=1)
    np.testing.assert_allclose(distances, [0.5] * 2 + [0.5 * np.exp(-0.9)] * 5, rtol=0.12)
    assert not nearest[2:].any()  # a share of exp(-2.7) is the best parent alone


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"parents": 0.9}, "no room for children"), ({"min_sigma": 2}, "above"), ({"recalled": 0}, "archive=0")],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(neuroevo.SettingError, match=message):
        neuroevo.Search(3, method="memory_ga", **settings)
