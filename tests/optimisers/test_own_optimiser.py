"""A user's optimiser, written for one run."""

import csv
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from folders import ROOT

import neuroevo
from neuroevo import SettingError


class HillClimber(neuroevo.Optimiser):
    def begin(self, start):
        return {"centre": start}

    def ask(self, state):
        return state["centre"] + 0.3 * torch.randn(64, len(state["centre"]))

    def tell(self, state, genomes, scores):
        return {"centre": genomes[scores.fitness.argmax()]}


SMALL = {"runs": 3, "generations": 5}


def same(first, second, runs=None):
    pairs = zip(first.record.stages, second.record.stages, strict=True)
    return all(
        np.array_equal(a.solutions[:runs], b.solutions[:runs])
        and all(np.array_equal(x[:runs], b.columns[name][:runs], equal_nan=True) for name, x in a.columns.items())
        for a, b in pairs
    )


@pytest.mark.parametrize(
    ("settings", "good"),
    [
        ({"case": "A", "generations": 30}, 1),
        ({"world": "cartpole", "case": [{}, {"half_length": 1.0}], "generations": 15}, 450),
        ({"world": {"name": "gym", "id": "CartPole-v1", "step_limit": 60}, "case": [{}, {}], "generations": 4}, 55),
    ],
)
def test_the_hill_climber_learns_in_both_conditions(settings, good):
    results = neuroevo.evolve(method=HillClimber, runs=3, **settings)
    for condition in ("scratch", "continual"):
        assert np.median(results.measures(condition=condition)["best_return"]) >= good
    first = [results.curves(condition=each)["mean_fitness"][:, 0].mean() for each in ("scratch", "continual")]
    assert first[1] > first[0]


class Drawing(HillClimber):
    def __init__(self):
        self.generator = np.random.default_rng()

    def ask(self, state):
        return super().ask(state) + self.generator.normal() + np.random.rand()  # noqa: NPY002


@pytest.mark.parametrize("method", [HillClimber, Drawing])
def test_a_run_depends_only_on_the_seed_and_its_number(method):
    before = torch.get_rng_state()
    three = neuroevo.evolve(method=method, **SMALL)
    assert torch.equal(before, torch.get_rng_state())
    assert same(three, neuroevo.evolve(method=method, **SMALL | {"runs": 2}), runs=2)
    assert not same(three, neuroevo.evolve(method=method, seed=1, **SMALL))
    assert not torch.equal(three.solution(run=0), three.solution(run=1))


class InPlace(neuroevo.Optimiser):
    """Its state grows, differs in shape between runs, and is written to in `ask`."""

    def begin(self, start):
        return {"mean": start, "age": 0}

    def ask(self, state):
        state["noise"] = torch.randn(8, len(state["mean"]))
        return state["mean"] + state["noise"]

    def tell(self, state, genomes, scores):
        state["mean"] = state["mean"] + state["noise"][scores.fitness.argmax()]
        state["age"] += 1
        state["kept/by chance"] = genomes[torch.rand(8) < 0.5]

    def metrics(self, state, genomes, scores):
        return {"age": state["age"], "moved": state["mean"][0], "scored": genomes[0, 0]}


@pytest.mark.parametrize("genome", ["real", "bits"])
def test_updates_of_the_state_are_kept_and_carried_and_floats_suit_any_genome(genome, tmp_path):
    results = neuroevo.evolve(method=InPlace, genome=genome, output=tmp_path, **SMALL)
    assert results.curves(condition="scratch")["age"].tolist() == [[1, 2, 3, 4, 5]] * 3
    assert results.curves()["age"].tolist() == [[6, 7, 8, 9, 10]] * 3
    assert np.diff(results.curves()["moved"]).all()
    levels = (results.curves()["scored"] + 4) * 255 / 8
    assert np.allclose(levels, levels.round(), atol=1e-3) == (genome == "bits")
    longer = neuroevo.resume(tmp_path, method=InPlace, case={"repeat": 2})
    assert same(longer, neuroevo.evolve(method=InPlace, genome=genome, case={"repeat": 2}, **SMALL))
    later = neuroevo.evolve(method=InPlace, genome=genome, start_from=tmp_path, case=[{}], **SMALL)
    assert later.curves()["age"][0, 0] == 21


