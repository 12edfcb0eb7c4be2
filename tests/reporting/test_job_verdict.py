import csv
import warnings

import numpy as np
import pytest
from folders import results as results_json
from little_worlds import Line, Lock, linear, two_layers

import neuroevo


def said(results):
    return " ".join(repr(results).split())


def on_the_lock(*shaped, floor=0.0, **settings):
    case = [{"shaped": each, "floor": floor} for each in shaped]
    return neuroevo.evolve(world=Lock, net=linear, case=case, runs=8, generations=40, **settings)


def test_continual_wins_where_scratch_never_scores(tmp_path):
    results = on_the_lock(True, False, output=tmp_path)
    assert not results.curves(condition="scratch")["mean_fitness"].any()
    assert "Continual is faster than scratch" in said(results)
    assert "Only continual clearly learns. Continual ends higher" in said(results)
    task = results_json(tmp_path)["tasks"][1]
    assert task["scratch"]["learning_time"] == task["continual"]["learning_time"] == [None] * 8


@pytest.mark.parametrize("floor", [0.0, -200.0, 200.0])
def test_a_job_that_learns_nothing_gets_nowhere(floor):
    results = on_the_lock(False, False, floor=floor)
    assert "Neither condition learns" in said(results)
    assert "got there" not in said(results)
    assert np.isnan(results.measures()["learning_time"]).all()


def test_a_lone_task_that_is_not_learned_says_so():
    assert "shows no learning" in said(on_the_lock(False))
    assert "shows no learning" not in said(on_the_lock(True))


@pytest.mark.parametrize("penalty", [-100.0, -np.inf, np.nan])
def test_a_fitness_that_is_not_finite_gives_the_verdict_of_a_low_one(penalty, tmp_path):
    case = [{"target": target, "penalty": penalty} for target in (0.5, 0.6)]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        results = neuroevo.evolve(world=Line, net=two_layers, case=case, runs=10, generations=30, output=tmp_path)
        text = said(results)
    assert "Continual is faster than scratch: learning time" in text
    assert np.isfinite(results.curves(condition="scratch")["mean_fitness"]).all()
    left_out = sum(results_json(tmp_path)["tasks"][1]["scratch"]["left_out"])
    assert (left_out > 0) == (penalty != -100)
    assert (f"NaN or minus infinity: {left_out:,} of 30,000 in scratch" in text) == (penalty != -100)


def test_a_sweep_repeats_the_verdicts_of_its_jobs(command, tmp_path):
    jobs = {
        "faster": neuroevo.evolve(case="A", runs=30, generations=25),
        "slower": neuroevo.evolve(method="q_learning", case="C", runs=30),
        "neither learns": on_the_lock(False, False),
    }
    for finding, results in jobs.items():
        assert results.verdict().sooner.finding == finding
        assert " ".join(str(results.verdict()).split()) in said(results)
        results.save(tmp_path / "sweep" / finding)
    text = " ".join(command("report", "sweep").split())
    assert "faster than scratch in 1 of 3 jobs and slower in 1" in text
    assert "In 1, neither condition learns" in text
    with (tmp_path / "sweep" / "summary.csv").open(newline="") as file:
        assert {(row["folder"], row["sooner"]) for row in csv.DictReader(file)} == {(name, name) for name in jobs}


def test_a_long_plateau_does_not_hide_a_quick_start_from_the_sweep(command):
    command("evolve", "-m", "net=mlp,elman", "case=A", "runs=30", "generations=300", "hydra.sweep.dir=sweep")
    assert "faster than scratch in 2 of 2 jobs" in " ".join(command("report", "sweep").split())
