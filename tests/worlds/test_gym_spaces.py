"""What networks see and do in an environment, and whether its seed and its threshold count."""

import random

import gymnasium
import numpy as np
import pytest
import torch
from environments import Lamp, Toy, toy
from gymnasium import spaces
from playing import measured, played

import neuroevo
from neuroevo.controllers.actions import to_action
from neuroevo.core.errors import SettingError
from neuroevo.core.world import Continuous
from neuroevo.experiments.job import Job

SMALL = {"runs": 1, "generations": 2, "method": {"name": "ga", "population": 8, "trials": 1}}
DICE = np.random.default_rng(0)


@pytest.fixture
def named(monkeypatch):
    """The settings of a world that plays this class, which is registered with the keywords."""

    def register(entry_point, **keywords):
        spec = gymnasium.envs.registration.EnvSpec("Own-v0", entry_point, **keywords)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return {"name": "gym", "id": spec.id}

    return register


def last_moment(world, weight):
    engine = Job(world=world, **SMALL).task(0).engine
    return list(engine.episode(np.full(engine.agent.genes, weight, np.float32), 0))[-1]


def test_pictures_are_scaled_and_other_observations_are_not(named):
    space = spaces.Dict(a=Lamp.observation_space, b=spaces.Box(0, 255, (1,)), c=spaces.Box(0, 9, (1,), np.uint8))
    world = named(toy(observation_space=space, seen={"a": Lamp.seen, "b": [255], "c": [9]}))
    assert last_moment(world, 0).state.tolist() == pytest.approx([1, 0, 0.2, 3 / 255, 255, 9])


@pytest.mark.parametrize("bound", [3e38, np.finfo(np.float32).max, np.inf])
def test_actions_between_huge_bounds_are_of_ordinary_size(named, bound):
    world = named(toy(action_space=spaces.Box(-bound, bound, (1,)), pay=lambda self, action: action[0]))
    assert 0 < last_moment(world, 0.5).total_reward < 100


def test_each_action_keeps_to_the_bounds_that_it_has():
    actions = Continuous(4, (-3e38, 1, -np.inf, 2), (3e38, 1e30, -1, 4))
    assert to_action(actions, torch.full((4,), 50.0)).tolist() == [50, 51, -1, 4]
    assert to_action(actions, torch.full((4,), -50.0)).tolist() == [-50, 1, -51, 2]


@pytest.mark.parametrize(
    ("space", "wanted"),
    [
        (spaces.MultiDiscrete([3, 2], start=[-1, 5]), [0, 6]),
        (spaces.MultiDiscrete([[2], [2]]), [[1], [0]]),
        (spaces.MultiBinary(3), [1, 0, 1]),
        (spaces.Box(-1, 1, (2,), np.int64), [-1, 1]),
    ],
)
def test_evolution_finds_the_action_that_pays(named, space, wanted):
    world = named(toy(action_space=space, length=1, pay=lambda self, action: np.mean(action == wanted)))
    assert measured(played(world=world, runs=1, generations=6))["best_return"] == 1


def test_a_long_episode_adds_up_its_rewards_accurately(named):
    world = named(toy(length=3000, pay=lambda self, action: np.float32(0.1)), max_episode_steps=3000)
    assert float(last_moment(world, 0).total_reward) == pytest.approx(300, rel=1e-6)


def unseeded(self, *, seed=None, options=None):
    self.steps = 0
    return self.seen, {}


def seeding_a_global(self, *, seed=None, options=None):
    random.seed(seed)
    return unseeded(self)


@pytest.mark.parametrize(
    ("members", "is_told"),
    [
        ({}, False),
        ({"reset": unseeded, "pay": lambda self, action: action}, False),
        ({"reset": unseeded}, True),
        ({"pay": lambda self, action: random.random() < 1e-6}, True),
        ({"pay": lambda self, action: DICE.random() < 1e-6}, True),
        ({"reset": seeding_a_global, "pay": lambda self, action: random.random()}, True),
        ({"__init__": lambda self: setattr(self, "seen", np.random.default_rng().random(1))}, True),
    ],
)
def test_the_user_is_told_if_episodes_do_not_follow_from_their_seeds(named, members, is_told, caplog):
    Job(world=named(toy(**members)))
    assert ("does not keep to the seed" in caplog.text) == is_told


