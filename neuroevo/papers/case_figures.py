"""Our versions of Kassahun & Sommer's figures of cases A, B and C."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from neuroevo.experiments.record import CONDITIONS, Record
from neuroevo.papers.subjects import Subject, new_task
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.pages.page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

ACTIONS = ("left", "right", "forward")


def draw_q_learning(page: Page, number: str, case: str, record: Record) -> None:
    """The steps of each episode, and the action values at the end."""
    figure, ((steps, *tables),) = drawing.panels(1, 3, size=(2.9, 1.9), top=0.6)
    lines = _overlay(steps, record, "mean_steps", record.tasks[1].optimal_steps)
    longest = max(np.asarray(line.get_ydata()).max() for line in lines[:2])
    drawing.logarithmic(steps, "y", 2, 1.2 * longest)
    drawing.name_axes(steps, "episode (log scale)", "steps (log scale)", f"Case {case}")
    for axes, stage in zip(tables, new_task(record), strict=True):
        assert stage.solutions is not None
        values = stage.solutions.mean(axis=0)
        bars = [
            axes.bar(np.arange(len(values)) + 0.28 * (action - 1), values[:, action], 0.28, color=colour)
            for action, colour in enumerate(drawing.PALETTE[2:5])
        ]
        axes.set(ylim=(-1.05, 1.05), xticks=range(0, len(values), 3))
        drawing.name_axes(axes, "state", "mean action value", f"At the end, {stage.condition}")
    drawing.legend(figure, [*lines, *bars], [*CONDITIONS, "optimum", *ACTIONS])
    page.figure(figure, f"Figure {number}. Q-learning on the new task of case {case}.")


def draw_population(page: Page, subject: Subject, records: Mapping[str, Record]) -> None:
    """The mean fitness in each case."""
    figure, (row,) = drawing.panels(1, len(records), size=(2.9, 1.9), top=0.6)
    for axes, (case, record) in zip(row, records.items(), strict=True):
        lines = _overlay(axes, record, "mean_fitness", record.tasks[1].optimal_fitness)
        axes.set_ylim(0, 0.55)
        drawing.name_axes(axes, "generation (log scale)", "mean fitness", f"Case {case}")
    drawing.legend(figure, lines, [*CONDITIONS, "optimum"])
    caption = "Mutation holds a population's mean below the optimum, even when its best is optimal."
    page.figure(figure, f"Figure {subject.figure}. {subject.name} on the new task of each case. {caption}")


def _overlay(axes: Axes, record: Record, field: str, optimum: float | None) -> list[Line2D]:
    assert optimum is not None
    lines = [
        drawing.band(axes, *drawing.curve(stage.curves[field]), drawing.COLOURS[stage.condition])
        for stage in new_task(record)
    ]
    drawing.logarithmic(axes, "x", 0, record.tasks[1].length)
    return [*lines, axes.axhline(optimum, **drawing.OPTIMUM_STYLE)]
