"""Lives without a task signal, test episodes, dormant units and presets."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from playing import played

import neuroevo
from neuroevo.experiments import protocol, storage
from neuroevo.experiments.dormancy import dormant_shares
from neuroevo.experiments.job import Job
from neuroevo.experiments.life import life_measures
from neuroevo.experiments.resuming import progress_in
from neuroevo.genomes.weights import flatten
from neuroevo.reporting.statistics.collection import collect
from neuroevo.reporting.statistics.comparison import Comparison

SMALL = {"world": {"name": "cartpole", "step_limit": 40}, "net": "linear", "runs": 2}


@pytest.mark.parametrize("method", ["ga", "es", "cmaes", "focusing_ga", "memory_ep", "lamarck"])
def test_without_a_signal_two_equal_tasks_are_one_long_one(method, monkeypatch):
    monkeypatch.setattr(protocol, "_keys", lambda job, task, condition: protocol.run_keys(0, job.runs))
    settings = {"method": {"name": method, **({"update": "adam"} if method == "es" else {})}, "conditions": "continual"}
    settings |= {"runs": 2} if method in ("memory_ep", "lamarck") else SMALL

    def life(tasks, task_signal):
        record = played(case=[{}] * tasks, generations=12 // tasks, task_signal=task_signal, **settings)
        return np.hstack([stage.curves["mean_fitness"] for stage in record.stages])

    assert np.array_equal(life(2, False), life(1, False))
    assert not np.array_equal(life(2, True), life(1, False))


def test_a_learner_that_is_not_told_keeps_its_counts():
    def counts(task_signal):
        job = Job(method="monte_carlo", case=[{"episodes": 50}, {"episodes": 1}], task_signal=task_signal, runs=1)
        return protocol.play_through(job).state["counts"].max()

    assert counts(False) > 10 > counts(True)


def test_an_own_optimiser_is_not_told_either():
    class Counter(neuroevo.Optimiser):
        def begin(self, start):
            return {"centre": start, "told": 0}

        def ask(self, state):
            return state["centre"] + torch.randn(3, len(state["centre"]))

        def tell(self, state, genomes, scores):
            state["centre"] = genomes[scores.fitness.argmax()]

        def new_task(self, state):
            state["told"] += 1

        def metrics(self, state, genomes, scores):
            return {"told": state["told"]}

    for task_signal in (True, False):
        case = {"name": "reversal", "repeat": 2}
        results = neuroevo.evolve(method=Counter, case=case, task_signal=task_signal, generations=2, **SMALL)
        assert (results.curves()["told"] == 3 * task_signal).all()
        assert "cumulative_centre" in results.life()


@pytest.mark.parametrize("method", ["es", "memory_ga"])
def test_such_a_life_resumes_bit_for_bit(method, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "SEGMENT_SECONDS", 0)
    own = {"update": "adam"} if method == "es" else {"store_every": 2, "archive": 3}
    case = {"name": "offsets", "count": 3}
    job = Job(method={"name": method, **own}, case=case, task_signal=False, generations=3, **SMALL)
    progress = protocol.new_progress(job)
    while next(protocol.play(job, progress), None):
        storage.save_checkpoint(tmp_path, progress)
        progress = progress_in(tmp_path, job)
    np.testing.assert_equal(life_measures(progress.record), life_measures(protocol.play_through(job).record))


def test_test_episodes_and_the_choice_of_solution_leave_the_search_as_it_is():
    best, centre = (
        neuroevo.evolve(method={"name": "es", "solution": kind, "test_episodes": count}, generations=4, **SMALL)
        for kind, count in (("best", 0), ("centre", 7))
    )
    assert np.array_equal(best.curves()["mean_fitness"], centre.curves()["mean_fitness"])
    assert np.array_equal(centre.solution(run=1), centre._progress.state["centre"][1])
    assert np.array_equal(best.solution(run=1), best._progress.state["best"][1])
    assert (centre.curves()["checks"] - best.curves()["checks"] == 14).all()


def test_the_measures_follow_the_solutions_curve_and_the_first_phase_stands_for_scratch():
    record = played(case={"name": "reversal", "repeat": 1}, conditions="continual", generations=40, **SMALL)
    first, second = record.stages
    first.curves["mean_fitness"], first.metrics["test_best"][:] = 0, np.r_[[0] * 20, [100] * 20]
    second.metrics["test_best"][:] = np.r_[[10] * 4, 79, [80] * 35]
    life = life_measures(record)
    assert life["recovery_time"].tolist() == [5, 5]
    assert life["forward_transfer"] == pytest.approx([2919 / 40 - 50] * 2)
    assert life["cumulative"] == pytest.approx([(2000 + 2919 - 40) / 79] * 2)


def test_the_first_phase_does_not_stand_for_scratch_on_a_task_of_another_scale():
    case = [{}, {"step_limit": 400}]
    life = life_measures(played(case=case, conditions="continual", task_signal=False, generations=6, **SMALL))
    assert np.isnan([life["forward_transfer"], life["recovery_time"]]).all()
    assert np.isfinite(life["cumulative"]).all()


def test_a_method_that_learns_nothing_has_no_recovery_time():
    method, case = {"name": "es", "centre_rate": 1e-9, "solution": "best"}, [{}, {"observation_noise": 0.01}]
    record = played(method=method, case=case, generations=12, **SMALL)
    assert np.isnan(life_measures(record)["recovery_time"]).all()


def test_a_report_ranks_lives_by_their_solutions(command, no_drawing):
    life = "world=pendulum", "world.step_limit=20", "net=linear", "case=reversal", "case.repeat=1", "generations=4"
    command("evolve", "-m", *life, "method=memory_ga,es", "runs=2", "hydra.sweep.dir=out")
    comparison = Comparison(collect(Path("out"))[0], "area")
    for entry in comparison.entries:
        stage = storage.load_record(Path("out", entry.folders)).stages[-1]
        curve = stage.metrics[f"test_{entry.flat['method.solution']}"].mean(axis=1)
        np.testing.assert_allclose(
            comparison.standings[entry].scores["area"], comparison.scales[entry][1].score(curve, None), atol=1e-5
        )


def test_independent_noise_differs_among_equal_genomes():
    def spread(common_noise):
        method, seen = {"name": "es", "sigma": 1e-9, "common_noise": common_noise, "trials": 2}, []
        neuroevo.evolve(method=method, generations=1, on_generation=lambda info: seen.append(info.fitness), **SMALL)
        return seen[0].std(dim=1)

    assert (spread(True) == 0).all() and (spread(False) > 0).all()


@pytest.mark.parametrize(("net", "dormant"), [("mlp", 2 / 6), ("jordan", 2 / 6), ("linear", np.nan)])
def test_dormant_units_are_those_far_less_active_than_their_layer(net, dormant):
    layers = {} if net == "linear" else {"hidden": [4, 2], "activation": "relu"}
    job = Job(world="cartpole", net={"name": net, **layers}, case="offsets")
    network = job.controller.requires_grad_(False)
    if layers:
        network.to_hidden.weight.zero_()[3, 0] = 1
        network.to_hidden.bias[:] = torch.tensor([1, 0.03, 0.005, 0])
        network.deeper[0].weight.zero_()
        network.deeper[0].bias.fill_(1e-3)
    offsets = torch.zeros(2, 5, 4).index_fill(0, torch.tensor(1), 1)  # the second run's wake the last unit
    shares = dormant_shares(job.agent(0), flatten(network).expand(2, -1), torch.zeros(5, 4), offsets)
    np.testing.assert_allclose(shares, [dormant, dormant / 2], rtol=1e-6)


@pytest.mark.parametrize("world", ["tmaze", {"name": "gym", "id": "CartPole-v1", "step_limit": 5}])
def test_a_recurrent_network_has_a_dormant_share_on_any_world(world):
    method, case = {"name": "es", "population": 2, "trials": 2}, {"name": "reversal", "repeat": 1}
    life = life_measures(played(world=world, net="gru", method=method, case=case, runs=1, generations=1))
    assert 0 <= life["dormant_share"][0] < 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "model_transfer"}, "must be told"),
        ({"method": "value_iteration"}, "must be told"),
        ({"method": {"name": "memory_ep", "archive": 5}}, "counts only with task_signal=true"),
        ({"world": "double_pole"}, "stop_when_solved would tell"),
        ({"task_signal": "maybe"}, "true or false"),
    ],
)
def test_what_needs_a_signal_is_refused_without_one(settings, message):
    with pytest.raises(neuroevo.SettingError, match=message):
        Job(**{"task_signal": False} | settings)


def test_a_preset_is_the_same_from_python_and_gives_way_to_the_user(command):
    shown = yaml.safe_load(
        command("evolve", "+preset=nisioti_ga", "world=mountain_car", "method.sigma=0.3", "--cfg", "job")
    )
    job = Job(preset="nisioti_ga", world="mountain_car", method={"name": "ga", "sigma": 0.3})
    assert Job(**job.settings).settings == job.settings
    assert all(shown[key] == job.settings[key] for key in ("method", "net", "genome", "world", "case", "task_signal"))
    assert (job.method.name, job.method.optimiser.sigma, job.worlds[0].step_limit) == ("focusing_ga", 0.3, 500)
    assert (len(job.worlds), job.runs, job.agent(0).genes, job.conditions) == (20, 10, 371, "continual")
    other = yaml.safe_load(command("evolve", "+preset=nisioti_es", "method=memory_ga", "runs=3", "--cfg", "job"))
    assert (other["runs"], other["method"]["population"], other["method"]["parents"]) == (3, 512, 0.25)


@pytest.mark.draws
def test_a_users_own_world_gets_the_whole_report(command):
    own = "world._target_=little_worlds.Slope", "case=offsets", "case.count=3", "hydra.run.dir=out"
    assert "dormant share" in command("evolve", "+preset=nisioti_es", *own, "method.population=16", "generations=12")
    life = json.loads(Path("out/results.json").read_text())["life"]
    assert len(life) == 9 and np.isfinite(np.array(list(life.values()), float)).all()
    assert neuroevo.load("out", trust="little_worlds").matrix().shape == (10, 6, 3)
    command("report", "out")
    assert "cumulative: centre" in Path("out/report.html").read_text()
