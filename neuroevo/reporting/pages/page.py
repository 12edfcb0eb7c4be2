"""One self-contained HTML page. Whatever it is given stays text."""

import base64
from collections.abc import Collection, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from neuroevo.core.files import replacing
from neuroevo.reporting.figures.drawing import encoded

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPENING = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="neuroevo">\n'
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
LONGEST_UNBROKEN = 28  # letters in a cell
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2330; background: white; max-width: 66rem;
       margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem; margin-bottom: .5rem }
h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem; border-bottom: 1px solid #d9dde5 }
h3 { font-size: 1rem; margin: 1.2rem 0 .3rem }
.answer { background: #eef5fb; border-left: 4px solid #0072b2; padding: .5rem .8rem; margin: .5rem 0 }
.note, figcaption { color: #596173; font-size: .87rem }
.scroll { overflow-x: auto }
.scroll + .scroll { margin-top: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .88rem; white-space: nowrap }
.long { white-space: normal; min-width: 12rem }
th, td { padding: .2rem .55rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e8eaef }
th { border-bottom: 2px solid #c4c9d4 }
.strong { font-weight: 600; background: #f5f8fb }
figure { margin: 1rem 0 }
img { max-width: 100% }
"""


class Page:
    def __init__(self, title: str) -> None:
        self.title, self._parts = title, [_element("h1", title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(_element(f"h{level:d}", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_element("p", text))

    def answer(self, text: str) -> None:
        """A paragraph that stands out."""
        self._parts.append(_element("p", text, "answer"))

    def note(self, text: str) -> None:
        """A paragraph in small print."""
        self._parts.append(_element("p", text, "note"))

    def table(
        self, header: Sequence[object], rows: Iterable[Sequence[object]], *, strong: Collection[int] = ()
    ) -> None:
        """`strong` holds the indices of the rows to stress."""
        self._parts.append(html_table(header, rows, strong))

    def figure(self, figure: Figure, caption: str) -> None:
        source = "data:image/svg+xml;base64," + base64.b64encode(encoded(figure, "svg")).decode()
        image = f'<img src="{source}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{image}{_element('figcaption', caption)}</figure>")

    def html(self) -> str:
        head = [
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            _element("title", self.title),
            f"<style>{STYLE}</style>",
        ]
        return OPENING + "\n".join([*head, "<body>", *self._parts, "</body>\n</html>\n"])

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.html().encode(errors="replace"))


def html_table(header: Sequence[object], rows: Iterable[Sequence[object]], strong: Collection[int] = ()) -> str:
    lines = [_row("th", header, False), *(_row("td", row, index in strong) for index, row in enumerate(rows))]
    return "\n".join(['<div class="scroll"><table>', *lines, "</table></div>"])


def _element(tag: str, text: object, style: str = "") -> str:
    opening = f'{tag} class="{style}"' if style else tag
    return f"<{opening}>{escape(str(text))}</{tag}>"


def _row(tag: str, cells: Sequence[object], strong: bool) -> str:
    elements = [_element(tag, cell, "long" if len(str(cell)) > LONGEST_UNBROKEN else "") for cell in cells]
    return ('<tr class="strong">' if strong else "<tr>") + "".join(elements) + "</tr>"
