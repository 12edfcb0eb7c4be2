"""Beigi et al., Table 1: evolutionary Q-learning against Q-learning, over a sequence of pit mazes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from neuroevo.experiments.record import SCRATCH
from neuroevo.papers.claims import BEIGI, OURS, Claim, above, is_less, with_variants
from neuroevo.papers.study import Lab, Study
from neuroevo.papers.variations import MAZE_BASELINE, MAZE_EQL, MAZE_LEARNING, Variation, varied
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.statistics.intervals import Estimate, mean_interval
from neuroevo.reporting.wording import plus_minus

COLUMNS = ("best", "worst", "mean")
PUBLISHED = {"Q-learning": (54.26, 1600, 449.1149), "EQL": (28.34, 66.79, 42.4738)}
PUBLISHED_GAINS = (47.7, 95.8, 90.5)  # percent
CLAIMED_GAIN = 90  # section 7: "about 90% improvement [...] in average case"
CURVE_NAMES = ("Q-learning", "EQL before selection", "EQL after selection")  # in the order of `Comparison`
NEAR = 2  # a row nearly reproduces if each of its figures is within this factor of the published one


class Comparison(NamedTuple):
    """The first three are mean path lengths (runs, tasks, generations)."""

    alone: np.ndarray
    sampled: np.ndarray  # EQL before selection
    selected: np.ndarray
    step_ratio: float  # EQL's environment steps over Q-learning's

    @staticmethod
    def of(alone: np.ndarray, evolved: np.ndarray) -> Comparison:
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


def table_1_claim(comparison: Comparison, optimum: float, others: Iterable[Comparison] = ()) -> Claim:
    """The table's three gains all divide by one baseline, so they are one claim. Its evidence says where it breaks.

    `others` were played with other choices. They may all miss the paper's gain, and yet differ widely.
    """
    gain = _mean_gain(comparison)
    selected = comparison.selected.mean(dtype=np.float64)
    needed = (1 - CLAIMED_GAIN / 100) * comparison.alone.mean(dtype=np.float64)
    evidence = (
        f"{_row_words('EQL', comparison.sampled)} {_row_words('Q-learning', comparison.alone)} "
        f"EQL's row is taken before selection. After it the mean is {selected:.1f}, a gain of {plus_minus(gain)}% on "
        f"our Q-learning; {CLAIMED_GAIN}% would need a mean path of {needed:.1f} steps, "
        f"{'shorter' if needed < optimum else 'no shorter'} than the optimum of {optimum:.1f}."
    )
    if other_gains := [_mean_gain(each).mean for each in others]:
        evidence += f" With other choices the gain runs from {min(other_gains):z.0f}% to {max(other_gains):z.0f}%."
    claim = f"EQL's mean path is about {CLAIMED_GAIN}% shorter than Q-learning's"
    return Claim(claim, f"{BEIGI}, Table 1 and section 7", above(gain, CLAIMED_GAIN), evidence)


def _mean_gain(comparison: Comparison) -> Estimate:
    return gains(comparison.alone, comparison.selected)[-1]


def _row_words(name: str, lengths: np.ndarray) -> str:
    ours, published = table_columns(lengths).mean(axis=1), np.array(PUBLISHED[name])
    factor = np.maximum(ours / published, published / ours).max()
    figures = " against ".join(", ".join(f"{value:.1f}" for value in row) for row in (ours, published))
    outcome = "nearly reproduces, within" if factor < NEAR else "does not reproduce, by up to"
    return f"{name}'s own row {outcome} a factor of {factor:.1f} (best, worst and mean: {figures} published)."


class PitMazeStudy(Study):
    title = "Evolutionary Q-learning in the pit maze"

    def __init__(self, lab: Lab) -> None:
        self.sizes = lab.sizes
        job = lab.job(**_settings(lab, "q_learning", {}))
        self.optima = [model.optimum.steps for model in job.models if model]
        self.optimum = float(np.mean(self.optima))
        alone, evolved = _live(lab, "q_learning", {}), _live(lab, "eql", {})
        self.per_generation = Comparison.of(alone, evolved)
        costs = evolved["env_steps"].sum(axis=(0, 1)).cumsum()
        # A life of its own, since to cut each task short afterwards would leave EQL the benefit of the earlier ones.
        fewer = 1 + int(abs(costs - alone["env_steps"].sum()).argmin())
        self.at_equal_steps = Comparison.of(alone, _live(lab, "eql", {"generations": fewer}))
        fewer_runs = slice(lab.sizes.smaller.maze_runs)
        self.grid = _play_grid(lab, alone[fewer_runs], evolved[fewer_runs])

    def claims(self) -> list[Claim]:
        full, equal = self.per_generation, self.at_equal_steps
        others = {name: [table_1_claim(comparison, self.optimum)] for name, comparison in self.grid.items()}
        at_equal_steps = [
            is_less(
                f"EQL's paths {when} selection are shorter than Q-learning's, at equal environment steps",
                OURS,
                "Mean path length",
                ("EQL", table_columns(lengths)[-1]),
                ("Q-learning", table_columns(equal.alone)[-1]),
            )
            for when, lengths in (("before", equal.sampled), ("after", equal.selected))
        ]
        return with_variants([table_1_claim(full, self.optimum, self.grid.values())], others) + at_equal_steps

    def write(self, page: Page) -> None:
        sizes, full, equal = self.sizes, self.per_generation, self.at_equal_steps
        page.paragraph(
            f"{sizes.maze_runs} runs learn {sizes.maze_tasks} tasks in a row, of {sizes.maze_generations} generations "
            f"each. The exact optimum averages {self.optimum:.2f} steps. The places of the pits and the "
            "learning settings are ours. Fitness is the paper's, the inverse of a path's length: neither method is "
            "told how far away the goal is (world.near_misses=false)."
        )
        page.heading("Table 1: mean path length in the population", 3)
        rows = [["published", name, *(f"{value:,.2f}" for value in values)] for name, values in PUBLISHED.items()]
        rows.append(["published", "gain, %", *map(str, PUBLISHED_GAINS)])
        _write_lengths(page, rows + _rows("reproduced", full))
        page.note(
            "Best, worst and mean are over a task's generations. A generation of Q-learning is 100 episodes. The paper "
            "does not say whether EQL's population is that before or after selection. We compare its row with the one "
            "before, and take the gain after, which favours EQL. A row nearly reproduces if each figure is within a "
            f"factor of {NEAR}."
        )
        self._draw(page, full)
        page.heading("Our own comparison, at equal environment steps", 3)
        page.paragraph(
            f"EQL also walks each path five times, so in a generation it takes {full.step_ratio:.1f} times the steps "
            f"of Q-learning. Here it has {equal.sampled.shape[2]} generations a task and takes {equal.step_ratio:.2f} "
            "times the steps. Q-learning's episodes are pooled into as many groups."
        )
        _write_lengths(page, _rows("at equal steps", equal))
        page.heading("With other values for what the paper leaves out", 3)
        page.table(
            ["mean path length", *CURVE_NAMES, "gain after, %"],
            [[name, *_means(comparison)] for name, comparison in self.grid.items()],
        )
        page.note(
            f"{sizes.smaller.maze_runs} runs each. Epsilon, the rate and the discount change for both methods. "
            "Afresh, Q-learning also forgets its table at each new task, while EQL keeps its own."
        )

    def _draw(self, page: Page, comparison: Comparison) -> None:
        figure, ((first, later),) = drawing.panels(1, 2, size=(4.0, 2.3), top=0.6)
        lines, tasks = [], np.arange(1, len(self.optima) + 1)
        for lengths, colour in zip(comparison[:3], np.array(drawing.PALETTE)[[1, 0, 2]], strict=True):
            drawing.band(first, *drawing.curve(lengths[:, 0]), colour)
            excess = lengths.mean(axis=2) - self.optima  # the tasks differ by more than the methods do
            lines.append(drawing.band(later, tasks, mean_interval(excess), colour))
        first.axhline(self.optima[0], **drawing.OPTIMUM_STYLE)
        lines.append(later.axhline(0, **drawing.OPTIMUM_STYLE))
        drawing.logarithmic(first, "y", 10, 1600)
        drawing.logarithmic(first, "x", 0, self.sizes.maze_generations)
        drawing.name_axes(first, "generation (log scale)", "mean path length (log scale)", "The first task")
        drawing.name_axes(later, "task", "steps above the optimum", "The whole life")
        drawing.legend(figure, lines, [*CURVE_NAMES, "optimum"])
        page.figure(
            figure,
            "Path lengths in each generation of the first task, and each task's mean above its optimum. Selection also "
            "keeps the paths whose walks were lucky in the pits, so their mean can fall below the optimum.",
        )


def _settings(lab: Lab, method: str, changes: Variation) -> dict[str, object]:
    maze = {"world": "pit_maze", "case": {"count": lab.sizes.maze_tasks}, "generations": lab.sizes.maze_generations}
    return varied(maze | {"method": method, "runs": lab.sizes.maze_runs}, changes)


def _live(lab: Lab, method: str, changes: Variation) -> np.ndarray:
    return lab.lived(**_settings(lab, method, changes))


def _play_grid(lab: Lab, alone: np.ndarray, evolved: np.ndarray) -> dict[str, Comparison]:
    """`alone` and `evolved` are the curves with our choices, for the side that a variation leaves as it is."""
    runs, grid = {"runs": len(alone)}, {}
    for name, variation in lab.tried(MAZE_LEARNING).items():
        changes = {**variation, **runs}
        grid[name] = Comparison.of(_live(lab, "q_learning", changes), _live(lab, "eql", changes))
    for name, variation in lab.tried(MAZE_EQL).items():
        grid[f"EQL's {name}"] = Comparison.of(alone, _live(lab, "eql", {**variation, **runs}))
    # The paper does not say whether its baseline keeps its table from one task to the next.
    for name, variation in ({"table": {}} | lab.tried(MAZE_BASELINE)).items():
        record = lab.played(**_settings(lab, "q_learning", {**variation, **runs}))
        if variation:
            carried = np.stack([stage.curves for stage in record.life()], axis=1)
            grid[f"Q-learning's {name}"] = Comparison.of(carried, evolved)
        afresh = np.stack([stage.curves for stage in record.stages if stage.condition == SCRATCH], axis=1)
        grid[f"Q-learning's {name}, afresh on each task"] = Comparison.of(afresh, evolved)
    return grid


def _means(comparison: Comparison) -> list[str]:
    lengths = comparison.alone, comparison.sampled, comparison.selected
    estimates = [mean_interval(table_columns(each)[-1]) for each in lengths]
    return [plus_minus(each, digits=1) for each in (*estimates, _mean_gain(comparison))]


def _write_lengths(page: Page, rows: list[list[str]]) -> None:
    page.table(["", "", *COLUMNS], rows, strong=[index for index, row in enumerate(rows) if "gain" in row[1]])


def _rows(basis: str, comparison: Comparison) -> list[list[str]]:
    rows = [
        [name, *(plus_minus(mean_interval(column), digits=2) for column in table_columns(lengths))]
        for name, lengths in zip(CURVE_NAMES, comparison[:3], strict=True)
    ]
    for when, lengths in (("before", comparison.sampled), ("after", comparison.selected)):
        rows.append([f"gain {when} selection, %", *(plus_minus(x, digits=1) for x in gains(comparison.alone, lengths))])
    return [[basis, *row] for row in rows]
