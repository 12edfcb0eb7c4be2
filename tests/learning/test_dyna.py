import numpy as np
import pytest
from playing import measured, played


@pytest.mark.parametrize(("planning_steps", "published"), [(0, 25), (5, 5), (50, 3)])
def test_episodes_to_a_near_optimal_path_are_as_sutton_and_barto_found(planning_steps, published):
    """Near-optimal: a mean of at most 25 steps, where the shortest path has 14 and exploring adds about 3."""
    record = played(method={"name": "dyna_q", "planning_steps": planning_steps}, world="sutton_maze", runs=100)
    episodes = 1 + np.argmax(record.stages[0].curves["env_steps"].mean(axis=0) <= 25)
    assert episodes == pytest.approx(published, rel=0.25, abs=1)
    assert record.total("backups") == planning_steps * record.total("env_steps")


def test_without_planning_it_is_q_learning():
    ours, theirs = (
        played(method=m, runs=5).stages[-1] for m in ({"name": "dyna_q", "planning_steps": 0}, "q_learning")
    )
    assert np.array_equal(ours.solutions, theirs.solutions)


def test_only_the_bonus_finds_the_shortcut():
    def found(bonus):
        method = {"name": "dyna_q", "planning_steps": 50, "bonus": bonus}
        record = played(method=method, world="shortcut_maze", runs=20, episodes=200)
        return np.isfinite(measured(record, "continual")["first_optimal"]).mean()

    assert found(0.0) < 0.25 and found(0.001) > 0.75
