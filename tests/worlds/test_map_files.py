"""Maps as people draw and save them are read as the plain map is, or get a message with the cause."""

import numpy as np
import pytest

from neuroevo.core.errors import SettingError
from neuroevo.worlds.map import MapWorld
from neuroevo.worlds.map_formats import read_map

PLAIN = "#S#####\n#...#.#\n###.#.#\n#.....G\n#######\n"
DRAWN = PLAIN.replace(".", " ")
UNMARKED = DRAWN.replace("S", " ").replace("G", " ")
POSTS = "+  +--+--+\n|        |\n+--+--+  +\n         |\n+--+--+--+\n"


@pytest.fixture
def read(tmp_path):
    def world(text, **settings):
        (tmp_path / "map.txt").write_text(text, encoding="utf-8")
        return MapWorld(path=tmp_path / "map.txt", **settings)

    return world


def joined(text, separator):
    return "".join(separator.join(line) + "\n" for line in text.splitlines())


def sheet(text, separator=","):
    return joined(text, separator).replace(" ", "")


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.splitlines())


def same(world, other):
    return all(map(np.array_equal, world.table, other.table, strict=False))


@pytest.mark.parametrize("separator", [",", ";", "\t", ""])
def test_empty_cells_keep_their_place(read, separator):
    text = "S.. \n##. \n #.G\n"
    world = read(sheet(text, separator) if separator else text)
    assert world.layout.walls.shape == (3, 4) and world.optimum.steps == 5


@pytest.mark.parametrize(
    "text",
    [
        DRAWN,
        *(DRAWN.replace("#", wall) for wall in "Xx%W*█"),
        PLAIN.replace("#", "X"),
        DRAWN.replace("G", "E"),
        DRAWN.replace("S", "A").replace("G", "B"),
        *(header + DRAWN for header in ("5,7\n", "7 5\n", "5 x 7\n", "2,3\n", "My maze\n5;7\n\n")),
        UNMARKED,
        trimmed(UNMARKED),
        "5,7\n" + trimmed(UNMARKED).replace("#", "X"),
        DRAWN.replace("G", " "),
        DRAWN.replace("S", " "),
        DRAWN.replace("\n", "\n\n"),
        "  " + DRAWN.replace("\n", " \n  "),
        PLAIN.replace("\n", "\n    "),
        joined(DRAWN, " "),
        sheet(UNMARKED),
        sheet(DRAWN).replace(",,", ',"",'),
        ",,,,,,,,\n," + sheet(DRAWN).replace("\n", ",\n,"),
        "5,7,,,,,\n" + sheet(UNMARKED.replace("#", "1")),
        "5 7\n" + joined(UNMARKED.replace(" ", "0").replace("#", "1"), " "),
    ],
)
def test_a_drawn_maze_is_read_as_the_plain_one(read, text):
    assert same(read(text), read(PLAIN))


@pytest.mark.parametrize("seed", range(20))
def test_a_random_map_with_empty_floor_is_read_rightly_or_refused(read, seed):
    generator = np.random.default_rng(seed)
    cells = generator.choice([".", "#"], generator.integers(2, 6, 2), p=[0.75, 0.25])
    cells[0], cells[:, -1] = np.where(generator.random() < 0.5, ".", cells[0]), "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    plain = "".join("".join(row) + "\n" for row in cells)
    drawn = plain.replace(".", " ")
    for text in (drawn, trimmed(drawn), sheet(drawn), sheet(drawn, "\t")):
        try:
            assert same(read(text), read(plain)), text
        except SettingError as error:
            assert "no path" in str(error) or text in (drawn, trimmed(drawn))


def test_a_contest_maze_goes_from_opening_to_opening(read):
    assert read(POSTS).optimum.steps == 5
    assert read(POSTS.replace("\n         |", "\n|")).optimum.steps == 3
    assert read(POSTS.replace("|        |", "|    G   |").replace("\n  ", "\n| ")).optimum.steps == 1
    assert read(POSTS, use_openings=False).table.starts.tolist() == [3]


def test_a_movingai_map_is_crossed_within_one_region(read):
    text = "type octile\nheight 3\nwidth 5\nmap\n.@..@\n@...@\n@@.@.\n"
    assert (read(text).table.starts.tolist(), read(text).optimum.last_state) == ([2], 12)
    assert read(text, start=[2, 2]).optimum.last_state == 8
    assert read(text, goal=[1, 1]).table.starts.tolist() == [2]
    with pytest.raises(SettingError, match=r"\(0, 0\) is walled in"):
        read(text, start=[0, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2,0,0,\n1,1,0,\n,1,0,3\n", "line 1, column 4 has no value"),
        ("S,F,F,\nH,H,F,\n,H,F,G\n", "line 1, column 4 has no value"),
        ("S..\n##.\n #.G\n", "line 3 has 4 characters, with the gap at its start"),
        ("S . .\n# # .\n  # . G\n", "line 3 starts with a gap"),
        (",,\nS,#,G\n,#,\n", "line 1 is empty, and could be floor or a margin"),
        ("S,#,G\n,#,\n,,\n", "line 3 is empty, and could be floor or a margin"),
        (",S,\n,#,#\n,,G\n", "first column is empty"),
        ("S  #\n\n#  G\n", "line 2 is empty, and could be floor or a stray line"),
        ("S,.,.\n,,\n.,.,G\n", "line 2 is empty, and could be floor or a stray line"),
        (",,\nS,#,G\n.,#,\n.,.,.\n", "line 1 is empty, and could be floor or a margin"),
        ("S   G\n", "spaces could be floor"),
        ("6,7\n" + DRAWN, "line 1 gives the size as 6 x 7, but the map has 5 x 7"),
        ("5 7\n0 1\n3 6\n" + DRAWN, "line 2 has numbers"),
        (DRAWN.replace("G", "X"), "line 4, column 7 has the unknown character 'X'"),
        (DRAWN.replace("### # #", "### # ##"), "line 3 has 8 characters"),
        (UNMARKED.replace("#######", "### ###"), r"openings .* \(0, 1\), \(3, 6\), \(4, 3\)"),
    ],
)
def test_a_doubt_is_named(read, text, message):
    with pytest.raises(SettingError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S#G\n.#.\n...\n\nS.G\n...\n...\n", "line 5, with its own start and goal"),
        ("2 0\n0 3\n\n\n2 1\n0 3\n", "line 5, with its own start and goal"),
        ("#.###\n#...#\n###.#\n\n#.###\n#...#\n###.#\n", "line 5, with its own outer wall"),
        ("# ###\n#   #\n### #\n\n# #####\n#     #\n##### #\n", "line 5, with its own outer wall"),
    ],
)
def test_two_mazes_in_one_file_are_refused(text, cause, tmp_path):
    (tmp_path / "two.txt").write_text(text)
    with pytest.raises(SettingError, match=cause):
        read_map(tmp_path / "two.txt")


@pytest.mark.parametrize(
    "rows", [["#S###", "#...#", "###.#", "###.#", "#...#", "#G###"], ["#.###", "#...#", "###.#", "#...#", "#.###"]]
)
def test_a_stray_empty_line_anywhere_leaves_one_maze(rows, tmp_path):
    def cells(lines):
        (tmp_path / "one.txt").write_text("\n".join(lines))
        return read_map(tmp_path / "one.txt").cells.tolist()

    for cut in range(len(rows)):
        assert cells([*rows[:cut], "", *rows[cut:]]) == cells(rows)
