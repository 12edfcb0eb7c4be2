import copy
import logging
import subprocess
import sys

import numpy as np
import pytest
import torch
from little_worlds import Line
from playing import played

from neuroevo.core.errors import SettingError
from neuroevo.core.streams import Purpose, run_keys, subkeys
from neuroevo.engine.base import Engine, Scores
from neuroevo.experiments.job import Job
from neuroevo.optimisers.evotorch import quiet_evotorch as evotorch
from neuroevo.optimisers.interface import Generation
from neuroevo.tasks.task import blank_block

STRATEGIES = ["cmaes", "snes", "xnes", "pgpe", "cem"]
METHODS = [*STRATEGIES, "cosyne"]
GENES, POPULATION = 36, 20


def bowl(genomes):
    return -((genomes - 1) ** 2).sum(-1)


def begun(name, runs=1, carried=None, **settings):
    job = Job(method={"name": name, "population": POPULATION, **settings}, engine="torch")
    task, keys = job.task(0), run_keys(0, runs)
    return job.method, blank_block(task, keys, job.method.begin(task, keys, carried))


def step(method, block, generations, fitness=bowl):
    for number in generations:
        generation = Generation(method.space(block.task), block.keys, number)
        genomes = method.optimiser.ask(block.state, generation)
        method.optimiser.tell(block.state, generation, Scores(*[fitness(genomes)] * 5, genomes))
    return genomes


PLAIN = {
    "cmaes": (evotorch.CMAES, {}),
    "snes": (evotorch.SNES, {}),
    "xnes": (evotorch.XNES, {}),
    "pgpe": (evotorch.PGPE, {"center_learning_rate": 0.4, "stdev_learning_rate": 0.1}),
    "cem": (evotorch.CEM, {"parenthood_ratio": 0.2, "stdev_min": 2.0}),
}


@pytest.mark.parametrize(("name", "extra"), [*((name, {}) for name in STRATEGIES), ("cmaes", {"separable": True})])
@pytest.mark.filterwarnings("ignore:To copy construct", "ignore:__array_wrap__")
def test_a_strategy_samples_what_plain_evotorch_does(name, extra):
    method, block = begun(name, **extra)
    problem = evotorch.Problem("max", bowl, vectorized=True, solution_length=GENES, initial_bounds=(-4, 4))
    kind, options = PLAIN[name]
    plain = kind(problem, popsize=POPULATION, stdev_init=2.0, center_init=torch.zeros(GENES), **options, **extra)
    for generation in range(12):
        problem.manual_seed(int(subkeys(block.keys, generation, Purpose.SAMPLING)[0]))
        plain.step()
        np.testing.assert_allclose(
            step(method, block, [generation])[0], plain.population.access_values(keep_evals=True), atol=1e-4
        )


def test_cosyne_keeps_what_plain_evotorch_does():
    method, block = begun("cosyne")
    problem = evotorch.Problem("max", bowl, vectorized=True, solution_length=GENES, initial_bounds=(-4, 4))
    plain = evotorch.Cosyne(problem, popsize=POPULATION, tournament_size=4, mutation_stdev=2, mutation_probability=0.3)
    plain.population.set_values(torch.from_numpy(step(method, block, [0])[0]))
    for generation in range(1, 8):
        problem.manual_seed(int(subkeys(block.keys, generation, Purpose.SAMPLING)[0]))
        plain.step()
        step(method, block, [generation])
        np.testing.assert_array_equal(block.state["genomes"][0], plain.population.access_values(keep_evals=True))


@pytest.mark.parametrize("name", METHODS)
def test_the_state_alone_continues_a_run_exactly_whatever_its_neighbours(name):
    method, whole = begun(name, runs=3)
    step(method, whole, range(4))
    other_method, other = begun(name, runs=3)
    alone = other._replace(state=copy.deepcopy(whole.state)).part(slice(1, 2))
    step(method, whole, range(4, 8))
    step(other_method, alone, range(4, 8))
    for key, array in whole.state.items():
        np.testing.assert_array_equal(alone.state[key][0], array[1])


