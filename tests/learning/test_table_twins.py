"""Learners draw from a table through kernels, and networks through torch. Both must see one world."""

import numpy as np
import pytest
import torch

from neuroevo.tasks.policies import expected_outcome, greedy_episode
from neuroevo.worlds.table import draw_start, make_table, transition
from neuroevo.worlds.tabular import TabularWorld


@pytest.fixture(scope="module")
def table():
    generator, shape = np.random.default_rng(0), (6, 2, 3)
    return make_table(
        generator.integers(0, 6, shape),
        generator.normal(size=shape),
        generator.random(shape) < 0.2,
        [4, 0, 2],
        probabilities=generator.dirichlet(np.ones(3), shape[:2]),
        start_probabilities=[0.2, 0.7, 0.1],
    )


def test_transition_is_the_worlds_step(table):
    world = TabularWorld(table, step_limit=10)
    for state, action in np.ndindex(6, 2):
        for noise in torch.linspace(0.01, 0.99, 25):
            theirs = world.step(torch.tensor(state), torch.tensor(action), noise[None])
            assert transition(table, state, action, float(noise)) == tuple(part.item() for part in theirs)


def test_starts_are_drawn_as_the_worlds_reset_draws_them(table):
    world, stream = TabularWorld(table, step_limit=10), np.zeros(1, np.uint64)
    theirs = [int(world.reset(noise[None])) for noise in torch.linspace(0.005, 0.995, 100)]
    ours = [draw_start(table, stream) for _ in range(10_000)]
    assert np.bincount(theirs).tolist() == [70, 0, 10, 0, 20]
    assert np.bincount(ours) / 10_000 == pytest.approx(np.bincount(theirs) / 100, abs=0.015)


def test_the_exact_outcome_of_a_policy_is_the_mean_of_its_episodes(table):
    values, stream = np.random.default_rng(1).random((6, 2), np.float32), np.zeros(1, np.uint64)
    sampled = np.array([greedy_episode(table, values, draw_start(table, stream), 5, stream)[:2] for _ in range(10_000)])
    errors = sampled.mean(axis=0) - expected_outcome(table, values, 5, np.empty((2, 6)))
    assert (abs(errors) < 3.5 * sampled.std(axis=0) / 100).all()
