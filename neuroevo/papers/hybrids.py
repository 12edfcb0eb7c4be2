"""Kassahun & Sommer, section 5.2: what hybrids gain over learning alone, and which suits a changing world."""

import numpy as np

from neuroevo.papers.claims import KASSAHUN, Claim, is_less, is_more_in_pairs, spent_until_optimal
from neuroevo.papers.continual import CASES, DARWIN, LAMARCK, Q_LEARNING, Continual, Subject, compared, new_task
from neuroevo.papers.study import Lab, Study
from neuroevo.reporting.page import Page
from neuroevo.reporting.statistics import mean_interval
from neuroevo.reporting.wording import plus_minus

LIFE = 100  # generations
PERIODS = (100, 20, 5, 2)  # generations a task. A task's generation 0 breeds nothing, so 1 would stop evolution.
COUNTS = ("generations or episodes", "environment steps")


class Hybrids(Study):
    title = "Hybrids of learning and evolution"

    def __init__(self, lab: Lab, cases: Continual) -> None:
        self.sizes = lab.sizes
        self.until_optimal = {subject.name: _until_optimal(cases, subject) for subject in (Q_LEARNING, LAMARCK, DARWIN)}
        self.fitness = {
            period: [_lifetime_fitness(lab, subject, period) for subject in (LAMARCK, DARWIN)] for period in PERIODS
        }

    def claims(self) -> list[Claim]:
        alone = self.until_optimal[Q_LEARNING.name]
        beats = [
            is_less(
                f"{name} beats learning alone, counted in {count}",
                f"{KASSAHUN}, abstract and 5.2",
                f"{count.capitalize()} until optimal",
                (name, self.until_optimal[name][index]),
                (Q_LEARNING.name, alone[index]),
            )
            for name in (LAMARCK.name, DARWIN.name)
            for index, count in enumerate(COUNTS)
        ]
        return [
            *beats,
            self._suits(0, "a stable world", PERIODS[0]),
            self._suits(1, "a fast-changing world", PERIODS[-1]),
        ]

    def _suits(self, favoured: int, world: str, period: int) -> Claim:
        sides = list(zip((LAMARCK.name, DARWIN.name), self.fitness[period], strict=True))
        return is_more_in_pairs(
            f"{sides[favoured][0]} suits {world} better than {sides[1 - favoured][0]}",
            f"{KASSAHUN}, a conjecture in 5.2",
            f"Mean fitness with {period} generations a task",
            sides[favoured],
            sides[1 - favoured],
        )

    def write(self, page: Page) -> None:
        page.heading("Against learning alone", 3)
        rows = [[name, *(plus_minus(mean_interval(x)) for x in spent)] for name, spent in self.until_optimal.items()]
        page.table(["until first optimal", *COUNTS], rows)
        page.note(
            "On the new task, averaged over cases A, B and C and both conditions. One generation of a hybrid is 50 "
            "lives of 5 episodes, and all of its steps count. A run that never got there counts its whole task."
        )
        page.heading("In a changing world", 3)
        page.table(
            ["generations a task", "Lamarck", "Darwin", "Lamarck - Darwin"],
            [
                [
                    period,
                    f"{ours.mean():.3f}",
                    f"{theirs.mean():.3f}",
                    plus_minus(mean_interval(ours - theirs), signed=True),
                ]
                for period, (ours, theirs) in self.fitness.items()
            ],
        )
        page.note(
            f"The population's mean fitness over a continual life of {LIFE} generations. Both play the same "
            f"{self.sizes.sequences} sequences of random tasks, {self.sizes.runs_each} runs each, and the interval is "
            "across sequences."
        )


def _until_optimal(cases: Continual, subject: Subject) -> np.ndarray:
    """(2, runs): iterations and steps, through the first optimal iteration."""
    spent = []
    for case in CASES:
        record = cases.records[subject.name, case]
        for stage, first in zip(new_task(record), compared(record, "first_optimal"), strict=True):
            steps = np.minimum(spent_until_optimal(stage.curves, "env_steps"), stage.curves["env_steps"].sum(axis=1))
            spent.append([np.minimum(first + 1, stage.done), steps])
    return np.mean(spent, axis=0)


def _lifetime_fitness(lab: Lab, subject: Subject, period: int) -> np.ndarray:
    """One value a sequence of tasks."""
    settings = subject.lasting(period) | {"case": {"count": LIFE // period}, "runs": lab.sizes.runs_each}
    lives = (lab.lived(lab.job(**settings, seed=seed)) for seed in lab.seeds(lab.sizes.sequences))
    return np.array([curves["mean_fitness"].mean(dtype=np.float64) for curves in lives])
