"""Settings that would do nothing are refused, none reaches another method, and the config shows what is used."""

import re
from pathlib import Path

import pytest
import torch
import yaml

import neuroevo
from neuroevo.controllers.networks import MLP
from neuroevo.core.presets import CONF, preset
from neuroevo.experiments import catalog
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import dotted
from neuroevo.worlds.corridor import Corridor


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ("method.sigma=1", "genome=real"),
        ("method.sigma=0.3", "genome=real"),
        ("method=q_learning net=elman", "evolves a network"),
        ("method=q_learning net.hidden=3", "evolves a network"),
        ("method=q_learning engine=torch", "evolves a network"),
        ("method.stop_when_solved=true", "defines `solved`"),
        ("method.tournament_size=3", "method.selection=tournament"),
        ("method.selection=tournament method.parents=0.5", "method.selection=truncation or comma or plus"),
        ("method.crossover=0 method.crossover_kind=two_point", "method.crossover above 0"),
        ("method=q_learning method.temperature=1", "method.exploration=softmax"),
        ("method=lamarck method.life=0 method.epsilon=0.2", "method.life above 0"),
        ("method=lamarck method.evolve_rates=true method.discount=0.5", "method.evolve_rates=false"),
        ("method=cmaes method.evaluator=life method.heritability=0.5", "keeps its genomes"),
        ("method=garl method.recall=3", "method.archive above 0"),
        ("method=eql method.trials=3", "noisy"),
        ("method=policy_ga method.trials=3", "noisy"),
        ("method=policy_ga genome=real", "genes that are numbers"),
        ("method=dyna_q genome.bits=4", "evolves weights or values"),
        ("method=cmaes genome.bits=4", "genome=bits"),
        ("method=q_learning generations=5", "counts episodes"),
        ("case.tasks=[{episodes:5}]", "counts generations"),
        ("method=q_learning method.mutation=0.1", "counts for .*ga"),
        ("net.inputs=3", "the world gives the sizes"),
    ],
)
def test_a_setting_without_effect_is_refused_with_what_would_make_it_count(command, settings, remedy):
    assert re.search(remedy, command("evolve", *settings.split(), status=2))
    assert not list(Path().iterdir())


def test_a_sweep_over_a_setting_that_counts_for_no_job_is_refused(command):
    assert "genome=real" in command("evolve", "-m", "method.sigma=0.1,1", status=2)
    assert "did you mean" in command("evolve", "-m", "method=ga,lamarck", "method.populaton=8", status=2)
    assert not list(Path().iterdir())


def test_a_setting_may_count_for_some_jobs_of_a_sweep_and_identical_jobs_play_once(command, no_drawing):
    sweep = "method=ga,q_learning", "genome=bits,real", "method.sigma=0.1,1", "net=elman", "generations=2", "episodes=3"
    command("evolve", "-m", *sweep, "runs=2", "hydra.sweep.dir=all")
    stored = [dict(dotted(yaml.safe_load(path.read_text()))) for path in sorted(Path("all").glob("*/config.yaml"))]
    played = [(job["method.name"], job.get("genome.kind"), job.get("method.sigma")) for job in stored]
    assert played == [("ga", "bits", None), ("ga", "real", 0.1), ("ga", "real", 1), ("q_learning", None, None)]
    assert len(list(Path("all").glob("*/results.json"))) == 4


@pytest.mark.parametrize("method", ["garl", "memory_ep"])
def test_the_corridors_rate_for_a_bit_reaches_no_method_that_mutates_genes(method):
    assert Job(method=method).settings["method"]["mutation"] == 1 / 46
    assert Job().settings["method"]["mutation"] == 0.05


def test_the_user_beats_a_preset_which_beats_the_default():
    class Crowded(Corridor):
        defaults = Corridor.defaults | {"population": 10, "cmaes.population": 12}

    def population(**settings):
        return Job(**settings).settings["method"]["population"]

    assert [population(world="cartpole"), population(), population(method={"name": "ga", "population": 8})] == [
        100,
        50,
        8,
    ]
    assert [population(world=Crowded), population(world=Crowded, method="cmaes")] == [10, 12]


@pytest.mark.parametrize("name", [path.stem for path in sorted((CONF / "presets").glob("*.yaml"))])
def test_a_preset_names_only_methods_that_have_its_settings(name):
    for key in preset(name):
        methods, _, setting = key.rpartition(".")
        for method in filter(None, methods.split(", ")):
            known = catalog.spec("method", method.replace("life", "lamarck")) | catalog.spec("genome", "auto")
            assert setting in {*known, "runs", "generations", "episodes"}, key


@pytest.mark.parametrize("method", catalog.names("method"))
def test_cfg_job_shows_the_values_that_are_used_and_no_import_path(command, method):
    text = command("evolve", f"method={method}", "--cfg", "job")
    assert "null" not in text
    assert "neuroevo" not in text
    shown, settings = yaml.safe_load(text), Job(method=method).settings
    assert {key: shown.get(key) for key in settings} == settings


def test_the_config_of_a_gymnasium_job_rebuilds_its_network(tmp_path):
    results = neuroevo.evolve(
        world={"name": "gym", "id": "CartPole-v1", "step_limit": 20}, runs=1, generations=1, output=tmp_path
    )
    text = (tmp_path / "config.yaml").read_text()
    assert "null" not in text
    assert "neuroevo" not in text
    net = yaml.safe_load(text)["net"]
    assert net == {"name": "mlp", "hidden": 8, "activation": "tanh", "bias": True}
    rebuilt = MLP(4, 2, **{key: net[key] for key in net.keys() - {"name"}})
    rebuilt.load_state_dict(torch.load(tmp_path / "best.pt"))
    inputs = torch.ones(4), torch.zeros(0)
    assert torch.equal(rebuilt(*inputs)[0], results.controller()(*inputs)[0])


def test_a_setting_that_an_added_task_brings_into_effect_does_not_stop_a_resume(tmp_path):
    world, tasks = {"name": "pit_maze", "step_limit": 60}, [{"stay": 0.0}, {"stay": 0.5}]
    neuroevo.evolve(method="garl", world=world, case=tasks[:1], runs=1, generations=2, output=tmp_path)
    assert neuroevo.resume(tmp_path, case=tasks).record.settings["method"]["trials"] == 5
    with pytest.raises(neuroevo.SettingError, match=r"method\.recall"):
        neuroevo.resume(tmp_path, method={"recall": 3})


def test_a_copy_of_a_folders_config_plays_its_job_again(command):
    command("evolve", "method=snes", "runs=2", "generations=2", "hydra.run.dir=job")
    assert "copy it" in command("evolve", "--config-dir", "job", "--config-name", "config", status=2)
    Path("job/again.yaml").write_text(Path("job/config.yaml").read_text())
    command("evolve", "--config-dir", "job", "--config-name", "again", "hydra.run.dir=again")
    assert Path("again/config.yaml").read_text() == Path("job/config.yaml").read_text()
