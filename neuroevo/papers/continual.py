"""Kassahun & Sommer, chapters 3 to 5: is continual learning faster than learning from scratch?"""

from typing import Any, NamedTuple

import numpy as np

from neuroevo.experiments.record import CONDITIONS, Record, Stage
from neuroevo.papers.claims import KASSAHUN, Claim, above, is_less
from neuroevo.papers.study import Lab, Study
from neuroevo.reporting import drawing
from neuroevo.reporting.page import Page
from neuroevo.reporting.samples import samples
from neuroevo.reporting.statistics import mean_interval, share_interval
from neuroevo.reporting.wording import percentage, rounded

CASES = ("A", "B", "C")
ACTIONS = ("left", "right", "forward")
NEARLY_ALL = 0.95


class Subject(NamedTuple):
    """One of the paper's six kinds of agent."""

    name: str
    settings: dict[str, Any]
    section: str
    figure: str = ""

    @property
    def alone(self) -> bool:
        return self.settings["method"] == "q_learning"

    @property
    def measure(self) -> str:
        return "env_steps" if self.alone else "learning_time"

    @property
    def measure_words(self) -> str:
        return "Steps in all episodes" if self.alone else "Learning time in generations"

    def lasting(self, length: int) -> dict[str, Any]:
        return self.settings | {"episodes" if self.alone else "generations": length}


Q_LEARNING = Subject("Q-learning", {"method": "q_learning"}, "3.4")
MLP = Subject("MLP", {"method": "ga", "net": "mlp"}, "4.2.1", "4.3")
JORDAN = Subject("Jordan", {"method": "ga", "net": "jordan"}, "4.2.2", "4.5")
ELMAN = Subject("Elman", {"method": "ga", "net": "elman"}, "4.2.3", "4.7")
LAMARCK = Subject("Lamarck", {"method": "lamarck"}, "5.2", "5.2")
DARWIN = Subject("Darwin", {"method": "darwin"}, "5.2", "5.3")
SUBJECTS = (Q_LEARNING, MLP, JORDAN, ELMAN, LAMARCK, DARWIN)


def new_task(record: Record) -> list[Stage]:
    """The second task's stages: scratch, then continual."""
    return record.stages[1:]


def compared(record: Record, measure: str) -> list[np.ndarray]:
    """Each run's measure on the new task, from scratch and continual. A run that never got there counts in full."""
    return [samples(record, stage)[measure].values for stage in new_task(record)]


class Continual(Study):
    title = "Continual learning against learning from scratch"

    def __init__(self, lab: Lab) -> None:
        self.records = {
            (subject.name, case): lab.played(**subject.lasting(lab.sizes.generations), case=case, seed=seed)
            for subject in SUBJECTS
            for case, seed in zip(CASES, lab.seeds(len(CASES)), strict=True)
        }

    def claims(self) -> list[Claim]:
        return [self._is_faster(subject, case) for subject in SUBJECTS for case in CASES] + [
            self._needs_no_relearning(subject) for subject in SUBJECTS
        ]

    def _is_faster(self, subject: Subject, case: str) -> Claim:
        scratch, continual = compared(self.records[subject.name, case], subject.measure)
        return is_less(
            f"{subject.name}, case {case}: continual is faster than scratch",
            f"{KASSAHUN}, {subject.section}",
            subject.measure_words,
            ("continual", continual),
            ("scratch", scratch),
            comparisons=len(self.records),
        )

    def _needs_no_relearning(self, subject: Subject) -> Claim:
        stages = new_task(self.records[subject.name, "A"])
        scratch, continual = (share_interval(stage.curves["optimal"][:, 0]) for stage in stages)
        when = "after the first episode" if subject.alone else "in generation 0"
        return Claim(
            f"{subject.name}, case A: nothing needs relearning",
            f"{KASSAHUN}, {subject.section}",
            above(continual, NEARLY_ALL),
            f"Runs that are optimal {when}: continual {percentage(continual)}, scratch {percentage(scratch)}; "
            f"we ask for over {NEARLY_ALL:.0%}.",
        )

    def write(self, page: Page) -> None:
        page.paragraph(
            "Each case has an earlier task and a new one. In A the new path lies within the old one, in B they share "
            "some states, and in C none. The paper gives curves and no numbers, and says that continual is faster in "
            "every cell of this table."
        )
        header = ["scratch → continual", "measure", *(f"case {case}" for case in CASES)]
        page.table(header, map(self._row, SUBJECTS))
        page.note(
            "Learning time is the first generation at which a run's mean fitness reaches 80% of the scratch plateau. "
            f"The intervals behind these {len(self.records)} verdicts are widened, so that they hold together."
        )
        for number, case in enumerate(CASES, 1):
            self._draw_q_learning(page, f"3.{number}", case)
        for subject in SUBJECTS[1:]:
            self._draw_population(page, subject)

    def _row(self, subject: Subject) -> list[str]:
        def cell(case: str) -> str:
            means = map(mean_interval, compared(self.records[subject.name, case], subject.measure))
            return " → ".join(map(rounded, means)) + f" ({self._is_faster(subject, case).verdict})"

        return [subject.name, subject.measure_words.lower(), *map(cell, CASES)]

    def _draw_q_learning(self, page: Page, number: str, case: str) -> None:
        record = self.records[Q_LEARNING.name, case]
        figure, ((steps, *tables),) = drawing.panels(1, 3, size=(2.9, 1.9), top=0.6)
        lines = _overlay(steps, record, "mean_steps", record.tasks[1].optimal_steps)
        longest = max(line.get_ydata().max() for line in lines[:2])
        drawing.logarithmic(steps, "y", 2, 1.2 * longest)
        drawing.name_axes(steps, "episode (log scale)", "steps", f"Case {case}")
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

    def _draw_population(self, page: Page, subject: Subject) -> None:
        figure, (row,) = drawing.panels(1, len(CASES), size=(2.9, 1.9), top=0.6)
        for axes, case in zip(row, CASES, strict=True):
            record = self.records[subject.name, case]
            lines = _overlay(axes, record, "mean_fitness", record.tasks[1].optimal_fitness)
            axes.set_ylim(0, 0.55)
            drawing.name_axes(axes, "generation (log scale)", "mean fitness", f"Case {case}")
        drawing.legend(figure, lines, [*CONDITIONS, "optimum"])
        page.figure(figure, f"Figure {subject.figure}. {subject.name} on the new task of each case.")


def _overlay(axes: Any, record: Record, field: str, optimum: float | None) -> list[Any]:
    lines = [
        drawing.band(axes, *drawing.curve(stage.curves[field]), drawing.COLOURS[stage.condition])
        for stage in new_task(record)
    ]
    drawing.logarithmic(axes, "x", 0, record.tasks[1].length)
    return [*lines, axes.axhline(optimum, **drawing.OPTIMUM_STYLE)]
