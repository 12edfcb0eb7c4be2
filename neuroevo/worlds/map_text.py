"""A map file's text as numbered lines, so that every fault can name its place."""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from neuroevo.core.errors import SettingError

MAX_SIDE = 2048
MAX_BYTES = 36_000_000
"""A contest maze of the largest size, the longest of the formats, takes 33.6 MB."""

MAX_LINES = 8 * MAX_SIDE
MARGIN = " \t,;"
"""What editors and spreadsheets leave around a row, and in an empty one."""

MAX_TITLES = 5


class Line(NamedTuple):
    """`text` is the `whole` line without its margins, and empty if it has nothing else."""

    number: int  # from 1, as an editor counts
    text: str
    whole: str
    indent: int = 0  # the characters before `text`

    def trimmed(self) -> Line:
        return Line(self.number, self.text, self.text)


def read_lines(path: Path) -> list[Line]:
    """Up to the last line that holds anything, and the one after it, which may be a row of floor."""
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
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{FULL BLOCK}", "#").rstrip("\n\x1a")
    count = text.count("\n", 0, len(text.rstrip(MARGIN + "\n"))) + 1
    if count > MAX_LINES:
        raise SettingError(f"the file has over {MAX_LINES:,} lines; a map may have {MAX_SIDE} x {MAX_SIDE} cells")
    lines = [_line(number, whole) for number, whole in enumerate(text.split("\n", count + 1)[: count + 1], 1)]
    if not with_text(lines):
        raise SettingError("the file is empty")
    return lines


def _line(number: int, whole: str) -> Line:
    text = whole.strip(MARGIN) if whole.strip(MARGIN + '"') else ""
    indent = len(whole) - len(whole.lstrip(MARGIN)) if text else 0
    return Line(number, text, whole[: indent + len(text) + 4 * MAX_SIDE], indent)  # any more is surely margin


def with_text(lines: Sequence[Line]) -> list[Line]:
    """Those that are not blank."""
    return [line for line in lines if line.text]


def without_titles(lines: list[Line]) -> list[Line]:
    """A title is words, in letters that no format uses. A faulty first row has cells too, and must be reported."""

    def is_title(line: Line) -> bool:
        text = line.text[:MAX_SIDE]
        foreign_letters = re.findall(r"(?![fsghotwx])[^\W\d_]", text.lower())
        cells = len(re.findall(r"(?<![^\s,;\"])[^\s,;\"](?![^\s,;\"])|[.#*~@|%]|[xX](?=[xX])", text))
        is_words = len(foreign_letters) >= 2 + cells and len(set(text.strip())) > 1
        return is_words and not re.match(r"(?i:type)\s|#[A-Z]", text)

    titles = list(itertools.takewhile(is_title, with_text(lines)[:-1][:MAX_TITLES]))
    return lines[titles[-1].number :] if titles else lines


def check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE:
        raise SettingError(f"the map has {rows:,} x {columns:,} cells; the limit is {MAX_SIDE} x {MAX_SIDE}")


def check_widths(lines: Sequence[Line], widths: Sequence[int], unit: str) -> None:
    """Refuses the first line whose width is not the usual one."""
    usual = max(dict.fromkeys(widths), key=widths.count)
    for line, width in zip(lines, widths, strict=True):
        if width != usual:
            gap = ", with the gap at its start," if line.indent > min(each.indent for each in lines) else ""
            raise SettingError(
                f"line {line.number} has {width} {unit}{gap} where other rows have {usual}; make all rows equally long"
            )


def ascii_codes(text: str) -> bytes:
    """In upper case, with "?" for any character that has none."""
    return text.encode("ascii", "replace").upper()


def unknown_character(line: Line, index: int, advice: str) -> SettingError:
    """The error for `line.text[index]`."""
    place = f"line {line.number}, column {line.indent + index + 1}"
    return SettingError(f"{place} has the unknown character {line.text[index]!r}; {advice}")
