"""What is compared: for each measure of a stage, one value a run, with the runs that never got there kept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neuroevo.experiments.levels import end_levels, fitness_curves
from neuroevo.experiments.life import forgetting
from neuroevo.experiments.measures import applicable_measures
from neuroevo.experiments.record import Record, Stage
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.tasks.curves import TEST_CURVES

PLANS = "plans"
AT_THE_END = "_at_end"  # after the name of a metric
LABELS = {
    "learning_time": "learning time",
    "first_optimal": "first optimal",
    "evaluations_to_solve": "evaluations to solve",
    "average_fitness": "average fitness",
    "average_best_fitness": "average best fitness",
    "end_fitness": "fitness at the end",
    "best_fitness": "best: fitness",
    "best_steps": "best: steps",
    "best_return": "best: return",
    "env_steps": "environment steps",
    "backups": "backups",
}
"""The measures of a job's table."""


class Sample(NamedTuple):
    values: np.ndarray  # float (runs,); a censored run counts all that the task allowed it
    reached: np.ndarray | None = None  # bool (runs,), for a measure that can be censored


Samples = dict[str, Sample]


def samples(record: Record, stage: Stage) -> Samples:
    """The measures that apply: those of results.json, and the others in `LABELS`, and `forgetting`."""
    curves, values = stage.played, applicable_measures(record, stage)
    found = {name: Sample(each) for name, each in values.items()}
    limits: dict[str, int | np.ndarray] = {
        "first_optimal": stage.done,
        "learning_time": stage.done,
        "evaluations_to_solve": curves["evaluations"].sum(axis=1, dtype=np.int64),
    }
    for name in limits.keys() & values.keys():
        reached = ~np.isnan(values[name])  # the others count at the limit, so the mean is a lower bound
        found[name] = Sample(np.where(reached, values[name], limits[name]), reached)
    fitness = fitness_curves(record, stage.task).of[stage.condition]
    found["average_fitness"] = Sample(fitness.mean(axis=1, dtype=np.float64))
    found["end_fitness"] = Sample(end_levels(fitness))
    backups = curves["backups"].sum(axis=1).astype(np.float64)
    if record.unit == PLANS:  # one plan has no curve, and takes no steps
        found = {name: sample for name, sample in found.items() if name.startswith("best_")}
    if record.unit == PLANS or backups.any():
        found["backups"] = Sample(backups)
    if (lost := forgetting(stage)) is not None:
        found["forgetting"] = Sample(lost)
    for name in sorted(stage.metrics.keys() - set(TEST_CURVES.values() if record.lifelong else ())):
        found[name + AT_THE_END] = Sample(last_known(stage.metrics[name]))
    return found


def last_known(metric: np.ndarray) -> np.ndarray:
    """(runs,) from (runs, iterations). A metric need not be given in every iteration."""
    return metric[np.arange(len(metric)), -1 - (~np.isnan(metric))[:, ::-1].argmax(axis=1)]


def labels(found: Samples) -> dict[str, str]:
    """`LABELS`, and one for each metric."""
    return LABELS | {name: f"last {name.removesuffix(AT_THE_END)}" for name in found if name.endswith(AT_THE_END)}


def played_stages(record: Record) -> list[Stage]:
    return [stage for stage in record.stages if stage.done]


def later_tasks(record: Record) -> list[int]:
    """Those that follow another task or job, and have been finished in all of the job's conditions."""
    finished = [stage for stage in record.stages if stage.finished and (stage.task or record.seeded)]
    return [stage.task for stage in finished if stage.condition == record.conditions(stage.task)[-1]]


def shared_names(parts: Sequence[Mapping[str, object]]) -> list[str]:
    return [name for name in parts[0] if all(name in part for part in parts)]


def averaged(tasks: Sequence[Samples]) -> Samples:
    """Each run's mean over several tasks. `reached` becomes the share of them on which it did."""
    return tasks[0] if len(tasks) == 1 else _combined(tasks, lambda values: np.mean(values, axis=0))


def pooled(jobs: Sequence[Samples]) -> Samples:
    """The runs of several jobs as one."""
    return _combined(jobs, np.concatenate)


def _combined(parts: Sequence[Samples], join: Callable[..., np.ndarray]) -> Samples:
    combined = {}
    for name in shared_names(parts):
        values, flags = zip(*(part[name] for part in parts), strict=True)
        combined[name] = Sample(join(values), None if flags[0] is None else join(flags))
    return combined


def summary_cells(found: Samples) -> dict[str, float | None]:
    """NAME, NAME_low and NAME_high for each measure; NAME_reached, a share, if it can be censored; and
    NAME_left_out, the runs that are no part of the mean because they are not finite, if there are any.
    """
    cells: dict[str, float | None] = {}
    for name, sample in found.items():
        cells |= estimate_cells(name, mean_interval(sample.values))
        if sample.reached is not None:
            cells[f"{name}_reached"] = float(sample.reached.mean())
        if left_out := int((~np.isfinite(sample.values)).sum()):
            cells[f"{name}_left_out"] = left_out
    return cells


def estimate_cells(name: str, estimate: Iterable[float]) -> dict[str, float | None]:
    keys = name, f"{name}_low", f"{name}_high"
    return {key: float(value) if np.isfinite(value) else None for key, value in zip(keys, estimate, strict=True)}


def success_flag(record: Record) -> str | None:
    """The field of the curves that tells whether a run has got there, if one does on every task."""
    if all(facts.knows_optimal for facts in record.tasks):
        return "optimal"
    return "solved" if all(facts.knows_solved for facts in record.tasks) else None
