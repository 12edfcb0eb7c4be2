"""What a user of other Hydra applications expects."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from folders import EVOLVE, ROOT, results, stop_after

pytestmark = pytest.mark.usefixtures("no_drawing")

TINY = "runs=1", "generations=1", "case.tasks=[{}]"
MAZE = "world=map", "method=value_iteration", "runs=1"


def settings(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())


def jobs(folder):
    """Each job's settings by its folder's name. All must have been played."""
    folders = [path.parent for path in Path(folder).glob("*/config.yaml")]
    assert all(results(each) for each in folders)
    return {each.name: settings(each) for each in folders}


def own_config(text):
    Path("conf").mkdir(exist_ok=True)
    Path("conf/mine.yaml").write_text(f"defaults: [config, _self_]\n{text}")
    return "--config-dir", "conf", "--config-name", "mine"


def test_the_command_line_replaces_a_sweep_of_the_same_key_in_the_config(command):
    own = own_config("hydra: {sweeper: {params: {seed: '1,2', net: 'mlp,elman'}}}")
    command("evolve", *own, *TINY, "-m", "seed=7", "hydra.sweep.dir=sweep")
    assert {name: job["seed"] for name, job in jobs("sweep").items()} == {"net=mlp": 7, "net=elman": 7}


def test_a_config_that_asks_for_a_sweep_needs_no_flag(command):
    own = own_config("hydra: {mode: MULTIRUN, sweeper: {params: {net: 'MLP,elman'}}}")
    command("evolve", *own, *TINY, "hydra.run.dir=sweep")
    assert jobs("sweep").keys() == {"net=mlp", "net=elman"}


def test_the_sweepers_params_can_be_added_on_the_command_line(command):
    command("evolve", "-m", *TINY, "+hydra.sweeper.params.seed='1,2'", "hydra.sweep.dir=sweep")
    assert {name: job["seed"] for name, job in jobs("sweep").items()} == {"seed=1": 1, "seed=2": 2}


def test_override_dirname_holds_the_overrides_as_they_were_typed(command):
    Path("noted.py").write_text("def fitness(outcome, note): return outcome.total_reward")
    own = own_config(
        "fitness: {_target_: noted.fitness, note: '${hydra:job.override_dirname}'}\n"
        "hydra: {sweep: {subdir: '${hydra.job.override_dirname}'},"
        " job: {config: {override_dirname: {exclude_keys: [case.tasks, generations]}}}}"
    )
    command("evolve", "-m", *own, *TINY, "net=mlp", "seed=1,2", "hydra.sweep.dir=sweep")
    names = {name: job["fitness"]["note"] for name, job in jobs("sweep").items()}
    assert names == {name: name for name in ("net=mlp,runs=1,seed=1", "net=mlp,runs=1,seed=2")}


def test_shuffled_values_are_played_in_the_folders_that_name_them(command):
    command("evolve", "-m", *TINY, "seed=shuffle(range(6))", "hydra.sweep.dir=sweep")
    assert {name: job["seed"] for name, job in jobs("sweep").items()} == {f"seed={seed}": seed for seed in range(6)}


def test_a_folder_is_named_for_the_value_that_an_interpolation_gave(command):
    command("evolve", "-m", *TINY, "+base=5", "seed=1,${base}", "hydra.sweep.dir=sweep")
    assert {name: job["seed"] for name, job in jobs("sweep").items()} == {"seed=1": 1, "seed=5": 5}


@pytest.mark.parametrize("subdir", ["${now:%S-%f}_${hydra.job.num}", "${now:%Y}"])
def test_the_time_in_a_jobs_folder_name_gives_each_job_one_folder(command, subdir):
    command("evolve", "-m", *TINY, "seed=1,2", "hydra.sweep.dir=sweep", f"hydra.sweep.subdir={subdir}")
    assert sorted(job["seed"] for job in jobs("sweep").values()) == [1, 2]


@pytest.mark.parametrize("sweep", [(), ("-m", "seed=0")])
def test_a_config_may_use_hydras_own_values_and_keys_that_only_feed_others(command, sweep):
    Path("maze.txt").write_text("S.G\n")
    own = own_config("maps: {name: maze}\ntag: first\nworld: {path: '${hydra:runtime.cwd}/${maps.name}.txt'}")
    command("evolve", *own, *MAZE, *sweep, "hydra.run.dir=${tag}-${hydra:runtime.choices.world}")
    assert results("first-map/job" if sweep else "first-map")["tasks"][0]["optimal_steps"] == 2
    assert "did you mean runs" in command("evolve", *own, *MAZE, "hydra.run.dir=${tag}", "+rnus=3", status=2)


def test_a_key_may_feed_a_setting_that_the_command_line_replaces(command):
    command("evolve", *own_config("base: 3\nseed: ${base}"), *TINY, "seed=4", "hydra.run.dir=job")
    assert settings("job")["seed"] == 4


@pytest.mark.parametrize(("sweep", "folder"), [((), "out"), (("-m",), "out/job")])
def test_relative_paths_start_where_the_command_did_though_hydra_changes_folder(command, sweep, folder):
    Path("maze.txt").write_text("S.G\n")
    said = command("evolve", *sweep, *MAZE, "world.path=maze.txt", "hydra.job.chdir=true", "hydra.run.dir=out")
    assert said.endswith("--logdir out\n")
    assert settings(folder)["world"]["path"] == str(Path("maze.txt").resolve())
    command("replay", folder)


def test_groups_are_found_on_hydras_search_path(command):
    Path("more/budget").mkdir(parents=True)
    Path("more/budget/small.yaml").write_text("# @package _global_\nseed: 9")
    command("evolve", *TINY, "hydra.searchpath=[file://more]", "+budget=small", "hydra.run.dir=job")
    assert settings("job")["seed"] == 9


def test_an_override_that_hydra_cannot_merge_is_refused_with_its_reason(command):
    assert "could not be converted to Integer" in command("evolve", "hydra.sweeper.max_batch_size=many", status=2)


def test_hydras_own_help_starts_no_job(command, monkeypatch):
    monkeypatch.setattr("hydra._internal.hydra.configure_log", lambda *_: None)  # which would outlast the test
    assert "--multirun" in command("evolve", "--hydra-help")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--resolve", "add --cfg job"),
        ("--experimental-rerun config.pickle", "resume=DIR"),
        ("resume=job --cfg job", "config.yaml"),
        ("-m rank_by=area,final", "one value"),
        ("-m net=glob(none*)", "no jobs"),
    ],
)
def test_what_would_be_ignored_is_refused(command, arguments, message):
    assert message in command("evolve", *arguments.split(), status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("neuroevo re", ["report", "replay", "reproduce"]),
        ("neuroevo evolve net=el", ["net=elman"]),
        ("neuroevo evolve -m net=mlp,elman method=q_learning method.eps", ["method.epsilon="]),
        (f"neuroevo evolve --config-dir {ROOT}/examples/conf net=le", ["net=leaky"]),
        ("neuroevo evolve method=_", []),
        ("neuroevo evolve case.tasks=[{ gen", []),
        ("neuroevo report ", []),
    ],
)
def test_tab_completes_commands_settings_and_choices(command, monkeypatch, line, expected):
    monkeypatch.setenv("COMP_LINE", line)
    found = command("-sc", "query=bash").split()
    assert found[: len(expected) or None] == expected


def test_completion_installs_into_bash_and_answers_without_importing_torch(tmp_path):
    (tmp_path / "evolve.py").write_text(EVOLVE.read_text())
    script = """eval "$(python evolve.py -sc install=bash)"
    COMP_LINE='python evolve.py world=cart' COMP_CWORD=2 PYTHONPROFILEIMPORTTIME=1 hydra_bash_completion
    echo "${COMPREPLY[@]}" """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=os.environ | path, capture_output=True, text=True)
    assert done.stdout.split() == ["world=cartpole"]
    assert "hydra" in done.stderr
    assert "torch" not in done.stderr


@pytest.mark.parametrize("name", ["my job", "it's (1), $HOME; é", "null"])
def test_printed_commands_can_be_pasted(command, name):
    launch = *TINY, f"hydra.run.dir=./{name}"
    logdir = shlex.split(command("evolve", *launch).rpartition("--logdir ")[2])
    assert [Path(each).resolve() for each in logdir] == [Path(name).resolve()]
    hint = command("evolve", *launch, status=2).partition("go on with ")[2]
    assert "Output is in" in command("evolve", *shlex.split(hint))


def test_a_sweep_can_start_from_folders_with_commas_in_their_names(command):
    command("evolve", "-m", *TINY, "seed=1,2", "world.goal=3", "hydra.sweep.dir=a, b")
    command("evolve", "-m", *TINY, "start_from=a, b/seed=1,a, b/seed=2", "hydra.sweep.dir=next")
    assert sorted(Path(job["start_from"]).name for job in jobs("next").values()) == ["seed=1", "seed=2"]


def test_the_hint_to_trust_names_all_modules_at_once(command):
    Path("first_part.py").write_text("def fitness(outcome): return outcome.total_reward")
    Path("second_part.py").write_text("def mutate(weights): return weights + 1")
    own = "fitness._target_=first_part.fitness", "method.mutation_kind._target_=second_part.mutate"
    command("evolve", *TINY, *own, "genome=real", "hydra.run.dir=job")
    hint = command("evolve", "resume=job", status=2).partition(" add ")[2]
    command("evolve", "resume=job", *shlex.split(hint))


def test_a_job_that_cannot_be_started_from_yet_says_how_to_finish_it(command, monkeypatch):
    stop_after(monkeypatch, 1)
    command("evolve", "runs=1", "generations=1", "hydra.run.dir=my job", status=130)
    hint = command("evolve", *TINY, "start_from=my job", status=2).partition("finish it with ")[2]
    command("evolve", shlex.split(hint)[0])
