"""Kassahun & Sommer, chapters 3 to 6: is continual learning faster than learning from scratch?"""

import itertools
from collections.abc import Mapping

from neuroevo.experiments import catalog
from neuroevo.experiments.levels import PLATEAU_SHARE, plateau
from neuroevo.experiments.record import Record
from neuroevo.papers.case_figures import draw_population, draw_q_learning
from neuroevo.papers.claims import KASSAHUN, Claim, above, all_of, is_less, with_variants
from neuroevo.papers.study import Lab, Study
from neuroevo.papers.subjects import (
    CASES,
    JORDAN,
    MLP,
    Q_LEARNING,
    SUBJECTS,
    CaseResult,
    Subject,
    new_curves,
    other_times,
)
from neuroevo.papers.variations import Variation, label, varied
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.statistics.intervals import effect, mean_interval, share_interval
from neuroevo.reporting.wording import bracketed, interval, percentage, rounded

NEARLY_ALL = 0.95
COMPARISONS = len(SUBJECTS) * len(CASES)

Results = Mapping[str, CaseResult]
"""Of one subject, by case."""


class Continual(Study):
    """`records`, `results` and `grids` are keyed by the subject's name; a grid then by what was changed."""

    title = "Continual learning against learning from scratch"

    def __init__(self, lab: Lab) -> None:
        self.sizes = lab.sizes
        self.records = {each.name: _play(lab, each.lasting(lab.sizes.generations)) for each in SUBJECTS}
        self.results = {each.name: _results(each, self.records[each.name]) for each in SUBJECTS}
        self.grids = {each.name: _play_grid(lab, each) for each in SUBJECTS}

    def claims(self) -> list[Claim]:
        return [claim for subject in SUBJECTS for claim in (*self._on_time(subject), self._on_relearning(subject))]

    def _other_results(self, subject: Subject) -> dict[str, Results]:
        """Under the grid's settings, and under other readings of the learning time."""
        readings = {case: other_times(subject, record) for case, record in self.records[subject.name].items()}
        return self.grids[subject.name] | {
            name: {case: readings[case][name] for case in CASES} for name in readings[CASES[0]]
        }

    def _on_time(self, subject: Subject) -> list[Claim]:
        def judged(results: Results) -> list[Claim]:
            return [*(is_faster(subject, case, results[case]) for case in CASES), follows_overlap(subject, results)]

        others = {name: judged(results) for name, results in self._other_results(subject).items()}
        return with_variants(judged(self.results[subject.name]), others)

    def _on_relearning(self, subject: Subject) -> Claim:
        others = {name: [_is_optimal_at_once(subject, each["A"])] for name, each in self.grids[subject.name].items()}
        others["judged by the mean fitness"] = [_starts_on_plateau(subject, self.records[subject.name]["A"])]
        return with_variants([_is_optimal_at_once(subject, self.results[subject.name]["A"])], others)[0]

    def write(self, page: Page) -> None:
        page.paragraph(
            "Each case has an earlier task and a new one. In A the new path lies within the old one, in B they share "
            "some states, and in C none. The paper gives curves and no numbers. It says that continual is faster in "
            "every cell of this table, and the faster the more states are shared."
        )
        cases = [f"case {case}" for case in CASES]
        rows = [
            [each.name, self.results[each.name]["A"].time_unit.lower(), *_cells(each, self.results[each.name])]
            for each in SUBJECTS
        ]
        page.table(["scratch → continual", "measure", *cases], rows)
        page.note(
            f"Learning time is the first generation at which a run's mean fitness reaches {PLATEAU_SHARE:.0%} of the "
            "scratch plateau. The paper defines none for Q-learning, and we take the area under its curves, which is "
            f"the steps in all episodes. The intervals behind these {COMPARISONS} verdicts are widened, so that they "
            "hold together. Case A's new path is also the shortest, with 3 steps against 5."
        )
        for number, (case, record) in enumerate(self.records[Q_LEARNING.name].items(), 1):
            draw_q_learning(page, f"3.{number}", case, record)
        for subject in SUBJECTS[1:]:
            draw_population(page, subject, self.records[subject.name])
        page.heading("With other values for what the paper leaves out", 3)
        page.paragraph(
            "Each row changes one of our choices, and is bold where that decides a case otherwise. Where a setting "
            f"changes, a population has {self.sizes.smaller.runs:,} runs and {self.sizes.smaller.generations} "
            "generations on the new task, so more verdicts are undecided."
        )
        for subject in SUBJECTS:
            results = {"our choices": self.results[subject.name]} | self._other_results(subject)
            flips = {flip.setting for claim in self._on_time(subject)[: len(CASES)] for flip in claim.flips}
            rows = [[name, *_cells(subject, each)] for name, each in results.items()]
            strong = [index for index, name in enumerate(results) if name in flips]
            page.table([f"{subject.name}, scratch → continual", *cases], rows, strong=strong)


