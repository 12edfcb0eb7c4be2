"""Beigi et al., Table 1: evolutionary Q-learning against Q-learning, over a sequence of pit mazes."""

from typing import NamedTuple

import numpy as np

from neuroevo.papers.claims import BEIGI, Claim, above, is_less
from neuroevo.papers.study import Lab, Study
from neuroevo.reporting import drawing
from neuroevo.reporting.page import Page
from neuroevo.reporting.statistics import Estimate, effect, mean_interval
from neuroevo.reporting.wording import bracketed, plus_minus

COLUMNS = ("best", "worst", "mean")
PUBLISHED = {"Q-learning": (54.26, 1600, 449.1149), "EQL": (28.34, 66.79, 42.4738)}
PUBLISHED_GAINS = (47.7, 95.8, 90.5)  # percent
SOURCE = f"{BEIGI}, Table 1"


class Comparison(NamedTuple):
    """The first three are mean path lengths (runs, tasks, generations)."""

    alone: np.ndarray
    sampled: np.ndarray  # EQL before selection
    selected: np.ndarray
    step_ratio: float  # EQL's environment steps over Q-learning's

    @staticmethod
    def of(alone: np.ndarray, evolved: np.ndarray) -> "Comparison":
        """From both curves. Q-learning's generations are pooled into as many as EQL has."""
        groups = np.array_split(alone["mean_steps"], evolved.shape[2], axis=2)
        pooled = np.stack([group.mean(axis=2) for group in groups], axis=2)
        ratio = evolved["env_steps"].sum() / alone["env_steps"].sum()
        return Comparison(pooled, evolved["mean_steps"], evolved["selected_steps"], ratio)


def table_columns(lengths: np.ndarray) -> np.ndarray:
    """(3, runs): the least, greatest and mean of a task's generations, averaged over tasks."""
    return np.array([lengths.min(axis=2), lengths.max(axis=2), lengths.mean(axis=2)]).mean(axis=2, dtype=np.float64)


def gains(alone: np.ndarray, evolved: np.ndarray) -> list[Estimate]:
    """For each column, how much shorter EQL's paths are, in percent."""
    return [mean_interval(column) for column in 100 * (1 - table_columns(evolved) / table_columns(alone))]


class PitMazeStudy(Study):
    title = "Evolutionary Q-learning in the pit maze"

    def __init__(self, lab: Lab) -> None:
        self.sizes, length = lab.sizes, lab.sizes.maze_generations
        maze = {"world": "pit_maze", "case": {"count": lab.sizes.maze_tasks}, "runs": lab.sizes.maze_runs}
        job = lab.job(**maze, method="q_learning", generations=length)
        self.optimum = np.mean([task.optimum.steps for task in map(job.task, range(len(job.worlds))) if task.optimum])
        alone = lab.lived(job)
        evolved = lab.lived(lab.job(**maze, method="eql", generations=length))
        full, costs = Comparison.of(alone, evolved), evolved["env_steps"].sum(axis=(0, 1)).cumsum()
        # A life of its own, since to cut each task short afterwards would leave EQL the benefit of the earlier ones.
        fewer = 1 + int(abs(costs - alone["env_steps"].sum()).argmin())
        equal = Comparison.of(alone, lab.lived(lab.job(**maze, method="eql", generations=fewer)))
        self.comparisons = {"per generation": full, "at equal environment steps": equal}

    def claims(self) -> list[Claim]:
        found = []
        for basis, comparison in self.comparisons.items():
            sides = ("EQL", table_columns(comparison.sampled)[-1]), ("Q-learning", table_columns(comparison.alone)[-1])
            claim = f"EQL samples shorter paths than Q-learning, {basis}"
            found.append(is_less(claim, f"{BEIGI}, 6", "Mean path length before selection", *sides))
            found += [_published_gain(comparison, basis, column) for column in range(len(COLUMNS))]
        return found

    def write(self, page: Page) -> None:
        sizes, (full, equal) = self.sizes, self.comparisons.values()
        page.paragraph(
            f"{sizes.maze_runs} runs learn {sizes.maze_tasks} tasks in a row, of {sizes.maze_generations} generations "
            f"each. The exact optimum averages {self.optimum:.2f} steps. The places of the pits and the "
            "learning settings are ours."
        )
        page.heading("Table 1: mean path length in the population", 3)
        rows = [["published", name, *(f"{value:,.2f}" for value in values)] for name, values in PUBLISHED.items()]
        rows.append(["published", "gain, %", *map(str, PUBLISHED_GAINS)])
        for basis, comparison in self.comparisons.items():
            rows += [[basis, *row] for row in _rows(comparison)]
        page.table(["", "", *COLUMNS], rows, strong=[index for index, row in enumerate(rows) if "gain" in row[1]])
        page.note(
            "Best, worst and mean are over a task's generations. A generation of Q-learning is 100 episodes. EQL also "
            f"walks each path five times, so per generation it takes {full.step_ratio:.1f} times the steps. At equal "
            f"steps it has {equal.sampled.shape[2]} generations a task and takes {equal.step_ratio:.2f} times the "
            "steps, and Q-learning's episodes are pooled into as many groups. The verdicts on the published gains use "
            "the figures after selection, which favour EQL."
        )
        self._draw(page, full)

    def _draw(self, page: Page, comparison: Comparison) -> None:
        figure, ((first, later),) = drawing.panels(1, 2, size=(4.0, 2.3), top=0.6)
        lines = []
        for lengths, colour in zip(comparison[:3], np.array(drawing.PALETTE)[[1, 0, 2]], strict=True):
            drawing.band(first, *drawing.curve(lengths[:, 0]), colour)
            tasks = np.arange(1, lengths.shape[1] + 1)
            lines.append(drawing.band(later, tasks, mean_interval(lengths.mean(axis=2)), colour))
        lines.append(later.axhline(self.optimum, **drawing.OPTIMUM_STYLE))
        drawing.logarithmic(first, "y", 10, 1600)
        drawing.logarithmic(first, "x", 0, self.sizes.maze_generations)
        drawing.name_axes(first, "generation (log scale)", "mean path length", "The first task")
        drawing.name_axes(later, "task", "mean path length", "The whole life")
        drawing.legend(figure, lines, ["Q-learning", "EQL before selection", "EQL after selection", "mean optimum"])
        page.figure(figure, "Path lengths, per generation.")


def _published_gain(comparison: Comparison, basis: str, column: int) -> Claim:
    before, after = (gains(comparison.alone, lengths)[column] for lengths in comparison[1:3])
    size = effect(table_columns(comparison.selected)[column], table_columns(comparison.alone)[column]).size
    return Claim(
        f"EQL's {COLUMNS[column]} path length is {PUBLISHED_GAINS[column]}% below Q-learning's, {basis}",
        SOURCE,
        above(after, PUBLISHED_GAINS[column]),
        f"Gain {plus_minus(after)}% after selection with effect size {bracketed(size)} over no gain; "
        f"{plus_minus(before)}% before.",
    )


def _rows(comparison: Comparison) -> list[list[str]]:
    names = "Q-learning", "EQL before selection", "EQL after selection"
    rows = [
        [name, *(plus_minus(mean_interval(column), digits=2) for column in table_columns(lengths))]
        for name, lengths in zip(names, comparison[:3], strict=True)
    ]
    for when, lengths in (("before", comparison.sampled), ("after", comparison.selected)):
        rows.append([f"gain {when} selection, %", *(plus_minus(x, digits=1) for x in gains(comparison.alone, lengths))])
    return rows