@pytest.mark.parametrize("wrap", [lambda core: core, gymnasium.wrappers.FlattenObservation])
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, action: (self.seen, 0.0, True, {})}, "Toy.step returns 4 values"),
        ({"reset": lambda self: self.seen}, "Toy.reset must take a seed"),
        ({"reset": lambda self, seed=None, options=None: self.seen}, r"must return \(observation, info\)"),
    ],
)
def test_the_old_gyms_interface_gets_a_message(named, wrap, members, message):
    for world in named(lambda: wrap(toy(**members)())), wrap(toy(**members)()):
        with pytest.raises(SettingError, match=message):
            Job(world=world)


def ending_with(last, length):
    """An environment whose last step returns its observation and then `last`."""

    def step(self, action):
        self.steps += 1
        return (self.seen, *last) if self.steps == length else (self.seen, 1.0, False, False, {})

    return toy(step=step)


@pytest.mark.parametrize("length", [3, 200])
@pytest.mark.parametrize(
    ("last", "message"),
    [((0.0, True, {}), "returns 4 values"), ((None, True, False, {}), "got .None"), (([1, 2], 1, 0, {}), "one number")],
)
def test_a_fault_in_a_later_step_gets_a_message(last, message, length):
    with pytest.raises(SettingError, match=message):
        played(world=ending_with(last, length), **SMALL)


def test_rewards_may_be_arrays_in_some_steps_and_numbers_in_others():
    world = toy(pay=lambda self, action: np.ones(1) if action else 1.0)
    assert measured(played(world=world, **SMALL))["best_return"] == Toy.length


def coin(self, action):
    return action * self.np_random.integers(2)


@pytest.mark.parametrize(("threshold", "is_solved"), [(1.2, True), (2, False)])
def test_the_threshold_is_for_the_mean_return(named, threshold, is_solved):
    """The best mean is 1.5, though one episode in two pays 2 or more, and as many pay 1 or less."""
    world = named(toy(pay=coin), reward_threshold=threshold)
    method = {"name": "ga", "population": 8, "trials": 20 if is_solved else 1, "stop_when_solved": True}
    record = played(world=world, method=method, runs=1, generations=8)
    assert record.tasks[0].knows_solved and record.stages[0].curves["checks"].any()
    assert np.isfinite(measured(record)["evaluations_to_solve"]).all() == is_solved
    assert (record.stages[0].curves["evaluations"][0, -1] == 0) == is_solved


def test_a_threshold_changes_no_result_and_costs_nothing_once_it_is_reached(named):
    world = named(Toy, reward_threshold=4)
    with_it, without = (
        neuroevo.evolve(world=world | {"reward_threshold": threshold}, **SMALL | {"generations": 8})
        for threshold in (None, False)
    )
    assert with_it.curves()["solved"][0, -1] and with_it.curves()["checks"].sum() == 110
    assert not without.record.tasks[0].knows_solved and torch.equal(with_it.solution(), without.solution())


@pytest.mark.parametrize(
    "world",
    [
        lambda: {"name": "gym", "id": "MountainCar-v0", "step_limit": 100},
        lambda: gymnasium.wrappers.TransformReward(gymnasium.make("MountainCar-v0"), lambda reward: reward / 10),
    ],
)
def test_a_registered_threshold_is_dropped_where_doing_nothing_would_reach_it(world, caplog):
    assert not Job(world=world()).worlds[0].knows_solved and "does not hold under" in caplog.text


@pytest.mark.parametrize("is_slippery", [False, True])
def test_a_lucky_episode_of_a_tabular_method_solves_nothing(is_slippery):
    world = {"name": "gym", "id": "FrozenLake-v1", "options": {"is_slippery": is_slippery}}
    record = played(world=world, method="value_iteration", runs=1)
    assert record.tasks[0].knows_solved == record.stages[0].curves["solved"].any() == (not is_slippery)
