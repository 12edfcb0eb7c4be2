import gymnasium
import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.worlds.cartpole import CartPole

OTHER_PHYSICS = {
    "cart_mass": 2.0,
    "pole_mass": 0.3,
    "half_length": 0.8,
    "gravity": 5.0,
    "force": 7.0,
    "time_step": 0.03,
}


def twin_of(world):
    env = gymnasium.make("CartPole-v1").unwrapped
    env.masscart, env.masspole, env.length = world.cart_mass, world.pole_mass, world.half_length
    env.gravity, env.force_mag, env.tau = world.gravity, world.force, world.time_step
    env.total_mass, env.polemass_length = env.masscart + env.masspole, env.masspole * env.length
    return env


@pytest.mark.parametrize("physics", [{}, OTHER_PHYSICS])
def test_each_step_equals_gymnasiums(physics):
    world, generator, endings = CartPole(**physics), np.random.default_rng(0), set()
    env = twin_of(world) if physics else gymnasium.make("CartPole-v1")
    for episode in range(6):
        (seen, _), terminated = env.reset(seed=episode), False
        while not terminated:
            # Leaning on purpose drives the cart off the track; acting at random drops the pole.
            action = int(seen[2] + 0.3 * seen[3] > 0.08 if episode % 2 else generator.integers(2))
            state, reward, ended = world.step(torch.tensor(seen), torch.tensor(action), torch.zeros(0))
            seen, expected_reward, terminated, *_ = env.step(action)
            np.testing.assert_allclose(world.observe(state), seen, atol=1e-6)
            assert (reward, bool(ended)) == (expected_reward, terminated)
        endings.add("track" if abs(seen[0]) > 2.4 else "angle")
    assert endings == {"track", "angle"}


def test_starts_limit_and_pass_mark_are_gymnasiums():
    world, spec = CartPole(), gymnasium.spec("CartPole-v1")
    assert (world.step_limit, world.exams()[0].pass_mark) == (spec.max_episode_steps, spec.reward_threshold)
    assert world.reset(torch.tensor([0, 1, 0.5, 0.75])).tolist() == pytest.approx([-0.05, 0.05, 0, 0.025])


def test_the_default_ga_solves_it_with_champions_that_hold_up_on_fresh_episodes():
    record = played(world="cartpole", engine="fused", generations=20, runs=10)
    assert (measured(record)["best_return"] > 495).all()
    assert record.total("checks") < 100 * 20 * 10 / 3  # a champion with full marks ends the exams
