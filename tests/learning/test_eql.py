import numpy as np
import pytest
from playing import measured, played

from neuroevo.learning.eql.paths import END, cross_paths, learn_along, sample_path, walk
from neuroevo.learning.temporal_difference import Rates
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.mazes import PitMaze
from neuroevo.worlds.table import make_table

LEARNER = Rates(0.5, 0.5, 0.1, 0.0)
NO_GUIDE = np.empty((0, 2), np.int32)


def sampled(table, stream, limit, guide=NO_GUIDE):
    path, values = np.empty((limit + 1, 2), np.int32), np.zeros((table.states, table.actions), np.float32)
    return path[: sample_path(table, values, LEARNER, guide, stream, path)[0] + 1]


def as_path(*moves):
    return np.array(moves, np.int32)


def is_valid(table, path):
    """It begins at a start, every move can happen, and nothing follows a move that terminates."""
    states, actions = path[:-1].T
    possible = (table.successors[states, actions] == path[1:, :1]) & (table.probabilities[states, actions] > 0)
    ends = (table.endings[states, actions] & possible).any(axis=1)
    whole = path[-1, 1] == END and (actions != END).all()
    return whole and path[0, 0] in table.starts and possible.any(axis=1).all() and not ends[:-1].any()


@pytest.mark.parametrize(("world", "limit"), [(PitMaze(stay=0.6), 1600), (Corridor(start="all", goal=15), 32)])
def test_every_child_of_the_crossover_is_a_valid_path(world, limit):
    stream, new = np.zeros(1, np.uint64), 0
    for _ in range(500):
        parents = sampled(world.table, stream, limit), sampled(world.table, stream, limit)
        children = np.empty((2, limit + 1, 2), np.int32)
        lengths = cross_paths(*parents, stream, *children)
        for parent, child, moves in zip(parents, children, lengths, strict=True):
            if moves:
                child = child[: moves + 1]
                assert is_valid(world.table, child)
                assert (child[0, 0], child[-1, 0]) == (parent[0, 0], parent[-1, 0])
                new += not np.array_equal(child, parent)
        if all(lengths):
            assert sum(lengths) == sum(len(parent) - 1 for parent in parents)
    assert new > 100


def test_the_crossover_seeks_from_the_start_and_from_the_end():
    short, looping = as_path((0, 0), (9, END)), as_path((0, 1), (1, 1), (0, 2), (9, END))
    children = np.empty((2, 5, 2), np.int32)
    assert cross_paths(short, looping, np.zeros(1, np.uint64), *children) == (3, 1)
    np.testing.assert_array_equal(children[0, :4], looping)
    assert cross_paths(short, as_path((1, 0), (9, END)), np.zeros(1, np.uint64), *children) == (0, 0)


def test_a_walk_has_its_own_luck_in_a_pit():
    # State 1 holds the agent with chance 0.75, so the two moves take 1 + 4 steps on average. Each step costs 1.
    successors = [[[1, 0]], [[2, 1]], [[2, 2]]]
    table = make_table(successors, -1.0, np.equal(successors, 2), 0, probabilities=[[[1, 0]], [[0.25, 0.75]], [[1, 0]]])
    stream, room = np.zeros(1, np.uint64), np.empty((1000, 2), np.int32)
    paths = [sampled(table, stream, 999) for _ in range(20)]
    assert all(path.tolist() == [[0, 0], [1, 0], [2, END]] for path in paths)
    room[:3] = paths[0]
    total_reward, steps, terminated = walk(table, room, 20_000, stream)
    assert (-total_reward, steps, terminated) == (pytest.approx(5, abs=0.1), pytest.approx(5, abs=0.1), True)


def test_one_backward_pass_carries_the_reward_to_the_start():
    values = np.zeros((16, 3), np.float32)
    learn_along(Corridor(start=5, goal=15).table, values, LEARNER, as_path((5, 2), (13, 0), (12, 0), (15, END)))
    assert values[[12, 13, 5], [0, 0, 2]].tolist() == [0.5, 0.125, 0.03125]
    assert np.count_nonzero(values) == 3


def test_a_path_from_another_task_is_followed_only_while_it_fits():
    old, stream = as_path((5, 2), (13, 0), (12, 0), (15, END)), np.zeros(1, np.uint64)
    assert sampled(Corridor(start=5, goal=12).table, stream, 32, old).tolist() == [[5, 2], [13, 0], [12, END]]
    for table in (Corridor(start=5, goal=3).table, Corridor(start=0, goal=15).table):
        assert is_valid(table, sampled(table, stream, 32, old))


@pytest.mark.parametrize("selection", ["truncation", "tournament"])
def test_eql_nears_the_pit_mazes_optimum_and_counts_every_walk(selection):
    world = {"name": "pit_maze", "stay": 0.5}
    record = played(method={"name": "eql", "selection": selection}, world=world, runs=4, generations=30, threads=1)
    curves = record.stages[0].curves[:, 1:]
    assert np.median(measured(record)["best_steps"]) <= record.tasks[0].optimal_steps + 4.01
    assert (curves["selected_steps"] < curves["mean_steps"]).all()
    assert (curves["evaluations"] > 100).all()
    assert (curves["env_steps"] > 100 * 14 + 5 * 14 * curves["evaluations"]).all()


def test_eql_solves_a_map_where_every_step_costs(tmp_path):
    (tmp_path / "map.txt").write_text("S..#...\n.#.#.#.\n.#...#G\n")
    record = played(method="eql", world={"name": "map", "path": str(tmp_path / "map.txt")}, runs=4, threads=1)
    assert measured(record)["best_return"].tolist() == [record.tasks[0].optimal_return] * 4


def test_tasks_may_differ_in_their_step_limit():
    tasks = [{"start": 3, "goal": 11, "step_limit": limit} for limit in (40, 3, 20)]
    assert measured(played(method="eql", case=tasks, runs=2, generations=20), "continual")["best_steps"].max() <= 9
