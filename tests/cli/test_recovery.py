"""Resuming after something went wrong: a stop, a damaged file, a failing task or a second process."""

import os
import shutil
import signal
from pathlib import Path

import filelock
import pytest
from folders import contents, files, logged, results, stop_after

import neuroevo
from neuroevo.experiments import storage

pytestmark = pytest.mark.usefixtures("no_drawing")

ONE_TASK = "runs=2", "generations=4", "case.tasks=[{goal:3}]"
SWEEP = "-m", "seed=0,1", *ONE_TASK, "hydra.sweep.dir=sweep"
FRAGILE_WORLD = """
from neuroevo.worlds.corridor import Corridor

class Fragile(Corridor):
    def fitness(self, outcome):
        return super().fitness(outcome) * (float("nan") if self.goal == 9 else 1.0)
"""


def test_a_busy_job_of_a_sweep_is_left_untouched(command, monkeypatch):
    stop_after(monkeypatch, 2)
    command("evolve", *SWEEP, status=130)
    with filelock.FileLock("sweep/seed=0/.lock"):
        before = files("sweep/seed=0")
        assert "another process" in command("evolve", "resume=sweep", status=1)
        assert files("sweep/seed=0") == before
    assert results("sweep/seed=1")
    command("evolve", "resume=sweep")


def test_a_finished_job_does_not_stay_failed(command):
    command("evolve", *SWEEP)
    Path("sweep/seed=0/error.txt").write_text("another process is writing")
    command("evolve", "resume=sweep")
    assert not Path("sweep/seed=0/error.txt").exists()


def test_a_job_that_has_nothing_left_to_play_shows_no_progress_bar(tmp_path, capsys):
    neuroevo.evolve(runs=1, generations=1, output=tmp_path, progress=True)
    assert "100%" in capsys.readouterr().err
    neuroevo.resume(tmp_path, progress=True)
    assert "%" not in capsys.readouterr().err


def test_a_stopped_extension_is_unfinished_and_goes_on(command, monkeypatch):
    command("evolve", *ONE_TASK, "generations=9", "hydra.run.dir=whole")
    command("evolve", *ONE_TASK, "hydra.run.dir=job")
    stop_after(monkeypatch, 2)
    command("evolve", "resume=job", "generations=9", status=130)
    record = storage.load_record(Path("job"))
    assert (record.finished, record.stages[0].done) == (False, 6)
    with pytest.raises(neuroevo.SettingError, match="has not finished"):
        neuroevo.load("job")
    command("evolve", "resume=job")
    assert contents("job") == contents("whole")


def test_a_stopped_extension_of_a_sweep_goes_on_in_all_its_jobs(command, monkeypatch):
    command("evolve", *SWEEP)
    stop_after(monkeypatch, 2, signal.SIGTERM)
    assert "resume=sweep" in command("evolve", "resume=sweep", "generations=9", status=143)
    command("evolve", "resume=sweep")
    assert [results(f"sweep/seed={seed}")["evaluations"] for seed in (0, 1)] == [2 * 9 * 50] * 2


def test_any_cut_off_file_of_a_finished_job_is_written_again(command):
    command("evolve", *ONE_TASK, "hydra.run.dir=whole")
    for name in ("results.json", "config.yaml", "best.pt", "curves.png", "curves.npz", "solutions.npz"):
        job = shutil.copytree("whole", Path(f"cut-{name}"))
        size = (job / name).stat().st_size
        os.truncate(job / name, size // 2)
        command("evolve", f"resume={job}")
        assert contents(job) == contents("whole")
        assert (job / name).stat().st_size > size * 0.9, name


def test_results_that_cannot_be_played_again_are_left_as_they_were(command, monkeypatch):
    command("evolve", *ONE_TASK, "hydra.run.dir=job")
    Path("job/checkpoint.npz").write_bytes(b"")
    before = files("job")
    keys = neuroevo.experiments.protocol.run_keys
    monkeypatch.setattr(neuroevo.experiments.protocol, "run_keys", lambda seed, *rest: keys(seed + 1, *rest))
    assert "does not give the results" in command("evolve", "resume=job", status=1)
    assert files("job") == before


def test_a_damaged_job_costs_no_other_job_of_a_resumed_sweep(command, monkeypatch):
    stop_after(monkeypatch, 2)
    command("evolve", *SWEEP, status=130)
    os.truncate("sweep/seed=1/config.yaml", 100)
    assert "seed=1 failed" in command("evolve", "resume=sweep", status=1)
    assert results("sweep/seed=0")


def test_an_added_task_that_fails_can_be_removed_or_replaced(command, monkeypatch):
    monkeypatch.setattr("neuroevo.api.output.CHECKPOINT_SECONDS", 0)  # as if the added tasks took long
    Path("fragile.py").write_text(FRAGILE_WORLD)
    job = "world._target_=fragile.Fragile", *ONE_TASK
    command("evolve", *job, "hydra.run.dir=job")
    before = contents("job"), logged("job")
    resume = "evolve", "resume=job", "trust=fragile"
    assert "NaN" in command(*resume, "case.tasks=[{goal:3},{goal:5},{goal:9}]", status=1)
    command(*resume, "case.tasks=[{goal:3}]")
    assert (contents("job"), logged("job")) == before
    command(*resume, "case.tasks=[{goal:3},{goal:9}]", status=1)
    command(*resume, "case.tasks=[{goal:3},{goal:6}]")
    command("evolve", *job, "case.tasks=[{goal:3},{goal:6}]", "hydra.run.dir=whole")
    assert contents("job") == contents("whole")


def test_an_extension_that_has_been_played_in_part_can_be_given_up(command, monkeypatch):
    command("evolve", *ONE_TASK, "hydra.run.dir=job")
    before = contents("job")
    stop_after(monkeypatch, 2)
    command("evolve", "resume=job", "generations=9", status=130)
    command("evolve", "resume=job", "generations=4")
    assert contents("job") == before
    assert neuroevo.load("job")


def test_an_extension_is_remembered_while_a_damaged_job_is_played_again(command, monkeypatch):
    command("evolve", *ONE_TASK, "hydra.run.dir=job")
    Path("job/checkpoint.npz").unlink()
    stop_after(monkeypatch, 2)
    command("evolve", "resume=job", "generations=9", status=130)
    command("evolve", "resume=job")
    assert results("job")["evaluations"] == 2 * 9 * 50
