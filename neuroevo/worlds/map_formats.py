"""The formats of map files, told apart by their content. Each has its own legend, since letters differ in meaning."""

import contextlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.worlds.contest_maze import TOP_WALL, contest_maze, gaps, with_contest_marks
from neuroevo.worlds.map_cells import FREE, GOAL, HOLE, PIT, START, WALL, has_outer_wall, openings
from neuroevo.worlds.map_rows import cells_of
from neuroevo.worlds.map_text import Line, check_size, read_lines, with_text, without_titles

CHARACTERS = {".": FREE, " ": FREE, "S": START, "G": GOAL, "*": HOLE, "~": PIT}
WALL_SYMBOLS = "#X%W"
FROZEN_LAKE = {"F": FREE, "S": START, "G": GOAL, "H": HOLE, "~": PIT}
INTEGERS = {"0": FREE, "1": WALL, "2": START, "3": GOAL, "4": HOLE}
MOVING_AI = dict.fromkeys(".GS", FREE) | dict.fromkeys("@OTW", WALL)

TWO_NUMBERS = re.compile(r'"?(\d{1,9})[\s,;xX"]+(\d{1,9})"?')


class Map(NamedTuple):
    """What a file says."""

    cells: np.ndarray  # uint8 (rows, columns): FREE to PIT
    barriers: np.ndarray | None = None  # as in `Layout`
    has_marks: bool = True  # whether the format can mark a start and a goal
    openings: Sequence[np.ndarray] = ()  # the states of each gap in the outer wall, where they stand in for marks


def read_map(path: Path, *, use_openings: bool = True) -> Map:
    """Without `use_openings`, gaps in the outer wall mean nothing."""
    lines = without_titles(read_lines(path))
    if (first := with_text(lines)[0]).text.startswith("sep") and len(with_text(lines)) > 1:  # Excel's hint
        lines = lines[lines.index(first) + 1 :]
    first, *rest = with_text(lines)
    if re.match(r"type\s", first.text, re.IGNORECASE):
        return _moving_ai([first, *rest])
    size = TWO_NUMBERS.fullmatch(first.text) if rest else None
    if size is None:
        return _any_grid(lines, use_openings)
    stated, below = (int(size[1]), int(size[2])), lines[lines.index(first) + 1 :]
    if _holds_integers(rest):  # where the line may just as well be a row
        with contextlib.suppress(SettingError):
            plan = _any_grid(below, use_openings)
            could_be_a_row = plan.cells.shape[1] == 2 and max(stated) <= HOLE
            if plan.cells.shape in (stated, stated[::-1]) and not could_be_a_row:
                return plan
        if max(stated) <= HOLE:
            return _any_grid(lines, use_openings)
    elif TWO_NUMBERS.fullmatch(rest[0].text):
        raise SettingError(
            f"line {rest[0].number} has numbers, not cells; delete it, and set world.start and world.goal"
        )
    return _of_size(_any_grid(below, use_openings), stated, first)


def _of_size(plan: Map, stated: tuple[int, int], header: Line) -> Map:
    """A header may count the lines and characters, or the rooms between the walls, in either order."""
    shape = np.array(plan.cells.shape)
    if sorted(stated) not in (sorted(shape), sorted((shape - 1) / 2), sorted(2 * shape + 1)):
        raise SettingError(
            f"line {header.number} gives the size as {stated[0]} x {stated[1]}, but the map has {shape[0]} x "
            f"{shape[1]} cells; add what is missing, or delete that line"
        )
    return plan


def _any_grid(lines: list[Line], use_openings: bool) -> Map:
    if any(TOP_WALL.match(line.text) for line in with_text(lines)[:8]):
        cells, barriers = contest_maze(with_text(lines))
        marks = (START in cells) + (GOAL in cells)
        ways = gaps(barriers) if use_openings else []
        if marks < 2 and len(ways) == 2 - marks + sum(bool(cells.flat[way]) for way in ways):
            return Map(cells, barriers, openings=ways)
        return Map(with_contest_marks(cells), barriers)
    cells = _integers(lines) if _holds_integers(with_text(lines)) else _letters(lines)
    return Map(cells, openings=openings(cells) if use_openings else ())


def _uncommented(lines: list[Line]) -> list[Line]:
    return [line for line in lines if not re.match("#(?![A-Z])", line.text)]  # "#N/A" is a broken cell


def _holds_integers(lines: list[Line]) -> bool:
    below_pairs = list(itertools.dropwhile(lambda line: TWO_NUMBERS.fullmatch(line.text), lines))
    rows = _uncommented(below_pairs if len(below_pairs) > 2 else lines)  # pairs of numbers may head a drawing
    return bool(rows and re.match(r'[",; \t]*\d', rows[len(rows) // 2].text))


def _integers(lines: list[Line]) -> np.ndarray:
    lines = _uncommented(lines)
    has_zero = any(re.search(r"(?<![\d.])0|^[1-4]*0[0-4]*$", line.text) for line in lines)
    advice = "an integer grid has 0 free, 1 wall, 2 start, 3 goal, 4 hole, and no header but its size"
    cells = cells_of(lines, INTEGERS if has_zero else INTEGERS | {" ": FREE}, advice)
    if np.array_equal(cells[0], np.arange(cells.shape[1])) and START in cells[0] and START in cells[1:]:
        raise SettingError(f"line {with_text(lines)[0].number} looks like a header that numbers the columns; delete it")
    return cells


def _letters(lines: list[Line]) -> np.ndarray:
    text = "".join(line.text for line in lines).upper()
    wall = max(WALL_SYMBOLS, key=text.count)
    others = text.count(".") + text.count(wall)
    if text.count("F") > others or ("H" in text and not others and "*" not in text):
        return cells_of(lines, FROZEN_LAKE, "a FrozenLake map has F free, S start, G goal, H hole, ~ sticky pit")
    legend = CHARACTERS | {wall: WALL}
    if "G" not in text:  # beside a G, these letters would mean something else
        legend |= {"E": GOAL} if "S" in text else {"A": START, "B": GOAL}
    advice = f"use . or a space for free, {wall} wall, S start, G goal, * hole, ~ sticky pit"
    if "*" in text and not others:  # then the stars may be the walls
        with contextlib.suppress(SettingError):
            if has_outer_wall(cells := cells_of(lines, legend | {"*": WALL}, advice)) and FREE in cells:
                return cells
    return cells_of(lines, legend, advice)


def _moving_ai(lines: list[Line]) -> Map:
    header = "\n".join(line.text for line in lines[1:4]).lower()
    sizes = {name: int(size) for name, size in re.findall(r"^(height|width)\s+(\d{1,9})$", header, re.MULTILINE)}
    if len(sizes) < 2 or not header.endswith("\nmap") or len(lines) < 5:
        raise SettingError("in a MovingAI map, lines 2 to 4 must be `height N`, `width N` and `map`, and rows follow")
    check_size(sizes["height"], sizes["width"])
    rows = [line.trimmed() for line in lines[4:]]
    cells = cells_of(rows, MOVING_AI, "a MovingAI map has . G S for open ground and @ O T W for obstacles")
    if cells.shape != (sizes["height"], sizes["width"]):
        raise SettingError(
            f"the header gives height {sizes['height']} and width {sizes['width']}, but lines {lines[4].number} to "
            f"{lines[-1].number} hold {cells.shape[0]} x {cells.shape[1]} cells"
        )
    return Map(cells, has_marks=False)
