"""What must hold for each method in conf/method."""

import dataclasses
import functools
import random

import numpy as np
import pytest
import torch
from playing import played

from neuroevo.experiments import catalog, protocol, specs, storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.experiments.resuming import progress_in

METHODS = catalog.names("method")


def short_job(method, world):
    """Three tasks of six iterations, on a deterministic world or on a noisy one."""
    case = (
        [{"start": 7, "goal": 15}, {"start": 1, "goal": 11}, {"start": 5, "goal": 15}]
        if world == "corridor"
        else {"count": 3}
    )
    world = {"name": world, "step_limit": 32 if world == "corridor" else 120, "observation": "binary"}
    sized = {"population": 10} if "population" in catalog.spec("method", method) else {}
    return {"method": {"name": method, **sized}, "world": world, "case": case, "generations": 6, "episodes": 6}


def contents(record, runs=None):
    return [
        [array[:runs].tobytes() for array in (stage.curves, stage.solutions, stage.scores.T)] for stage in record.stages
    ]


@functools.cache
def unbroken(method, world):
    return played(**short_job(method, world), runs=3, threads=2)


@pytest.mark.parametrize("method", METHODS)
def test_it_reaches_the_known_optimum(method):
    stage = played(method=method, case=[{"start": 5, "goal": 15}], runs=4, episodes=3000).stages[0]
    assert stage.scores[1:].T.tolist() == [[1, 3]] * 4
    assert stage.curves["optimal"][:, -1].all()


@pytest.mark.parametrize("world", ["corridor", "pit_maze"])
@pytest.mark.parametrize("method", METHODS)
def test_a_run_depends_on_nothing_but_the_settings_the_seed_and_its_number(method, world):
    expected = contents(unbroken(method, world), 2)
    torch.manual_seed(123), random.seed(123), np.random.seed(123)  # noqa: NPY002
    before = torch.get_rng_state()
    assert contents(played(**short_job(method, world), runs=2, threads=1)) == expected
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("world", ["corridor", "pit_maze"])
@pytest.mark.parametrize("method", METHODS)
def test_a_job_resumed_again_and_again_equals_an_unbroken_one(method, world, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "SEGMENT_SECONDS", 0)
    job, stops = Job(**short_job(method, world), runs=3), random.Random(method)
    progress = new_progress(job)
    while True:
        segments = play(job, progress)
        if [next(segments, None) for _ in range(stops.randint(1, 6))][-1] is None:
            break
        storage.save_checkpoint(tmp_path, progress)
        progress = progress_in(tmp_path, job)
    assert contents(progress.record) == contents(unbroken(method, world))


@pytest.mark.parametrize("method", METHODS)
def test_its_stored_settings_make_the_same_job(method):
    settings = Job(method=method).settings
    assert Job(**settings).settings == settings


@pytest.mark.parametrize(
    ("group", "name"), [(group, name) for group in ("method", "world") for name in catalog.names(group)]
)
def test_its_yaml_lists_every_setting(group, name):
    spec = catalog.spec(group, name)
    target = specs.locate(group, spec.pop("_target_"))
    if dataclasses.is_dataclass(target):
        assert spec.keys() == {field.name for field in dataclasses.fields(target) if field.init}
    assert group == "world" or target.name == name
    assert 10 < len(catalog.summary(group, name)) <= 100
