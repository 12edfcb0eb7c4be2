import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from playing import measured, played

from neuroevo.core.errors import SettingError
from neuroevo.worlds.gym import GymWorld, gym_world

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi"))


@pytest.fixture
def register(monkeypatch):
    def as_id(entry_point):
        spec = gymnasium.envs.registration.EnvSpec("Own-v0", entry_point)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return as_id


def test_frozen_lakes_optimum_respects_its_step_limit():
    assert gym_world(id="FrozenLake-v1").optimum.total_reward == 0.744190
    assert gym_world(id="FrozenLake-v1", step_limit=5000).optimum.total_reward == 0.823529


def test_repeated_successors_add_up():
    table = gym_world(id="FrozenLake-v1").table
    chances = np.bincount(table.successors[0, 0], table.probabilities[0, 0])  # left, from the top left corner
    assert chances == pytest.approx([2 / 3, 0, 0, 0, 1 / 3])


def test_the_cliff_costs_100_and_does_not_end_the_episode():
    world = gym_world(id="CliffWalking-v1")
    assert [array[36, 1, 0] for array in world.table[:4]] == [36, 1, -100, False]
    assert world.optimum[:2] == (-13, 13)


def test_taxi_keeps_its_starts_and_step_limit():
    world = gym_world(id=TAXI)
    assert (len(world.table.starts), world.step_limit, world.optimum.total_reward) == (300, 200, 7.93)


@pytest.mark.parametrize("method", ["value_iteration", "q_learning"])
@pytest.mark.parametrize(("name", "enough"), [("FrozenLake-v1", 0.7), ("CliffWalking-v1", -13), (TAXI, 7.9)])
def test_the_defaults_come_close_to_the_optimum(method, name, enough):
    record = played(world={"name": "gym", "id": name}, method=method, runs=3)
    assert np.median(measured(record)["best_return"]) >= enough


def test_a_task_can_change_the_options():
    case = [{}, {"options": {"is_slippery": False}}]
    record = played(world={"name": "gym", "id": "FrozenLake-v1"}, case=case, method="value_iteration")
    assert [task.optimal_return for task in record.tasks] == [0.74419, 1]


def test_an_environment_that_departs_from_its_table_is_stepped_instead():
    assert isinstance(gym_world(id=TAXI, options={"fickle_passenger": True}), GymWorld)


def test_a_module_is_imported_only_by_its_own_setting(tmp_path, monkeypatch):
    (tmp_path / "own_lakes.py").write_text(
        "import gymnasium\ngymnasium.register('Pond-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SettingError, match=r"world\.module=own_lakes world\.id=Pond-v0"):
        gym_world(id="own_lakes:Pond-v0")
    assert "Pond-v0" not in gymnasium.registry
    assert gym_world(id="Pond-v0", module="own_lakes").table.states == 16
    del gymnasium.registry["Pond-v0"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "world.id="),
        ({"id": "Acrobat-v1"}, "Did you mean: `Acrobot`"),
        ({"id": "Acrobot-v1", "module": "no_such_module"}, "cannot import world.module"),
        ({"id": "Acrobot-v1", "options": {"wind": 3}}, "does not take world.options.*wind"),
        ({"id": "Acrobot-v1", "options": {"render_mode": "human"}}, "other than render_mode"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(SettingError, match=message):
        gym_world(**settings)


def test_a_missing_package_is_named(register):
    with pytest.raises(SettingError, match=r"not installed.*no_such_physics"):
        gym_world(id=register("no_such_physics:Env"))


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Discrete(2), spaces.Tuple([spaces.Discrete(2)]), "acts in Tuple.*TransformAction"),
        (spaces.Discrete(2), None, "must declare its `action_space`"),
        (spaces.Sequence(spaces.Discrete(2)), spaces.Discrete(2), "no fixed size"),
    ],
)
def test_an_unsupported_space_is_named(register, observations, actions, message):
    own = type("Own", (gymnasium.Env,), {"observation_space": observations, "action_space": actions})
    with pytest.raises(SettingError, match=message):
        gym_world(id=register(own))
