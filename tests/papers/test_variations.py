import numpy as np
import pytest

from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import measures
from neuroevo.papers import variations
from neuroevo.papers.continual import is_faster
from neuroevo.papers.study import Lab, Sizes
from neuroevo.papers.subjects import LAMARCK, MLP, Q_LEARNING, CaseResult, learning_time, new_task
from neuroevo.papers.variations import label, varied

MAZE = {"world": "pit_maze", "case": {"count": 1}}
JOBS = [
    *((subject.lasting(100), subject.grid) for subject in (Q_LEARNING, MLP, LAMARCK)),
    ({"method": "policy_ga"}, variations.POLICY_GA),
    ({"method": "monte_carlo"}, variations.MONTE_CARLO),
    (MAZE | {"method": "eql"}, variations.MAZE_LEARNING + variations.MAZE_EQL),
    (MAZE | {"method": "q_learning"}, variations.MAZE_LEARNING + variations.MAZE_BASELINE),
]


@pytest.mark.parametrize(("settings", "grid"), JOBS, ids=[settings["method"] for settings, _ in JOBS])
def test_each_variation_makes_a_job_of_its_own(settings, grid):
    jobs = [str(Job(**varied(settings, variation)).settings) for variation in ({}, *grid)]
    assert len(set(jobs)) == len(jobs)


def test_a_variation_changes_only_what_it_names():
    settings = {"method": "ga", "world": {"name": "corridor", "goal": 3}}
    variation = {"method.elites": 0, "world.step_limit": 9, "runs": 2}
    assert label(variation) == "method.elites=0 world.step_limit=9 runs=2"
    assert varied(settings, variation) == {
        "method": {"name": "ga", "elites": 0},
        "world": {"name": "corridor", "goal": 3, "step_limit": 9},
        "runs": 2,
    }
    assert settings["world"] == {"name": "corridor", "goal": 3}


def test_q_learnings_verdict_in_case_b_flips_within_its_grid():
    def verdict(variation):
        record = Lab(Sizes(), threads=1).played(**varied(Q_LEARNING.lasting(100), variation), case="B")
        return is_faster(Q_LEARNING, "B", CaseResult.of(Q_LEARNING, record)).verdict

    assert verdict({}) == "fails"
    assert "holds" in map(verdict, Q_LEARNING.grid)


def test_on_the_papers_cases_the_learning_time_is_the_jobs_own():
    record = Lab(Sizes(runs=8), threads=1).played(**LAMARCK.lasting(30), case="C")
    expected = [measures(record, stage)["learning_time"] for stage in new_task(record)]
    np.testing.assert_array_equal(CaseResult.of(LAMARCK, record).time, expected)


@pytest.mark.parametrize(
    ("scratch", "continual", "times"),
    [([1, 1, 1], [0, 0, 1], [0, 2]), ([0, 0, 0], [0, 1, 1], [3, 1]), ([0, 0, 0], [0, 0, 0], [3, 3])],
    ids=["scratch starts on its plateau", "only continual scores", "neither scores"],
)
def test_the_learning_time_has_a_value_where_scratch_does_not_rise(scratch, continual, times):
    assert learning_time(np.array([[scratch], [continual]])).ravel().tolist() == times
