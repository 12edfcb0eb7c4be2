"""A map's cells as a rectangle. An empty cell keeps its place, and is told from a margin or a stray blank line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.worlds.map_text import Line, check_size, check_widths

FREE, WALL, START, GOAL, HOLE, PIT = range(6)
EMPTY = 254
BLANK = bytes([EMPTY])
MARK_FLOOR = "delete it, or mark the floor with . (0 in an integer grid)"


class Row(NamedTuple):
    """A line's cells from its very first column, a byte each."""

    line: Line
    cells: bytes

    @property
    def is_blank(self) -> bool:
        return not self.cells.strip(BLANK)


def rectangle(rows: Sequence[Row], unit: str, *, empty_is_floor: bool) -> np.ndarray:
    """uint8 (rows, columns), without the margins. `unit` is what the file's rows are made of."""
    filled = [row for row in rows if not row.is_blank]
    left = min(len(row.cells) - len(row.cells.lstrip(BLANK)) for row in filled)
    right = max(len(row.cells.rstrip(BLANK)) for row in filled)
    cells = _stacked(filled, left, right)
    only_empty_floor = empty_is_floor and not (cells == FREE).any()
    if not only_empty_floor or _sticks_out(filled, right):  # else an editor may have cut the floor off a row's end
        check_widths([row.line for row in filled], [min(len(row.cells), right) - left for row in filled], unit)
    empty = cells == EMPTY
    if empty_is_floor:
        walled = has_outer_wall(cells)
        if not walled and (only_empty_floor or empty.any()):
            _check_margins(rows, cells, left, right)
        if only_empty_floor:
            filled = _with_rows_of_floor(rows, right, unit, walled=walled)
            cells = _stacked(filled, left, right)
        elif not walled:
            _check_gaps(rows, right)
    elif empty.any():
        row, column = divmod(int(empty.argmax()), cells.shape[1])
        raise SettingError(f"line {filled[row].line.number}, column {left + column + 1} has no value; fill it in")
    _check_single(filled, cells)
    return np.where(cells == EMPTY, np.uint8(FREE), cells)


def _check_single(rows: Sequence[Row], cells: np.ndarray) -> None:
    """Refuses lines left out between two parts that are each a maze. A file may have one after every row."""
    gaps = np.diff([row.line.number for row in rows])
    has_start, has_goal = ((cells == mark).any(axis=1) for mark in (START, GOAL))
    for cut in (np.flatnonzero(gaps > (gaps.min() if len(gaps) > 1 else 1)) + 1).tolist():
        sides = slice(cut), slice(cut, None)
        marks = [(has_start[side].any(), has_goal[side].any()) for side in sides]
        leads_across = set(marks) == {(True, False), (False, True)}
        is_marked = all(map(all, marks))
        if is_marked or (not leads_across and _is_walled(cells[:cut][::-1]) and _is_walled(cells[cut:])):
            raise SettingError(
                f"a second maze seems to begin at line {rows[cut].line.number}, with its own "
                f"{'start and goal' if is_marked else 'outer wall'}; give each maze a file, "
                f"or delete line {rows[cut].line.number - 1} if they are one"
            )


def _is_walled(cells: np.ndarray) -> bool:
    """Whether it has floor within an outer wall, whose first row has at most one opening."""
    cells = cells[:, : len(cells[0].tobytes().rstrip(BLANK))]  # the other part may be wider
    if len(cells) < 3 or not cells.size or (cells[0] != WALL).sum() > 1:
        return False
    return has_outer_wall(cells) and bool((cells[1:-1] != WALL).any())


def _stacked(rows: Sequence[Row], left: int, right: int) -> np.ndarray:
    check_size(len(rows), right - left)
    joined = b"".join(row.cells[left:right].ljust(right - left, BLANK) for row in rows)
    return np.frombuffer(joined, np.uint8).reshape(len(rows), -1)


def _sticks_out(rows: Sequence[Row], right: int) -> bool:
    """Whether most rows end in a straight wall, and another goes on beyond it."""
    ends = [len(row.cells) for row in rows if row.cells[-1] == WALL and len(row.cells) < right]
    return 2 * int(np.bincount(ends, minlength=1).max()) > len(rows)


def _check_margins(rows: Sequence[Row], cells: np.ndarray, left: int, right: int) -> None:
    """Refuses an empty row or column at the edge if, as floor, it would lead round a wall."""
    filled = [index for index, row in enumerate(rows) if not row.is_blank]
    sides = [("the first column", cells[:, 0])] if left else []
    if all(len(rows[index].cells) > right for index in filled):
        sides.append(("the last column", cells[:, -1]))
    for index, edge in ((filled[0] - 1, cells[0]), (filled[-1] + 1, cells[-1])):
        if 0 <= index < len(rows) and len(rows[index].cells) >= right:
            sides.append((f"line {rows[index].line.number}", edge))
    for name, edge in sides:
        if len(_runs((edge != WALL) & (edge != HOLE))) > 1:
            raise SettingError(f"{name} is empty, and could be floor or a margin; {MARK_FLOOR}")


def _inner(rows: Sequence[Row]) -> Sequence[Row]:
    """From the first filled row to the last."""
    filled = [index for index, row in enumerate(rows) if not row.is_blank]
    return rows[filled[0] : filled[-1] + 1]


def _doubtful(row: Row) -> SettingError:
    return SettingError(f"line {row.line.number} is empty, and could be floor or a stray line; {MARK_FLOOR}")


def _check_gaps(rows: Sequence[Row], right: int) -> None:
    """Where other floor is marked, a whole row of empty cells may or may not be meant as floor."""
    for row in _inner(rows):
        if row.is_blank and len(row.cells) >= right:
            raise _doubtful(row)


def _with_rows_of_floor(rows: Sequence[Row], right: int, unit: str, *, walled: bool) -> list[Row]:
    """The inner rows, without the blank lines that are surely no floor."""
    kept = []
    for row in _inner(rows):
        has_all_cells = len(row.cells) >= right
        if not row.is_blank or (has_all_cells and not walled):
            kept.append(row)
        elif has_all_cells or (unit == "characters" and not walled):
            raise _doubtful(row)
    return kept


def has_outer_wall(cells: np.ndarray) -> bool:
    """Whether two thirds of the cells at the edge are walls."""
    return bool(3 * np.mean(cells.ravel()[rim(*cells.shape)] == WALL) >= 2)


def rim(rows: int, columns: int) -> np.ndarray:
    """The states of the cells at the edge, clockwise from the top left."""
    if min(rows, columns) == 1:
        return np.arange(rows * columns)
    across, down = np.arange(columns - 1), np.arange(rows - 1) * columns
    last = rows * columns - 1
    return np.r_[across, columns - 1 + down, last - across, last - (columns - 1) - down]


def openings(cells: np.ndarray) -> list[np.ndarray]:
    """The sorted states of each gap in the outer wall, in reading order. There are none without such a wall."""
    if not has_outer_wall(cells):
        return []
    around = rim(*cells.shape)
    around = np.roll(around, -(cells.ravel()[around] == WALL).argmax())  # so that no gap wraps round
    is_open = ~np.isin(cells.ravel()[around], (WALL, HOLE))
    return sorted((np.sort(around[first:end]) for first, end in _runs(is_open)), key=min)


def _runs(flags: np.ndarray) -> np.ndarray:
    """(runs, 2): where each run of true flags begins and ends."""
    return np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)