class Elitist(HillClimber):
    def begin(self, start):
        return {"centre": start, "record": -torch.inf}

    def tell(self, state, genomes, scores):
        if scores.fitness.max() > state["record"]:
            return {"centre": genomes[scores.fitness.argmax()], "record": scores.fitness.max()}

    def metrics(self, state, genomes, scores):
        return {"record": state["record"]}


class Resetting(Elitist):
    def new_task(self, state):
        state["record"] = -torch.inf


class Stubborn(Elitist):
    def new_task(self, state):
        return state


def test_a_fitness_in_the_state_does_not_outlive_its_task():
    settings = {"world": "cartpole", "case": [{}, {"step_limit": 5}], **SMALL}
    assert (neuroevo.evolve(method=Elitist, **settings).curves()["record"] == 5).all()
    assert (neuroevo.evolve(method=Resetting, **settings).curves()["record"] == 5).all()
    with pytest.raises(SettingError, match=r"leaves the last task's fitness in state\['record'\]"):
        neuroevo.evolve(method=Stubborn, **settings)


class Tuned(HillClimber):
    def __init__(self, learning_rate=0.01, population=200):
        self.learning_rate, self.population = learning_rate, population

    def ask(self, state):
        return state["centre"] + self.learning_rate * torch.randn(self.population, len(state["centre"]))


def test_it_keeps_its_own_defaults_on_a_world_that_has_presets(tmp_path):
    results = neuroevo.evolve(method=Tuned, output=tmp_path, **SMALL)
    assert (results.curves()["evaluations"] == 200).all()
    stored = yaml.safe_load((tmp_path / "config.yaml").read_text())["method"]
    assert (stored["learning_rate"], stored["population"], stored["trials"]) == (0.01, 200, 1)
    for given in ({"name": Tuned, "population": 7, "trials": 2}, Tuned(population=7)):
        assert (neuroevo.evolve(method=given, **SMALL).curves()["evaluations"] == 7).all()


def test_nan_comes_as_minus_infinity():
    def sometimes_nan(outcome):
        return torch.where(outcome.steps < 12, torch.nan, outcome.total_reward)

    results = neuroevo.evolve(method=HillClimber, world="cartpole", fitness=sometimes_nan, runs=3, generations=15)
    assert results.curves()["left_out"][:, 0].any()
    assert np.median(results.measures()["best_return"]) > 400


class ScoresOnce(Elitist):
    """Its fitness and its age go together: without the one, the other must be 0."""

    def begin(self, start):
        return {"centre": start, "age": 0}

    def tell(self, state, genomes, scores):
        record = scores.fitness.max() if state["age"] == 0 else torch.maximum(state["record"], scores.fitness.max())
        return {"centre": genomes[scores.fitness.argmax()], "age": state["age"] + 1, "record": record}


def test_a_state_that_holds_a_fitness_begins_again_whole_at_the_last_solution(caplog):
    results = neuroevo.evolve(method=ScoresOnce, world="cartpole", case=[{}, {}], **SMALL)
    scratch, continual = (results.curves(condition=each)["mean_fitness"][:, 0] for each in ("scratch", "continual"))
    assert continual.mean() > 2 * scratch.mean()
    assert "state['record'] holds a fitness" in caplog.text


def test_a_number_that_once_equals_a_fitness_is_carried():
    halving = changed(
        begin=lambda self, start: {"centre": start, "sigma": 1.0},
        tell=lambda self, state, *_: state | {"sigma": state["sigma"] / 2},
        metrics=lambda self, state, *_: {"sigma": state["sigma"]},
    )
    assert neuroevo.evolve(method=halving, world="tmaze", case=[{}, {}], **SMALL).curves()["sigma"][0, 0] == 2**-6


