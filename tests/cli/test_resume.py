import errno
import os
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from folders import EVOLVE, contents, files, logged, results, stop_after

from neuroevo.api import output
from neuroevo.experiments import catalog, storage

TASKS = "{start:7,goal:15},{start:1,goal:11}"
JOB = "runs=3", "generations=12", f"case.tasks=[{TASKS}]"
posix = pytest.mark.skipif(sys.platform != "linux", reason="forks and sends signals")


def assert_same(folder, other):
    assert contents(folder) == contents(other)
    steps = [entry[:3] for entry in logged(folder)]
    assert len(set(steps)) == len(steps) > 0
    assert logged(folder) == logged(other)


@posix
def test_every_method_killed_at_random_moments_and_resumed_equals_an_unbroken_job(tmp_path):
    script = Path(__file__).with_name("kill_and_resume.py")
    said = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True, timeout=280)
    assert said.count("unfinished") >= len(catalog.names("method")) - 2  # a planner may be done before the kill
    for method in catalog.names("method"):
        assert_same(tmp_path / "killed" / method, tmp_path / "whole" / method)


@pytest.mark.parametrize(("stop", "number"), [(40, signal.SIGINT), (100, signal.SIGTERM), (240, signal.SIGINT)])
def test_a_job_stopped_by_a_signal_goes_on_from_that_very_generation(command, monkeypatch, stop, number):
    command("evolve", "runs=3", "hydra.run.dir=whole")
    stop_after(monkeypatch, stop, number)
    assert "resume=job" in command("evolve", "runs=3", "hydra.run.dir=job", status=128 + number)
    assert sum(stage.done for stage in storage.load_record(Path("job")).stages) == stop
    command("evolve", "resume=job")
    assert_same("job", "whole")


@pytest.mark.parametrize(
    ("first", "added"),
    [
        (JOB, (f"case.tasks=[{TASKS},{{start:3,goal:0,generations:5}}]",)),
        (JOB, ("case.repeat=2",)),
        (("runs=3", "case.tasks=[{goal:3}]", "generations=40"), ("generations=100",)),
        (("runs=3", "method=q_learning", "case.tasks=[{goal:3}]", "episodes=7"), ("episodes=20",)),
    ],
)
def test_a_finished_job_made_longer_equals_one_that_was_so_from_the_start(command, first, added):
    command("evolve", *first, "hydra.run.dir=job")
    command("evolve", "resume=job", *added)
    command("evolve", *first, *added, "hydra.run.dir=whole")
    assert_same("job", "whole")


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("seed=1", "seed was 0"),
        ("runs=4", "runs was 3"),
        ("method.mutation=0.1", "method.mutation was 0.05"),
        ("net=elman", "net was"),
        ("generations=20", "generations was 12"),
        ("case=A", "case.tasks must start with"),
    ],
)
def test_a_change_to_the_past_is_refused_by_name(command, change, name):
    command("evolve", *JOB, "hydra.run.dir=job")
    before = files("job")
    assert name in command("evolve", "resume=job", change, status=2)
    command("evolve", "resume=job", "runs=3", "net=mlp")
    assert files("job") == before


def test_a_map_is_found_from_anywhere_and_may_move_but_not_change(command, monkeypatch):
    maze = Path("my maze (1).txt").resolve()
    maze.write_text("S..\n.#.\n..G\n")
    command(
        "evolve",
        "world=map",
        f"case.tasks=[{{path: {maze.name}}}]",
        "method=q_learning",
        "runs=1",
        "episodes=5",
        "hydra.run.dir=a",
    )
    command(
        "evolve", "world=map", f"world.path={maze.name}", "method=q_learning", "runs=1", "episodes=5", "hydra.run.dir=b"
    )
    monkeypatch.chdir("a")
    command("evolve", "resume=.", "episodes=6")
    moved = maze.rename(maze.with_name("labyrinthé.txt"))
    command("evolve", "resume=../b", "episodes=6", f"world.path={moved}")
    moved.write_text("S..\n...\n..G\n")
    assert "has changed" in command("evolve", "resume=../b", "episodes=7", status=2)


