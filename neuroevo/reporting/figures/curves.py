"""The figure of one job: scratch and continual overlaid, with 95% intervals and the optimum."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from neuroevo.experiments.levels import fitness_curves
from neuroevo.experiments.record import CONDITIONS, Record, Stage, TaskFacts
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.figures.drawing import COLOURS, OPTIMUM_STYLE, band, curve, name_axes
from neuroevo.reporting.figures.life import SOLUTION_COLOURS, draw_life, draw_matrix
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.statistics.samples import PLANS, later_tasks, played_stages, samples, success_flag
from neuroevo.reporting.wording import counted, job_title, task_span
from neuroevo.tasks.curves import TEST_CURVES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TASKS_IN_A_ROW = 5
PANEL = (2.9, 2.5)
LABELS = {
    "mean_fitness": "mean fitness",
    "best_fitness": "best fitness",
    "mean_steps": "steps an episode",
    "optimal": "share of runs that are optimal",
    "solved": "share of runs that have solved it",
    "backups": "backups",
    "best_return": "return of the plan",
}


def learning_curves(record: Record) -> Figure:
    """An overview of all tasks, then a close look at those after the first. A lifelong job has its life on top."""
    life: list[Axes] = []
    if record.unit == PLANS:
        figure, (row,) = drawing.panels(1, 2, size=PANEL)
        _by_task(row[0], record, "backups")
        _by_task(row[1], record, "best_return")
        for axes in row:
            axes.axhline(0, color="#cccccc", linewidth=0.8, zorder=0)
    else:
        alone, several = record.unit == "episodes", len(record.tasks) > 1
        main = "mean_steps" if alone else "mean_fitness"
        has_life = record.finished and record.lifelong
        names = {name for stage in record.stages for name in stage.metrics}
        metrics = sorted(names - set(TEST_CURVES.values()) if has_life else names)[: 2 + several]
        figure, grid = drawing.panels(has_life + 1 + bool(metrics), 2 + several, size=PANEL)
        row, *below = grid[int(has_life) :]
        life += [_life_row(grid[0], record)] if has_life else []
        for axes, name in itertools.zip_longest(itertools.chain(*below), metrics):
            _close_up(axes, record, name, with_optimum=False) if name else axes.remove()
        if several:
            (_whole_life if len(record.tasks) <= MAX_TASKS_IN_A_ROW else _by_task)(row[0], record, main)
        _close_up(row[-2], record, main, with_optimum=alone or not several)
        second = _second_field(record)
        _close_up(row[-1], record, second)
        for axes, field in zip(row, [main] * (1 + several) + [second], strict=True):
            if field == "mean_steps":
                _steps_scale(axes)
    title = f"{job_title(record.settings)}: {counted(record.runs, 'runs')}" + ", 95% intervals" * (record.runs > 1)
    figure.text(0.01, 0.97, drawing.literal(title), va="top", fontsize=11)
    lines = {line.get_label(): line for axes in (*life, *row) for line in axes.lines}
    if shown := [name for name in (*SOLUTION_COLOURS, *CONDITIONS, "optimum") if name in lines]:
        drawing.legend(figure, [lines[name] for name in shown], shown)
    return figure


def _life_row(row: np.ndarray, record: Record) -> Axes:
    """Returns the axes of the curve, which take all the room that the matrix leaves."""
    if (matrix := record.matrix()) is not None:
        draw_matrix(row[-1], record, matrix)
    wide, *covered = row if matrix is None else row[:-1]
    wide.set_position(wide.get_position().union([wide.get_position(), covered[-1].get_position()]))
    for axes in covered:
        axes.remove()
    draw_life(wide, record)
    return wide


def save_learning_curves(record: Record, path: Path) -> None:
    drawing.save_figure(learning_curves(record), path)


def optimum_of(facts: TaskFacts, field: str) -> float | None:
    """What optimal behaviour scores in a field of the curves or a measure, where that is known."""
    if field.endswith(("_fitness", "final_mean")):
        return facts.optimal_fitness
    return {
        "mean_steps": facts.optimal_steps,
        "best_steps": facts.optimal_steps,
        "best_return": facts.optimal_return,
    }.get(field)


def _second_field(record: Record) -> str:
    if record.unit == "episodes":
        return success_flag(record) or "mean_fitness"
    return success_flag(record) or ("best_fitness" if record.tasks[-1].optimal_steps is None else "mean_steps")


def _steps_scale(axes: Axes) -> None:
    steps = np.concatenate([[np.nan], *(line.get_ydata() for line in axes.lines if line.get_label() != "_divider")])
    if np.isfinite(steps).any():
        drawing.logarithmic(axes, "y", 0.8 * np.nanmin(steps), 1.2 * np.nanmax(steps))


def _whole_life(axes: Axes, record: Record, field: str) -> None:
    for stage in played_stages(record):
        iterations, estimate = curve(_values(record, stage, field), drawing.MAX_POINTS // len(record.tasks) + 100)
        start = record.first_iteration(stage.task)
        band(axes, start + iterations, estimate, COLOURS[stage.condition], label=stage.condition)
    for task, facts in enumerate(record.tasks):
        start, optimum = record.first_iteration(task), optimum_of(facts, field)
        if optimum is not None:
            axes.plot([start, start + facts.length], [optimum] * 2, label="optimum", **OPTIMUM_STYLE)
        if task:
            axes.axvline(start, color="#cccccc", linewidth=0.8, zorder=0, label="_divider")
        axes.text(
            start + facts.length / 2,
            1.02,
            f"Task {task + 1}",
            transform=axes.get_xaxis_transform(),
            ha="center",
            va="bottom",
            fontsize=10,
        )
    axes.locator_params("x", nbins=4 if record.first_iteration(len(record.tasks)) < 10_000 else 2, integer=True)
    name_axes(axes, record.unit.removesuffix("s"), LABELS[field])


def _close_up(axes: Axes, record: Record, field: str, *, with_optimum: bool = True) -> None:
    """Each run's curve, averaged over the tasks that both conditions have finished; or else the first task."""
    tasks = later_tasks(record) or [0]
    chosen, length = set(tasks), min(record.tasks[task].length for task in tasks)
    for condition in CONDITIONS:
        if curves := [
            _values(record, each, field)[:, :length] for each in _stages(record, condition) if each.task in chosen
        ]:
            mean = curves[0] if len(curves) == 1 else sum(each.astype(np.float64) for each in curves) / len(curves)
            band(axes, *curve(np.asarray(mean)), COLOURS[condition], label=condition)
    optima = np.array([optimum_of(record.tasks[task], field) for task in tasks], np.float64)
    if with_optimum and np.isfinite(optima).all():
        axes.axhline(optima.mean(), label="optimum", **OPTIMUM_STYLE)
    if field in ("optimal", "solved"):
        axes.set_ylim(-0.03, 1.03)
    drawing.logarithmic(axes, "x", 0, length)
    title = ("mean of " * (len(tasks) > 1) + task_span(tasks)).capitalize()
    name_axes(axes, f"{record.unit.removesuffix('s')} (log scale)", LABELS.get(field, field), title)


