"""The parts that all charts share. Margins are set by hand: a layout engine would draw everything twice."""

import io
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from neuroevo.core.files import replacing
from neuroevo.experiments.record import CONTINUAL, SCRATCH
from neuroevo.reporting.statistics.intervals import Estimate, mean_interval, share_interval
from neuroevo.reporting.wording import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
COLOURS = {SCRATCH: PALETTE[1], CONTINUAL: PALETTE[0]}
OPTIMUM_STYLE: dict[str, Any] = {"color": "#333333", "linestyle": (0, (4, 3)), "linewidth": 1}
MAX_POINTS = 400
_LOG = (lambda count: np.log1p(np.maximum(count, -0.9)), np.expm1)
CREATOR = "neuroevo"
METADATA = {"pdf": {"Creator": CREATOR, "CreationDate": None}, "svg": {"Date": None}}


def panels(
    rows: int, columns: int, *, size: tuple[float, float] = (4.0, 2.8), top: float = 0.75, left: float = 0.75
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes (rows, columns). `size` is that of one panel; all lengths are in inches."""
    from matplotlib.figure import Figure

    across, down, right, bottom = 0.85, 0.8, 0.25, 0.55
    width = left + columns * (size[0] + across) - across + right
    height = top + rows * (size[1] + down) - down + bottom
    figure = Figure((width, height))
    margins = {"left": left / width, "right": 1 - right / width, "bottom": bottom / height, "top": 1 - top / height}
    gaps = {"wspace": across / size[0], "hspace": down / size[1]}
    grid = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | gaps)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=5)
        axes.yaxis.set_major_formatter(_short)
    return figure, grid


def name_axes(axes: Axes, across: str, up: str, title: str = "") -> None:
    """At fixed places, which spares matplotlib from measuring every tick label once more."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi)
    axes.set_xlabel(literal(across))
    axes.set_ylabel(literal(up))
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.55 / width, 0.5)
    axes.set_title(literal(title), loc="left", fontsize=10, y=1.0)


def literal(text: str) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return printable(text).replace("$", r"\$")


def band(axes: Axes, across: np.ndarray, estimate: Estimate, colour: str, **style: Any) -> Line2D:
    """A curve with its interval; returns the line. A curve of one point is drawn as a dot."""
    axes.fill_between(across, estimate.low, estimate.high, color=colour, alpha=0.2, linewidth=0)
    style = {"linewidth": 1.4, "marker": "o" if len(across) == 1 else None} | style
    return axes.plot(across, estimate.mean, color=colour, **style)[0]


def curve(values: np.ndarray, points: int = MAX_POINTS) -> tuple[np.ndarray, Estimate]:
    """The iterations and the estimate to draw for `values` (runs, iterations), which may be flags.

    A long curve is averaged over bins, which widen with time, so that the first iterations stay apart.
    """
    length, estimate = values.shape[1], share_interval if values.dtype == np.bool_ else mean_interval
    if length <= points:
        return np.arange(length), estimate(values)
    starts = np.unique((length * np.linspace(0, 1, points, endpoint=False) ** 3).astype(np.int64))
    widths = np.diff(starts, append=length)
    middles = starts + (widths - 1) / 2
    if values.dtype == np.bool_:
        return middles, estimate(values[:, middles.astype(np.int64)])
    return middles, estimate(np.add.reduceat(values, starts, axis=1, dtype=np.float64) / widths)


def logarithmic(axes: Axes, axis: str, low: float, high: float) -> None:
    """Spaces counts as log(1 + x), which has room for 0. Its plain labels need no formula parser."""
    axes.set_xscale("function", functions=_LOG) if axis == "x" else axes.set_yscale("function", functions=_LOG)
    high = max(high, low + 1)
    multiples = (1,) if high > 300 * (1 + low) else (1, 3) if high > 20 * (1 + low) else (1, 2, 5)
    ticks = [0, *(multiple * 10**power for power in range(19) for multiple in multiples)]
    ticks = [tick for tick in ticks if low <= tick <= high]
    ticks = ticks[:: 1 + len(ticks) // 8] if len(ticks) > 1 else [math.ceil(low), math.floor(high)]
    getattr(axes, f"{axis}axis").set_ticks(ticks, [_short(tick) for tick in ticks])
    room = ((1 + high) / (1 + low)) ** 0.03
    axes.set(**{f"{axis}lim": ((1 + low) / room - 1, (1 + high) * room - 1)})


def _short(value: float, position: int | None = None) -> str:
    """A tick label, narrow enough for the fixed margins."""
    thousands = sum(abs(value) >= 1000**power for power in range(1, 5))
    return f"{round(value, 12) / 1000**thousands:z.4g}{' kMGT'[thousands].strip()}"


def legend(
    figure: Figure,
    lines: Sequence[Artist],
    labels: Sequence[str],
    *,
    place: Literal["upper right", "upper center"] = "upper right",
    columns: int | None = None,
) -> None:
    """In one row, unless `columns` says."""
    figure.legend(lines, list(map(literal, labels)), loc=place, ncols=columns or len(lines), frameon=False, fontsize=9)


def encoded(figure: Figure, kind: str) -> bytes:
    """As a file of this kind, such as "png"."""
    from matplotlib import rc_context

    # Publishers refuse Type 3 fonts. A user's name may hold letters that the font lacks.
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "neuroevo"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file := io.BytesIO(), format=kind, dpi=110, metadata=METADATA.get(kind))
    return file.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """In the format that the suffix names."""
    with replacing(path) as file:
        file.write(encoded(figure, path.suffix.removeprefix(".").lower()))
