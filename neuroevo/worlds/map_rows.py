"""Splits a map's lines into cells, whether their symbols stand side by side or are separated."""

import csv
import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.worlds.map_cells import BLANK, EMPTY, FREE, Row, has_outer_wall, rectangle
from neuroevo.worlds.map_text import MARGIN, Line, ascii_codes, check_size, unknown_character, with_text

UNKNOWN = 255


def cells_of(lines: Sequence[Line], legend: Mapping[str, int], advice: str) -> np.ndarray:
    """uint8 (rows, columns): each symbol's value in `legend`. If that has a space, empty cells are floor."""
    filled, empty_is_floor = with_text(lines), " " in legend
    if separator := _separator(filled):
        return rectangle(_separated(lines, separator, legend, advice), "cells", empty_is_floor=empty_is_floor)
    text = "\n".join(line.text for line in filled)
    may_be_drawn = empty_is_floor and "." in legend and '"' not in text
    spaces_are_floor = may_be_drawn and "." not in text
    if not spaces_are_floor and _was_pasted(filled):
        lines = filled = [line.trimmed() for line in filled]
    if not _is_spaced(filled) or (may_be_drawn and re.search(r"\S\S", text)):  # symbols that touch are not separated
        return rectangle(_side_by_side(lines, legend, advice), "characters", empty_is_floor=empty_is_floor)
    if spaces_are_floor:
        return _spaced_out(_side_by_side(lines, legend, advice))
    _check_indents(filled)
    rows = _separated([line.trimmed() for line in filled], " ", legend, advice)
    return rectangle(rows, "cells", empty_is_floor=False)


def _separator(lines: Sequence[Line]) -> str | None:
    """A mark that most lines have, and that is not only their margin."""
    for mark in ";\t,":
        if 2 * sum(mark in line.whole for line in lines) > len(lines) and any(mark in line.text for line in lines):
            return mark
    is_sheet = (mark for mark in ";\t," if len({line.whole.count(mark) for line in lines} - {0}) == 1)
    return next(is_sheet, None) if all(len(line.text) == 1 for line in lines) else None


def _was_pasted(lines: Sequence[Line]) -> bool:
    """Text from a program or a page often loses the indent of its first line alone."""
    indents, widths = {line.indent for line in lines[1:]}, {len(line.text) for line in lines}
    return len(lines) > 2 and len(indents) == len(widths) == 1 and min(indents) > lines[0].indent + 1


def _is_spaced(lines: Sequence[Line]) -> bool:
    """A space in only a few rows is no separator."""
    return 2 * sum(" " in line.text or '"' in line.text for line in lines) > len(lines)


def _check_indents(lines: Sequence[Line]) -> None:
    least = min(line.indent for line in lines)
    for line in lines:
        if line.indent > least + 1:
            raise SettingError(f"line {line.number} starts with a gap as wide as a cell; fill it in, or delete it")


def _spaced_out(rows: Sequence[Row]) -> np.ndarray:
    """No two symbols touch, and none marks the floor. So the spaces may be floor, separators, or both in turn."""
    first = min(row.line.indent for row in rows if not row.is_blank)
    if any(row.cells[first + 1 :: 2].strip(BLANK) for row in rows):
        return rectangle(rows, "characters", empty_is_floor=True)
    cells = rectangle([Row(line, cells[first::2]) for line, cells in rows], "characters", empty_is_floor=True)
    if (cells == FREE).any() and not has_outer_wall(cells):
        raise SettingError("the spaces could be floor, or could separate the cells; mark the floor with .")
    return cells


def _side_by_side(lines: Sequence[Line], legend: Mapping[str, int], advice: str) -> list[Row]:
    values = bytes(EMPTY if chr(code) == " " else legend.get(chr(code), UNKNOWN) for code in range(256))
    rows = []
    for line in lines:
        check_size(1, len(line.text))
        cells = ascii_codes(line.text).translate(values)
        if (column := cells.find(UNKNOWN)) >= 0:
            raise unknown_character(line, column, advice)
        after = line.whole[line.indent + len(line.text) :]
        rows.append(Row(line, BLANK * line.indent + cells + BLANK * (len(after) - len(after.lstrip(" ")))))
    return rows


def _separated(lines: Sequence[Line], separator: str, legend: Mapping[str, int], advice: str) -> list[Row]:
    @functools.cache
    def value(field: str) -> int:
        symbol = field.strip().upper()
        number = re.fullmatch(r"(\d)([.,]0*)?(E\+0+)?", symbol)  # 1, 1.0, 1,00 or 1.0e+00
        return legend.get(number[1] if number else symbol, UNKNOWN) if symbol else EMPTY

    rows = []
    for line in lines:
        check_size(1, line.text.count(separator) if separator != " " else len(line.text.split()))
        try:
            text = line.whole.strip(MARGIN.replace(separator, ""))
            fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise SettingError(f"line {line.number} is no row of cells: {error}") from error
        rows.append(Row(line, bytes(map(value, fields))))
        if (column := rows[-1].cells.find(UNKNOWN)) >= 0:
            found = fields[column][:20]
            raise SettingError(f"line {line.number}, column {column + 1} has the unknown value {found!r}; {advice}")
    return rows
