"""Signals to sweeps, and a scheduler's time limit."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import psutil
import pytest
from folders import EVOLVE, contents, logged, stop_after

from neuroevo.core import signals
from neuroevo.experiments import storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends signals")

ENDLESS = "runs=1", "method.population=20000", "generations=20000", "case.tasks=[{}]"


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def iterations(folder):
    return sum(stage.done for stage in storage.load_record(Path(folder)).stages)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]
)
def test_at_a_signal_all_workers_of_a_sweep_save_and_end(tmp_path, send, number):
    pytest.importorskip("joblib")
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=my sweep"
    with (tmp_path / "errors").open("w") as errors:
        arguments = [sys.executable, EVOLVE, "-m", "seed=0,1,2", *ENDLESS, *launcher]
        sweep = subprocess.Popen(arguments, cwd=tmp_path, stderr=errors, start_new_session=True)
    playing = [tmp_path / "my sweep" / f"seed={seed}" for seed in (0, 1)]
    try:
        wait_until(lambda: all(logged(folder) for folder in playing))
        workers = psutil.Process(sweep.pid).children(recursive=True)
        send(sweep.pid, number)
        status = sweep.wait(200)
        if number == signal.SIGKILL:  # the workers must notice it themselves
            wait_until(lambda: all(map(has_ended, workers)))
        for folder in playing:
            assert iterations(folder) == max(step for _, _, step, _ in logged(folder)) + 1
            filelock.FileLock(folder / ".lock").acquire(blocking=False)
        wait_until(lambda: all(map(has_ended, workers)))
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(sweep.pid, signal.SIGKILL)
    said = (tmp_path / "errors").read_text()
    if number != signal.SIGKILL:
        assert status == 128 + number
        assert "resume='my sweep'" in said
    assert "Traceback" not in said
    assert not logged(tmp_path / "my sweep" / "seed=2")
    assert not list(tmp_path.glob("*/*/error.txt"))


@pytest.fixture
def slurm(tmp_path, monkeypatch, no_drawing):
    """A cluster of stand-in commands, whose one node is this process. Gives the file of calls to scontrol."""
    submitit = pytest.importorskip("submitit")
    from submitit.core.submission import process_job

    programs, calls = tmp_path / "bin", tmp_path / "scontrol.log"
    programs.mkdir()
    calls.touch()
    for name, text in {"sbatch": "echo Submitted batch job 7", "srun": "", "scontrol": f'echo "$@" >>{calls}'}.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")

    def run_on_the_node(job):
        for name, value in {"SUBMITIT_EXECUTOR": "slurm", "SLURM_JOB_ID": "7", "SUBMITIT_FOLDER": ""}.items():
            monkeypatch.setenv(name, value)
        while True:
            requeues = calls.read_text()
            handled = signal.SIGTERM, signal.SIGUSR2, signal.SIGCONT
            with signals.handling(handled, signal.SIG_DFL), contextlib.suppress(SystemExit):
                process_job(job.paths.folder)
            if calls.read_text() == requeues:
                return

    monkeypatch.setattr(submitit.Job, "wait", run_on_the_node)
    return calls


@pytest.mark.parametrize(
    ("sent", "minutes"), [((signal.SIGUSR2,), 5), ((signal.SIGTERM, signal.SIGUSR2), 60)], ids=["limit", "pre-emption"]
)
def test_a_job_that_slurm_interrupts_saves_is_requeued_and_goes_on(command, monkeypatch, slurm, sent, minutes):
    job = "runs=2", "generations=10"
    command("evolve", *job, "hydra.run.dir=whole")
    played = stop_after(monkeypatch, 14, *sent)
    cluster = "hydra/launcher=submitit_slurm", f"hydra.launcher.timeout_min={minutes}"  # under 10 counts as run out
    command("evolve", "-m", *job, *cluster, "hydra.sweep.dir=sweep")
    assert slurm.read_text() == "requeue 7\n"
    assert contents("sweep/job") == contents("whole")
    assert len(played) == 3 * 10


def test_a_limit_on_requeues_that_the_user_set_holds_and_the_job_can_be_resumed(command, monkeypatch, slurm):
    stop_after(monkeypatch, 4, signal.SIGUSR2)
    cluster = "hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=5", "hydra.launcher.max_num_timeout=0"
    assert "timed-out" in command("evolve", "-m", "runs=2", "generations=3", *cluster, "hydra.sweep.dir=a", status=1)
    assert (slurm.read_text(), iterations("a/job")) == ("", 4)
    command("evolve", "resume=a")


def test_another_programs_handler_is_not_kept_waiting_by_a_long_iteration(monkeypatch):
    monkeypatch.setattr(signals, "PATIENCE_SECONDS", 0)
    received = []
    with signals.handling([signal.SIGUSR2], lambda number, _: received.append(number)), signals.deferred_signals():
        signal.raise_signal(signal.SIGUSR2)
        wait_until(lambda: received)
    assert received == [signal.SIGUSR2]
