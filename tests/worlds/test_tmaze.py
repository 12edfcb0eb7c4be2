import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.core.errors import SettingError
from neuroevo.worlds.cartpole import CartPole
from neuroevo.worlds.double_pole import DoublePole
from neuroevo.worlds.tmaze import EAST, NORTH, SOUTH, WEST, TMaze


def walk(noise, actions):
    world = TMaze(length=2)
    state, seen, endings = world.reset(torch.tensor([noise])), [], []
    for action in actions:
        seen.append(world.observe(state).tolist())
        state, reward, terminated = world.step(state, torch.tensor(action), torch.zeros(0))
        endings.append(bool(terminated))
    assert endings == [False] * (len(actions) - 1) + [True]
    return seen, float(reward)


def test_the_cue_shows_only_at_the_start_and_names_the_paying_arm():
    assert walk(0.2, [EAST, EAST, NORTH]) == ([[1, 0, 0], [0, 1, 0], [0, 0, 1]], 1)
    assert walk(0.8, [EAST, EAST, NORTH]) == ([[-1, 0, 0], [0, 1, 0], [0, 0, 1]], 0)
    assert walk(0.8, [WEST, NORTH, EAST, SOUTH, EAST, EAST, SOUTH])[1] == 1  # walls hold


@pytest.mark.parametrize("net", ["elman", "gru", "lstm"])
def test_networks_with_memory_always_turn_the_right_way(net):
    assert (measured(played(world="tmaze", net=net, runs=5, generations=30, engine="fused"))["best_return"] == 1).all()


@pytest.mark.parametrize("trials", [2, 1])
def test_a_network_without_memory_stays_at_chance_and_is_never_solved(trials):
    result = measured(played(world="tmaze", net="mlp", method={"name": "ga", "trials": trials}, runs=5, generations=30))
    assert (result["best_return"] == 0.5).all()
    assert np.isnan(result["evaluations_to_solve"]).all()


def test_a_step_limit_that_cannot_reach_an_arm_is_refused():
    with pytest.raises(SettingError, match="step_limit must be a whole number of at least 11"):
        TMaze(step_limit=10)


@pytest.mark.parametrize(("kind", "action"), [(TMaze, EAST), (CartPole, 1), (DoublePole, [10.0])])
def test_a_random_task_can_be_played_and_its_picture_follows_the_state(kind, action):
    world = kind(**kind().random_task(np.random.default_rng(0)))
    state = first = world.reset(torch.full((world.reset_noise,), 0.3))
    for _ in range(5):
        state, *_ = world.step(state, torch.tensor(action), torch.zeros(0))
    before, after = world.render(first), world.render(state)
    assert (before.dtype, before.shape[2], before.shape) == (np.uint8, 3, after.shape)
    assert (before != after).any()
