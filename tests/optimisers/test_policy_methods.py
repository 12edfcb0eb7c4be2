import numpy as np
import pytest
from playing import measured, played

import neuroevo
from neuroevo.core.errors import SettingError
from neuroevo.engine.base import Scores
from neuroevo.evaluators.table import policy_episode
from neuroevo.experiments.job import Job
from neuroevo.genomes.codecs import Categorical
from neuroevo.optimisers.garl import Garl
from neuroevo.optimisers.interface import Generation, Space
from neuroevo.optimisers.memory_ep import MemoryEP
from neuroevo.optimisers.operators.archive import Archive
from neuroevo.tasks.policies import greedy_episode
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.mazes import PitMaze

KEYS = np.arange(20, dtype=np.uint64)


@pytest.mark.parametrize("world", [Corridor(start=3, goal=11), Corridor(goal_terminates=False), PitMaze(stay=0.5)])
def test_skipping_laps_gives_the_same_episode_as_walking_them(world):
    table, generator = world.table, np.random.default_rng(0)
    for _ in range(500):
        policy = generator.integers(table.actions, size=table.states, dtype=np.uint8)
        start, limit = generator.integers([table.states, 200]).tolist()
        values = np.eye(table.actions, dtype=np.float32)[policy]
        walked = greedy_episode(table, values, start, limit, np.zeros(1, np.uint64))
        assert policy_episode(table, policy, start, limit, np.zeros(1, np.uint64)) == walked


def test_policy_ga_over_all_starts_is_optimal_just_when_it_reaches_the_most_of_eq_2_30():
    steps = np.array([5, 4, 5, 6, 4, 3, 4, 5, 2, 3, 2, 1, 1, 2, 1, 2])  # from each state to 15, by Table 2.1
    curves = (
        played(method="policy_ga", world={"name": "corridor", "start": "all", "goal": 15}, runs=20).stages[0].curves
    )
    assert curves.shape[1] == 50
    np.testing.assert_array_equal(curves["optimal"], np.isclose(16 * curves["best_fitness"], (0.8**steps).sum()))
    assert curves["optimal"][:, -1].all()
    assert not curves["optimal"][:, 0].any()


SECOND = Generation(Space(Categorical(256), 16), KEYS, 1)


def numbered(count):
    return np.tile(np.arange(count, dtype=np.uint8)[:, None], (len(KEYS), 1, 16))


def survivors_of(optimiser, fitness):
    """The indices of the genomes that it keeps."""
    state = {"genomes": numbered(optimiser.population)}
    optimiser.tell(state, SECOND, Scores(*[fitness] * 5, numbered(fitness.shape[1])))
    return state["genomes"][..., 0]


def test_garl_keeps_the_best_two_of_each_family_and_not_of_the_population():
    garl = Garl(population=6, children=3, crossover=1, mutation=0)
    children = garl.ask({"genomes": numbered(6)}, SECOND)[:, 6:].reshape(len(KEYS), 3, -1)
    couples = [[sorted(set(genes)) for genes in run] for run in children.tolist()]
    fitness = np.random.default_rng(0).random((len(KEYS), 6 + 9), np.float32)
    survivors = survivors_of(garl, fitness)
    assert len(set(map(str, couples))) > 10
    for run in range(len(KEYS)):
        assert sorted(np.ravel(couples[run])) == list(range(6))  # so a child has only its own parents' genes
        for family, couple in enumerate(couples[run]):
            members = sorted([*couple, *range(6 + 3 * family, 9 + 3 * family)], key=lambda i: -fitness[run, i])
            assert survivors[run, 2 * family : 2 * family + 2].tolist() == members[:2]


def test_garl_refuses_an_odd_population():
    with pytest.raises(SettingError, match="must be even"):
        Job(method={"name": "garl", "population": 7})


def test_memory_eps_tournaments_always_keep_the_best_and_sometimes_one_of_the_worse_half():
    survivors = survivors_of(MemoryEP(population=20), np.tile(np.arange(40, dtype=np.float32), (len(KEYS), 1)))
    assert all(len(set(run)) == 20 and 39 in run for run in survivors.tolist())
    assert 0 < (survivors < 20).mean() < 0.2


def test_the_archive_is_first_in_first_out():
    memory, archive = Archive(archive=3, recall=2), np.empty((1, 0, 1), np.uint8)
    for best in range(5):
        archive = memory.archived(archive, np.full((1, 1), best, np.uint8))
    assert archive.ravel().tolist() == [2, 3, 4]
    assert Archive(archive=0, recall=2).archived(archive[:, :0], archive[:, 0]).size == 0


def test_recall_draws_different_genomes_evenly():
    archive = np.tile(np.arange(5)[:, None], (2000, 1, 1))
    drawn = Archive(archive=5, recall=2).recalled(archive, np.arange(2000, dtype=np.uint64), 50)[..., 0]
    assert (drawn[:, 0] != drawn[:, 1]).all()
    np.testing.assert_allclose(np.bincount(drawn.ravel()), 800, rtol=0.1)


@pytest.mark.parametrize("name", ["garl", "memory_ep", "eql"])
def test_the_archive_brings_back_the_solution_of_a_task_that_returns(name):
    first, second = {"start": 3, "goal": 11}, {"start": 11, "goal": 0}
    shares = []
    for archive in (0, 100):
        record = played(
            method={"name": name, "archive": archive, "population": 10}, case=[first, second, first], runs=20, threads=1
        )
        solved_before = measured(record, task=0)["best_steps"] == 7
        shares.append(record.stages[-1].curves["optimal"][solved_before, 0].mean())
    assert shares[0] < shares[1] == 1


@pytest.mark.parametrize("name", ["garl", "memory_ep", "eql"])
def test_a_job_can_start_from_one_whose_archive_has_grown(name, tmp_path):
    settings = {"method": {"name": name, "archive": 5}, "runs": 2, "generations": 2}
    neuroevo.evolve(**settings, output=tmp_path)
    assert neuroevo.evolve(**settings, start_from=tmp_path).record.finished