def _by_task(axes: Axes, record: Record, field: str) -> None:
    plans = record.unit == PLANS
    for condition, size in zip(CONDITIONS, (8, 5), strict=True):
        if stages := _stages(record, condition):
            values = [
                samples(record, stage)[field].values if plans else _values(record, stage, field).mean(axis=1)
                for stage in stages
            ]
            dots = {"marker": "o", "markersize": size} if len(record.tasks) <= 20 else {"linewidth": 1}
            numbers = np.array([stage.task + 1 for stage in stages])
            band(axes, numbers, mean_interval(np.transpose(values)), COLOURS[condition], label=condition, **dots)
    optima = np.array([optimum_of(facts, field) for facts in record.tasks], np.float64)
    if np.isfinite(optima).any():
        edges = np.arange(len(optima) + 1) + 0.5
        axes.plot(edges, np.r_[optima, optima[-1]], drawstyle="steps-post", label="optimum", **OPTIMUM_STYLE)
    axes.set_xlim(0.5, len(optima) + 0.5)
    axes.locator_params("x", integer=True, min_n_ticks=1)
    name_axes(axes, "task", LABELS[field], "" if plans else "Mean over each task")


def _values(record: Record, stage: Stage, field: str) -> np.ndarray:
    """The mean fitness is drawn as the verdict sees it."""
    if field == "mean_fitness":
        return fitness_curves(record, stage.task).of[stage.condition]
    return stage.columns.get(field, np.broadcast_to(np.nan, stage.played.shape))


def _stages(record: Record, condition: str) -> list[Stage]:
    return [stage for stage in played_stages(record) if stage.condition == condition]
