"""The measures of the continual life as a whole, after Nisioti et al.: one value a run, NaN where none applies.

A *phase* is one task of the case, in the continual condition. Phases whose tasks are equal share a *distinct task*.
"""

from collections.abc import Iterable

import numpy as np

from neuroevo.experiments import levels
from neuroevo.experiments.record import CHANGE_KEYS, CONTINUAL, SCRATCH, Record, Stage
from neuroevo.tasks.curves import TEST_CURVES


def life_measures(record: Record) -> dict[str, np.ndarray]:
    """Each measure as float64 (runs,), for a finished job."""
    phases = record.life()
    compared = [each for phase in phases if (each := _against_a_fresh_start(record, phase))]
    parts: dict[str, Iterable[np.ndarray | None]] = {
        "learning_accuracy": (None if phase.scores is None else phase.scores[0] for phase in phases),
        "forgetting": map(forgetting, phases),
        "zero_shot": (phase.zero_shot for phase in phases),
        "cumulative": [_time_average(life_curve(record))] if phases else [],
        "forward_transfer": (_area(continual) - _area(fresh) for continual, fresh, _ in compared),
        "recovery_time": (_recovery_time(*each) for each in compared),
    }
    for kind in tested_solutions(record):
        parts[f"cumulative_{kind}"] = [_time_average(life_curve(record, kind))]
    if any(phase.dormant_share is not None for phase in phases):
        parts["dormant_share"] = (phase.dormant_share for phase in phases)
    return {name: _mean(values, record.runs) for name, values in parts.items()}


def tested_solutions(record: Record) -> list[str]:
    """Of "best" and "centre", those that have played fresh episodes in each generation of the life."""
    phases = [phase for phase in record.life() if phase.done] if record.settings["method"].get("test_episodes") else []
    return [kind for kind, name in TEST_CURVES.items() if phases and all(name in phase.metrics for phase in phases)]


def life_curve(record: Record, solution: str | None = None) -> np.ndarray:
    """(runs, iterations played): the `stage_curve` of each phase in turn."""
    return np.concatenate([stage_curve(record, phase, solution) for phase in record.life() if phase.done], axis=1)


def stage_curve(record: Record, stage: Stage, solution: str | None = None) -> np.ndarray:
    """A solution's fitness on test episodes, by default that of `method.solution`. Without them, the mean fitness."""
    if record.settings["method"].get("test_episodes"):
        return stage.columns[TEST_CURVES[solution or record.settings["method"]["solution"]]]
    return levels.fitness_curves(record, stage.task).of[stage.condition]


def _against_a_fresh_start(record: Record, phase: Stage) -> tuple[np.ndarray, np.ndarray, float | None] | None:
    """The phase's curve, that of a fresh start, and the level of no learning if the curves show any.

    Where scratch was not played, a job with test episodes takes its first phase, as the benchmark does.
    """
    is_tested, fresh = record.settings["method"].get("test_episodes"), record.stage(phase.task, SCRATCH)
    if fresh is None and is_tested and not record.seeded and _is_like_the_first(record, phase.task):
        fresh = record.stages[0]
    if fresh is None or phase.condition != CONTINUAL:
        return None
    continual, scratch = (stage_curve(record, stage) for stage in (phase, fresh))
    # The best of a random population may be good already, so the mean shows where learning starts, and may alone rise.
    means = [levels.fitness_curves(record, stage.task).of[stage.condition] for stage in (phase, fresh)]
    pairs = [means, (continual, scratch)] if is_tested else [means]
    learns = any(levels.rises(first) or levels.learns(later, first) for later, first in pairs)
    return continual, scratch, levels.start_level(means[1]) if learns else None


def _is_like_the_first(record: Record, task: int) -> bool:
    """Whether it has the first task's world and length. Another might score on another scale."""
    tasks = record.settings["case"]["tasks"]
    first, later = ({key: x for key, x in tasks[index].items() if key not in CHANGE_KEYS} for index in (0, task))
    return first == later


def forgetting(phase: Stage) -> np.ndarray | None:
    """(runs,): the fitness that a phase's task has lost once it is left. None if the life has not left it."""
    if phase.scores is None or phase.after_leaving is None:
        return None
    with np.errstate(invalid="ignore"):
        return np.where(phase.scores[0] == phase.after_leaving, 0.0, phase.scores[0] - phase.after_leaving)


def _area(curve: np.ndarray) -> np.ndarray:
    return curve.mean(axis=1, dtype=np.float64)


def _time_average(curve: np.ndarray) -> np.ndarray:
    length = curve.shape[1]
    return np.trapezoid(curve.astype(np.float64), axis=1) / (length - 1) if length > 1 else _area(curve)


def _recovery_time(continual: np.ndarray, fresh: np.ndarray, start: float | None) -> np.ndarray | None:
    """The iterations until 80% of the way from `start` to the better of the two plateaus, or else all of them."""
    top = max(map(levels.plateau, (fresh, continual)))
    if start is None or not top > start:
        return None
    times = levels.time_to_reach(continual, start + levels.PLATEAU_SHARE * (top - start), start)
    return np.nan_to_num(times, nan=continual.shape[1])


def _mean(phases: Iterable[np.ndarray | None], runs: int) -> np.ndarray:
    known = [values for values in phases if values is not None]
    with np.errstate(invalid="ignore"):
        return np.array(known, np.float64).mean(axis=0) if known else np.full(runs, np.nan)
