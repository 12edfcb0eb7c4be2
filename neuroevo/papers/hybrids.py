"""Kassahun & Sommer, section 5.2: what hybrids gain over learning alone, and which suits a changing world."""

from collections.abc import Mapping

import numpy as np

from neuroevo.papers.claims import KASSAHUN, OURS, Claim, is_less, is_more_in_pairs, with_variants
from neuroevo.papers.continual import Continual, Results
from neuroevo.papers.study import Lab, Sizes, Study
from neuroevo.papers.subjects import DARWIN, LAMARCK, Q_LEARNING, Subject
from neuroevo.papers.variations import HYBRIDS, Variation, varied
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.wording import plus_minus

LIFE = 100  # generations
# Generations a task. A task's generation 0 breeds nothing, so 1 would stop evolution.
STABLE, FAIRLY_STABLE, FAIRLY_FAST, FAST = PERIODS = (100, 20, 5, 2)
PAPERS_COUNT, OUR_COUNT = "generations or episodes", "environment steps"
STRATEGIES = (LAMARCK, DARWIN)

Fitness = Mapping[str, np.ndarray]
"""Of each strategy, one value a sequence of tasks."""


class Hybrids(Study):
    title = "Hybrids of learning and evolution"

    def __init__(self, lab: Lab, cases: Continual) -> None:
        self.sizes, self.cases = lab.sizes, cases
        self.fitness = {period: _lives(lab, lab.sizes, period, {}) for period in PERIODS}
        self.grid = {
            name: {period: _lives(lab, lab.sizes.smaller, period, variation) for period in (STABLE, FAST)}
            for name, variation in lab.tried(HYBRIDS).items()
        }

    def claims(self) -> list[Claim]:
        alone = self.cases.results[Q_LEARNING.name]
        in_steps = [_beats(each, self.cases.results[each.name], alone, OUR_COUNT) for each in STRATEGIES]
        return [*map(self._on_learning_alone, STRATEGIES), *self._on_change(), *in_steps]

    def _on_learning_alone(self, subject: Subject) -> Claim:
        hybrid, alone = self.cases.results[subject.name], self.cases.results[Q_LEARNING.name]
        sides = {name: (each, alone) for name, each in self.cases.grids[subject.name].items()}
        sides |= {f"Q-learning's {name}": (hybrid, each) for name, each in self.cases.grids[Q_LEARNING.name].items()}
        others = {name: [_beats(subject, *pair, PAPERS_COUNT)] for name, pair in sides.items()}
        return with_variants([_beats(subject, hybrid, alone, PAPERS_COUNT)], others)[0]

    def _on_change(self) -> list[Claim]:
        others = {name: _suits(fitness, STABLE, FAST) for name, fitness in self.grid.items()}
        others["a milder contrast of stable and fast"] = _suits(self.fitness, FAIRLY_STABLE, FAIRLY_FAST)
        return with_variants(_suits(self.fitness, STABLE, FAST), others)

    def write(self, page: Page) -> None:
        page.heading("Against learning alone", 3)
        rows = [
            [each.name, *(plus_minus(mean_interval(x)) for x in _until_optimal(self.cases.results[each.name]).values())]
            for each in (Q_LEARNING, *STRATEGIES)
        ]
        page.table(["until first optimal", PAPERS_COUNT, f"{OUR_COUNT} (our comparison)"], rows)
        page.note(
            "On the new task, averaged over cases A, B and C and both conditions. The paper's figures count "
            "generations and episodes, and it grants that a hybrid costs much more: one generation is 50 lives of 5 "
            "episodes. A run that never got there counts its whole task."
        )
        page.heading("In a changing world", 3)
        page.paragraph(
            "The paper offers as a belief, and does not test, that Lamarck's strategy suits a stable world and "
            "Darwin's a fast-changing one. The experiment is ours."
        )
        rows = [
            [str(period), *(f"{values.mean():.3f}" for values in fitness.values()), _lead(fitness)]
            for period, fitness in self.fitness.items()
        ]
        page.table(["generations a task", "Lamarck", "Darwin", "Lamarck - Darwin"], rows)
        page.note(
            f"The population's mean fitness over a continual life of {LIFE} generations. Both play the same "
            f"{self.sizes.sequences} sequences of random tasks, {self.sizes.runs_each} runs each, and the interval is "
            f"across sequences. Each row below changes one of our choices, on {self.sizes.smaller.sequences} sequences "
            f"of {self.sizes.smaller.runs_each} runs."
        )
        page.table(
            ["Lamarck - Darwin", *(f"{period} generations a task" for period in (STABLE, FAST))],
            [[name, *map(_lead, fitness.values())] for name, fitness in self.grid.items()],
        )


def _until_optimal(results: Results) -> dict[str, np.ndarray]:
    """Each run's mean over the cases and both conditions."""
    return {
        PAPERS_COUNT: np.mean([each.iterations_to_optimal for each in results.values()], axis=(0, 1)),
        OUR_COUNT: np.mean([each.steps_to_optimal for each in results.values()], axis=(0, 1)),
    }


def _beats(subject: Subject, hybrid: Results, alone: Results, count: str) -> Claim:
    return is_less(
        f"{subject.name} beats learning alone, counted in {count}",
        f"{KASSAHUN}, abstract and 5.2" if count == PAPERS_COUNT else OURS,
        f"{count.capitalize()} until optimal",
        (subject.name, _until_optimal(hybrid)[count]),
        (Q_LEARNING.name, _until_optimal(alone)[count]),
    )


def _suits(fitness: Mapping[int, Fitness], stable: int, fast: int) -> list[Claim]:
    beliefs = (LAMARCK.name, DARWIN.name, "stable", stable), (DARWIN.name, LAMARCK.name, "fast-changing", fast)
    return [
        is_more_in_pairs(
            f"{favoured} suits a {world} world better than {other}",
            f"{KASSAHUN}, an untested belief in 5.2",
            f"Mean fitness with {period} generations a task",
            (favoured, fitness[period][favoured]),
            (other, fitness[period][other]),
        )
        for favoured, other, world, period in beliefs
    ]


def _lead(fitness: Fitness) -> str:
    return plus_minus(mean_interval(fitness[LAMARCK.name] - fitness[DARWIN.name]), signed=True)


def _lives(lab: Lab, sizes: Sizes, period: int, changes: Variation) -> Fitness:
    """The mean fitness over a life whose task changes every `period` generations."""

    def lived(settings: Mapping[str, object], seed: int) -> float:
        curves = lab.lived(**varied(settings, changes), case={"count": LIFE // period}, runs=sizes.runs_each, seed=seed)
        return curves["mean_fitness"].mean(dtype=np.float64)

    seeds = lab.seeds(sizes.sequences)
    return {each.name: np.array([lived(each.lasting(period), seed) for seed in seeds]) for each in STRATEGIES}
