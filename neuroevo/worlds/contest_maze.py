"""Reads a maze whose walls lie between its cells, as micromouse contests draw them."""

import re
from collections.abc import Sequence

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.worlds.map_cells import FREE, GOAL, START
from neuroevo.worlds.map_text import Line, ascii_codes, check_size, check_widths, unknown_character

TOP_WALL = re.compile(r"(?=.*-)[o+.]([- ]+)[o+.]", re.IGNORECASE)


def contest_maze(lines: Sequence[Line]) -> tuple[np.ndarray, np.ndarray]:
    """The cells and their barriers, as in `Map`. Lines of posts and walls alternate with lines of cells."""
    top = TOP_WALL.match(lines[0].text)
    if top is None:
        raise SettingError(f"line {lines[0].number} is not the top wall of the maze; delete it")
    pitch, width = len(top[1]) + 1, len(lines[0].text)
    rows, columns = len(lines) // 2, width // pitch
    check_size(rows, columns)
    drawing = _drawing(lines, width)
    if len(lines) % 2 == 0 or not rows or width != columns * pitch + 1:
        raise SettingError(f"the maze is cut off at line {lines[-1].number}; it must end in posts below and at right")
    _check_symbols(lines, drawing, pitch)
    across = (drawing[::2, :-1].reshape(rows + 1, columns, pitch) == ord("-")).any(axis=2)
    upright = drawing[1::2, ::pitch] == ord("|")
    barriers = np.stack([across[:-1], across[1:], upright[:, :-1], upright[:, 1:]], axis=2)
    inside = drawing[1::2, :-1].reshape(rows, columns, pitch)
    cells = np.full((rows, columns), FREE, np.uint8)
    for marks, kind in ((b"GE", GOAL), (b"S", START)):
        cells[np.isin(inside, list(marks)).any(axis=2)] = kind
    if len(gaps(barriers)) != 2 and not cells.any():  # so a short line is a mistake, not a way in
        check_widths(lines, [len(line.text) for line in lines], "characters")
    return cells, barriers


def gaps(barriers: np.ndarray) -> list[np.ndarray]:
    """The state of each cell that the outer wall leaves open, in reading order."""
    is_open = np.zeros(barriers.shape[:2], np.bool_)
    is_open[0] |= ~barriers[0, :, 0]
    is_open[-1] |= ~barriers[-1, :, 1]
    is_open[:, 0] |= ~barriers[:, 0, 2]
    is_open[:, -1] |= ~barriers[:, -1, 3]
    return list(np.flatnonzero(is_open)[:, None])


def with_contest_marks(cells: np.ndarray) -> np.ndarray:
    """Unless marked otherwise, a run goes from the bottom left to the centre."""
    cells, (rows, columns) = cells.copy(), cells.shape
    starts = cells == START
    starts[-1, 0] |= not starts.any()
    if GOAL not in cells:
        cells[(rows - 1) // 2 : rows // 2 + 1, (columns - 1) // 2 : columns // 2 + 1] = GOAL
    cells[starts] = START
    return cells


def _drawing(lines: Sequence[Line], width: int) -> np.ndarray:
    """uint8 (lines, width): the ASCII codes. A line of cells is short where the wall at its side has an opening."""
    texts = [line.text for line in lines]
    for index in range(1, len(lines), 2):
        if len(texts[index]) < width:
            texts[index] = (" " * (lines[index].indent - lines[index - 1].indent) + texts[index]).ljust(width)
    check_widths(lines, [len(text) for text in texts], "characters")
    return np.frombuffer(ascii_codes("".join(texts)), np.uint8).reshape(len(lines), -1)


def _check_symbols(lines: Sequence[Line], drawing: np.ndarray, pitch: int) -> None:
    wrong = np.empty(drawing.shape, np.bool_)
    for first_row, at_posts, between in ((0, b"O+.", b"- "), (1, b"| ", b" SGE")):
        rows = drawing[first_row::2]
        wrong[first_row::2] = np.isin(np.arange(256), list(between), invert=True)[rows]
        wrong[first_row::2, ::pitch] = np.isin(np.arange(256), list(at_posts), invert=True)[rows[:, ::pitch]]
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), drawing.shape[1])
        first = int((drawing[row] != ord(" ")).argmax())
        advice = "a contest maze has posts o or +, walls - and | between them, and S or G in cells"
        raise unknown_character(lines[row], column - first, advice)
