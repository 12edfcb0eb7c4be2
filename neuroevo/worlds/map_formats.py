"""The formats of map files, told apart by their content. Each has its own legend, since letters differ in meaning."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.worlds.map_text import (
    Line,
    cells_of,
    characters,
    check_size,
    read_lines,
    refuse_characters,
    without_titles,
)

FREE, WALL, START, GOAL, HOLE, PIT = range(6)

CHARACTERS = {".": FREE, "#": WALL, "S": START, "G": GOAL, "*": HOLE, "~": PIT}
FROZEN_LAKE = {"F": FREE, "S": START, "G": GOAL, "H": HOLE, "~": PIT}
INTEGERS = {"0": FREE, "1": WALL, "2": START, "3": GOAL, "4": HOLE}
MOVING_AI = dict.fromkeys(".GS", FREE) | dict.fromkeys("@OTW", WALL)

CONTEST_TOP = re.compile(r"[o+.](-+)[o+.]", re.IGNORECASE)


class Map(NamedTuple):
    cells: np.ndarray  # uint8 (rows, columns): FREE to PIT
    barriers: np.ndarray | None = None  # as in `Layout`
    has_marks: bool = True  # whether the format can mark a start and a goal


def read_map(path: Path) -> Map:
    lines = without_titles(read_lines(path))
    if re.match(r"type\s", lines[0].text, re.IGNORECASE):
        return _moving_ai(lines)
    if any(CONTEST_TOP.match(line.text) for line in lines[:8]):
        return _contest_maze(lines)
    lines = lines[len(lines) > 1 and lines[0].text.startswith("sep") :]  # Excel's hint at the separator
    uncommented = [line for line in lines if not re.match("#(?![A-Z])", line.text)]  # "#N/A" is a broken cell
    if uncommented and re.match(r'"?\d', uncommented[len(uncommented) // 2].text):
        return _integers(uncommented)
    text = "".join(line.text for line in lines).upper()
    if text.count("F") > text.count(".") + text.count("#") or not any(mark in text for mark in ".#*"):
        return Map(cells_of(lines, FROZEN_LAKE, "a FrozenLake map has F free, S start, G goal, H hole, ~ sticky pit"))
    return Map(cells_of(lines, CHARACTERS, "use . free, # wall, S start, G goal, * hole, ~ sticky pit"))


def _integers(lines: list[Line]) -> Map:
    cells = cells_of(lines, INTEGERS, "an integer grid has 0 free, 1 wall, 2 start, 3 goal, 4 hole, and no header")
    if np.array_equal(cells[0], np.arange(cells.shape[1])) and START in cells[0] and START in cells[1:]:
        raise SettingError(f"line {lines[0].number} looks like a header that numbers the columns; delete it")
    return Map(cells)


def _moving_ai(lines: list[Line]) -> Map:
    header = "\n".join(line.text for line in lines[1:4]).lower()
    sizes = {name: int(size) for name, size in re.findall(r"^(height|width)\s+(\d{1,9})$", header, re.MULTILINE)}
    if len(sizes) < 2 or not header.endswith("\nmap") or len(lines) < 5:
        raise SettingError("in a MovingAI map, lines 2 to 4 must be `height N`, `width N` and `map`, and rows follow")
    check_size(sizes["height"], sizes["width"])
    cells = cells_of(lines[4:], MOVING_AI, "a MovingAI map has . G S for open ground and @ O T W for obstacles")
    if cells.shape != (sizes["height"], sizes["width"]):
        raise SettingError(
            f"the header gives height {sizes['height']} and width {sizes['width']}, but lines {lines[4].number} to "
            f"{lines[-1].number} hold {cells.shape[0]} x {cells.shape[1]} cells"
        )
    return Map(cells, has_marks=False)


def _contest_maze(lines: list[Line]) -> Map:
    """Lines of posts and walls alternate with lines of cells. Unless marked, a run goes from bottom left to centre."""
    top = CONTEST_TOP.match(lines[0].text)
    if top is None:
        raise SettingError(f"line {lines[0].number} is not the top wall of the maze; delete it")
    pitch = len(top[1]) + 1
    rows, columns = len(lines) // 2, len(lines[0].text) // pitch
    check_size(rows, columns)
    drawing = characters(lines)
    if len(lines) % 2 == 0 or not rows or drawing.shape[1] != columns * pitch + 1:
        raise SettingError(f"the maze is cut off at line {lines[-1].number}; it must end in posts below and at right")
    _check_drawing(lines, drawing, pitch)
    across = (drawing[::2, :-1].reshape(rows + 1, columns, pitch) == ord("-")).any(axis=2)
    upright = drawing[1::2, ::pitch] == ord("|")
    inside = drawing[1::2, :-1].reshape(rows, columns, pitch)
    starts, goals = ((inside == ord(mark)).any(axis=2) for mark in "SG")
    if not starts.any():
        starts[-1, 0] = True
    if not goals.any():
        goals[(rows - 1) // 2 : rows // 2 + 1, (columns - 1) // 2 : columns // 2 + 1] = True
    cells = np.full((rows, columns), FREE, np.uint8)
    cells[goals], cells[starts] = GOAL, START
    return Map(cells, np.stack([across[:-1], across[1:], upright[:, :-1], upright[:, 1:]], axis=2))


def _check_drawing(lines: list[Line], drawing: np.ndarray, pitch: int) -> None:
    wrong = np.empty(drawing.shape, np.bool_)
    for first_row, at_posts, between in ((0, b"O+.", b"- "), (1, b"| ", b" SG")):
        rows = drawing[first_row::2]
        wrong[first_row::2] = np.isin(np.arange(256), list(between), invert=True)[rows]
        wrong[first_row::2, ::pitch] = np.isin(np.arange(256), list(at_posts), invert=True)[rows[:, ::pitch]]
    refuse_characters(lines, wrong, "a contest maze has posts o or +, walls - and | between them, and S or G in cells")
