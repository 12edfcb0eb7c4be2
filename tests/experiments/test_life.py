import numpy as np
import pytest
from folders import results as results_json
from little_worlds import Bandit, linear

import neuroevo
from neuroevo.tasks.assessment import assess


def life_of(letters, method="ga", **settings):
    case = [{"paying": "ABC".index(letter)} for letter in letters]
    settings |= {"net": linear, "generations": 15} if method == "ga" else {}
    return neuroevo.evolve(world=Bandit, method=method, case=case, runs=3, **settings)


@pytest.mark.parametrize("method", ["ga", "value_iteration"])
@pytest.mark.parametrize("letters", ["AB", "ABA", "ABABAB", "AABB", "ABC", "ABCABC", "ABCA"])
def test_a_task_is_measured_once_it_is_left(letters, method):
    assert "has fallen by 100." in " ".join(repr(life_of(letters, method)).split())


def test_a_task_that_is_never_left_has_no_forgetting():
    results = life_of("AAA")
    assert "Forgetting" not in repr(results)
    assert np.isnan(results.life()["forgetting"]).all()
    assert results.matrix().shape == (3, 3, 1)


def test_the_matrix_has_each_phases_solution_on_each_distinct_task(tmp_path):
    results = life_of("BABCA", output=tmp_path)
    expected = np.tile(100 * np.eye(3)[[0, 1, 0, 2, 1]], (3, 1, 1))
    np.testing.assert_array_equal(results.matrix(), expected)
    np.testing.assert_array_equal(neuroevo.load(tmp_path, world=Bandit, net=linear).matrix(), expected)


def test_equal_tasks_are_one_however_they_are_written():
    case = [{}, {"paying": 1}, {"paying": 0, "prize": 100}, {"paying": 1, "generations": 20}]
    assert neuroevo.evolve(world=Bandit, net=linear, case=case, runs=2, generations=10).matrix().shape == (2, 4, 2)


def test_the_measures_follow_from_the_matrix_and_the_curves(tmp_path):
    case = [{"half_length": length} for length in (0.1, 2.0, 6.0) * 2]
    settings = {"method": {"name": "ga", "population": 10}, "runs": 4, "generations": 5}
    results = neuroevo.evolve(world="cartpole", case=case, **settings, output=tmp_path)
    matrix, life, phases = results.matrix(), results_json(tmp_path)["life"], np.arange(6)
    own, left = matrix[:, phases, phases % 3], np.array([0, 1, 3, 4])
    continual, scratch = (
        np.stack([results.curves(phase, condition)["mean_fitness"] for phase in phases], axis=1, dtype=float)
        for condition in ("continual", "scratch")
    )
    expected = {
        "learning_accuracy": own.mean(axis=1),
        "forgetting": (own[:, left] - matrix[:, -1, left % 3]).mean(axis=1),
        "zero_shot": matrix[:, phases[:-1], phases[1:] % 3].mean(axis=1),
        "cumulative": np.trapezoid(continual.reshape(4, -1), axis=1) / 29,
        "forward_transfer": (continual - scratch)[:, 1:].mean(axis=(1, 2)),
    }
    assert life.keys() == {*expected, "recovery_time"}
    for name, values in expected.items():
        assert np.ptp(values) > 0
        np.testing.assert_allclose(life[name], values, err_msg=name)
        np.testing.assert_allclose(results.life()[name], values, err_msg=name)


def test_a_task_that_comes_again_at_once_needs_no_recovery():
    assert (life_of("AA").life()["recovery_time"] == 0).all()
    assert (life_of("AB").life()["recovery_time"] > 0).all()


def test_a_lone_task_has_only_the_measures_that_need_no_change(tmp_path):
    life_of("A", output=tmp_path)
    life = results_json(tmp_path)["life"]
    assert life.pop("learning_accuracy") == [100] * 3
    assert None not in life.pop("cumulative")
    assert all(values == [None] * 3 for values in life.values())


def test_the_cost_grows_only_as_the_number_of_distinct_tasks(monkeypatch):
    tasks = 120
    case = [{"paying": index % 3, "prize": 1.0 + index} for index in range(tasks)]
    results = neuroevo.evolve(world=Bandit, method="value_iteration", case=case, runs=1)
    assessed = []
    monkeypatch.setattr(
        "neuroevo.experiments.matrix.assess", lambda *arguments: assessed.append(1) or assess(*arguments)
    )
    matrix = results.matrix()[0]
    assert len(assessed) <= 2 * tasks
    np.testing.assert_array_equal(matrix.diagonal(), 1 + np.arange(tasks))
    assert not matrix.diagonal(1).any()
    assert np.isfinite(matrix[-1]).all()
    assert np.isnan(matrix[0, -1])


def test_all_cells_can_be_asked_for(monkeypatch):
    monkeypatch.setattr("neuroevo.experiments.matrix.MOST_TASKS_IN_FULL", 2)
    results = life_of("ABC")
    assert np.isnan(results.matrix()).any()
    np.testing.assert_array_equal(results.matrix(complete=True)[0], 100 * np.eye(3))
