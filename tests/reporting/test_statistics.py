import math

import numpy as np
import pytest
from playing import played

from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import play_through
from neuroevo.reporting.statistics.intervals import effect, mean_interval, share_interval
from neuroevo.reporting.statistics.samples import samples


def test_mean_interval_is_students():
    # The standard error is 1 / sqrt(3), and t(2) is 4.303.
    assert mean_interval(np.array([1.0, 2.0, 3.0])) == pytest.approx((2, -0.4841, 4.4841), abs=1e-4)


def test_a_curve_gets_an_interval_at_each_iteration_from_its_known_values():
    curve = mean_interval(np.array([[1, 0.1, np.nan], [2, 0.1, np.nan], [3, 0.1, 7], [np.nan, np.inf, np.nan]]))
    assert curve.mean.tolist() == [2, 0.1, 7]
    assert curve.margin == pytest.approx([2.4841, 0, np.nan], abs=1e-4, nan_ok=True)


def test_one_run_gives_a_mean_and_no_interval():
    difference, size = effect(np.array([1.0]), np.array([4.0]))
    assert difference.mean == 3
    assert math.isnan(difference.low) and math.isnan(size.mean) and not difference.excludes_zero


def test_a_share_of_all_runs_keeps_an_interval():
    assert share_interval(np.ones(10, bool)) == pytest.approx((1, 0.7225, 1), abs=1e-4)


def test_the_difference_agrees_with_scipys_welch_interval_at_the_corrected_level():
    from scipy.stats import ttest_ind

    generator = np.random.default_rng(0)
    scratch, continual = generator.normal(0, 1, 12), generator.normal(1, 3, 20)
    expected = ttest_ind(continual, scratch, equal_var=False).confidence_interval(1 - 0.05 / 9)
    assert effect(scratch, continual, 9).difference[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("true_size", [0.5, 20])
def test_the_interval_of_the_effect_size_covers_the_true_one(true_size):
    noise = np.random.default_rng(1).normal(size=(1000, 2, 10))
    sizes = [effect(scratch, continual + true_size).size for scratch, continual in noise]
    assert 0.93 < np.mean([size.low < true_size < size.high for size in sizes]) < 0.975
    assert np.mean([size.mean for size in sizes]) == pytest.approx(true_size, rel=0.06)


def test_censored_runs_count_as_the_whole_task():
    record = played(case="B", runs=40, generations=3, threads=1)
    stage = record.stage(-1, "scratch")
    values, reached = samples(record, stage)["first_optimal"]
    assert 0 < reached.sum() < 40
    assert reached.tolist() == stage.curves["optimal"][:, -1].tolist()
    assert (values[~reached] == 3).all() and (values[reached] < 3).all()


def test_without_a_true_difference_about_one_interval_in_twenty_excludes_zero():
    """A second play from scratch stands in for continual. At a true rate of 5%, counts of 4 to 16 are expected."""
    names, task = ("learning_time", "first_optimal", "average_fitness"), {"start": 5, "goal": 15}
    alarms, corrected = dict.fromkeys(names, 0), 0
    job = Job(case=[task, task], runs=30, generations=8, method={"name": "ga", "population": 20}, threads=1)
    for job.seed in range(200):  # one job, so that it is traced only once
        record = play_through(job).record
        record.stage(1, "continual").curves = record.stage(0, "scratch").curves
        first, second = (samples(record, stage) for stage in record.stages[1:])
        for name in names:
            alarms[name] += effect(first[name].values, second[name].values).difference.excludes_zero
        corrected += any(effect(first[n].values, second[n].values, len(names)).difference.excludes_zero for n in names)
    assert all(4 <= count <= 16 for count in alarms.values()), alarms
    assert corrected <= 16
