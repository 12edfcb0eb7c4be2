"""The ranking of a comparison in words and cells, for the terminal and the page alike."""

from collections import Counter
from collections.abc import Sequence

from neuroevo.reporting.statistics.collection import Entry
from neuroevo.reporting.statistics.comparison import Comparison, Standing
from neuroevo.reporting.statistics.differences import label, short_key, shown
from neuroevo.reporting.statistics.intervals import effect
from neuroevo.reporting.statistics.job_verdict import (
    FASTER,
    FEWEST_RUNS,
    HIGHER,
    LOWER,
    NO_LEARNING,
    SLOWER,
    TOO_FEW_RUNS,
)
from neuroevo.reporting.statistics.ranking import RANKINGS
from neuroevo.reporting.statistics.samples import PLANS
from neuroevo.reporting.wording import NOTHING, bracketed, counted, plus_minus

MAX_KEY_COLUMNS = 3
QUESTIONS = ("sooner", "higher")


def ranking_cells(comparison: Comparison, measures: Sequence[str]) -> tuple[list[str], list[list[list[str]]], int]:
    """The header, each section's rows, and how many of the columns are names. Unused measures are left out."""
    everyone = [row for section in comparison.sections for row in section.standings]
    keys = comparison.keys
    measures = [name for name in dict.fromkeys(measures) if any(_cell(row, name) != NOTHING for row in everyone)]
    measures = [name for name in measures if name not in keys]
    apart = 0 < len(keys) <= MAX_KEY_COLUMNS and all(row.name == label(row.entry, keys) for row in everyone)
    header = ["#", *([short_key(key, keys) for key in keys] if apart else ["job"])]
    sections = [
        [
            [
                str(row.rank or (NOTHING if row.entry.finished else "unfinished")),
                *([shown(row.entry.flat.get(key)) for key in keys] if apart else [row.name]),
                *(_cell(row, name) for name in measures),
            ]
            for row in section.standings
        ]
        for section in comparison.sections
    ]
    return [*header, *measures], sections, len(header)


def _cell(row: Standing, measure: str) -> str:
    if measure == "runs":
        return f"{len(row.scores['area']) if row.scores else row.entry.runs:,}"
    if measure == "effect size":
        return bracketed(row.gain.size) if row.gain else NOTHING
    return plus_minus(row.estimate(measure), signed=measure == "transfer", digits=3)


def findings(entry: Entry, question: str) -> str | None:
    """The answers of the entry's jobs to one of `QUESTIONS`, as their own tables give them."""
    return " | ".join(getattr(each.verdict, question).finding for each in entry.members if each.verdict) or None


def _tally(comparison: Comparison) -> list[str]:
    """Counts the jobs' own verdicts, which no other job in the folder changes."""
    verdicts = [each.verdict for entry in comparison.entries for each in entry.members if each.verdict]
    sooner = Counter(each.sooner.finding for each in verdicts)
    higher = Counter(each.higher.finding for each in verdicts)
    if not verdicts:
        return []
    tally = (
        f"Continual is faster than scratch in {sooner[FASTER]} of {counted(len(verdicts), 'jobs')} and slower in "
        f"{sooner[SLOWER]}; it ends higher in {higher[HIGHER]} and lower in {higher[LOWER]}."
    )
    if sooner[NO_LEARNING]:
        tally += f" In {sooner[NO_LEARNING]}, neither condition learns."
    if higher[TOO_FEW_RUNS]:
        tally += f" In {higher[TOO_FEW_RUNS]}, it takes more runs to tell."
    return [tally]


def answers(comparison: Comparison) -> list[str]:
    """Who leads, who gains most from an earlier task, and how often that helps at all."""
    found = []
    if comparison.overall or len(comparison.sections) == 1:
        ranked = [row for row in comparison.sections[0].standings if row.rank]
        scope = f" over all {len(comparison.problems)} {comparison.problem_noun}" if comparison.overall else ""
        for measure in dict.fromkeys([comparison.rank_by, "transfer"]):
            rivals = [row for row in ranked if _cell(row, measure) != NOTHING]
            if len(rivals) > 1:
                found.append(f"Highest {measure}{scope}: {_leader(rivals, measure)}")
    found += _tally(comparison)
    if comparison.unrivalled:
        found.append("A job whose optimum is unknown is ranked only beside another job on the same world and tasks.")
    elif not any(row.rank for row in comparison.standings.values()):
        found.append(f"No finished job has `{comparison.rank_by}`, so nothing is ranked.")
    return found


def _leader(rivals: list[Standing], measure: str) -> str:
    """The lead is tested against each rival, and corrected for all the pairs that could have been picked."""
    first, *others = sorted(rivals, key=lambda row: -row.estimate(measure).mean)
    ours, *theirs = (
        row.scores["area"] - row.scores["scratch"] if measure == "transfer" else row.scores[measure]
        for row in (first, *others)
    )
    pairs = len(rivals) * len(others) // 2
    close = [
        row
        for row, values in zip(others, theirs, strict=True)
        if min(len(ours), len(values)) < FEWEST_RUNS or not effect(values, ours, pairs).difference.low > 0
    ]
    lead = "clearly ahead of the rest"
    if close:
        lead = f"not clearly ahead of {close[0].name}" + f" and {len(close) - 1} more" * (len(close) > 1)
    return f"{first.name} ({_cell(first, measure)}), {lead}."


def key_to_the_ranking(comparison: Comparison) -> str:
    entries = comparison.entries
    exact = all(facts.optimal_fitness is not None for entry in entries for facts in entry.tasks)
    top = "the optimum" if exact else "the optimum or, where that is unknown, the highest that a job reached"
    key = [f"Ranked by the {RANKINGS[comparison.rank_by]}. A score is a fitness on a scale where 1 is {top}."]
    if comparison.comparisons:
        key.append("Area is that of continual, after the first task; transfer is its gain over scratch.")
    if any(entry.settings["method"].get("test_episodes") for entry in entries):
        key.append("A job with test episodes is judged by its solution's curve on those, and not its population's.")
    if any(comparison.by_steps(entry) for entry in entries):
        key.append("Jobs whose iterations differ in kind or cost are compared by environment steps.")
    if any(comparison.by_steps(entry) and entry.unit == PLANS for entry in entries):
        key.append("Planners read the world's model, and so take no steps.")
    if len(comparison.sections) < len(comparison.problems):
        key.append(
            "No two jobs solve the same problem, so each is on its own scale, and one without an optimum has no rank."
        )
    corrected = f", for transfer corrected for {comparison.comparisons} comparisons" * (comparison.comparisons > 1)
    return " ".join([*key, f"± is a 95% interval across runs{corrected}."])
