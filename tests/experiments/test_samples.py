"""The folders in tests/samples were written by the release that had format 1, and must go on meaning the same.

`resumed.json` holds the `digests` of what that release gave when it resumed each with `case.repeat=2`, less the weights
of CMA-ES, whose last bits depend on the processor. The job that the seeded sample started from is gone, as it would be
on another machine.
"""

import csv
import hashlib
import json
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from folders import ROOT, files, results
from little_worlds import two_layers

import neuroevo
from neuroevo.experiments import storage
from neuroevo.experiments.resuming import stored_job
from neuroevo.reporting.figures.replay import replay

SAMPLES = ROOT / "tests" / "samples"
RESUMED = json.loads((SAMPLES / "resumed.json").read_text())
NAMES = sorted(path.name for path in SAMPLES.glob("format*"))


def arrays_in(*paths):
    found = {}
    for path in paths:
        with np.load(path) as arrays:
            found |= {name: arrays[name] for name in arrays if name != "header"}
    return found


def stored_arrays(folder):
    names = ("curves.npz", "solutions.npz") if (folder / "results.json").exists() else ("checkpoint.npz",)
    return arrays_in(*(folder / name for name in names))


def digests(folder):
    """One for each kind of array, such as "mean_fitness", over all tasks and conditions."""
    found = defaultdict(hashlib.sha256)
    for name, array in sorted(stored_arrays(folder).items()):
        found[name.rpartition("/")[2]].update(array.tobytes())
    return {kind: digest.hexdigest()[:8] for kind, digest in found.items()}


def objects_of(sample):
    """What a job was given in Python. Format 1 evolved a module's frozen layer too, and ignored its weights."""
    if "own_module" not in sample.name:
        return {}
    net = two_layers(4, 2)
    net[0].requires_grad_(False)
    return {"net": net}


@pytest.fixture
def sample(request, tmp_path):
    return Path(shutil.copytree(SAMPLES / request.param, tmp_path / request.param))


@pytest.mark.parametrize("sample", [name for name in NAMES if name.endswith("-finished")], indirect=True)
def test_a_finished_sample_loads_and_is_left_as_it_is(sample):
    before, stored = files(sample), results(sample)
    loaded = neuroevo.load(sample, **objects_of(sample))
    for measure in ("best_fitness", "best_return", "best_steps", "final_mean", "first_optimal", "env_steps"):
        expected = np.array(stored["tasks"][-1]["continual"][measure], float)
        np.testing.assert_array_equal(loaded.measures()[measure], expected)
    if loaded.job.controller is not None:
        torch.testing.assert_close(loaded.controller().state_dict(), torch.load(sample / "best.pt"), rtol=0, atol=0)
    neuroevo.resume(sample, **objects_of(sample))
    assert files(sample).items() >= before.items()


@pytest.mark.parametrize("sample", NAMES, indirect=True)
def test_a_sample_replays_to_the_return_that_it_stored(sample):
    job = stored_job(sample, objects_of(sample))
    for run, stored in enumerate(stored_arrays(sample)["task1/scratch/scores"][1]):
        said = replay(job, storage.load_record(sample), sample / "replay.gif", run=run, task=1, condition="scratch")
        assert f", return {stored:.7g}, steps" in said
        assert f"This episode: return {stored:.7g} in" in said or "means over episodes" in said


@pytest.mark.parametrize("sample", NAMES, indirect=True)
def test_a_sample_resumes_as_in_the_release_that_wrote_it(sample):
    neuroevo.resume(sample, case={"repeat": 2}, **objects_of(sample))
    expected, found = RESUMED[sample.name], digests(sample)
    assert {kind: found[kind] for kind in expected} == expected


def test_all_samples_enter_one_report_with_their_numbers(command):
    command("report", shutil.copytree(SAMPLES, "samples"))
    with Path("samples/runs.csv").open(newline="") as file:
        rows = {(row["folder"], row["task"], row["condition"], row["run"]): row for row in csv.DictReader(file)}
    for name in NAMES:
        stored = stored_arrays(SAMPLES / name)
        finished = [key.removesuffix("/scores") for key in stored if key.endswith("/scores")]
        assert finished
        for stage in finished:
            for run, scores in enumerate(stored[f"{stage}/scores"].T):
                row = rows[name, *stage.removeprefix("task").split("/"), str(run)]
                assert [float(row[column]) for column in ("best_fitness", "best_return", "best_steps")] == list(scores)
                assert float(row["env_steps"] or 0) == stored[f"{stage}/env_steps"][run].sum()
