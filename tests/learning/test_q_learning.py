import numpy as np
import pytest
from playing import measured, played

from neuroevo.learning.temporal_difference import Rates, explore, learning_episode, update
from neuroevo.worlds.table import make_table

# From an independent implementation, over 10,000 runs: (mean, sd) of the steps in 100 episodes and in the first.
REFERENCE = {
    ("A", "scratch"): ((444.24, 68.71), (25.719, 24.556)),
    ("A", "continual"): ((341.24, 26.31), (3.422, 1.045)),
    ("B", "scratch"): ((721.15, 85.95), (35.668, 25.960)),
    ("B", "continual"): ((858.57, 143.93), (85.362, 116.598)),
    ("C", "scratch"): ((747.59, 79.15), (49.982, 39.537)),
    ("C", "continual"): ((2118.69, 677.17), (760.518, 455.751)),
}


@pytest.mark.parametrize("case", "ABC")
def test_agrees_with_an_independent_implementation(case):
    runs = 2000
    record = played(method="q_learning", case=case, runs=runs)
    for condition in ("scratch", "continual"):
        ours = measured(record, condition)["env_steps"], record.stage(1, condition).curves["env_steps"][:, 0]
        for steps, (mean, sd) in zip(ours, REFERENCE[case, condition], strict=True):
            assert steps.mean() == pytest.approx(mean, abs=3.5 * sd * (1 / runs + 1 / 10_000) ** 0.5)


def test_an_update_worked_by_hand():
    values = np.array([[0.5, 0.0], [2.0, 4.0]], np.float32)
    update(values, Rates(0.25, 0.5, 0.0, 0.0), 0, 0, -1.0, 1, False)
    assert values.tolist() == [[0.5 + 0.25 * (-1 + 0.5 * 4 - 0.5), 0.0], [2.0, 4.0]]


@pytest.mark.parametrize(("terminates", "target"), [(False, 1 + 0.5 * 8), (True, 1)])
def test_a_time_out_bootstraps_and_the_goal_does_not(terminates, target):
    table, values = make_table([[1], [1]], 1.0, terminates, 0), np.array([[0.0], [8.0]], np.float32)
    learning_episode(table, values, Rates(1.0, 0.5, 0.0, 0.0), 1, np.zeros(1, np.uint64))
    assert values[0, 0] == target


@pytest.mark.parametrize(
    ("values", "epsilon", "temperature", "weights"),
    [
        ([1, 1, 0], 0.0, 0.0, [1, 1, 0]),
        ([0, 1, 0], 0.3, 0.0, [1, 8, 1]),
        ([1, 2, 0], 0.0, 2.0, np.exp([0.5, 1, 0])),
        ([5000, 5000, 0], 0.0, 0.1, [1, 1, 0]),
    ],
    ids=["ties", "epsilon_greedy", "softmax", "softmax_of_large_values"],
)
def test_actions_come_as_often_as_the_rule_says(values, epsilon, temperature, weights):
    values, learner, stream = np.float32(values), Rates(0.1, 0.9, epsilon, temperature), np.zeros(1, np.uint64)
    counts = np.bincount([explore(values, learner, stream) for _ in range(10_000)], minlength=3)
    assert counts / 10_000 == pytest.approx(np.divide(weights, np.sum(weights)), abs=0.015)
