import itertools

import numpy as np
import pytest
from playing import measured, played

from neuroevo.core.errors import SettingError
from neuroevo.learning.planning import (
    count_optimal_policies,
    evaluate_policy,
    policy_iteration,
    solution_table,
    value_iteration,
)
from neuroevo.learning.settling import Effort
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.grid import grid_successors
from neuroevo.worlds.table import make_table


def by_sweeps(table, discount, effort=None):
    return value_iteration(table, discount, effort, sweeps=True)


every_planner = pytest.mark.parametrize("planner", [value_iteration, by_sweeps, policy_iteration])
SECTION_2_5 = Corridor(goal=15, goal_terminates=False).table
TABLE_2_1 = [
    [1.13778, 1.42222, 1.13778, 0.91022],
    [1.42222, 1.77778, 1.42222, 1.13778],
    [2.22222, 1.77778, 2.22222, 2.77778],
    [2.77778, 2.22222, 2.77778, 2.22222],
]


@every_planner
def test_gives_table_2_1_and_its_32_optimal_policies(planner):
    values = planner(SECTION_2_5, 0.8)
    assert values.round(5).reshape(4, 4).tolist() == TABLE_2_1
    assert count_optimal_policies(SECTION_2_5, values, 0.8) == 32


def test_figure_2_5_takes_28_sweeps_to_reach_five_decimals():
    effort = Effort(tolerance=1e-5)
    by_sweeps(SECTION_2_5, 0.8, effort)
    assert (effort.sweeps, effort.backups) == (28, 28 * 16 * 3)


def test_random_policy_has_the_values_of_sutton_and_bartos_example_4_1():
    successors, corner = grid_successors(np.zeros((4, 4), bool)), np.isin(np.arange(16), (0, 15))[:, None]
    table = make_table(successors, corner - 1.0, corner | np.isin(successors, (0, 15)), 5)
    values = evaluate_policy(table, np.full((16, 4), 0.25), 1.0)
    assert values[:4] == pytest.approx([0, -14, -20, -22])


@pytest.mark.parametrize("policy", [[0] * 15, [3] * 16, np.full((16, 3), 0.5)])
def test_a_policy_that_does_not_fit_is_refused(policy):
    with pytest.raises(SettingError, match="16 states"):
        evaluate_policy(SECTION_2_5, policy, 0.8)


def summed_over_a_long_time(table, policy, discount):
    """By a matrix power, which shares no code with the planners."""
    step = np.zeros((table.states + 1,) * 2)
    step[-1, -1] = 1
    for state, outcome in np.ndindex(table.states, table.successors.shape[2]):
        at = state, policy[state], outcome
        step[state, -1] += table.probabilities[at] * table.rewards[at]
        step[state, table.successors[at]] += discount * float(table.probabilities[at]) * (not table.endings[at])
    total = np.linalg.matrix_power(step, 2**24)[:-1, -1]
    return np.where(total < -1e4, -np.inf, total)


@pytest.mark.parametrize("discount", [0.9, 1.0])
@pytest.mark.parametrize("outcomes", [1, 2])
def test_planners_agree_with_a_search_of_all_policies(discount, outcomes):
    """These tables have free loops, loops that cost, and states that cannot end."""
    generator, shape, endless = np.random.default_rng(0), (5, 2, outcomes), 0
    for _ in range(30):
        endings = generator.random(shape) < 0.15
        rewards = np.where(endings, generator.integers(-3, 4, shape), -generator.integers(0, 2, (5, 2, 1)))
        table = make_table(generator.integers(0, 5, shape), rewards, endings, 0, probabilities=1 / outcomes)
        policies = itertools.product(range(2), repeat=5)
        best = np.max([summed_over_a_long_time(table, policy, discount) for policy in policies], axis=0)
        endless += np.isinf(best).any()
        for planner in (value_iteration, by_sweeps, policy_iteration):
            values = planner(table, discount)
            greedy = solution_table(table, values, discount).argmax(axis=1)
            assert values == pytest.approx(best, abs=1e-6)
            assert summed_over_a_long_time(table, greedy, discount) == pytest.approx(best, abs=1e-6)
    assert bool(endless) == (discount == 1)


@every_planner
def test_reaching_the_cap_is_an_error(planner):
    with pytest.raises(SettingError, match="max_sweeps"):
        planner(SECTION_2_5, 0.8, Effort(max_sweeps=3))


@every_planner
def test_endless_reward_at_discount_1_is_an_error(planner):
    for table in (SECTION_2_5, make_table([[0]], 1.0, False, 0)):
        with pytest.raises(SettingError, match="at discount 1"):
            planner(table, 1.0)


def test_the_solution_keeps_a_choice_that_float32_would_lose():
    table = make_table([[1, 2], [1, 1], [2, 2]], [[1e6, 1e6], [0, 0], [0.01, 0.01]], [[0, 0], [1, 1], [1, 1]], 0)
    assert solution_table(table, value_iteration(table, 1.0), 1.0)[0].argmax() == 1


@pytest.mark.parametrize("planner", [value_iteration, policy_iteration])
def test_work_on_a_winding_maze_with_holes_grows_with_its_cells_not_its_path(planner):
    walls = np.zeros((101, 100), bool)
    walls[1::2], walls[1::4, -1], walls[3::4, 0] = True, False, False
    walls[1::2, 50] = False
    successors, holes = grid_successors(walls), np.arange(1, 101, 2) * 100 + 50
    falls, effort = np.isin(successors, holes), Effort()
    table = make_table(successors, np.where(falls, -1e5, -1), falls | (successors == walls.size - 1), 0)
    values = planner(table, 1.0, effort)
    assert values[0] == -(51 * 99 + 100)
    assert (values[walls.ravel() & (np.arange(walls.size) < walls.size - 1)] == -np.inf).all()
    assert effort.backups < 10 * successors.size


@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
@pytest.mark.parametrize("world", ["corridor", "sutton_maze", "blocking_maze", "pit_maze"])
def test_with_no_other_setting_the_plan_is_optimal(method, world):
    record = played(method=method, world=world, case={"count": 3})
    for task, facts in enumerate(record.tasks):
        results = measured(record, task=task)
        assert results["best_steps"] == pytest.approx([facts.optimal_steps], abs=1e-5)
        assert results["first_optimal"] == 0 or not facts.knows_optimal
    assert record.total("backups") > 0 == record.total("env_steps")


@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
def test_on_slippery_ice_the_plan_arrives_though_waiting_is_free(method):
    record = played(method=method, world={"name": "gym", "id": "FrozenLake-v1", "step_limit": 5000})
    assert measured(record)["best_return"] == pytest.approx([14 / 17], abs=1e-6)
