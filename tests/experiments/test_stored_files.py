"""What is read back from a folder is what was stored, or the damaged file is named."""

import contextlib
import math
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from folders import contents, stop_after
from little_worlds import Bandit

import neuroevo
from neuroevo.core.errors import NeuroevoError
from neuroevo.experiments import storage
from neuroevo.genomes.weight_files import load_weight_file

JOB = {"runs": 2, "generations": 3, "case": "A", "method": {"name": "ga", "population": 200}}


def damaged_copies(whole, spans, count):
    """Each has one byte changed, within one of the spans: by a single bit, or at random."""
    generator = np.random.default_rng(0)
    for start, stop in spans:
        for place in generator.permutation(range(start, stop))[:count]:
            damaged = bytearray(whole)
            damaged[place] ^= generator.choice([1 << generator.integers(8), generator.integers(1, 256)])
            yield damaged


def headers_of(path):
    """The spans of the first and the largest entry's headers, of the directory, and of the end record."""
    with zipfile.ZipFile(path) as archive:
        largest, end = max(archive.infolist(), key=lambda entry: entry.file_size), path.stat().st_size - 22
        own_headers = largest.header_offset, largest.header_offset + 150
        return [(0, 60), own_headers, (archive.start_dir, end), (end, end + 22)]


def numbers(folder):
    progress = storage.load_progress(folder)
    return pickle.dumps((progress.state, [vars(stage) for stage in progress.record.stages]))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    neuroevo.evolve(**JOB, output=folder)
    return folder


@pytest.fixture
def job(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "job"))


@pytest.mark.parametrize("name", ["checkpoint.npz", "curves.npz", "solutions.npz"])
def test_a_damaged_zip_header_is_blamed_on_its_file_or_changes_no_number(job, name):
    path, expected, messages = job / name, numbers(job), []
    for damaged in damaged_copies(path.read_bytes(), headers_of(path), 100):
        path.write_bytes(damaged)
        try:
            found = numbers(job)
        except NeuroevoError as error:
            messages.append(str(error).partition(";")[0])
        else:
            assert found == expected
    assert set(messages) == {f"{path} is cut off or damaged"}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("solutions.npz", b"retained.npy", b"retainet.npy"),
        ("checkpoint.npz", b"(2, 200, 36)", b"(2, 100, 36)"),
        ("best.pt", b"data.pkl", b"data.pkk"),
    ],
)
def test_resume_mends_a_file_with_a_damaged_name_or_shape(finished, job, name, old, new):
    whole = (job / name).read_bytes()
    (job / name).write_bytes(new.join(whole.rsplit(old, 1)))
    neuroevo.resume(job)
    assert (job / name).read_bytes().count(old) == whole.count(old) > 0
    assert contents(job) == contents(finished)


def test_a_directory_entry_that_swallows_the_later_ones_is_noticed(job):
    damaged = bytearray((job / "solutions.npz").read_bytes())
    last_kept = damaged.rindex(b"PK\x01\x02", 0, damaged.rindex(b"task1/scratch/scores"))
    damaged[last_kept + 33] = 0x80  # the length of its comment
    (job / "solutions.npz").write_bytes(damaged)
    with pytest.raises(NeuroevoError, match=r"solutions\.npz is cut off or damaged"):
        neuroevo.load(job)


def test_solutions_of_a_shorter_job_are_not_taken_for_its_own(finished, job):
    neuroevo.resume(job, case={"name": "A", "repeat": 2})
    shutil.copy(finished / "solutions.npz", job)
    with pytest.raises(NeuroevoError, match=r"solutions\.npz does not belong"):
        neuroevo.load(job)


@pytest.mark.parametrize("name", ["weights.npz", "weights.pt"])
def test_a_damaged_file_of_weights_is_refused_or_gives_the_same_weights(tmp_path, name):
    path, weights = tmp_path / name, {"weight": torch.arange(3000.0).reshape(30, 100), "bias": torch.ones(30)}
    torch.save(weights, path) if name.endswith(".pt") else np.savez(path, **weights)
    for damaged in damaged_copies(path.read_bytes(), headers_of(path), 150):
        path.write_bytes(damaged)
        with contextlib.suppress(neuroevo.SettingError):
            load_weight_file(net := torch.nn.Linear(100, 30), path)
            torch.testing.assert_close(net.state_dict(), weights, rtol=0, atol=0)


class Noted(Bandit):
    def __init__(self, paying=0, note=None):
        super().__init__(paying)


@pytest.mark.parametrize("note", [math.nan, [1.0, math.nan], {"limits": [[math.nan]]}], ids=str)
def test_a_nan_among_the_settings_is_no_change_to_them(tmp_path, monkeypatch, note):
    world = {"_target_": f"{__name__}.Noted", "note": note}
    settings = {"world": world, "case": [{"note": note}, {"paying": 1}], "runs": 2, "generations": 2}
    stop_after(monkeypatch, 1)
    with pytest.raises(KeyboardInterrupt):
        neuroevo.evolve(**settings, output=tmp_path)
    (tmp_path / "checkpoint.npz").unlink()  # so that config.yaml alone says what the settings were
    resumed = neuroevo.resume(tmp_path, trust=__name__)
    before = (tmp_path / "checkpoint.npz").read_bytes()
    for opened in neuroevo.resume(tmp_path, trust=__name__), neuroevo.load(tmp_path, trust=__name__):
        assert opened.curves().tobytes() == resumed.curves().tobytes()
    assert (tmp_path / "checkpoint.npz").read_bytes() == before
