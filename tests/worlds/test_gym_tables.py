"""An environment's table `P` is used only as far as it is what the environment does."""

import random

import gymnasium
import numpy as np
import pytest
from environments import Toy
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import neuroevo
from neuroevo.worlds.gym import GymWorld, gym_world

LAKE = 0.913220
DICE = np.random.default_rng(0)


def lake():
    return gymnasium.make("FrozenLake8x8-v1")


def world_of(make, monkeypatch, **settings):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", gymnasium.envs.registration.EnvSpec("Own-v0", make))
    return gym_world(id="Own-v0", **{"step_limit": 200} | settings)


class Hundredfold(gymnasium.Wrapper):
    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, 100 * reward, *rest


class RichLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 100 * reward, *rest


class Hurried(gymnasium.RewardWrapper):
    def reset(self, **keywords):
        self.steps = 0
        return super().reset(**keywords)

    def reward(self, reward):
        self.steps += 1
        return reward / self.steps


def unlucky(draw):
    """Takes the prize away one time in a million."""

    class Unlucky(gymnasium.RewardWrapper):
        def reward(self, reward):
            return reward * (draw(self) > 1e-6)

    return lambda: Unlucky(lake())


class Gambling(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward * (DICE.random() > 1e-6)


def paying(pay):
    """A wrapper whose reward is `pay` of the reward, truncated and info."""

    class Paying(gymnasium.Wrapper):
        def step(self, action):
            state, reward, terminated, truncated, info = self.env.step(action)
            return state, pay(reward, truncated, info), terminated, truncated, info

    return lambda: Paying(wrappers.RecordEpisodeStatistics(lake()))


class Trapdoor(gymnasium.Wrapper):
    def step(self, action):
        state, *rest = self.env.step(action)
        self.unwrapped.s = 0 if state == 55 else state
        return self.unwrapped.s, *rest


@pytest.mark.parametrize(
    ("make", "optimum"),
    [
        (lambda: wrappers.TransformReward(lake(), lambda reward: 100 * reward), 100 * LAKE),
        (lambda: wrappers.ClipReward(Hundredfold(lake()), 0, 50), 50 * LAKE),
        (lambda: RichLake(map_name="8x8"), 100 * LAKE),
        (lambda: wrappers.RecordEpisodeStatistics(lake()), LAKE),
        (paying(lambda reward, truncated, info: reward * info["prob"]), LAKE / 3),
        (lambda: wrappers.TimeLimit(lake(), 13), 0),
        (lambda: Hundredfold(gymnasium.make(max(name for name in gymnasium.registry if "Taxi" in name))), 793),
    ],
)
def test_the_optimum_is_that_of_the_wrapped_environment(make, optimum, monkeypatch):
    assert world_of(make, monkeypatch).optimum.total_reward == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Hurried(lake()),
        lambda: wrappers.NormalizeReward(lake()),
        lambda: Trapdoor(lake()),
        lambda: Gambling(lake()),
        paying(lambda reward, truncated, info: reward - truncated),
        paying(lambda reward, truncated, info: reward and reward / info["episode"]["l"]),
        unlucky(lambda wrapper: wrapper.np_random.random()),
        unlucky(lambda wrapper: random.random()),
    ],
)
def test_a_wrapper_that_no_table_can_describe_is_stepped_and_named(make, monkeypatch, caplog):
    assert isinstance(world_of(make, monkeypatch), GymWorld)
    assert f"{type(make()).__name__} may" in caplog.text


class Ladder(Toy):
    """It publishes a table, but does not read it."""

    observation_space, initial_state_distrib, patience = spaces.Discrete(4), (1, 0, 0, 0), None
    P = [[[(1.0, state, 0, False)], [(1.0, min(state + 1, 3), 1, state >= 2)]] for state in range(4)]

    def reset(self, *, seed=None, options=None):
        self.rung = self.steps = 0
        return 0, {}

    def step(self, action):
        self.rung += action
        self.steps += 1
        return self.rung, action, self.rung == 3, self.steps == self.patience, {}


def test_the_table_of_an_own_environment_is_used(monkeypatch):
    assert world_of(Ladder, monkeypatch).optimum[:2] == (3, 3)


def test_a_table_is_not_used_without_the_step_limit_that_the_environment_keeps_itself(monkeypatch, caplog):
    monkeypatch.setattr(Ladder, "patience", 2)
    assert isinstance(world_of(Ladder, monkeypatch), GymWorld) and "world.step_limit=2" in caplog.text
    assert world_of(Ladder, monkeypatch, step_limit=2).optimum.total_reward == 2


def test_a_wrapper_that_hides_the_table_is_named():
    flat = wrappers.FlattenObservation(gymnasium.make("FrozenLake-v1"))
    with pytest.raises(neuroevo.SettingError, match="the wrapper FlattenObservation"):
        neuroevo.evolve(world=wrappers.TimeLimit(flat, 50), method="q_learning")
