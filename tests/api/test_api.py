import functools
import random
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from folders import ROOT, contents
from torch import nn

import neuroevo
from neuroevo import NeuroevoError, Search, SettingError
from neuroevo.core.streams import run_keys
from neuroevo.engine.choice import make_engine
from neuroevo.engine.noise import draw_episodes
from neuroevo.experiments.job import Job
from neuroevo.optimisers.ga import GA
from neuroevo.worlds.corridor import Corridor

SMALL = {"runs": 3, "generations": 6}


def test_names_dicts_classes_and_instances_give_the_commands_results(command):
    command(
        "evolve",
        "net=elman",
        "method.population=20",
        "world.step_limit=20",
        "runs=3",
        "generations=6",
        "hydra.run.dir=cli",
    )
    neuroevo.evolve(net="elman", method={"name": GA, "population": 20}, world=Corridor(step_limit=20), **SMALL).save(
        "saved"
    )
    dicts = {"method": {"name": "ga", "population": 20}, "world": {"name": "corridor", "step_limit": 20}}
    neuroevo.evolve(net="Elman", **dicts, **SMALL, output="streamed")
    assert contents("cli") == contents("saved") == contents("streamed")


def test_saved_results_load_and_resume(tmp_path):
    results = neuroevo.evolve(**SMALL)
    results.save(tmp_path)
    loaded = neuroevo.load(tmp_path)
    assert repr(loaded) == repr(results)
    assert torch.equal(loaded.solution(0, "scratch", run=2), results.solution(0, "scratch", run=2))
    assert len(neuroevo.resume(tmp_path, case={"repeat": 2}).table()) == 7
    with pytest.raises(SettingError, match="already holds a job"):
        results.save(tmp_path)


def test_a_module_that_takes_only_an_observation_is_evolved_as_a_copy(tmp_path):
    net = nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 2))
    before = net[0].weight.clone()
    results = neuroevo.evolve(net=net, **SMALL, output=tmp_path)
    assert results.engine == "fused"
    assert torch.equal(net[0].weight, before)
    assert torch.equal(nn.utils.parameters_to_vector(results.controller().parameters()), results.solution())
    with pytest.raises(SettingError, match="as it was passed"):
        neuroevo.load(tmp_path)
    assert torch.equal(neuroevo.load(tmp_path, net=net).solution(), results.solution())


@pytest.mark.parametrize(
    ("net", "message"),
    [(nn.Linear(3, 2), "4 observations"), (nn.Linear(4, 3), "3 outputs"), (nn.Tanh(), "no parameters")],
)
def test_a_network_that_does_not_fit_the_world_is_refused(net, message):
    with pytest.raises(SettingError, match=message):
        neuroevo.evolve(net=net)


def test_the_api_imports_no_hydra_and_no_evotorch():
    unwanted = {"hydra", "evotorch", "ray", "torch._dynamo"}
    code = f"import neuroevo, sys; neuroevo.evolve(runs=1); print({unwanted} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def sphere(weights):
    return -(weights - 1.5).square().sum(-1)


@pytest.mark.parametrize("genome", ["bits", "real"])
def test_ask_and_tell_maximise_any_function_with_no_hidden_calls(genome):
    search, scored = Search(5, genome=genome, population=40), 0
    for _ in range(80):
        weights = search.ask()
        scored += len(weights)
        search.tell(sphere(weights))
    assert scored == 40 * search.generation == 3200
    assert search.best_fitness == sphere(search.best) > -0.01


def test_a_search_restored_from_its_state_goes_on_the_same():
    whole, restored = Search(5, runs=3), Search(5, runs=3)
    whole.tell(sphere(whole.ask()))
    restored.load_state_dict(whole.state_dict())
    for search in (whole, restored):
        search.tell(sphere(search.ask()))
    assert whole.ask().shape == (3, 100, 5)
    assert torch.equal(whole.ask(), restored.ask())
    assert torch.equal(whole.best, restored.best)


