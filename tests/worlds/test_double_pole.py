import math

import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.core.world import Outcome
from neuroevo.worlds.double_pole import DoublePole

NO_NOISE = torch.zeros(0)


def lagrangian_rates(motion, force, friction):
    """From the mass matrix of two uniform rods on a cart, solved as a linear system."""
    masses, lengths, (angles, spins) = np.array([0.1, 0.01]), np.array([0.5, 0.05]), motion[:, 1:]
    inertia = np.diag([1 + masses.sum(), *(4 / 3 * masses * lengths**2)])
    inertia[0, 1:] = inertia[1:, 0] = masses * lengths * np.cos(angles)
    levers = masses * lengths * np.sin(angles)
    return np.array(
        [motion[1], np.linalg.solve(inertia, [force + levers @ spins**2, *(9.8 * levers - friction * spins)])]
    )


@pytest.mark.parametrize("friction", [2e-6, 1e-4])
def test_steps_follow_the_equations_of_motion(friction):
    world = DoublePole(hinge_friction=friction)
    state = world.reset(NO_NOISE)
    motion = np.array([[0, math.radians(4), 0], [0, 0, 0]])
    for force in (3.0, -10.0, 8.0, 1.0, -2.0):
        state, *_ = world.step(state, torch.tensor([force]), NO_NOISE)
        for _ in range(100):  # midpoint steps of 0.0002 s
            motion = motion + 2e-4 * lagrangian_rates(
                motion + 1e-4 * lagrangian_rates(motion, force, friction), force, friction
            )
        np.testing.assert_allclose(state.motion, motion, atol=1e-4)


@pytest.mark.parametrize(("index", "limit"), [(0, 2.4), (1, math.radians(36)), (2, math.radians(36))])
def test_it_ends_past_each_limit(index, limit):
    world = DoublePole(gravity=0)
    for share, ends in ((0.99, False), (-1.01, True), (math.nan, True)):
        state = world.reset(NO_NOISE)
        state.motion[0, index] = share * limit
        _, reward, terminated = world.step(state, torch.zeros(1), NO_NOISE)
        assert (reward, terminated) == (1 - ends, ends)


def test_without_velocities_only_positions_are_seen():
    world = DoublePole(velocities=False)
    state = world.reset(NO_NOISE)
    state.motion[:] = torch.tensor([[2.4, 0.1, -0.2], [7, 8, 9]])
    assert world.observe(state).tolist() == pytest.approx([0.5, 0.5, -1])


def test_the_damping_fitness_sums_the_last_hundred_steps():
    world = DoublePole(velocities=False, gravity=0, hinge_friction=0, start_angle=0)
    state = world.reset(NO_NOISE)
    state.motion[1, 0], state.motion[0, 2] = -0.5, 0.3  # the cart coasts, and the short pole does not count
    fitness = {}
    for step in range(1, 121):
        state, *_ = world.step(state, torch.zeros(1), NO_NOISE)
        fitness[step] = world.fitness(
            Outcome(torch.tensor(float(step)), torch.tensor(step), torch.tensor(False), state)
        )
    wobble = sum(0.5 * 0.02 * step + 0.5 for step in range(21, 121))
    assert fitness[99] == pytest.approx(0.1 * 99 / 1000)
    assert fitness[120] == pytest.approx(0.1 * 120 / 1000 + 0.9 * 0.75 / wobble, rel=1e-5)


def test_the_exams_are_the_published_ones():
    assert (DoublePole().step_limit, DoublePole().exams()) == (100_000, [])
    general, long = DoublePole(velocities=False, short_half_length=0.1).exams()
    assert (general.world.step_limit, general.episodes, general.pass_mark) == (1000, 625, 200 / 625)
    assert (long.world.step_limit, long.world.short_half_length) == (100_000, 0.1)
    assert torch.equal(long.world.reset(torch.full((4,), 0.9)).motion, DoublePole().reset(NO_NOISE).motion)
    starts = np.array([general.world.reset(torch.from_numpy(noise)).motion.numpy() for noise in general.starts])
    assert len(np.unique(starts, axis=0)) == 625
    reach = 0.9 * np.array([[2.16, math.radians(3.6), 0], [1.35, math.radians(8.6), 0]])
    np.testing.assert_allclose([starts.max(0), -starts.min(0)], [reach, reach], atol=1e-6)


@pytest.mark.parametrize(("velocities", "budget"), [(True, 290), (False, 850)])
def test_cmaes_balances_them_in_few_evaluations(velocities, budget):
    record = played(world={"name": "double_pole", "velocities": velocities}, method="cmaes", runs=8, engine="fused")
    evaluations = measured(record)["evaluations_to_solve"]
    assert evaluations.mean() <= budget
    assert evaluations.sum() == record.total("evaluations")
    assert (record.total("checks") >= 8 * 626) != velocities
