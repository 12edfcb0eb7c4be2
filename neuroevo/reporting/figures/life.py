"""The pictures of a whole life: one curve with the changes marked, and the matrix of phases and tasks."""

import math
from typing import TYPE_CHECKING

import numpy as np

from neuroevo.experiments.life import life_curve, tested_solutions
from neuroevo.experiments.record import CONTINUAL, Record
from neuroevo.reporting.figures.drawing import COLOURS, PALETTE, band, name_axes
from neuroevo.reporting.statistics.intervals import mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SOLUTION_COLOURS = {"best": PALETTE[2], "centre": PALETTE[3]}
MAX_POINTS, MAX_MARKS = 1000, 200


def draw_life(axes: Axes, record: Record) -> None:
    for solution in (tested := tested_solutions(record)):
        draw_curve(axes, life_curve(record, solution), SOLUTION_COLOURS[solution], solution)
    if not tested:
        draw_curve(axes, life_curve(record), COLOURS[CONTINUAL], CONTINUAL)
    title = "The whole life" + "; a line marks each change" * mark_changes(axes, record)
    name_axes(axes, record.unit.removesuffix("s"), "fitness on fresh episodes" if tested else "mean fitness", title)


def draw_curve(axes: Axes, values: np.ndarray, colour: str, label: str) -> None:
    """`values` (runs, iterations) are averaged over bins of one width, if they are many."""
    starts = np.arange(0, values.shape[1], math.ceil(values.shape[1] / MAX_POINTS))
    widths = np.diff(starts, append=values.shape[1])
    means = np.add.reduceat(values, starts, axis=1, dtype=np.float64) / widths
    band(axes, starts + (widths - 1) / 2, mean_interval(means), colour, label=label, linewidth=1)


def mark_changes(axes: Axes, record: Record) -> bool:
    """Returns whether it has: there may be none, or so many that they would hide the curve."""
    ends = np.cumsum([facts.length for facts in record.tasks])
    changes = ends[:-1][np.diff([facts.first_played for facts in record.tasks]) != 0]
    axes.set_xlim(0, ends[-1])
    if is_marked := 0 < len(changes) <= MAX_MARKS:
        axes.vlines(changes, 0, 1, "#cccccc", transform=axes.get_xaxis_transform(), linewidth=0.6, zorder=0)
    return is_marked


def draw_matrix(axes: Axes, record: Record, matrix: np.ndarray, title: str = "") -> None:
    """The mean over the runs of `matrix` (runs, phases, distinct tasks). A dot marks the task of each phase."""
    _, phases, tasks = matrix.shape
    place = axes.get_position()
    axes.set_position((place.x0, place.y0, 0.8 * place.width, place.height))  # to leave room for the scale
    extent = 0.5, phases + 0.5, tasks + 0.5, 0.5
    image = axes.imshow(
        mean_interval(matrix.reshape(len(matrix), -1)).mean.reshape(phases, tasks).T,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    played = np.unique([facts.first_played for facts in record.tasks], return_inverse=True)[1]
    axes.scatter(
        np.arange(phases) + 1, played + 1, s=min(8, 200 / phases), color="white", edgecolors="black", linewidths=0.3
    )
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1)))
    axes.locator_params(integer=True, min_n_ticks=1)
    name_axes(axes, "solution at the end of phase", "played on distinct task", title or "Fitness on every task")
    axes.yaxis.set_label_coords(-0.14, 0.5)  # its ticks are narrow