def test_the_first_population_is_the_one_given_and_must_have_the_right_length():
    first = torch.arange(12.0).reshape(4, 3)
    assert torch.equal(Search(3, genome="real", first_population=first).ask(), first)
    with pytest.raises(SettingError, match="3 genes, but 5"):
        Search(5, first_population=first)


def test_nan_is_never_the_best_and_nothing_but_nan_stops_the_search():
    search = Search(2, population=3)
    weights = search.ask()
    search.tell([np.nan, -np.inf, np.nan])
    assert torch.equal(search.best, weights[1])
    with pytest.raises(NeuroevoError, match="NaN"):
        search.tell([np.nan] * 3)
    with pytest.raises(SettingError, match="shape"):
        search.tell([1.0])


def example(name, run_name=None):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name=run_name)


def test_the_ten_lines_answer_their_question(command, capsys, tmp_path):
    example("ten_lines", "__main__")
    assert "Continual is faster" in capsys.readouterr().out
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_the_example_network_runs_fused_and_finds_the_shortest_path():
    results = example("own_network", "__main__")["results"]
    assert results.engine == "fused"
    assert np.median(results.measures()["best_steps"]) == 5


def test_the_example_robot_runs_fused_and_learns_to_cross_both_arenas():
    results = example("robot", "__main__")["results"]
    assert results.engine == "fused"
    assert all(np.median(results.measures(task)["best_return"]) > 0.7 for task in (0, 1))


def test_the_example_network_and_robot_match_the_torch_engine():
    arena = example("robot")["Arena"]
    arena.step_limit = 25  # long enough to meet a wall, too short for rounding to grow
    job = Job(net=example("own_network")["Leaky"], world=arena)
    genomes = job.codec.encode(np.random.default_rng(0).normal(0, 0.7, (2, 100, job.agent(0).genes)))
    draws = draw_episodes(run_keys(0, 2), 0, 0, 2, 1)
    fused, oracle = (
        make_engine(job.agent(0), job.codec, name).play(genomes, draws).fitness for name in ("fused", "torch")
    )
    assert oracle.std() > 0.05
    assert np.isclose(fused, oracle, atol=1e-3).mean() > 0.98


class Ladder(neuroevo.World):
    """Climb to the top rung, or slip back to the ground."""

    observation_size, actions, step_limit = 1, neuroevo.Discrete(2), 20

    def __init__(self, top=4):
        self.top = top

    def reset(self, noise):
        return {"rung": torch.tensor(0)}

    def observe(self, state):
        return state["rung"].float()[None] + 1

    def step(self, state, action, noise):
        rung = torch.where(action == 1, state["rung"] + 1, 0)
        return {"rung": rung}, -1.0, rung >= self.top


@pytest.mark.parametrize("method", ["ga", "q_learning", "lamarck", "value_iteration"])
def test_a_finite_world_written_as_step_has_an_exact_optimum_that_every_kind_of_method_reaches(method):
    def rung_reached(outcome):
        return outcome.state["rung"] + outcome.total_reward / 100

    results = neuroevo.evolve(world=Ladder, method=method, case=[{"top": 3}, {"top": 5}], fitness=rung_reached, runs=2)
    assert [task.optimal_steps for task in results.record.tasks] == [3, 5]
    assert results.measures()["best_steps"].tolist() == [5, 5]
    assert results.measures()["best_fitness"] == pytest.approx(4.95)
    assert not np.isnan(results.measures()["first_optimal"]).any()


def test_a_tabular_method_on_a_partly_hidden_world_says_that_it_sees_more(caplog):
    Job(world=Ladder, method="q_learning")
    assert not caplog.text
    Job(world="tmaze", method="q_learning")
    assert "whole state" in caplog.text