def test_a_cut_off_checkpoint_is_played_again(command, monkeypatch):
    command("evolve", *JOB, "hydra.run.dir=whole")
    stop_after(monkeypatch, 20)
    command("evolve", *JOB, "hydra.run.dir=job", status=130)
    os.truncate("job/checkpoint.npz", 5000)
    command("evolve", "resume=job")
    assert_same("job", "whole")


def test_a_full_disk_leaves_earlier_results_whole_and_the_job_resumable(command, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command("evolve", *JOB, "hydra.run.dir=job")
    before, save_results = contents("job"), storage.save_results
    with monkeypatch.context() as patch:
        patch.setattr(
            storage, "save_results", lambda *arguments: patch.setattr(os, "fsync", full) or save_results(*arguments)
        )
        assert "No space left on device; mend that" in command("evolve", "resume=job", "case.repeat=2", status=1)
    assert contents("job") == before
    assert not list(Path("job").glob(".*.part"))
    command("evolve", "resume=job")
    assert len(results("job")["tasks"]) == 4


def test_two_processes_cannot_play_into_one_folder(command):
    command("evolve", *JOB, "hydra.run.dir=job")
    with output._writing(Path("job")):
        assert "another process" in command("evolve", "resume=job", "case.repeat=2", status=2)


@posix
def test_a_job_too_large_for_a_memory_cap_is_refused_with_its_estimate(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))

    done = subprocess.run(
        [sys.executable, EVOLVE, "runs=200000"], cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "needs about" in done.stderr


@pytest.mark.parametrize("method", ["ga", "q_learning"])
def test_a_saved_state_seeds_the_continual_condition_of_a_new_job(command, method):
    command("evolve", f"method={method}", "runs=4", "case.tasks=[{start:7,goal:15}]", "hydra.run.dir=old")
    command(
        "evolve", f"method={method}", "runs=3", "case.tasks=[{start:7,goal:15}]", "start_from=old", "hydra.run.dir=new"
    )
    task = results("new")["tasks"][0]
    assert task["continual"]["first_optimal"] == [0, 0, 0]
    assert task["scratch"]["first_optimal"] == results("old")["tasks"][0]["scratch"]["first_optimal"][:3] != [0, 0, 0]
    assert "continual" in command("evolve", "resume=new")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("net=elman", "36 genes, but 72"),
        ("method=q_learning", "cannot use"),
        ("genome.bits=4", "genome.bits=8"),
        ("runs=9", "only 3 runs"),
    ],
)
def test_a_saved_state_that_does_not_fit_is_refused(command, change, message):
    command("evolve", *JOB, "hydra.run.dir=old")
    assert message in command("evolve", "runs=3", "start_from=old", change, "hydra.run.dir=new", status=2)
    assert not Path("new").exists()


def test_a_later_format_is_refused_with_the_remedy(command):
    command("evolve", *JOB, "hydra.run.dir=job")
    config = Path("job/config.yaml")
    config.write_text(config.read_text().replace("format: 2", "format: 99"))
    assert "upgrade neuroevo" in command("replay", "job", status=1)


@pytest.mark.parametrize("where", [["hydra.run.dir=job"], ["-m", "seed=0,1", "hydra.sweep.dir=job"]])
def test_the_hint_after_a_stop_goes_on_with_the_users_own_code(command, monkeypatch, where):
    Path("my code/conf").mkdir(parents=True)
    Path("my code/hinted.py").write_text("def fitness(outcome): return outcome.total_reward\n")
    path = list(sys.path)
    monkeypatch.setattr(sys, "path", list(path))
    stop_after(monkeypatch, 2, signal.SIGINT)
    own = "--config-dir", "my code/conf", "fitness._target_=hinted.fitness"
    said = command("evolve", *own, "runs=1", "generations=3", *where, status=130)
    del sys.modules["hinted"]
    sys.path[:] = path
    command("evolve", *shlex.split(said.partition("with only ")[2].splitlines()[0]))
    assert all(storage.load_record(each).finished for each in storage.job_folders(Path("job")))
    del sys.modules["hinted"]
