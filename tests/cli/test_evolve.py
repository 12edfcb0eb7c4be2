import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from folders import EVOLVE, ROOT, contents, files, logged, results

from neuroevo.experiments import catalog

SMALL = "runs=3", "generations=8"
PLAY_SAVED_CONTROLLER = """
import json, sys, torch
from neuroevo.controllers.networks import Elman
from neuroevo.worlds.corridor import Corridor

net, world = Elman(4, 2, hidden=6, activation="sigmoid", bias=False), Corridor(start=1, goal=11)
net.load_state_dict(torch.load(sys.argv[1], weights_only=True))
state, memory, total = torch.tensor(1), net.initial_memory(), 0.0
for steps in range(1, 33):
    output, memory = net(world.observe(state), memory)
    if (code := 2 * (output[0] > 0) + (output[1] > 0)) < 3:
        state, reward, terminated = world.step(state, code, None)
        total += float(reward)
        if terminated:
            break
print(json.dumps([steps, total]))
"""


@pytest.mark.draws
def test_the_main_job_writes_its_folder_and_says_where(command):
    output = command("evolve", "net=elman", "case=c", "runs=20")
    [folder] = Path("outputs").iterdir()
    assert f"--logdir {folder}" in output.splitlines()[-1]
    assert all(word in output for word in ("scratch", "continual", "optimum"))
    found = results(folder)
    assert (found["format"], found["engine"], found["evaluations"]) == (2, "fused", 20 * 3 * 100 * 50)
    assert [(task["optimal_steps"], task["optimal_return"]) for task in found["tasks"]] == [(3, 1), (5, 1)]
    assert "continual" not in found["tasks"][0]
    assert found["tasks"][1]["continual"]["best_steps"] == [5] * 20
    assert found["tasks"][1]["continual"]["evaluations_to_solve"] == [None] * 20
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert {run for run, *_ in logged(folder)} >= {"scratch", "continual"}


def test_the_exported_controller_scores_what_was_reported_in_a_new_process(command):
    command("evolve", "net=elman", "runs=2", "generations=2", "seed=3", "hydra.run.dir=job")
    found = results("job")
    reported = [found["tasks"][1]["continual"][name][found["best"]["run"]] for name in ("best_steps", "best_return")]
    played = subprocess.check_output([sys.executable, "-c", PLAY_SAVED_CONTROLLER, "job/best.pt"])
    assert json.loads(played) == reported


def test_seed_zero_is_a_seed_and_launches_in_one_second_get_their_own_folders(command):
    for seed in ((), ("seed=0",), ("seed=1",)):
        command("evolve", *SMALL, *seed)
    default, zero, one = map(contents, sorted(Path("outputs").iterdir()))
    assert default == zero != one


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("case=D", "choose from A, B, C"),
        ("runs=0", "runs must be a whole number of at least 1"),
        ("seed=-1", "seed must be"),
        ("world.goal=16", "world.goal must be a whole number from 0 to 15"),
        ("case.tasks=[{start:1,goal:11},{goal:99}]", "task 2: world.goal"),
        ("case.tasks=[{start:4,goal:4}]", "choose different states"),
        ("case.tasks=[{strat:1}]", "did you mean world.start"),
        ("case.tasks=[]", "must be a list of tasks"),
        ("case.tasks=[{start:3", "cannot read"),
        ("method.mutaton=0.1", "did you mean method.mutation"),
        ("+rnus=3", "did you mean runs"),
        ("method.mutation=2", "from 0 to 1"),
        ("genome.bits=17", "from 1 to 16"),
        ("genome.low=5", "below genome.high"),
        ("method.mutation_kind=gaussian", "genome=real"),
        ("net=elman,mlp", "add -m"),
        ("case=A world.goal=3", "every task sets its own"),
        ("hydra.sweep.dir=x", "add -m"),
        ("engine=fast", "auto, fused, torch"),
        ("device=cuda:99", "use device=cpu"),
        ("method=q_learning world=cartpole", "use one of ars, cem, cmaes"),
        ("net._target_=no_such.Network", "cannot import"),
        ("runs=1000000000", "GB of memory"),
        ("method.population=4000000 runs=100000", "GB of memory"),
        ("net=elman net.hidden=100000", "GB of memory"),
        ("resume=nowhere", "holds no job"),
        ("-m runs=3,0", "in job runs=0"),
        ("-m net=mlp,elman rank_by=luck", "rank_by must be one of"),
    ],
)
def test_a_bad_setting_gets_one_line_and_no_folder(command, arguments, message):
    error = command("evolve", *arguments.split(), status=2)
    assert message in error
    assert error.count("\n") == 1
    assert not list(Path().iterdir())


