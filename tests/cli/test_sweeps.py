import gc
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import psutil
import pytest
from folders import EVOLVE, contents, files, results

import neuroevo
from neuroevo.cli import sweeps
from neuroevo.cli.sweep_plan import folder_names

SWEEP = "-m", "net=mlp,elman", "runs=3", "generations=6", "hydra.sweep.dir=sweep"


def jobs(folder):
    return {path.parent.name: contents(path.parent) for path in Path(folder).glob("*/results.json")}


def test_a_sweep_has_readable_folders_one_ranking_and_each_jobs_own_results(command):
    output = command("evolve", *SWEEP, "case=a,B")
    assert sorted(jobs("sweep")) == ["net=elman,case=A", "net=elman,case=B", "net=mlp,case=A", "net=mlp,case=B"]
    assert "report.html" in output.splitlines()[-1]
    command("evolve", "net=elman", "case=B", "runs=3", "generations=6", "hydra.run.dir=alone")
    assert jobs("sweep")["net=elman,case=B"] == contents("alone")
    before = files("sweep")
    command("evolve", *SWEEP, status=2)
    assert files("sweep") == before


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_every_launcher_gives_the_same_results(command, launcher):
    pytest.importorskip(launcher.partition("_")[0])
    command("evolve", *SWEEP)
    subprocess.run([sys.executable, EVOLVE, *SWEEP, f"hydra/launcher={launcher}", "hydra.sweep.dir=other"], check=True)
    assert jobs("other") == jobs("sweep") != {}


def test_a_failed_job_is_listed_and_costs_no_other(command):
    Path("failing.py").write_text("def fitness(outcome, scale): return scale * outcome.total_reward")
    own = "fitness._target_=failing.fitness", "fitness.scale=nan,1"
    assert "NaN" in command("evolve", "-m", *own, "runs=2", "generations=2", "hydra.sweep.dir=sweep", status=1)
    assert list(jobs("sweep")) == ["fitness.scale=1"]
    assert "NaN" in Path("sweep/report.html").read_text()


def test_an_interrupted_sweep_goes_on_with_the_jobs_that_never_started(command, monkeypatch):
    command("evolve", *SWEEP, "hydra.sweep.dir=whole")
    with monkeypatch.context() as patch:
        patch.setattr(sweeps, "play_showing_progress", lambda *_, **__: signal.raise_signal(signal.SIGINT))
        assert "resume=sweep" in command("evolve", *SWEEP, status=130)
    command("evolve", "resume=sweep")
    assert jobs("sweep") == jobs("whole")
    assert results("sweep/net=mlp")["evaluations"] == 3 * 3 * 6 * 50


def test_folder_names_stay_inside_the_sweep_and_apart():
    batch = [["runs=3", "++world.path='../a b.txt'"], ["runs=3", "++world.path='../A/b.txt'"]]
    assert folder_names(batch) == ["0_world.path=.._a_b.txt", "1_world.path=.._A_b.txt"]


def test_memory_and_open_files_level_off_over_many_jobs(tmp_path):
    def use_after(seeds):
        for seed in seeds:
            neuroevo.evolve(runs=20, generations=5, seed=seed, output=tmp_path / str(seed))
        gc.collect()
        return len(gc.get_objects()), psutil.Process().num_fds(), psutil.Process().memory_info().rss

    early, late = use_after(range(5)), use_after(range(5, 25))
    assert late[0] - early[0] < 2000
    assert late[1] <= early[1]
    assert late[2] - early[2] < 20e6


def test_memory_grows_with_generations_only_by_the_curves():
    def peak(generations):
        tracemalloc.start()
        neuroevo.evolve(runs=1, case=[{}], generations=generations)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(4000) - peak(1000) < 3000 * 100


def test_a_sweep_keeps_its_ranking_when_resumed_or_reported(command):
    def ranking(output):
        return output.splitlines()[:-1]

    launched = ranking(command("evolve", *SWEEP, "case.tasks=[{}]", "rank_by=final"))
    assert ranking(command("evolve", "resume=sweep")) == launched
    assert ranking(command("report", "sweep")) == launched
    assert ranking(command("report", "sweep", "rank_by=area")) != launched
