"""What all tabular methods report of their episodes."""

import math

import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.worlds.table import make_table
from neuroevo.worlds.tabular import TabularWorld

LEARNER = {"name": "q_learning", "epsilon": 1, "episodes_per_generation": 40}
EQL = {"name": "eql", "epsilon": 1, "population": 40}


def choice():
    return TabularWorld(make_table([[0, 0]], [[1, 3]], True, 0), step_limit=1)


@pytest.mark.parametrize("method", [LEARNER, EQL], ids=["learner", "eql"])
@pytest.mark.parametrize("failure", [math.nan, -math.inf])
def test_the_mean_fitness_leaves_out_failures_and_counts_them(method, failure):
    def curves(score):
        def fitness(outcome):
            return torch.where(outcome.total_reward > 2, 3.0, score)

        return played(world=choice(), method=method, fitness=fitness, runs=2, generations=3).stages[0].played

    failing, plain = curves(failure), curves(0.0)
    assert (failing["mean_fitness"] == 3).all() and (failing["best_fitness"] == 3).all()
    assert failing["left_out"] == pytest.approx(40 * (1 - plain["mean_fitness"] / 3), abs=1e-4)
    assert failing["left_out"].all() and not plain["left_out"].any()


@pytest.mark.parametrize("failure", [math.nan, -math.inf])
def test_an_episode_that_fails_keeps_its_own_score(failure):
    record = played(world=choice(), method="q_learning", fitness=lambda outcome: failure, runs=1, episodes=2)
    np.testing.assert_equal(record.stages[0].played["mean_fitness"], failure)
    assert (record.stages[0].played["left_out"] == 1).all()


A_MILLION_STEPS = TabularWorld(make_table([[0, 0]], 0.1, False, 0), step_limit=1_000_000)  # its optimum takes seconds


@pytest.mark.parametrize(
    "method",
    [
        "value_iteration",
        "q_learning",
        "monte_carlo",
        "model_transfer",
        {"name": "dyna_q", "planning_steps": 1},
        {"name": "policy_ga", "population": 2},
        {"name": "eql", "population": 2, "archive": 0},
    ],
    ids=str,
)
def test_a_million_small_rewards_add_up_to_six_digits(method):
    record = played(world=A_MILLION_STEPS, method=method, runs=1, generations=1, episodes=1)
    totals = record.tasks[0].optimal_return, *measured(record)["best_return"], record.stages[0].played["mean_fitness"]
    assert np.hstack([np.ravel(each) for each in totals]) == pytest.approx(100_000, abs=0.05)


def test_a_poor_policy_is_not_optimal_for_its_rewards_being_small():
    world = TabularWorld(make_table([[0, 0]], [[1e-7, 3e-7]], True, 0), step_limit=1)
    stage = played(world=world, method={"name": "q_learning", "epsilon": 0}, runs=20, episodes=1).stages[0]
    assert (stage.played["optimal"][:, 0] == (stage.scores[1] > 2e-7)).all() and not stage.played["optimal"].all()


def test_a_poor_population_is_not_optimal_for_its_rewards_being_small():
    world = TabularWorld(make_table([[0] * 4], [[1e-7, 1e-7, 1e-7, 3e-7]], True, 0), step_limit=1)
    curves = played(world=world, method={"name": "policy_ga", "population": 2}, runs=20, generations=1).stages[0].curves
    assert (curves["optimal"] == (curves["best_fitness"] > 2e-7)).all() and not curves["optimal"].all()
