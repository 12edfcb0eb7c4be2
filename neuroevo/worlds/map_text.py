"""A map file's text as numbered lines, and those as a rectangle of symbols. Every fault names its place."""

import csv
import functools
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuroevo.core.errors import SettingError

MAX_SIDE = 2048
MAX_BYTES = 36_000_000
"""A contest maze of the largest size, the longest of the formats, takes 33.6 MB."""

MAX_LINES = 8 * MAX_SIDE
MARGIN = " \t,;"
"""What editors and spreadsheets leave around a row, and in an empty one."""

MAX_TITLES = 5
UNKNOWN = 255


class Line(NamedTuple):
    number: int  # from 1, as an editor counts
    text: str
    indent: int = 0  # the characters dropped before `text`


def read_lines(path: Path) -> list[Line]:
    """The lines that hold anything, without their margins."""
    try:
        if not path.is_file():
            raise SettingError("there is no such file; set world.path to a map file")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise SettingError(f"the file has {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:.0f} MB")
        data = path.read_bytes()
        text = "\n".join(data.decode(json.detect_encoding(data)).splitlines())  # Windows also saves UTF-16
    except UnicodeDecodeError as error:
        raise SettingError("the file is not UTF-8 text; save it as UTF-8, or from a spreadsheet as CSV") from error
    except OSError as error:
        raise SettingError(f"cannot read the file: {error.strerror}") from error
    if "\0" in text:
        raise SettingError("the file is not UTF-8 text; save it as UTF-8, or from a spreadsheet as CSV")
    text = text.replace("\N{NO-BREAK SPACE}", " ").rstrip(MARGIN + "\n\x1a")
    if text.count("\n") > MAX_LINES:
        raise SettingError(f"the file has over {MAX_LINES:,} lines; a map may have {MAX_SIDE} x {MAX_SIDE} cells")
    lines = [
        Line(number, kept, len(line) - len(line.lstrip(MARGIN)))
        for number, line in enumerate(text.split("\n"), 1)
        if (kept := line.strip(MARGIN)).strip(MARGIN + '"')
    ]
    if not lines:
        raise SettingError("the file is empty")
    return lines


def without_titles(lines: list[Line]) -> list[Line]:
    """A title is words, in letters that no format uses. A faulty first row has cells too, and must be reported."""

    def is_title(text: str) -> bool:
        foreign_letters = len(re.findall(r"(?![fsghotw])[^\W\d_]", text, re.IGNORECASE))
        cells = len(re.findall(r"(?<![^\s,;\"])[^\s,;\"](?![^\s,;\"])|[.#*~@|]", text))
        return foreign_letters >= 2 + cells and not re.match(r"(?i:type)\s|#[A-Z]", text)

    titles = list(itertools.takewhile(lambda line: is_title(line.text), lines[: min(MAX_TITLES, len(lines) - 1)]))
    return lines[len(titles) :]


def check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE:
        raise SettingError(f"the map has {rows:,} x {columns:,} cells; the limit is {MAX_SIDE} x {MAX_SIDE}")


def _check_widths(lines: Sequence[Line], widths: Sequence[int], unit: str) -> None:
    usual = max(dict.fromkeys(widths), key=widths.count)
    for line, width in zip(lines, widths, strict=True):
        if width != usual:
            raise SettingError(
                f"line {line.number} has {width} {unit} where other rows have {usual}; make all rows equally long"
            )


def characters(lines: Sequence[Line]) -> np.ndarray:
    """uint8 (lines, width): the ASCII codes in upper case, with "?" for any other character."""
    _check_widths(lines, [len(line.text) for line in lines], "characters")
    text = "".join(line.text for line in lines).encode("ascii", "replace").upper()
    return np.frombuffer(text, np.uint8).reshape(len(lines), -1)


def refuse_characters(lines: Sequence[Line], wrong: np.ndarray, advice: str) -> None:
    """Raises for the first place where `wrong` (lines, width) is true."""
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        line = lines[row]
        place = f"line {line.number}, column {line.indent + column + 1}"
        raise SettingError(f"{place} has the unknown character {line.text[column]!r}; {advice}")


def cells_of(lines: Sequence[Line], legend: Mapping[str, int], advice: str) -> np.ndarray:
    """uint8 (rows, columns): each symbol's value in `legend`. Symbols stand side by side, or are separated."""
    first = lines[len(lines) // 2].text  # not a title or a note
    separator = next((mark for mark in ";\t," if mark in first), " " if _is_spaced(lines) else None)
    if separator is not None:
        return _separated_cells(lines, separator, legend, advice)
    check_size(len(lines), len(lines[0].text))
    lookup = np.full(256, UNKNOWN, np.uint8)
    lookup[[ord(symbol) for symbol in legend]] = list(legend.values())
    cells = lookup[characters(lines)]
    refuse_characters(lines, cells == UNKNOWN, advice)
    return cells


def _is_spaced(lines: Sequence[Line]) -> bool:
    """A stray space in one row of characters is a fault, not a separator."""
    return 2 * sum(" " in line.text or '"' in line.text for line in lines) > len(lines)


def _separated_cells(lines: Sequence[Line], separator: str, legend: Mapping[str, int], advice: str) -> np.ndarray:
    @functools.cache
    def value(field: str) -> int:
        number = re.fullmatch(r"(\d)([.,]0*)?(e\+0+)?", field.strip(), re.IGNORECASE)  # 1, 1.0, 1,00 or 1.0e+00
        return legend.get(number[1] if number else field.strip().upper(), UNKNOWN)

    rows = []
    for line in lines:
        try:
            fields = next(csv.reader([line.text], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise SettingError(f"line {line.number} is no row of cells: {error}") from error
        check_size(len(lines), len(fields))
        rows.append(bytes(map(value, fields)))
        if (column := rows[-1].find(UNKNOWN)) >= 0:
            found = f"the unknown value {fields[column][:20]!r}" if fields[column].strip() else "no value"
            raise SettingError(f"line {line.number}, column {column + 1} has {found}; {advice}")
    _check_widths(lines, [len(row) for row in rows], "cells")
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1).copy()
