"""summary.csv and runs.csv."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from neuroevo.core.files import replacing
from neuroevo.experiments.record import CONTINUAL, SCRATCH
from neuroevo.reporting.pages.tables import optimum_cells
from neuroevo.reporting.pages.verdicts import QUESTIONS, findings
from neuroevo.reporting.statistics.collection import Entry
from neuroevo.reporting.statistics.comparison import Comparison
from neuroevo.reporting.statistics.differences import differing_keys
from neuroevo.reporting.statistics.intervals import effect
from neuroevo.reporting.statistics.samples import Sample, Samples, estimate_cells, summary_cells

OPENING = b'"job","folder","seed"'
FORMULA_SIGNS = ("=", "+", "-", "@")
SCORE_COLUMNS = {
    "area": "area",
    "final": "final_score",
    "best": "best_score",
    "solved": "solved_area",
    "forgetting": "forgetting_score",
}


def write_summary(path: Path, comparison: Comparison) -> None:
    keys = _setting_keys(comparison)
    pairs = sum(
        (task, SCRATCH) in of for of in comparison.task_scores.values() for task, name in of if name == CONTINUAL
    )
    comparisons = pairs + sum(row.gain is not None for row in comparison.overall)
    rows = [
        {"job": job, "folder": entry.folders, "seed": _seeds(entry)} | {key: entry.flat.get(key) for key in keys} | row
        for job, entry in enumerate(comparison.entries, 1)
        for row in _summary_rows(comparison, entry, comparisons)
    ]
    header = list(dict.fromkeys(itertools.chain(["job", "folder", "seed"], *rows)))
    _write(path, header, ([_as_text(row.get(name)) for name in header] for row in rows))


def _summary_rows(comparison: Comparison, entry: Entry, comparisons: int) -> Iterator[dict[str, object]]:
    scores = comparison.task_scores[entry]
    for (task, condition), stage in entry.stages.items():
        row: dict[str, object] = {
            "task": task + 1,
            "condition": condition,
            "status": "finished" if entry.finished else "unfinished",
            "rank": comparison.standings[entry].rank,
            **{question: findings(entry, question) for question in QUESTIONS},
            "runs": entry.runs,
            "unit": entry.unit,
            "iterations": stage.fitness.shape[1],
            "area_over": "env_steps" if comparison.by_steps(entry) else entry.unit,
        }
        row |= optimum_cells(entry.tasks[task]) | summary_cells(_measures(comparison, entry, task, condition))
        if condition == CONTINUAL and {(task, SCRATCH), (task, CONTINUAL)} <= scores.keys():
            gain = effect(scores[task, SCRATCH]["area"], scores[task, CONTINUAL]["area"], comparisons)
            row |= estimate_cells("transfer", gain.difference) | estimate_cells("effect_size", gain.size)
            row["comparisons"] = comparisons
        yield row


def write_runs(path: Path, comparison: Comparison) -> None:
    keys = _setting_keys(comparison)
    columns = {
        (job, entry, task, condition): _run_columns(_measures(comparison, entry, task, condition))
        for job, entry in enumerate(comparison.entries, 1)
        for task, condition in entry.stages
    }
    names = list(dict.fromkeys(itertools.chain(*columns.values())))

    def rows() -> Iterator[list[object]]:
        for (job, entry, task, condition), found in columns.items():
            values = zip(
                *(_listed(found[name]) if name in found else [None] * entry.runs for name in names), strict=True
            )
            for folder, seed, runs, *_ in entry.members:
                settings = [entry.flat.get(key) for key in keys]
                shared = [_as_text(cell) for cell in (job, folder, seed, *settings, task + 1, condition)]
                yield from ([*shared, run, *next(values)] for run in range(runs))

    _write(path, ["job", "folder", "seed", *keys, "task", "condition", "run", *names], rows())


def _measures(comparison: Comparison, entry: Entry, task: int, condition: str) -> Samples:
    scores = comparison.task_scores[entry].get((task, condition), {})
    scaled = {column: Sample(scores[name]) for name, column in SCORE_COLUMNS.items() if name in scores}
    return scaled | entry.stages[task, condition].samples


def _run_columns(found: Samples) -> dict[str, np.ndarray]:
    columns = {}
    for name, sample in found.items():
        columns[name] = sample.values
        if sample.reached is not None:
            columns[f"{name}_reached"] = sample.reached
    return columns


def _listed(values: np.ndarray) -> list[float | None]:
    if np.isfinite(values).all() and (np.abs(values) < 2**53).all() and not (values % 1).any():
        return values.astype(np.int64).tolist()
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _setting_keys(comparison: Comparison) -> list[str]:
    return [key for key in differing_keys(comparison.entries) if key != "runs"]


def _seeds(entry: Entry) -> int | str:
    seeds = [member.seed for member in entry.members]
    return seeds[0] if len(seeds) == 1 else " | ".join(map(str, seeds))


def _as_text(cell: object) -> object:
    """A spreadsheet takes text that starts like a formula for one, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_SIGNS) else cell


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as file, io.TextIOWrapper(file, "utf-8", "replace", newline="") as text:
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_as_text, header))
        writer.writerows(rows)
