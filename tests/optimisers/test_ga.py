import numpy as np
import pytest
import torch
from playing import measured, pairings, played

from neuroevo import NeuroevoError
from neuroevo.engine.base import Engine
from neuroevo.experiments.measures import summary

RUNS = 1000
MEASURES = "first_optimal", "learning_time", "final_mean"
# The mean and standard deviation of each measure over 1,000 runs of an independent implementation.
REFERENCE = {
    ("mlp", "A", "scratch"): ((0.73, 1.4125), (5.626, 2.4565), (0.2153, 0.042)),
    ("mlp", "A", "continual"): ((0.0, 0.0), (0.259, 0.6247), (0.2155, 0.0425)),
    ("mlp", "B", "scratch"): ((5.004, 6.6388), (13.713, 8.3964), (0.1062, 0.0265)),
    ("mlp", "B", "continual"): ((0.239, 1.4893), (3.777, 3.0289), (0.1049, 0.0248)),
    ("mlp", "C", "scratch"): ((4.818, 6.7626), (12.626, 7.6832), (0.116, 0.0274)),
    ("mlp", "C", "continual"): ((4.138, 6.4189), (11.185, 7.6925), (0.1159, 0.0263)),
    ("jordan", "A", "scratch"): ((0.489, 0.9679), (4.93, 2.1259), (0.243, 0.0464)),
    ("jordan", "A", "continual"): ((0.0, 0.0), (0.349, 0.8011), (0.2423, 0.0441)),
    ("jordan", "B", "scratch"): ((3.967, 4.9778), (11.881, 6.8058), (0.1127, 0.0263)),
    ("jordan", "B", "continual"): ((0.087, 0.3682), (2.906, 1.7), (0.1138, 0.027)),
    ("jordan", "C", "scratch"): ((3.794, 4.6921), (10.383, 5.8897), (0.118, 0.026)),
    ("jordan", "C", "continual"): ((1.4, 2.6846), (6.587, 4.374), (0.1178, 0.0264)),
    ("elman", "A", "scratch"): ((0.345, 0.7619), (4.405, 1.7624), (0.2496, 0.0451)),
    ("elman", "A", "continual"): ((0.007, 0.0834), (1.631, 1.3351), (0.2471, 0.044)),
    ("elman", "B", "scratch"): ((3.046, 3.1562), (11.696, 5.7681), (0.1103, 0.0262)),
    ("elman", "B", "continual"): ((0.135, 0.4868), (3.865, 2.6244), (0.1097, 0.0268)),
    ("elman", "C", "scratch"): ((2.832, 3.1438), (9.199, 4.4417), (0.1148, 0.025)),
    ("elman", "C", "continual"): ((1.394, 2.2225), (6.526, 3.7448), (0.1171, 0.026)),
}


@pytest.mark.parametrize(("net", "case"), pairings(["mlp", "jordan", "elman"], "ABC"))
def test_the_measures_agree_with_an_independent_implementation(net, case):
    record = played(net=net, case=case, runs=RUNS)
    for condition in ("scratch", "continual"):
        for name, (mean, deviation) in zip(MEASURES, REFERENCE[net, case, condition], strict=True):
            ours = np.nan_to_num(measured(record, condition)[name], nan=100)
            error = np.sqrt((deviation**2 + ours.var()) / RUNS)
            assert abs(ours.mean() - mean) <= 3.5 * error, (condition, name)  # 54 comparisons: 2.5% by chance


def test_a_runs_curves_are_identical_for_3_and_300_runs_on_one_thread_and_two():
    records = [played(net="elman", runs=runs, threads=threads) for runs in (3, 300) for threads in (1, 2)]
    for record in records[1:]:
        for ours, first in zip(record.stages, records[0].stages, strict=True):
            assert ours.curves[:3].tobytes() == first.curves.tobytes()
    assert records[2].stages[-1].curves.tobytes() == records[3].stages[-1].curves.tobytes()


def test_a_carried_population_is_scored_on_the_new_task_before_any_selection():
    record = played(runs=20, case=[{"start": 12, "goal": 15}, {"start": 3, "goal": 11}], generations=30)
    assert (record.stages[0].curves["best_fitness"][:, -1] == np.float32(0.8)).all()
    assert record.stages[2].curves["best_fitness"].max() <= np.float32(0.8**7)
    assert (record.stages[2].curves["evaluations"] == 50).all()


def test_the_continual_condition_starts_from_the_last_population():
    first, _, continual = played(runs=5, case=[{}, {}], generations=10).stages
    assert (continual.curves["mean_fitness"][:, 0] == first.curves["mean_fitness"][:, -1]).all()


@pytest.mark.parametrize("selection", ["truncation", "plus", "tournament", "exponential_ranking", "proportional"])
@pytest.mark.parametrize("genome", ["bits", "real"])
def test_with_an_elite_the_best_fitness_never_falls(selection, genome):
    method = {"name": "ga", "selection": selection, "mutation": 0.5, "crossover": 1.0, "crossover_kind": "two_point"}
    best = played(method=method, genome=genome, runs=20, case=[{}], generations=40).stages[0].curves["best_fitness"]
    assert (np.diff(best) >= 0).all()
    assert (np.diff(best) > 0).any()


@pytest.mark.parametrize("world", ["corridor", "cartpole"])
def test_the_engine_plays_no_more_than_is_reported(world, monkeypatch):
    counted, real_play = {"episodes": 0, "steps": 0}, Engine.play

    def counting_play(self, genomes, draws):
        scores = real_play(self, genomes, draws)
        counted["episodes"] += scores.steps.size * draws.keys.shape[1]
        counted["steps"] += scores.env_steps.sum(dtype=np.int64) if genomes.shape[1] > 1 else 0
        return scores

    monkeypatch.setattr(Engine, "play", counting_play)
    reported = summary(played(world=world, method={"name": "ga", "trials": 2}, runs=3, generations=12, threads=1))
    assert counted == {"episodes": 2 * reported["evaluations"] + reported["checks"], "steps": reported["env_steps"]}


def test_a_genome_whose_fitness_is_nan_is_never_exported():
    record = played(fitness=lambda outcome: torch.where(outcome.terminated, torch.nan, 1.0), runs=20, generations=20)
    for stage in record.stages:
        assert (stage.scores[0] == 1).all()
        assert (stage.curves["mean_fitness"] == 1).all()


def test_a_generation_of_nothing_but_nan_stops_the_job():
    with pytest.raises(NeuroevoError, match="NaN"):
        played(fitness=lambda outcome: outcome.total_reward * torch.nan, runs=2)
