"""The measures of the continual life as a whole, after Nisioti et al.: one value a run, NaN where none applies.

A *phase* is one task of the case, in the continual condition. Phases whose tasks are equal share a *distinct task*.
"""

from collections.abc import Iterable

import numpy as np

from neuroevo.experiments import levels
from neuroevo.experiments.record import CONTINUAL, SCRATCH, Record, Stage


def life_measures(record: Record) -> dict[str, np.ndarray]:
    """Each measure as float64 (runs,), for a finished job."""
    phases = record.life()
    curves = [levels.fitness_curves(record, phase.task).of for phase in phases]
    compared = [each for each in curves if len(each) > 1]
    whole_life = [each[phase.condition] for each, phase in zip(curves, phases, strict=True)]
    parts: dict[str, Iterable[np.ndarray | None]] = {
        "learning_accuracy": (None if phase.scores is None else phase.scores[0] for phase in phases),
        "forgetting": map(forgetting, phases),
        "zero_shot": (phase.zero_shot for phase in phases),
        "cumulative": [_time_average(np.concatenate(whole_life, axis=1))] if phases else [],
        "forward_transfer": (_area(each[CONTINUAL]) - _area(each[SCRATCH]) for each in compared),
        "recovery_time": (_recovery_time(each[CONTINUAL], each[SCRATCH]) for each in compared),
    }
    return {name: _mean(values, record.runs) for name, values in parts.items()}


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


def _recovery_time(continual: np.ndarray, scratch: np.ndarray) -> np.ndarray | None:
    """The iterations until 80% of the way from a fresh start to the better condition's plateau, or else all of them."""
    start, top = levels.start_level(scratch), max(map(levels.plateau, (scratch, continual)))
    if top <= start or not (levels.rises(scratch) or levels.learns(continual, scratch)):
        return None
    times = levels.time_to_reach(continual, start + levels.PLATEAU_SHARE * (top - start), start)
    return np.nan_to_num(times, nan=continual.shape[1])


def _mean(phases: Iterable[np.ndarray | None], runs: int) -> np.ndarray:
    known = [values for values in phases if values is not None]
    with np.errstate(invalid="ignore"):
        return np.array(known, np.float64).mean(axis=0) if known else np.full(runs, np.nan)