def _play(lab: Lab, settings: Mapping[str, object], new_task: Mapping[str, int] | None = None) -> dict[str, Record]:
    """Each case, with `new_task` added to its second task."""
    records = {}
    for case, seed in zip(CASES, lab.seeds(len(CASES)), strict=True):
        earlier, new = catalog.spec("case", case)["tasks"]
        records[case] = lab.played(**settings, case=[earlier, new | dict(new_task or {})], seed=seed)
    return records


def _results(subject: Subject, records: Mapping[str, Record]) -> Results:
    return {case: CaseResult.of(subject, record) for case, record in records.items()}


def _play_grid(lab: Lab, subject: Subject) -> dict[str, Results]:
    """Q-learning costs so little that it plays its whole grid, at the full size."""
    settings = subject.lasting(lab.sizes.generations)
    if subject.alone:
        return {label(each): _results(subject, _play(lab, varied(settings, each))) for each in subject.grid}

    def played(variation: Variation) -> dict[str, Record]:
        fewer_runs = varied(settings, variation) | {"runs": lab.sizes.smaller.runs}
        return _play(lab, fewer_runs, {"generations": lab.sizes.smaller.generations})

    return {name: _results(subject, played(variation)) for name, variation in lab.tried(subject.grid).items()}


def is_faster(subject: Subject, case: str, result: CaseResult) -> Claim:
    """Chapter 6 says it of all agents, which settles the sentence in 4.2.2 that has it the wrong way round."""
    scratch, continual = result.time
    return is_less(
        f"{subject.name}, case {case}: continual is faster than scratch",
        f"{KASSAHUN}, {subject.section} and 6",
        result.time_unit,
        ("continual", continual),
        ("scratch", scratch),
        comparisons=COMPARISONS,
    )


def follows_overlap(subject: Subject, results: Results) -> Claim:
    """Chapter 6: "the more states the two policies have in common, the shorter will be the time"."""
    times = {case: results[case].time[1] for case in CASES}
    rises = [effect(*pair, COMPARISONS).difference for pair in itertools.pairwise(times.values())]
    means = ", ".join(f"{case} {rounded(mean_interval(time))}" for case, time in times.items())
    return Claim(
        f"{subject.name}: the more states a case shares, the shorter the continual time",
        f"{KASSAHUN}, {'3.4 and ' * subject.alone}6",
        all_of(map(above, rises)),
        f"{results['A'].time_unit}, continual: {means}; rises of {' and '.join(map(interval, rises))}.",
    )


def _needs_no_relearning(subject: Subject, verdict: str, evidence: str) -> Claim:
    section = JORDAN.section if subject is MLP else subject.section  # where the paper says it of both
    return Claim(f"{subject.name}, case A: nothing needs relearning", f"{KASSAHUN}, {section}", verdict, evidence)


def _is_optimal_at_once(subject: Subject, result: CaseResult) -> Claim:
    scratch, continual = map(share_interval, result.optimal_at_once)
    when = "after the first episode" if subject.alone else "in generation 0"
    evidence = (
        f"Runs that are optimal {when}: continual {percentage(continual)}, scratch {percentage(scratch)}; "
        f"we ask for over {NEARLY_ALL:.0%}."
    )
    return _needs_no_relearning(subject, above(continual, NEARLY_ALL), evidence)


def _starts_on_plateau(subject: Subject, record: Record) -> Claim:
    """A stricter reading: not only the best individual, but the paper's curve itself starts where it will end."""
    fitness = new_curves(record, "mean_fitness")
    start = mean_interval(fitness[1, :, 0] / plateau(fitness[0]))
    evidence = f"Continual starts at {bracketed(start)} of the scratch plateau; we ask for over {PLATEAU_SHARE}."
    return _needs_no_relearning(subject, above(start, PLATEAU_SHARE), evidence)


def _cells(subject: Subject, results: Results) -> list[str]:
    return [
        " → ".join(rounded(mean_interval(time)) for time in result.time)
        + f" ({is_faster(subject, case, result).verdict})"
        for case, result in results.items()
    ]
