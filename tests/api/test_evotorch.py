import math
import pickle

import pytest
import torch

from neuroevo.api.evotorch import GA, as_problem, evotorch
from neuroevo.core.errors import NeuroevoError, SettingError


def problem_of(function, sense="min", **settings):
    return evotorch.Problem(sense, function, vectorized=True, solution_length=3, **settings)


def scores(problem, weights):
    batch = problem.generate_batch(len(weights))
    batch.set_values(weights)
    problem.evaluate(batch)
    return batch.access_evals(0).tolist()


@pytest.mark.parametrize(("task", "shortest"), [(0, 3), (-1, 5)])
def test_an_evotorch_searcher_finds_the_optimum_of_the_chosen_task(task, shortest):
    problem = as_problem(task=task)
    searcher = evotorch.SNES(problem, popsize=200, stdev_init=4.0)
    searcher.run(30)
    assert searcher.status["best_eval"] == pytest.approx(0.8**shortest)
    network = problem.controller(searcher.status["best"])
    weights = torch.nn.utils.parameters_to_vector(network.parameters())[None]
    assert scores(pickle.loads(pickle.dumps(problem)), weights) == [searcher.status["best_eval"]]


def test_a_batch_shares_its_episodes_and_the_seed_repeats_them():
    def batches(seed):
        problem = as_problem(world="cartpole", seed=seed)
        weights = torch.linspace(-1, 1, problem.solution_length).expand(2, -1)
        return [scores(problem, weights) for _ in range(4)]

    first = batches(0)
    assert all(a == b for a, b in first)
    assert len({a for a, _ in first}) > 1
    assert first == batches(0) != batches(1)


def test_nan_is_worst_and_a_batch_of_nothing_else_is_an_error():
    problem = as_problem(fitness=lambda outcome: torch.where(outcome.total_reward < 0, math.nan, 1.0), engine="torch")
    turns, bumps = torch.zeros(36), torch.cat([torch.ones(6), torch.zeros(30)])
    assert scores(problem, torch.stack([turns, bumps])) == [1, -math.inf]
    with pytest.raises(NeuroevoError, match="every fitness"):
        scores(problem, bumps[None])


@pytest.mark.parametrize("genome", ["real", "bits"])
def test_the_ga_minimises_within_each_variables_bounds_and_logs(genome, capsys):
    from evotorch.logging import ScalarLogger, StdOutLogger

    rows = []

    class Rows(ScalarLogger):
        def _log(self, status):
            rows.append(status)

    target = torch.tensor([0.5, 150.0, 7.0])
    problem = problem_of(lambda x: ((x - target) / target).abs().sum(-1), bounds=([0, 100, -3], [1, 200, 3]))
    searcher = GA(problem, genome=genome, population=60)
    Rows(searcher), StdOutLogger(searcher, interval=40)
    searcher.run(40)
    assert searcher.status["best"].values.tolist() == pytest.approx([0.5, 150, 3], rel=0.02)
    assert [row["iter"] for row in rows] == list(range(1, 41))
    assert rows[-1]["mean_eval"] < rows[0]["mean_eval"]
    assert "pop_best_eval" in capsys.readouterr().out


def test_the_ga_reaches_both_ends_of_a_range_of_whole_numbers():
    problem = problem_of(lambda x: (x[:, 0] - x[:, 1]).float(), "max", bounds=(-2, 5), dtype=torch.int64)
    searcher = GA(problem)
    searcher.run(10)
    assert searcher.status["pop_best"].values[:2].tolist() == [5, -2]


def test_the_ga_never_reports_a_nan_as_its_best():
    function = lambda x: torch.where(x[:, 0] < 0, math.nan, x[:, 0])  # noqa: E731
    searcher = GA(problem_of(function, initial_bounds=(-1, 1), store_solution_stats=False))
    searcher.run(10)
    assert 0 <= searcher.status["pop_best_eval"] < 0.01


def test_what_cannot_work_is_refused():
    with pytest.raises(SettingError, match="finite bounds or initial_bounds"):
        GA(problem_of(torch.sum))
    with pytest.raises(SettingError, match="one objective"):
        GA(problem_of(torch.sum, ["min", "max"], bounds=(0, 1)))
    with pytest.raises(SettingError, match="task must be a whole number from -2 to 1"):
        as_problem(task=2)


def test_a_searcher_starts_at_the_weights_of_a_module():
    net = torch.nn.Linear(4, 2)
    net.bias.requires_grad_(False)
    problem = as_problem(world="cartpole", net=net)
    for searcher in (evotorch.SNES(problem, stdev_init=1e-6), evotorch.CMAES(problem, stdev_init=1e-6)):
        searcher.step()
        found = problem.controller(searcher.status["center"])
        torch.testing.assert_close(found.state_dict(), net.state_dict(), atol=1e-4, rtol=0)
    assert (problem.generate_values(50) - net.weight.flatten()).abs().max() <= 0.2001