def test_start_from_needs_the_sizes_that_the_state_was_made_with(tmp_path):
    neuroevo.evolve(method={"name": Tuned, "population": 5}, output=tmp_path, **SMALL)
    with pytest.raises(SettingError, match=r"method\.population=5"):
        neuroevo.evolve(method=Tuned, start_from=tmp_path, **SMALL)


class DecayingLate(InPlace):
    sigma = 1.0

    def tell(self, state, genomes, scores):
        super().tell(state, genomes, scores)
        if state["age"] == 4:
            self.sigma = self.sigma / 2
        state["mean"] *= self.sigma


def changed(**methods):
    return type("Changed", (HillClimber,), methods)


class Decaying(HillClimber):
    sigma = 1.0

    def ask(self, state):
        self.sigma = self.sigma * 0.9
        return state["centre"] + self.sigma * torch.randn(4, len(state["centre"]))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Decaying, r"changes `sigma`.*state\['sigma'\]"),
        (DecayingLate, "changes `sigma`"),
        ({"name": HillClimber, "life": 3}, "counts for .*method.evaluator=life"),
        (changed(ask=lambda self, state: state["centre"]), r"must return a tensor \(population, 36\).*\(36,\)"),
        (changed(ask=lambda self, state: torch.full((2, 36), torch.nan)), "returned NaN"),
        (changed(begin=lambda self, start: start), "must be a dict"),
        (changed(begin=lambda self, start: {"centre": start, "best": None}), r"NoneType in state\['best'\]"),
        (changed(metrics=lambda *_: {"spread": torch.ones(2)}), "one number for spread"),
        (changed(metrics=lambda *_: {"mean_fitness": 1}), "cannot be named 'mean_fitness'"),
        (neuroevo.Optimiser, "needs a method begin"),
        ({"name": Tuned, "populaton": 3}, "did you mean method.population"),
        ({"name": Tuned, "evaluator": "life"}, "`learning_rate`.*rename"),
        (torch.nn.Identity, "neuroevo.Optimiser"),
    ],
)
def test_a_fault_is_named(method, message):
    with pytest.raises(SettingError, match=message):
        neuroevo.evolve(method=method, **SMALL)


KILLED = """
import os, signal, neuroevo
from neuroevo.api import output
from neuroevo.experiments import protocol
from differential_evolution import DifferentialEvolution

output.CHECKPOINT_SECONDS, output.CHECKPOINT_SHARE, protocol.SEGMENT_SECONDS = 0, 1e9, 0

def kill(info):
    if (info.condition, info.generation) == ("continual", 3):
        os.kill(os.getpid(), signal.SIGKILL)

neuroevo.evolve(method=DifferentialEvolution, runs=3, generations=5, output="killed", on_generation=kill)
"""


@pytest.mark.draws
def test_the_example_resumes_after_sigkill_and_its_metric_reaches_the_report(command):
    path = f"import sys; sys.path.append({str(ROOT / 'examples')!r})"
    assert subprocess.run([sys.executable, "-c", path + KILLED]).returncode == -signal.SIGKILL
    own = "--config-dir", ROOT / "examples" / "conf"
    command("evolve", *own, "resume=killed", "trust=differential_evolution")
    said = command("evolve", *own, "method=de", "runs=3", "generations=5", "hydra.run.dir=whole")
    assert "last spread" in said
    assert same(*(neuroevo.load(name, trust="differential_evolution") for name in ("killed", "whole")))
    assert b"metrics/spread" in next(Path("whole/continual").glob("events*")).read_bytes()
    command("report", "whole")
    assert "spread" in Path("whole/report.html").read_text()
    with Path("whole/runs.csv").open() as file:
        spreads = [float(row["spread_at_end"]) for row in csv.DictReader(file)]
    assert spreads[-3:] == np.load("whole/curves.npz")["task2/continual/spread"][:, -1].tolist()
