import os

import numpy as np
import pytest
import torch
from playing import measured, played

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome
from neuroevo.worlds.map import MapWorld
from neuroevo.worlds.map_text import MAX_BYTES
from neuroevo.worlds.optimum import exact_optimum

CHARACTERS = "S.#.\n*.#G\n....\n"
INTEGERS = "2 0 1 0\n4 0 1 3\n0 0 0 0\n"
FROZEN_LAKE = "SFHF\nHFHG\nFFFF\n"
MOVING_AI = "type octile\nheight 3\nwidth 4\nmap\n.G@.\nTSO.\nW...\n"
CONTEST = """\
o---o---o---o---o
|               |
o   o---o---o   o
|   |       |   |
o   o   o   o   o
|   |           |
o   o---o---o---o
|               |
o---o---o---o---o
"""
MARKED_CONTEST = "+--+--+\n|S |G |\n+  +  +\n|     |\n+--+--+\n"
SHORTEST = {CHARACTERS: 6, INTEGERS: 6, FROZEN_LAKE: 6, MOVING_AI: 5, CONTEST: 9, MARKED_CONTEST: 3}
formats = pytest.mark.parametrize("text", SHORTEST, ids=["chars", "integers", "lake", "movingai", "contest", "marked"])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="map.txt"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return str(tmp_path / name)

    return save


@formats
@pytest.mark.parametrize("method", ["value_iteration", "q_learning"])
def test_the_defaults_find_the_shortest_path(saved, text, method):
    record = played(world={"name": "map", "path": saved(text)}, method=method)
    assert record.tasks[0].optimal_steps == SHORTEST[text]
    assert (measured(record)["best_return"] == -SHORTEST[text]).all()


def test_q_learning_settles_on_open_ground_with_many_equal_routes(saved):
    world = {"name": "map", "path": saved(("." * 24 + "\n") * 24), "start": [0, 0], "goal": [23, 23]}
    assert (measured(played(world=world, method="q_learning", runs=10))["best_steps"] == 46).all()


@formats
def test_editors_and_windows_do_not_change_a_map(saved, text):
    indented = "".join(f"  {line}" for line in text.splitlines(keepends=True))
    spellings = [
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", " \t\r"),
        f"\n{text}\n\n",
        text[:-1],
        indented,
        text.lower(),
        f"Maze 3, by a student\n\n{text}",
        text.replace("\n", "\r\n").encode("utf-16"),
    ]
    assert {MapWorld(path=saved(each)).digest for each in spellings} == {MapWorld(path=saved(text)).digest}


@pytest.mark.parametrize(
    "text",
    [
        INTEGERS,
        *(INTEGERS.replace(" ", separator) for separator in (",", ";", "\t", ", ", "   ", "")),
        "sep=;\n" + INTEGERS.replace(" ", ",0;").replace("\n", ",0;;\n") + ";;;;;\n",
        '"' + INTEGERS.replace(" ", '","').replace("\n", '"\n"')[:-1],
        "# a comment\n" + INTEGERS.replace(" ", ".000e+00 "),
        "S,.,#,.\n*,.,#,G\n.,.,.,.\n",
    ],
)
def test_spreadsheets_do_not_change_a_map(saved, text):
    assert MapWorld(path=saved(text)).digest == MapWorld(path=saved(CHARACTERS)).digest


