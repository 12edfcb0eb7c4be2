"""What must hold for each method in conf/method."""

import functools
import hashlib
import inspect
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from playing import lasting, played

from neuroevo.core.settings import settings_of
from neuroevo.experiments import catalog, protocol, specs, storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.experiments.resuming import progress_in

METHODS = catalog.names("method")
RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())


def short_job(method, world):
    """Three tasks of six iterations, on a deterministic world or on a noisy one."""
    case = (
        [{"start": 7, "goal": 15}, {"start": 1, "goal": 11}, {"start": 5, "goal": 15}]
        if world == "corridor"
        else {"count": 3}
    )
    length = lasting(method, 6, world)
    world = {"name": world, "step_limit": 32 if world == "corridor" else 120, "observation": "binary"}
    sized = {"population": 10} if "population" in catalog.spec("method", method) else {}
    return {"method": {"name": method, **sized}, "world": world, "case": case, **length}


def contents(record, runs=None):
    return [
        [array[:runs].tobytes() for array in (stage.curves, stage.solutions, stage.scores.T)] for stage in record.stages
    ]


def digest(method):
    rate = {"mutation": 0.05} if method in ("garl", "memory_ep") else {}
    record = played(method={"name": method, **rate}, case={"count": 3}, runs=4, **lasting(method, 12))
    arrays = [x for s in record.stages for x in (s.solutions, s.curves["mean_fitness"], s.curves["env_steps"])]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


@functools.cache
def unbroken(method, world):
    return played(**short_job(method, world), runs=3, threads=2)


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


@pytest.mark.parametrize("method", METHODS)
def test_its_yaml_lists_every_setting(method):
    listed = catalog.spec("method", method).keys() - {"name", "_target_", "evaluator"}
    assert listed == settings_of(Job(method=method).method).keys()
    assert 10 < len(catalog.summary("method", method)) <= 100


@pytest.mark.parametrize("world", catalog.names("world"))
def test_a_worlds_yaml_lists_every_setting(world):
    spec = catalog.spec("world", world)
    assert spec.keys() - {"_target_"} == inspect.signature(specs.locate("world", spec["_target_"])).parameters.keys()
    assert 10 < len(catalog.summary("world", world)) <= 100


@pytest.mark.parametrize("method", METHODS)
def test_it_inherits_from_at_most_one_class_of_ours(method):
    algorithm = specs.locate("method", catalog.spec("method", method)["_target_"])
    assert sum(map(specs.is_ours, algorithm.__mro__[1:])) <= 1


@pytest.mark.parametrize("method", RECORDED)
def test_it_gives_the_results_of_release_0_1_0(method):
    """`recorded.json` was written at that release, by `digest`. It lacks EvoTorch's, whose last bits vary by CPU."""
    assert digest(method) == RECORDED[method]
