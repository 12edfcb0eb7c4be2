"""ES and ARS, against their papers' updates."""

import numpy as np
import pytest
import scipy.stats
import torch

import neuroevo
from neuroevo.core.streams import run_keys
from neuroevo.experiments.job import Job
from neuroevo.genomes.codecs import Real
from neuroevo.genomes.weights import unflatten
from neuroevo.optimisers.es import centred_ranks
from neuroevo.optimisers.interface import Generation, Space
from neuroevo.optimisers.operators.gaussian import add_normal


def step(search, fitness):
    """The samples' offsets from the centre, and how far the centre moves."""
    before = search.ask().double()
    search.tell(fitness)
    return (before - before.mean(0)).numpy(), (search.ask().double().mean(0) - before.mean(0)).numpy()


FITNESS = np.array([3.0, 1.0, 8.0, 2.0, 2.0, 7.0, 0.0, 2.0])


@pytest.mark.parametrize("shaping", ["standardised", "ranked"])
def test_es_follows_the_gradient_estimate(shaping):
    search = neuroevo.Search(5, method="es", population=8, sigma=0.2, centre_rate=0.3, shaping=shaping)
    offsets, moved = step(search, FITNESS)
    np.testing.assert_allclose(offsets[:4], -offsets[4:], atol=1e-6)
    shaped = scipy.stats.zscore(FITNESS) if shaping == "standardised" else (scipy.stats.rankdata(FITNESS) - 1) / 7 - 0.5
    np.testing.assert_allclose(moved, 0.3 * shaped @ (offsets / 0.2) / (8 * 0.2), atol=1e-5)


def test_its_adam_is_torchs():
    search, centre = neuroevo.Search(5, method="es", population=8, update="adam"), torch.zeros(5, dtype=torch.float64)
    adam = torch.optim.Adam([centre], lr=0.05, maximize=True)
    for turn in range(4):
        fitness = np.roll(FITNESS, turn)
        centre.grad = torch.tensor(scipy.stats.zscore(fitness) @ step(search, fitness)[0] / (8 * 0.1**2))
        adam.step()
    np.testing.assert_allclose(search.ask().mean(0), centre, atol=1e-5)


def test_ars_steps_along_the_best_directions():
    search = neuroevo.Search(5, method="ars", population=8, directions_kept=2, sigma=0.2, centre_rate=0.3)
    offsets, moved = step(search, FITNESS)
    expected = 0.3 / (2 * np.std([8, 0, 1, 7])) * ((8 - 0) * offsets[2] + (1 - 7) * offsets[1]) / 0.2
    np.testing.assert_allclose(moved, expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{"method": "es"}, {"method": "es", "shaping": "ranked"}, {"method": "ars"}])
def test_a_flat_fitness_moves_nothing_and_failures_repel(settings):
    search = neuroevo.Search(3, population=2, **settings)
    assert not step(search, [0.1, 0.1])[1].round(6).any()
    for fitness in ([np.nan, -5], [-np.inf, -5], [5, np.inf]):
        offsets, moved = step(search, fitness)
        assert moved @ offsets[1] > 0


def test_ranks_share_ties_as_scipys_do():
    scores = np.random.default_rng(0).integers(6, size=(50, 11)).astype(np.float32)
    np.testing.assert_allclose(centred_ranks(scores), (scipy.stats.rankdata(scores, axis=1) - 1) / 10 - 0.5, atol=1e-6)


def test_the_noise_is_normal_and_independent_in_every_gene():
    genomes = np.zeros((2, 10_000, 7), np.float32)
    add_normal(genomes, 2.0, Generation(Space(Real(), 7), run_keys(0, 2), 0))
    assert scipy.stats.kstest(genomes.ravel() / 2, "norm").pvalue > 0.01
    np.testing.assert_allclose(np.cov(np.hstack(genomes).T), 4 * np.eye(14), atol=0.2)


def test_a_fresh_network_has_lecuns_weights_and_no_biases():
    job = Job(world="acrobot", method="es", net={"hidden": [100, 50]})
    centre = job.method.begin(job.outline(0), run_keys(0, 20), None)["centre"]
    for name, weights in unflatten(job.controller, torch.from_numpy(centre)).items():
        deviation = 0 if name.endswith("bias") else weights.shape[-1] ** -0.5
        assert (weights.std(), weights.abs().max()) == pytest.approx((deviation, 2.2737 * deviation), rel=0.04)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": {"name": "es", "population": 7}}, "must be even"),
        ({"method": {"name": "es", "learning_rate": 0.1}}, "method.centre_rate"),
        ({"method": {"name": "ars", "directions_kept": 51}}, "only 50 directions"),
        ({"method": "es", "genome": "bits"}, "real numbers"),
        ({"method": {"name": "es", "stop_when_solved": True, "solution": "centre"}}, "solution=best"),
        ({"method": "cmaes", "genome": {"draw": "lecun"}}, "leave out genome.draw"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(neuroevo.SettingError, match=message):
        Job(world="cartpole", **settings)