def test_a_moved_wall_changes_the_digest(saved):
    opened = CONTEST.replace("|   |           |", "|               |")
    assert MapWorld(path=saved(opened)).digest != MapWorld(path=saved(CONTEST)).digest


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("S..\n\n...\n.G\n", {}, "line 4 has 2 characters where other rows have 3"),
        ("2,0\n0,0,0\n0,0,3\n", {}, "line 1 has 2 cells where other rows have 3"),
        (CONTEST.replace("|   |       |   |", "|   |       |"), {}, "line 4 has 13 characters"),
        (CONTEST[:-18], {}, "cut off at line 8"),
        (CONTEST.replace("|   |           |", "|   | x         |"), {}, "line 6, column 7 .* 'x'"),
        ("S..\n.é.\n..G\n", {}, "line 2, column 2 has the unknown character 'é'"),
        ("S.#\n.H.\n..G\n", {}, "line 2, column 2 .* 'H'.* ~ sticky pit"),
        ("2 0 0\n0 0 7\n0 0 3\n", {}, "line 2, column 3 has the unknown value '7'"),
        ("#N/A,0,0\n2,0,0\n0,0,3\n", {}, "line 1, column 1 .* '#N/A'"),
        ("2,0,0\n0,,0\n0,0,3\n", {}, "line 2, column 2 has no value"),
        ("0,1,2,3\n2,0,0,3\n", {}, "line 1 looks like a header"),
        (MOVING_AI.replace("height 3", "height 5"), {}, "height 5 and width 4, but lines 5 to 7 hold 3 x 4"),
        (MOVING_AI.replace("width 4", "width 4000"), {}, "limit is 2048 x 2048"),
        ("S" + "." * 2047 + "G", {}, "1 x 2,049 cells"),
        ("...\n..G\n", {}, "no start.*world.start"),
        ("S..\n...\n", {}, "no goal.*world.goal"),
        ("S.#.\n..*G\n", {}, r"\(0, 0\) to the goal at \(1, 3\)"),
        (CHARACTERS, {"start": [0, 2]}, r"\(0, 2\) is a wall"),
        (CHARACTERS, {"goal": [3, 0]}, r"\(3, 0\) is outside"),
        (CHARACTERS, {"goal": [0, 0]}, "both a start and a goal"),
        (CHARACTERS, {"goal": 5}, r"must be \[row,column\]"),
        (CHARACTERS, {"step_limit": 5}, "6 steps away"),
        (" \n", {}, "empty"),
        (b"S.\xe9\n..G", {}, "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_place(saved, text, settings, message):
    with pytest.raises(SettingError, match=message):
        MapWorld(path=saved(text), **settings)


def test_a_missing_or_huge_file_is_refused_unread(saved, tmp_path):
    with pytest.raises(SettingError, match=r"absent\.txt: there is no such file"):
        MapWorld(path=tmp_path / "absent.txt")
    os.truncate(path := saved(b"\xff"), 2 * MAX_BYTES)
    with pytest.raises(SettingError, match="72 MB"):
        MapWorld(path=path)


def test_a_hole_ends_the_episode_and_costs_more_than_any_path_or_timeout(saved):
    world = MapWorld(path=saved(CHARACTERS))
    _, reward, terminated = world.step(torch.tensor(0), torch.tensor(1), torch.zeros(0))
    assert terminated and -reward > world.step_limit > 12


def test_a_sticky_pit_delays_and_is_avoided_when_that_pays(saved):
    path = saved("S~G\n...\n")
    assert MapWorld(path=path, pit_stay=0.5).optimum.steps == pytest.approx(3)
    assert MapWorld(path=path, pit_stay=0.9).optimum.steps == pytest.approx(4)


def test_several_starts_average_the_ways_to_their_nearest_goals(saved):
    world = MapWorld(path=saved("G.S#...\n...S..G\n"))
    assert world.optimum[:2] == exact_optimum(world.table, world.step_limit)[:2] == (-2.5, 2.5)


@pytest.mark.parametrize(("hint", "misses"), [({}, [-33, -33, -34]), ({"near_misses": True}, [-33, -38, -39])])
def test_fitness_ranks_arrival_then_misses_then_holes_and_knows_nearness_only_on_request(saved, hint, misses):
    world = MapWorld(path=saved(CHARACTERS), **hint)
    states, steps = torch.tensor([7, 7, 11, 0, 4]), torch.tensor([6, 32, 32, 32, 1])
    outcomes = Outcome(-steps.float(), steps, torch.tensor([True, True, False, False, True]), states)
    assert world.fitness(outcomes).tolist() == [-6, -32, *misses]
    assert world.solved(outcomes).tolist() == [True, True, False, False, False]


def test_the_ga_crosses_a_maze_with_the_hint(saved):
    record = played(world={"name": "map", "path": saved(CONTEST), "near_misses": True}, runs=5, generations=60)
    assert np.median(measured(record)["best_steps"]) == 9


def test_a_task_can_name_another_file(saved):
    case = [{"path": saved(CHARACTERS, "a.txt")}, {"path": saved(CHARACTERS.replace("#G", ".G"), "b.txt")}]
    record = played(world="map", case=case, method="value_iteration")
    assert [task.optimal_steps for task in record.tasks] == [6, 4]


def test_random_tasks_stay_in_one_region(saved):
    path = saved("S..#.G\n.*G#..\n")
    for seed in range(20):
        task = MapWorld(path=path).random_task(np.random.default_rng(seed))
        assert task["start"][1] < 3 and MapWorld(path=path, **task).optimum.steps >= 1


def test_a_contest_maze_has_its_walls_in_the_layout(saved):
    layout = MapWorld(path=saved(MARKED_CONTEST)).layout
    assert not layout.walls.any() and layout.barriers[0, 0].tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    ("observation", "observe_goal", "expected"),
    [
        ("binary", False, [0, 1, 0, 1]),
        ("binary", True, [0, 1, 0, 1, 0, 1, 1, 1]),
        ("one_hot", False, np.eye(12)[5]),
        ("one_hot", True, np.eye(12)[[5, 7]].ravel()),
        ("walls", False, [0, 0, 0, 1]),
        ("walls", True, [0, 0, 0, 1, 0, 1, 1, 1]),
    ],
)
def test_each_kind_of_observation(saved, observation, observe_goal, expected):
    world = MapWorld(path=saved(CHARACTERS), observation=observation, observe_goal=observe_goal)
    assert world.observe(torch.tensor(5, dtype=torch.int32)).tolist() == list(expected)
    assert world.observation_size == len(expected)
