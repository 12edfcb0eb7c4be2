"""Acrobot, MountainCar and Pendulum, beside Gymnasium's."""

import gymnasium
import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.worlds.cartpole import CartPole
from neuroevo.worlds.control.acrobot import Acrobot
from neuroevo.worlds.control.mountain_car import MountainCar
from neuroevo.worlds.control.pendulum import Pendulum

NO_NOISE = torch.zeros(0)
IDS = {Acrobot: "Acrobot-v1", MountainCar: "MountainCar-v0", Pendulum: "Pendulum-v1"}
OTHER_PHYSICS = {  # ours, Gymnasium's, and a value
    Acrobot: [
        ("upper_mass", "LINK_MASS_1", 1.3),
        ("lower_mass", "LINK_MASS_2", 0.8),
        ("inertia", "LINK_MOI", 1.2),
        ("time_step", "dt", 0.15),
    ],
    MountainCar: [
        ("force", "force", 0.0015),
        ("gravity", "gravity", 0.003),
        ("top_speed", "max_speed", 0.05),
        ("goal", "goal_position", 0.4),
    ],
    Pendulum: [
        ("mass", "m", 0.7),
        ("length", "l", 1.2),
        ("gravity", "g", 8.0),
        ("torque", "max_torque", 2.5),
        ("top_spin", "max_speed", 5.0),
        ("time_step", "dt", 0.04),
    ],
}


def state_of(env, seen):
    return torch.tensor([*seen, *env.state[:2]] if len(seen) == 6 else env.state).float()


def pumping(world, seen, generator):
    """Mostly along with the motion, which reaches the goals, the walls and the top speeds."""
    push = np.sign(seen[-1]) if generator.random() < 0.85 else generator.integers(-1, 2)
    return np.array([3 * push], np.float32) if isinstance(world, Pendulum) else int(push) + 1


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("kind", IDS)
def test_each_step_equals_gymnasiums(kind, changed):
    physics = OTHER_PHYSICS[kind] if changed else []
    world, env = kind(**{ours: value for ours, _, value in physics}), gymnasium.make(IDS[kind]).unwrapped
    vars(env).update({theirs: value for _, theirs, value in physics})
    generator, endings = np.random.default_rng(0), 0
    for episode in range(2):
        seen, _ = env.reset(seed=episode)
        for _ in range(250):
            action = pumping(world, seen, generator)
            state, reward, ended = world.step(state_of(env, seen), torch.tensor(action), NO_NOISE)
            seen, expected_reward, terminated, *_ = env.step(action)
            np.testing.assert_allclose(world.observe(state), seen, atol=2e-7 if kind is MountainCar else 2e-5)
            assert (float(reward), bool(ended)) == (pytest.approx(expected_reward, abs=1e-4), terminated)
            if terminated:
                endings += 1
                break
    assert bool(endings) == (kind is not Pendulum)


@pytest.mark.parametrize(
    ("kind", "state", "action"), [(MountainCar, [-1.19, -0.05], 0), (Acrobot, [3.0, -3.1, 12.0, 28.0], 2)]
)
def test_walls_top_speeds_and_full_turns_are_gymnasiums(kind, state, action):
    world, env = kind(**{"time_step": 0.02} if kind is Acrobot else {}), gymnasium.make(IDS[kind]).unwrapped
    env.state, env.dt = np.array(state), 0.02
    reached = world.step(state_of(env, env._get_ob() if kind is Acrobot else state), torch.tensor(action), NO_NOISE)[0]
    np.testing.assert_allclose(reached, state_of(env, env.step(action)[0]), atol=1e-4)


@pytest.mark.parametrize("kind", IDS)
def test_the_starts_and_the_step_limit_are_gymnasiums(kind):
    world, env = kind(), gymnasium.make(IDS[kind])
    theirs = torch.stack([state_of(env.unwrapped, env.reset(seed=seed)[0]) for seed in range(500)])
    ours = torch.stack([world.reset(torch.full((world.reset_noise,), end)) for end in (0.0, 0.5, 1.0)])
    np.testing.assert_allclose(ours.aminmax(dim=0), theirs.aminmax(dim=0), rtol=0.02, atol=0.003)
    assert world.step_limit == env.spec.max_episode_steps


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (CartPole, {"half_length": 0.75}),
        (Acrobot, {"upper_mass": 1.5, "lower_mass": 1.5}),
        (MountainCar, {"gravity": 0.00375}),
        (Pendulum, {"mass": 1.5}),
    ],
)
def test_scaled_physics_is_that_of_the_scaled_settings(kind, settings):
    world = kind()
    inputs = (
        world.reset(torch.full((world.reset_noise,), 0.9)),
        torch.tensor([1.0] if kind is Pendulum else 0),
        NO_NOISE,
    )
    scaled = world.with_physics(torch.tensor(1.5)).step(*inputs)[0]
    torch.testing.assert_close(scaled, kind(**settings).step(*inputs)[0])
    assert (scaled - world.step(*inputs)[0]).abs().max() > 1e-4


@pytest.mark.parametrize("kind", IDS)
def test_a_picture_follows_the_state(kind):
    one, other = (kind().render(kind().reset(torch.full((kind.reset_noise,), noise))) for noise in (0.1, 0.9))
    assert (one.dtype, one.shape[2]) == (np.uint8, 3)
    assert (one != other).any()


@pytest.mark.parametrize(
    ("world", "net", "goal"),
    [("acrobot", "linear", -100), ("mountain_car", "mlp", -150), ("pendulum", {"hidden": [8, 8]}, -900)],
)
def test_the_default_ga_learns_it_in_compiled_code(world, net, goal):
    """A network that does nothing scores -500, -200 and about -1,200."""
    record = played(world=world, net=net, engine="fused", runs=3, generations=40)
    assert np.median(measured(record)["best_return"]) > goal
