import numpy as np
import pytest

from neuroevo.worlds.optimum import _by_backward_induction, _by_graph_search, exact_optimum
from neuroevo.worlds.table import make_table


def best_by_recursion(table, state, steps_left):
    """The best expected return, straight from its definition."""
    if not steps_left:
        return 0.0
    return max(
        sum(
            chance * (reward + (0.0 if ends else best_by_recursion(table, reached, steps_left - 1)))
            for reached, chance, reward, ends in zip(*(array[state, action] for array in table[:4]), strict=True)
        )
        for action in range(table.actions)
    )


def test_graph_search_agrees_with_backward_induction_wherever_it_answers():
    generator, answered = np.random.default_rng(0), 0
    for _ in range(400):
        shape, limit = (12, 3), int(generator.integers(1, 15))
        endings = generator.random(shape) < 0.15
        rewards = np.where(endings, generator.integers(-6, 6, shape), -generator.integers(0, 4, shape))
        table = make_table(generator.integers(12, size=shape), rewards, endings, [0, 1])
        if (found := _by_graph_search(table, limit)) is not None:
            answered += 1
            np.testing.assert_array_equal(found[:2], _by_backward_induction(table, limit))
    assert 100 < answered < 400


@pytest.mark.parametrize("seed", range(5))
def test_the_optimum_of_a_noisy_table_matches_its_definition(seed):
    generator, shape = np.random.default_rng(seed), (5, 2, 2)
    arrays = generator.integers(5, size=shape), generator.normal(size=shape), generator.random(shape) < 0.2
    table = make_table(*arrays, [0, 3], probabilities=generator.dirichlet([1, 1], (5, 2)), start_probabilities=[1, 3])
    expected = 0.25 * best_by_recursion(table, 0, 4) + 0.75 * best_by_recursion(table, 3, 4)
    assert exact_optimum(table, 4).total_reward == pytest.approx(expected, abs=1e-5)


def test_a_prize_beyond_the_step_limit_does_not_count():
    table = make_table([[1, 0], [2, 1], [2, 2]], [[0, 1], [0, 0], [5, 5]], [[0, 1], [0, 0], [1, 1]], 0)
    assert exact_optimum(table, 2)[:2] == (1, 1)
    assert exact_optimum(table, 3)[:2] == (5, 3)


def test_a_rewarding_loop_is_walked_until_the_limit():
    table = make_table([[0, 0]], [[1, 3]], [[False, True]], 0)
    assert exact_optimum(table, 10)[:2] == (12, 10)
