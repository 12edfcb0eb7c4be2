import numpy as np
import pytest
from playing import played

from neuroevo.learning.monte_carlo import Averaging, Trace, average_returns, reachable_states
from neuroevo.learning.planning import value_iteration
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.mazes import SuttonMaze


@pytest.mark.parametrize(
    ("every_visit", "step_size", "terminated", "expected"),
    [
        (False, 0.0, True, [3, 4]),
        (True, 0.0, True, [3.5, 4]),
        (False, 0.25, True, [0.75, 1]),
        (False, 0.0, False, [3 + 1, 4 + 2]),
    ],
    ids=["first_visit", "every_visit", "constant_step", "a_time_out_bootstraps"],
)
def test_returns_worked_by_hand(every_visit, step_size, terminated, expected):
    """States 0, 1, 0 earn 1, 2, 4. At discount 0.5 their returns are 3, 4, 4, and state 2, worth 8, comes last."""
    values, counts = np.float32([[0], [0], [8]]), np.zeros((3, 1), np.int64)
    trace = Trace(np.array([0, 1, 0]), np.float32([1, 2, 4]), np.zeros(3, np.int32))
    average_returns(values, counts, trace, (7.0, 3, terminated, 2), Averaging(0.5, step_size, every_visit))
    assert values[:2, 0].tolist() == expected
    assert not trace.visits.any()


def test_exploring_starts_leave_out_the_walls_and_the_goal():
    maze = SuttonMaze()
    assert sorted(reachable_states(maze.table)) == sorted(set(np.flatnonzero(~maze.layout.walls)) - {8})


def test_approaches_the_values_of_table_2_1():
    world = {"start": 0, "goal": 15, "goal_terminates": False}
    record = played(method="monte_carlo", world={"name": "corridor", **world}, runs=5, episodes=10_000)
    learned = record.stages[0].solutions.max(axis=2).mean(axis=0)
    assert learned == pytest.approx(value_iteration(Corridor(**world).table, 0.8), abs=0.1)
