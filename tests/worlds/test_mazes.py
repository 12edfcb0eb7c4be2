import numpy as np
import pytest
import torch

import neuroevo
from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome
from neuroevo.experiments.job import Job
from neuroevo.worlds.mazes import PitMaze, SuttonMaze


@pytest.mark.parametrize(
    ("world", "shortest"), [("sutton_maze", [14]), ("blocking_maze", [10, 16]), ("shortcut_maze", [16, 10])]
)
def test_shortest_paths_are_the_published_ones(world, shortest):
    assert [maze.optimum.steps for maze in Job(world=world, method="q_learning").worlds] == shortest


def test_random_goals_cover_the_free_cells_but_the_start():
    maze, generator = SuttonMaze(), np.random.default_rng(0)
    goals = {tuple(maze.random_task(generator)["goal"]) for _ in range(1000)}
    assert len(goals) == 46
    assert not any(maze.layout.walls[goal] or goal == maze.start for goal in goals)


@pytest.mark.parametrize(("stay", "steps"), [(0, 14), (0.5, 16), (0.75, 20)])
def test_the_best_route_waits_in_two_pits(stay, steps):
    assert PitMaze(stay=stay).optimum.steps == pytest.approx(steps, abs=1e-5)


def test_the_pit_mazes_own_case_is_100_sampled_tasks_unless_the_chances_are_given():
    chances = np.array([task["stay"] for task in Job(world="pit_maze", method="q_learning").tasks])
    assert chances.shape == (100, 6)
    assert chances.min() >= 0 and (chances == 0.9).mean() == pytest.approx(0.368, abs=0.06)
    assert len(Job(world={"name": "pit_maze", "stay": 0.3}, method="q_learning").tasks) == 1


@pytest.mark.parametrize(("near_misses", "lengths"), [(True, [14, 20, 101, 114]), (False, [14, 20, 100, 100])])
def test_fitness_is_the_inverse_of_the_paths_length(near_misses, lengths):
    arrived, states = torch.tensor([True, True, False, False]), torch.tensor([8, 8, 17, 18], dtype=torch.int32)
    outcome = Outcome(arrived.float(), torch.tensor([14, 20, 100, 100]), arrived, states)
    assert (1 / SuttonMaze(near_misses=near_misses).fitness(outcome)).tolist() == pytest.approx(lengths)


@pytest.mark.parametrize("world", ["sutton_maze", "pit_maze", "blocking_maze", "shortcut_maze"])
def test_by_default_fitness_does_not_tell_how_far_the_goal_is(world):
    maze = Job(world=world, method="garl", case=[{}]).worlds[0]
    states = torch.arange(9, 54, dtype=torch.int32)
    cut_off = Outcome(torch.zeros(45), torch.full((45,), maze.step_limit), torch.zeros(45, dtype=torch.bool), states)
    assert len(maze.fitness(cut_off).unique()) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "sutton_maze", "goal": 8}, r"\[row,column\]"),
        ({"name": "sutton_maze", "goal": [6, 0]}, "from 0 to 5"),
        ({"name": "sutton_maze", "start": [1, 2]}, "is a wall"),
        ({"name": "sutton_maze", "goal": [2, 0]}, "different cells"),
        ({"name": "pit_maze", "stay": [0.5]}, "each of 6 pits"),
        ({"name": "blocking_maze", "wall": [0, 8]}, "no path"),
    ],
)
def test_a_maze_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        Job(world=settings, method="q_learning")


def test_the_jobs_table_names_the_hint_only_when_it_is_on():
    for hint in (True, False):
        results = neuroevo.evolve(world={"name": "sutton_maze", "near_misses": hint}, method="value_iteration")
        assert ("near_misses is on" in repr(results)) == hint
