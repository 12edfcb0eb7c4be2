"""The figures of a comparison of jobs."""

import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from neuroevo.experiments.record import CONDITIONS, CONTINUAL, SCRATCH
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.figures.drawing import COLOURS, OPTIMUM_STYLE, PALETTE, band, name_axes
from neuroevo.reporting.statistics.collection import Entry
from neuroevo.reporting.statistics.comparison import Comparison, Section, Standing
from neuroevo.reporting.statistics.intervals import Estimate, effect, mean_interval
from neuroevo.reporting.statistics.scale import places_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

MAX_ROWS = 60
PANEL = (2.6, 2.1)
LETTER, LINE = 0.075, 0.2  # inches


def ranking_chart(comparison: Comparison) -> Figure:
    """A line for each row of the ranking: its areas, and the gain of continual over scratch."""
    names: list[str] = []
    rows: dict[int, Standing] = {}
    for title, standings in comparison.sections:
        names += [title] * bool(title)
        for standing in standings:
            if standing.scores and len(names) < MAX_ROWS:
                rows[len(names)] = standing
                names.append(standing.name)
    names = [_short(name) for name in names[: max(rows) + 1]]
    left, compared = 0.3 + LETTER * max(map(len, names)), comparison.comparisons > 0
    figure, (panels,) = drawing.panels(1, 1 + compared, size=(3.1, LINE * (len(names) + 1)), top=0.4, left=left)
    areas = {place: row.estimate("area") for place, row in rows.items()}
    carried = {place: areas[place] for place, row in rows.items() if CONTINUAL in _conditions(row)}
    scratch = {
        p: row.estimate("scratch") if row.gain else areas[p] for p, row in rows.items() if SCRATCH in _conditions(row)
    }
    lines = [_dots(panels[0], scratch, COLOURS[SCRATCH], 7), _dots(panels[0], carried, COLOURS[CONTINUAL], 4.5)]
    name_axes(panels[0], "area under the learning curve", "")
    if compared:
        gains = {place: row.gain.difference for place, row in rows.items() if row.gain}
        _dots(panels[1], gains, "#333333", 4.5)
        panels[1].axvline(0, color="#999999", linewidth=0.8)
        name_axes(panels[1], "transfer: continual minus scratch", "")
    if carried:
        drawing.legend(figure, lines, CONDITIONS)
    for axes in panels:
        axes.set(ylim=(len(names), -1), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.hlines(list(rows), 0, 1, "#e8eaef", linewidth=0.7, zorder=0, transform=axes.get_yaxis_transform())
    for place, name in enumerate(names):
        panels[0].text(
            -0.02,
            place,
            drawing.literal(name),
            transform=panels[0].get_yaxis_transform(),
            ha="right",
            va="center",
            fontsize=9,
            weight=400 if place in rows else 700,
        )
    return figure


def _conditions(row: Standing) -> tuple[str, ...]:
    return row.entry.conditions(row.entry.judged_tasks[0])


def _dots(axes: Axes, estimates: dict[int, Estimate], colour: str, size: float) -> Line2D:
    means, lows, highs = np.reshape(list(estimates.values()), (-1, 3)).T
    axes.hlines(list(estimates), lows, highs, colour, linewidth=1.4)
    return axes.plot(means, list(estimates), "o", color=colour, markersize=size)[0]


def curve_chart(comparison: Comparison, problem: Section) -> Figure:
    """The scores over time in each condition, and the share of runs that have got there in the last."""
    colours = _colours(comparison, problem)
    first = next(iter(colours)).entry
    conditions = [name for name in CONDITIONS if any(name in _conditions(row) for row in colours)]
    with_shares = any("solved" in row.scores for row in colours)
    plots = [(condition, False) for condition in conditions] + [(conditions[-1], True)] * with_shares
    figure, panels = _panels_under_a_legend(len(plots), colours)
    for axes, (condition, share) in zip(panels, plots, strict=True):
        for row, colour in colours.items():
            if condition in _conditions(row) and (not share or "solved" in row.scores):
                band(axes, *_curve(comparison, row.entry, condition, share), colour)
        across = "environment steps" if comparison.by_steps(first) else first.unit.removesuffix("s")
        drawing.logarithmic(axes, "x", *axes.dataLim.intervalx)
        title = ", ".join(filter(None, [_short(problem.title, 24), condition * (len(conditions) > 1)]))
        name_axes(axes, f"{across} (log scale)", "share of runs that got there" if share else "score", title)
        if not share and first.tasks[-1].optimal_fitness is not None:
            axes.axhline(1, **OPTIMUM_STYLE)
        axes.set_ylim(-0.03, 1.05)
    return figure


def _curve(comparison: Comparison, entry: Entry, condition: str, share: bool) -> tuple[np.ndarray, Estimate]:
    """Each run's curve, averaged over the judged tasks."""
    scales = {task: comparison.scales[entry][task] for task in entry.judged_tasks}
    places, total = places_on(list(scales.values())), np.zeros(())
    for task, scale in scales.items():
        stage = entry.stages[task, condition]
        values = stage.success if share else scale.curves(stage, entry.tasks[task].optimal_fitness)
        assert values is not None
        values = scale.along(values, stage.env_steps, places)
        total = values if len(scales) == 1 else total + values / len(scales)
    iterations, estimate = drawing.curve(total, 150)
    return (places if comparison.by_steps(entry) else iterations), estimate


def task_chart(comparison: Comparison, problem: Section) -> Figure:
    """Forward transfer and forgetting along a sequence of tasks."""
    colours = _colours(comparison, problem)
    figure, (forward, backward) = _panels_under_a_legend(2, colours, (4.2, PANEL[1]))
    comparisons = sum(len(row.entry.judged_tasks) for row in colours)
    for row, colour in colours.items():
        scores = comparison.task_scores[row.entry]
        gains = {
            task: effect(scores[task, SCRATCH]["area"], scores[task, CONTINUAL]["area"], comparisons).difference
            for task in row.entry.judged_tasks
            if row.gain
        }
        losses = {task: mean_interval(of["forgetting"]) for (task, _), of in scores.items() if "forgetting" in of}
        for axes, estimates in ((forward, gains), (backward, losses)):
            if estimates:
                along = Estimate(*np.transpose(list(estimates.values())))
                band(axes, np.add(list(estimates), 1), along, colour, marker="." if len(estimates) < 30 else None)
    for axes, title in ((forward, "Forward transfer: gain in area"), (backward, "Forgetting: score lost once left")):
        axes.axhline(0, color="#999999", linewidth=0.8)
        axes.locator_params("x", integer=True)
        name_axes(axes, "task", "", title)
    return figure


def _colours(comparison: Comparison, problem: Section) -> dict[Standing, str]:
    """The leading jobs. While the colours last, the same settings keep theirs from one problem to the next."""
    rows = [row for row in problem.standings if row.scores][: len(PALETTE)]
    names = list(dict.fromkeys(row.name for section in comparison.sections for row in section.standings))
    names = names if len(names) <= len(PALETTE) else [row.name for row in rows]
    return {row: PALETTE[names.index(row.name)] for row in rows}


def _panels_under_a_legend(
    count: int, colours: dict[Standing, str], size: tuple[float, float] = PANEL
) -> tuple[Figure, np.ndarray]:
    from matplotlib.lines import Line2D

    names, size = [_short(row.name) for row in colours], (max(size[0], 5.5 / count), size[1])
    columns = max(1, min(len(names), int(count * (size[0] + 0.8) / (0.7 + LETTER * max(map(len, names))))))
    figure, (panels,) = drawing.panels(1, count, size=size, top=0.5 + LINE * math.ceil(len(names) / columns))
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    drawing.legend(figure, lines, names, place="upper center", columns=columns)
    return figure, panels


def _short(name: str, width: int = 60) -> str:
    return textwrap.wrap(name, width)[0] + "..." if len(name.strip()) > width else name