@pytest.mark.parametrize("name", METHODS)
def test_nan_ranks_last(name):
    def last_genomes(worst):
        return step(*begun(name), range(4), lambda x: np.where(x[..., 0] > 0.5, np.float32(worst), bowl(x)))

    np.testing.assert_array_equal(last_genomes(np.nan), last_genomes(-1e30))


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_new_task_keeps_the_centre_and_nothing_else(name):
    method, block = begun(name)
    fresh = copy.deepcopy(block.state)
    step(method, block, range(5))
    carried = begun(name, carried=block.state)[1].state
    assert not np.array_equal(block.state["sigma"], fresh["sigma"])
    np.testing.assert_array_equal(carried["mu"], block.state["mu"])
    for key in fresh.keys() - {"mu", "lost"}:
        np.testing.assert_array_equal(carried[key], fresh[key])


def test_a_carried_centre_retreats_only_until_fitness_first_differs():
    method, block = begun("snes", carried={"mu": np.full((1, GENES), 100, np.float32)})
    step(method, block, range(2), lambda x: 0 * bowl(x))
    np.testing.assert_allclose(block.state["mu"], 64)
    step(method, block, [2])
    step(method, block, range(3, 6), lambda x: 0 * bowl(x))
    assert block.state["mu"].mean() > 60


def test_a_stalled_search_restarts():
    method, block = begun("cmaes", restart_after=3)
    step(method, block, range(3), lambda x: 0 * bowl(x))
    assert block.state["mu"].any()
    step(method, block, [3], lambda x: 0 * bowl(x))
    assert not block.state["mu"].any()
    assert (block.state["sigma"], block.state["age"]) == (2, 0)


def test_a_broken_covariance_matrix_restarts_from_the_centre():
    method, block = begun("cmaes")
    block.state["C"] *= -1
    block.state["mu"] += 3
    step(method, block, [0])
    assert (block.state["mu"] == 3).all()
    np.testing.assert_array_equal(block.state["C"][0], np.eye(GENES))


def test_the_floor_holds_the_spread_up():
    def spread(**settings):
        return step(*begun("cmaes", **settings), range(100)).std(axis=1).mean()

    assert spread() < 0.2 < 0.4 < spread(min_step_size=0.5)


@pytest.mark.parametrize(("name", "each"), [("cmaes", [20, 20, 20]), ("pgpe", [20, 20, 20]), ("cosyne", [20, 30, 30])])
def test_every_evaluation_is_counted_and_no_global_state_changes(name, each, monkeypatch, caplog):
    scored, play = [], Engine.play
    monkeypatch.setattr(Engine, "play", lambda *args: scored.append(np.prod(args[1].shape[:2])) or play(*args))
    before = torch.get_rng_state(), torch.get_num_threads()
    with caplog.at_level(logging.INFO):
        record = played(method={"name": name, "population": 20}, case=[{}], runs=2, generations=3)
    assert record.stages[0].curves["evaluations"].tolist() == [each, each]
    assert sum(scored) == 2 * sum(each) + record.stages[0].checks
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == torch.get_num_threads()
    assert not [entry for entry in caplog.records if entry.name.startswith("evotorch")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": {"name": "pgpe", "population": 51}}, "must be even for PGPE.*got 51"),
        ({"method": {"name": "cem", "population": 8}}, "needs two parents"),
        ({"method": "cosyne", "genome": "bits"}, "real numbers, not bits"),
        ({"method": "xnes", "net": {"hidden": 1000}}, "here are 6,000, so use method=snes"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        Job(**settings)


def test_the_methods_import_without_evotorch():
    code = "import sys, neuroevo; neuroevo.evolve; import neuroevo.optimisers.evotorch.strategies; "
    code += "import neuroevo.optimisers.evotorch.cosyne; sys.exit('evotorch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["cmaes", "cosyne"])
def test_a_method_that_needs_two_weights_names_one_that_does_not(name):
    settings = {"world": Line, "net": lambda: torch.nn.Linear(1, 1, bias=False), "runs": 1, "generations": 20}
    with pytest.raises(SettingError, match=r"two weights or more; .*use method=snes"):
        played(method=name, **settings)
    curve = played(method="snes", **settings).stages[0].played["mean_fitness"][0]
    assert curve[-1] > curve[0]