class Prizes(Ladder):
    def __init__(self, top=4, prizes=None, at=(0, 0), bonus=1.0):
        self.top, self.prizes, self.at, self.bonus = top, prizes, at, bonus

    def fitness(self, outcome):
        return outcome.total_reward + float(self.prizes[self.at]) + (self.bonus or 0)


def test_a_resumed_job_has_the_very_settings_that_its_own_world_was_given(tmp_path):
    world = functools.partial(Prizes, prizes={(0, 1): 50}, bonus=None)
    neuroevo.evolve(world=world, case=[{"at": (0, 1)}], runs=1, generations=3, output=tmp_path)
    assert neuroevo.resume(tmp_path, generations=5, trust=__name__).curves()["best_fitness"].tolist() == [[46] * 5]


def test_an_object_must_be_passed_again_as_it_was(tmp_path):
    neuroevo.evolve(world=Ladder(3), runs=1, generations=2, output=tmp_path)
    with pytest.raises(SettingError, match="cannot become"):
        neuroevo.resume(tmp_path, world=Ladder(9), generations=3)
    assert neuroevo.resume(tmp_path, world=Ladder(3), generations=3).record.finished


def test_tasks_that_differ_deep_in_an_array_get_their_own_worlds():
    prizes = np.zeros((2, 40, 40))
    prizes[1, 20, 20] = 7
    results = neuroevo.evolve(world=Prizes, case=[{"prizes": each, "at": (20, 20)} for each in prizes], **SMALL)
    assert [results.measures(task)["best_fitness"][0] for task in (0, 1)] == [-3, 4]


def test_an_added_task_that_fails_can_be_mended_or_dropped(tmp_path):
    world, task = functools.partial(Prizes, prizes={(0, 0): 0}), {"bonus": 1.0}
    neuroevo.evolve(world=world, case=[task], **SMALL, output=tmp_path)
    for mended in ([task], [task, {"bonus": 2.0}]):
        with pytest.raises(NeuroevoError, match="NaN"):
            neuroevo.resume(tmp_path, case=[task, {"bonus": float("nan")}], trust=__name__)
        neuroevo.resume(tmp_path, case=mended, trust=__name__)
        assert neuroevo.load(tmp_path, trust=__name__).measures()["best_fitness"][0] == len(mended) - 4


def test_a_job_does_not_go_on_with_edited_code(tmp_path, monkeypatch):
    neuroevo.evolve(world=Ladder, runs=1, generations=2, output=tmp_path)
    monkeypatch.setattr(Ladder, "fitness", lambda self, outcome: 2 * outcome.total_reward)
    with pytest.raises(SettingError, match="behaves differently"):
        neuroevo.resume(tmp_path, generations=3, trust=__name__)


def test_jobs_with_different_lambdas_are_not_pooled(command, tmp_path):
    for seed, fitness in enumerate((lambda outcome: -outcome.steps, lambda outcome: 100 * outcome.steps)):
        neuroevo.evolve(fitness=fitness, seed=seed, **SMALL, output=tmp_path / str(seed))
    assert "pooled" not in command("report", ".")


def test_random_numbers_in_a_constructor_follow_the_seed():
    def lottery():
        return Prizes(prizes={(0, 0): torch.rand(()) + np.random.rand() + random.random()})  # noqa: NPY002

    first, again, other = (neuroevo.evolve(world=lottery, seed=seed, **SMALL).curves().tobytes() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"step": lambda self, state, action, noise: (state, 0, False, False, {})}, "must return .state, reward"),
        ({"fitness": lambda self, outcome: None}, "returned None"),
        ({"defaults": {"generation": 3}}, "did you mean generations"),
    ],
)
def test_a_common_mistake_in_a_world_gets_a_message_and_no_folder(attributes, message, tmp_path):
    with pytest.raises(SettingError, match=message):
        neuroevo.evolve(world=type("Mistaken", (Ladder,), attributes), output=tmp_path / "job")
    assert not list(tmp_path.iterdir())
