"""`evaluate` and `Results.policy`."""

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import neuroevo
from neuroevo.worlds.corridor import Corridor

NEW_TASK = {"start": 1, "goal": 11}


def test_evaluate_gives_the_scores_that_the_job_reported():
    results = neuroevo.evolve(net="elman", case="C", runs=4)
    for network in (results.controller(run=2), results.policy(run=2)):
        scores = neuroevo.evaluate(network, task=NEW_TASK, episodes=3)
        assert scores[:3] == tuple(results.measures()[f"best_{name}"][2] for name in ("fitness", "return", "steps"))
        assert type(scores.fitness) is float


class Leaning(nn.Module):
    """It has no parameters, and pushes the way that the pole falls."""

    def forward(self, observation):
        push = observation[2] + observation[3]
        return torch.stack([-push, push])


def test_evaluate_takes_any_network_and_agrees_with_gymnasium():
    frozen = nn.Linear(4, 2).requires_grad_(False)
    weights = frozen.weight.clone()
    scores = neuroevo.evaluate(frozen, world="cartpole", episodes=50)
    assert torch.equal(frozen.weight, weights)
    assert not frozen.weight.requires_grad
    assert scores.episode_fitness.mean() == pytest.approx(scores.fitness)
    assert scores.fitness == neuroevo.evaluate(frozen, world="cartpole", episodes=50).fitness
    assert not np.array_equal(scores[-1], neuroevo.evaluate(frozen, world="cartpole", episodes=50, seed=1)[-1])
    ours, theirs = (neuroevo.evaluate(Leaning(), world=w) for w in ("cartpole", {"name": "gym", "id": "CartPole-v1"}))
    assert ours.fitness == pytest.approx(theirs.fitness, rel=0.1)
    assert ours.solved > 0.5


def walk(policy, world, observed):
    state, steps, terminated = world.reset(torch.zeros(0)), 0, False
    policy.reset()
    while steps < world.step_limit and not terminated:
        state, _, terminated = world.step(state, policy(observed(state)), torch.zeros(0))
        steps += 1
    return steps


@pytest.mark.parametrize("settings", [{"net": "elman"}, {"net": "lstm"}, {"method": "q_learning"}])
def test_a_policy_walks_the_path_that_was_reported_again_and_again(settings):
    results = neuroevo.evolve(world={"name": "corridor", "action_code": "argmax"}, case=[NEW_TASK], runs=3, **settings)
    world, policy = Corridor(action_code="argmax", **NEW_TASK), results.policy(run=1)
    observed = world.observe if "net" in settings else lambda state: state
    assert [walk(policy, world, observed) for _ in range(2)] == [results.measures()["best_steps"][1]] * 2
    with pytest.raises(neuroevo.SettingError, match=r"one observation|no row"):
        policy(torch.zeros(5, 4))


@pytest.mark.parametrize(
    ("name", "settings", "least"),
    [
        ("CartPole-v1", {"generations": 2}, 40),
        ("Pendulum-v1", {"generations": 1, "method": {"name": "ga", "population": 2, "trials": 1}}, -2000),
        ("CliffWalking-v1", {"method": "value_iteration"}, -13),
        ("FrozenLake-v1", {"generations": 1}, 0),
    ],
)
def test_a_policy_acts_in_the_gymnasium_environment_itself(name, settings, least):
    policy = neuroevo.evolve(world={"name": "gym", "id": name, "step_limit": 50}, runs=1, **settings).policy()
    environment = gymnasium.make(name)
    observation, total, ended = environment.reset(seed=0)[0], 0, False
    while not ended:
        action = policy(observation)
        assert environment.action_space.contains(action)
        observation, reward, terminated, truncated, _ = environment.step(action)
        total, ended = total + reward, terminated or truncated
    assert total >= least
