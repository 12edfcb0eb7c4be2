import numpy as np
import pytest
import torch
from playing import measured, played

import neuroevo
from neuroevo.core.errors import SettingError
from neuroevo.experiments.job import Job
from neuroevo.reporting.figures.playback import episode_of
from neuroevo.tasks.assessment import assess
from neuroevo.worlds.table import make_table
from neuroevo.worlds.tabular import TabularWorld

both_planners = pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
LAKE = {"name": "gym", "id": "FrozenLake-v1"}


@both_planners
@pytest.mark.parametrize(("lake", "optimum"), [("FrozenLake-v1", 0.744190), ("FrozenLake8x8-v1", 0.913220)])
def test_a_planner_earns_the_optimum_of_a_slippery_lake(method, lake, optimum):
    record = played(method=method, world={"name": "gym", "id": lake})
    assert measured(record)["best_return"] == pytest.approx([optimum], abs=1e-6)


def test_the_exported_policy_earns_the_reported_return_by_gymnasiums_own_table(tmp_path):
    import gymnasium

    results = neuroevo.evolve(world=LAKE, method="value_iteration", output=tmp_path)
    policy = torch.load(tmp_path / "best.pt", weights_only=True)["policy"]
    assert torch.equal(policy, neuroevo.load(tmp_path).solution().argmax(dim=-1))
    moves, later = gymnasium.make("FrozenLake-v1").unwrapped.P, [0.0] * 16
    for actions in reversed(policy.tolist()):
        later = [
            sum(chance * (reward + later[to] * (not ends)) for chance, to, reward, ends in moves[state][action])
            for state, action in enumerate(actions)
        ]
    assert later[0] == pytest.approx(results.measures()["best_return"][0], abs=1e-6)


@both_planners
@pytest.mark.parametrize("outcomes", [1, 2])
def test_a_planner_earns_the_optimum_of_any_table_whatever_discount_the_world_suggests(method, outcomes):
    """These tables have loops that pay, traps, and prizes beyond the step limit."""
    generator, shape, timed = np.random.default_rng(0), (6, 2, outcomes), 0
    for index in range(25):
        arrays = generator.integers(6, size=shape), generator.integers(-3, 3, shape), generator.random(shape) < 0.15
        world = TabularWorld(make_table(*arrays, [0, 1], probabilities=1 / outcomes), step_limit=index % 9 + 1)
        world.defaults = {f"{method}.discount": 0.5} if index % 2 else {}
        stage = played(method=method, world=world).stages[0]
        assert stage.scores[1:, 0] == pytest.approx(world.optimum[:2], abs=1e-5)
        timed += stage.solutions.ndim == 4
    assert 0 < timed < 25


def test_a_timed_plan_keeps_its_last_step_under_another_limit_and_in_replay():
    class Loop(TabularWorld):
        def __init__(self, limit=5):
            super().__init__(make_table([[0, 0]], [[1, 3]], [[False, True]], 0), step_limit=limit)

    results = neuroevo.evolve(world=Loop, method="value_iteration", case=[{"limit": 9}, {"limit": 3}, {"limit": 5}])
    job, plan = results.job, results.solution()[None].numpy()
    returns = [assess(job.task(task), plan, np.zeros(1, np.uint64)).total_reward[0] for task in range(3)]
    assert returns == [11, 5, 7]
    assert episode_of(job, results.record.stages[-1], 0, 0)[1:] == (7, True)


@both_planners
def test_a_discount_that_the_user_sets_gives_its_own_values(method):
    world = {"name": "corridor", "goal": 15, "goal_terminates": False}
    for given in ({"discount": 0.8}, {}):
        assert neuroevo.evolve(world=world, method={"name": method, **given}).solution()[0].max() == pytest.approx(
            1.13778, abs=1e-5
        )
    lake = neuroevo.evolve(world=LAKE, method={"name": method, "discount": 0.99})
    assert lake.solution()[0].max() == pytest.approx(0.542026, abs=1e-6)


def test_a_timed_plan_that_is_too_large_is_refused():
    table = make_table(np.zeros((1000, 2)), [1, 3], [False, True], 0)
    with pytest.raises(SettingError, match=r"120,000,000 values.*objective=discounted"):
        played(method="value_iteration", world=TabularWorld(table, step_limit=600), runs=100)


@both_planners
def test_the_optimum_and_the_plan_do_not_depend_on_the_unit_of_reward(method):
    lake = Job(world=LAKE).worlds[0]
    tiny = TabularWorld(lake.table._replace(rewards=lake.table.rewards * np.float32(1e-9)), step_limit=100)
    record = played(method=method, world=tiny)
    found = record.tasks[0].optimal_return, *measured(record)["best_return"]
    assert np.multiply(found, 1e9) == pytest.approx(0.744190, abs=1e-5)
