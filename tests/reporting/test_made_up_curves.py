"""The verdict on curves whose story is known, since they were drawn to tell it."""

import copy

import numpy as np
import pytest
from little_worlds import Lock, linear
from playing import measured, played
from rich.console import Console

from neuroevo.experiments.measures import summary
from neuroevo.reporting.figures.curves import learning_curves
from neuroevo.reporting.pages.tables import closing_table
from neuroevo.reporting.statistics.job_verdict import verdict
from neuroevo.tasks.curves import blank_curves

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RUNS, LENGTH = 20, 100
TIME = np.arange(LENGTH)
FLAT, HIGH = np.zeros(LENGTH), np.ones(LENGTH)
QUICK, SLOW = 1 - np.exp(-TIME / 3), 1 - np.exp(-TIME / 12)


def jump(at, before=0.0):
    return np.where(at > TIME, before, 1.0)


@pytest.fixture(scope="module")
def drawn():
    template = played(world=Lock, net=linear, case=[{}, {"floor": 1.0}], runs=RUNS, generations=LENGTH)

    def record_with(scratch, continual, noise=0.02, seed=0):
        record, generator = copy.deepcopy(template), np.random.default_rng(seed)
        for stage, curve in zip(record.stages[1:], (scratch, continual), strict=True):
            stage.curves = blank_curves(RUNS, LENGTH)
            stage.curves["evaluations"] = 100
            stage.curves["mean_fitness"] = curve + noise * generator.standard_normal((RUNS, LENGTH))
            stage.curves["best_fitness"] = stage.curves["mean_fitness"]
        return record

    return record_with


STORIES = {
    "continual rises sooner": (SLOW, QUICK, "faster", "unclear"),
    "continual rises later": (QUICK, SLOW, "slower", "unclear"),
    "both rise alike": (QUICK, QUICK, "unclear", "unclear"),
    "both are flat": (FLAT, FLAT, "neither learns", "unclear"),
    "both fall": (-SLOW, -SLOW, "neither learns", "unclear"),
    "continual falls further": (-SLOW, -2 * SLOW, "neither learns", "lower"),
    "scratch falls and continual rises": (-SLOW, SLOW, "faster", "higher"),
    "scratch never learns": (FLAT, SLOW, "faster", "higher"),
    "scratch never learns what continual has kept": (FLAT, HIGH, "faster", "higher"),
    "continual never learns": (SLOW, FLAT, "slower", "lower"),
    "continual starts high and collapses": (SLOW, 1 - QUICK, "slower", "lower"),
    "continual is sooner but ends lower": (SLOW, 0.9 * QUICK, "faster", "lower"),
    "continual is later but ends higher": (QUICK, 2 * jump(50), "slower", "higher"),
    "a sparse reward is found sooner": (jump(70), jump(20), "faster", "unclear"),
    "a sparse reward is found at the very end": (jump(97), FLAT, "slower", "lower"),
    "minus infinity lasts longer in scratch": (jump(60, -np.inf), jump(10, -np.inf), "faster", "unclear"),
    "NaN lasts longer in continual": (jump(10, np.nan), jump(60, np.nan), "slower", "unclear"),
    "scratch never leaves minus infinity": (FLAT - np.inf, SLOW, "faster", "higher"),
    "continual diverges to NaN": (SLOW, np.where(TIME < 30, QUICK, np.nan), "slower", "lower"),
    "continual reaches plus infinity": (SLOW, np.where(TIME < 5, QUICK, np.inf), "faster", "higher"),
    "both are minus infinity": (FLAT - np.inf, FLAT - np.inf, "neither learns", "unclear"),
    "both are NaN": (FLAT + np.nan, FLAT + np.nan, "neither learns", "unclear"),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (50, -200), (1e-4, 0), (1e30, 0)])
def test_the_verdict_tells_the_story_in_any_units(drawn, story, scale, offset):
    scratch, continual, *expected = STORIES[story]
    found = []
    for seed in range(5):  # a 95% interval misses now and then
        answer = verdict(drawn(scale * scratch + offset, scale * continual + offset, 0.02 * scale, seed))
        found.append([answer.sooner.finding, answer.higher.finding])
    assert found.count(expected) >= 3, found


@pytest.mark.parametrize("story", STORIES)
def test_the_table_the_figure_and_the_summary_survive_every_story(drawn, story):
    record = drawn(*STORIES[story][:2], noise=0)
    answer = verdict(record)
    console = Console(width=500, color_system=None)
    with console.capture() as capture:
        console.print(closing_table(record))
    assert str(answer) in capture.get()
    assert not {"nan", "inf", "-inf"} & set(capture.get().split())
    assert answer.sooner.finding == STORIES[story][2]
    assert np.isfinite(learning_curves(record).axes[0].get_ylim()).all()
    assert len(summary(record)["life"]["cumulative"]) == RUNS


@pytest.mark.parametrize("scratch", [FLAT, FLAT - 200, -SLOW, FLAT - np.inf])
def test_learning_time_is_null_where_scratch_does_not_rise(drawn, scratch):
    record = drawn(scratch, QUICK)
    for condition in ("scratch", "continual"):
        assert np.isnan(measured(record, condition)["learning_time"]).all()
    assert verdict(record).sooner.measure == "average_fitness"


def test_a_run_that_never_rises_has_no_learning_time_whatever_its_luck(drawn):
    scratch = np.tile(jump(30), (RUNS, 1))
    scratch[:5] = 0
    scratch[0, 10] = 1
    times = measured(drawn(scratch, QUICK), "scratch")["learning_time"]
    np.testing.assert_array_equal(times, [np.nan] * 5 + [30] * (RUNS - 5))


def test_noise_and_rare_lucky_scores_are_seldom_taken_for_learning(drawn):
    generator = np.random.default_rng(1)
    noisy = [drawn(FLAT, FLAT, 1.0, seed) for seed in range(50)]
    lucky = [drawn(*generator.random((2, RUNS, LENGTH)) < 0.005, noise=0) for _ in range(50)]
    for records in (noisy, lucky):
        assert sum(bool(verdict(record).learners) for record in records) <= 3