def test_a_launch_never_overwrites_a_result_or_a_users_file(command):
    command("evolve", *SMALL, "hydra.run.dir=my job (1) é")
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("precious: true")
    before = files(".")
    assert "resume=" in command("evolve", *SMALL, "seed=1", "hydra.run.dir=my job (1) é", status=2)
    assert "overwritten" in command("evolve", *SMALL, "hydra.run.dir=mine", status=2)
    assert files(".") == before


def test_a_folder_that_cannot_be_made_gets_a_message(command):
    Path("taken").write_text("a file")
    assert "choose another folder" in command("evolve", *SMALL, "hydra.run.dir=taken/job", status=1)


def test_tasks_can_repeat_be_random_and_have_their_own_length(command):
    command(
        "evolve",
        "runs=2",
        "case.tasks=[{goal:3,generations:4},{goal:5}]",
        "case.repeat=2",
        "generations=2",
        "hydra.run.dir=a",
    )
    command("evolve", *SMALL, "case=random", "case.count=3", "hydra.run.dir=b")
    assert results("a")["evaluations"] == 2 * 50 * (4 + 2 * (2 + 4 + 2))
    assert len({str(task["changes"]) for task in results("b")["tasks"]}) == 3


def test_own_code_comes_in_by_target_and_is_imported_from_a_folder_only_on_trust(command):
    Path("own_fitness.py").write_text(
        "import pathlib, torch\n"
        "pathlib.Path('imported').touch()\n"
        "def slowness(outcome, scale): return scale * outcome.steps.float()\n"
        "def jitter(weights): return weights + torch.randn_like(weights)\n"
    )
    own = "fitness._target_=own_fitness.slowness", "fitness.scale=2", "method.mutation_kind._target_=own_fitness.jitter"
    command("evolve", *SMALL, *own, "hydra.run.dir=job")
    assert results("job")["tasks"][0]["scratch"]["best_fitness"] == [64] * 3
    del sys.modules["own_fitness"]
    Path("imported").unlink()
    assert "trust=own_fitness" in command("replay", "job", status=2)
    assert "trust=own_fitness" in command("evolve", "resume=job", status=2)
    command("report", "job")
    assert not Path("imported").exists()
    command("replay", "job", "trust=own_fitness")
    assert Path("imported").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: corridor", "_target_: os.mkdir"),
        ("name: corridor", "_target_: neuroevo.core.files.os.mkdir"),
        ("step_limit: 32", "step_limit: {_target_: os.mkdir, path: made}"),
        ("step_limit: 32", "module: this"),
        ("step_limit: 32", "step_limit: !!python/object/apply:os.mkdir [made]"),
    ],
)
def test_a_folder_cannot_name_code_to_run(command, old, new):
    command("evolve", *SMALL, "hydra.run.dir=job")
    config = Path("job/config.yaml")
    config.write_text(config.read_text().replace(old, new))
    for arguments in (("replay", "job"), ("evolve", "resume=job")):
        error = command(*arguments, status=1 if "!!" in new else 2)
        assert "if you trust" in error or "damaged" in error
    assert not Path("made").exists()


def test_a_config_folder_adds_networks_and_worlds(command):
    own = "--config-dir", ROOT / "examples" / "conf", "net=leaky", "world=arena", "world.door_width=0.3"
    command("evolve", *own, "runs=1", "generations=2", "hydra.run.dir=job")
    assert results("job")["engine"] == "fused"
    assert "leak" in torch.load("job/best.pt", weights_only=True)


def test_a_world_by_target_alone_does_not_inherit_the_corridors_settings(command, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    command("evolve", "world._target_=robot.Arena", "runs=1", "generations=1", "hydra.run.dir=job")
    assert [task["changes"] for task in results("job")["tasks"]] == [{"door": 0.8}, {"door": 0.25}]


def test_a_config_that_a_built_in_one_would_hide_is_refused(command):
    Path("conf/net").mkdir(parents=True)
    Path("conf/net/elman.yaml").write_text("_target_: torch.nn.Linear")
    assert "rename it" in command("evolve", "--config-dir", "conf", "net=elman", status=2)


def test_help_lists_every_choice_without_importing_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", EVOLVE, "--help"], capture_output=True, text=True, check=True
    )
    assert all(f"  {name} " in done.stdout for group in catalog.GROUPS for name in catalog.names(group))
    assert not any(heavy in done.stderr for heavy in ("torch", "numba", "hydra"))
