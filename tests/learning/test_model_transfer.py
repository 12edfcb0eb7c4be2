import numpy as np
import pytest
from playing import measured, played

from neuroevo.worlds.table import make_table
from neuroevo.worlds.tabular import TabularWorld


def waste(record, condition):
    """For each task but the first: the steps above the optimum in all its episodes, as a mean over the runs."""
    return np.array(
        [
            measured(record, condition, task)["env_steps"].mean() - facts.length * facts.optimal_steps
            for task, facts in list(enumerate(record.tasks))[1:]
        ]
    )


@pytest.mark.parametrize(
    ("world", "case", "runs"), [*(("corridor", case, 100) for case in "ABC"), ("sutton_maze", {"count": 101}, 30)]
)
def test_carrying_the_model_saves_steps_on_every_new_task(world, case, runs):
    ours, q_learning = (played(method=m, world=world, case=case, runs=runs) for m in ("model_transfer", "q_learning"))
    continual, scratch = waste(ours, "continual"), waste(ours, "scratch")
    assert (continual <= waste(q_learning, "scratch") / 2).all()
    assert (continual <= scratch).all()
    assert continual.sum() <= 0.75 * scratch.sum()
    for stage in ours.stages:
        assert (stage.scores[2] == ours.tasks[stage.task].optimal_steps).all()


@pytest.mark.parametrize("discount", [0.95, 1.0])
@pytest.mark.parametrize(("world", "shortest"), [("blocking_maze", 16), ("shortcut_maze", 10)])
def test_notices_that_a_wall_has_moved(world, shortest, discount):
    record = played(method={"name": "model_transfer", "discount": discount}, world=world, runs=20)
    assert (measured(record, "continual")["best_steps"] == shortest).all()
    assert (record.stages[-1].curves["env_steps"][:, 10:] == shortest).all()


def test_follows_the_changing_odds_of_the_pits():
    record = played(method="model_transfer", world="pit_maze", case={"count": 4}, runs=10)
    for task in (1, 2, 3):
        assert measured(record, "continual", task)["best_steps"].mean() < 1.03 * record.tasks[task].optimal_steps


def fork(rewards):
    """From state 0, action 0 ends the episode at once, and action 1 leads to an ending three steps away."""
    endings = [[True, False], [False, False], [True, True], [True, True], [True, True]]
    return TabularWorld(make_table([[3, 1], [2, 2], [4, 4], [3, 3], [4, 4]], rewards, endings, 0), step_limit=10)


def learned_return(rewards, **settings):
    record = played(method={"name": "model_transfer", **settings}, world=fork(rewards), runs=20, episodes=20)
    return measured(record)["best_return"]


@pytest.mark.parametrize(("step", "hole", "goal", "best"), [(0, 0, 1, 1), (-1, -100, -1, -3)])
def test_a_hole_is_not_taken_for_the_goal(step, hole, goal, best):
    assert (learned_return([[hole, step], [step] * 2, [goal] * 2, [0, 0], [0, 0]]) == best).all()


def test_looks_past_a_small_prize_only_if_it_hopes_for_more():
    rewards = [[1, 0], [0, 0], [5, 5], [0, 0], [0, 0]]
    assert (learned_return(rewards) == 1).any()
    assert (learned_return(rewards, hoped_reward=5) == 5).all()


def test_cannot_tell_two_goals_apart_before_it_has_found_one():
    def first_steps(goal):
        method = {"name": "model_transfer", "max_steps": 3}
        return played(method=method, world={"name": "sutton_maze", "goal": goal}, runs=10, episodes=5).stages[0]

    assert np.array_equal(first_steps([0, 8]).solutions, first_steps([5, 8]).solutions)


def test_a_pit_that_holds_it_once_is_not_taken_for_a_wall_for_good(tmp_path):
    (tmp_path / "map").write_text("S..#....\n.#.#.##.\n.#.~..#.\n.*##.#.G\n")
    record = played(world={"name": "map", "path": tmp_path / "map"}, method="model_transfer", runs=30, episodes=300)
    assert (measured(record)["best_return"] > -20).all()
