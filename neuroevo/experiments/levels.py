"""What a learning curve shows: whether it rises, when it reaches a level, and where it ends.

A curve is float (runs, iterations), of a stage's mean fitness. These functions take finite ones, from `fitness_curves`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from neuroevo.experiments.record import Record, Stage

PLATEAU_ITERATIONS = 20
PLATEAU_SHARE = 0.8
END_SHARE = 0.1
FALSE_RISES = 0.001
"""The chance that one look at a flat, noisy curve finds a rise."""

SMALLEST_RISE = 1e-6
"""As a share of the fitness. Less than this is float32's rounding."""


class Curves(NamedTuple):
    """The finite curves of one task, by condition."""

    of: dict[str, np.ndarray]
    failure: float | None = None  # what a fitness of minus infinity or NaN counts as, if there was one


def fitness_curves(record: Record, task: int) -> Curves:
    """The curves of the conditions that have begun, in which what ranks last or first in selection still does.

    Minus infinity and NaN count as far below the task's lowest finite mean as that lies below its highest, and plus
    infinity as far above the highest. To leave them out would make a population look better the more of it fails.
    """
    stages = {stage.condition: stage for stage in record.stages_of(task)}
    means = {name: stage.played["mean_fitness"] for name, stage in stages.items()}
    shares = {name: failed_share(stage) for name, stage in stages.items()}
    failing = any(share.any() for share in shares.values())
    if not failing and not any(np.isposinf(mean).any() for mean in means.values()):
        return Curves(means)
    finite = np.concatenate([mean[np.isfinite(mean)] for mean in means.values()], dtype=np.float64)
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    span = (high - low) or max(abs(low), 1.0)
    failure, top = low - span, high + span
    curves = {}
    for name, mean in means.items():
        rest = np.nan_to_num(mean.astype(np.float64), nan=failure, neginf=failure, posinf=top)
        curves[name] = rest + shares[name] * (failure - rest)
    return Curves(curves, float(failure) if failing else None)


def best_curves(record: Record, task: int) -> dict[str, np.ndarray]:
    """Of each generation's best fitness, by condition. Where that is not finite, the mean's stand-in."""
    means = fitness_curves(record, task).of
    bests = {stage.condition: stage.played["best_fitness"] for stage in record.stages_of(task)}
    return {name: np.where(np.isfinite(best), best, means[name]) for name, best in bests.items()}


def failed_share(stage: Stage) -> np.ndarray:
    """float32 (runs, iterations): the share of the evaluations whose fitness was minus infinity or NaN."""
    curves = stage.played
    failed = ~(curves["mean_fitness"] > -np.inf)
    if not curves["left_out"].any():
        return failed.astype(np.float32)
    # Once a run has stopped, its rows repeat the last that was played, at no evaluations.
    evaluations = np.maximum.accumulate(curves["evaluations"], axis=1)
    return np.where(failed, 1, curves["left_out"] / np.maximum(evaluations, 1)).astype(np.float32)


def rises(curve: np.ndarray, comparisons: int = 1) -> bool:
    """Whether the runs' mean ends above where it began, by more than its noise from one iteration to the next.

    The beginning is taken as one iteration, a tenth and a half, so that a sudden rise shows as well as a slow one.
    """
    runs, length = curve.shape
    means = curve.mean(axis=0, dtype=np.float64)
    if length < 2:
        return False
    noise, freedom = _noise(curve)
    last = min(PLATEAU_ITERATIONS, length // 2)
    for first in (1, max(1, length // 10), length // 2):
        rise = means[-last:].mean() - means[:first].mean()
        error = noise * np.sqrt((1 / first + 1 / last) / runs)
        if rise > max(stdtrit(freedom, 1 - FALSE_RISES / comparisons) * error, SMALLEST_RISE * abs(means[0])):
            return True
    return False


def _noise(curve: np.ndarray) -> tuple[float, float]:
    """One run's standard deviation about its trend, and the degrees of freedom of that estimate."""
    changes = np.diff(curve.astype(np.float64), axis=1)
    runs, count = changes.shape
    if runs > 1:  # what the runs do together is the trend
        variance, freedom = float(changes.var(axis=0, ddof=1).mean()), (runs - 1) * count
    else:  # a lone run's largest change may be the learning itself
        rest = np.delete(changes[0], changes[0].argmax())
        variance, freedom = rest.var(ddof=1) if count > 2 else 0.0, count - 2
    return float(np.sqrt(variance / 2)), max(1.0, 2 / 3 * freedom)  # neighbouring changes share an iteration


def start_level(curve: np.ndarray) -> float:
    """The mean over the runs in the first iteration."""
    return float(curve[:, 0].mean(dtype=np.float64))


def plateau(curve: np.ndarray) -> float:
    """The mean over the runs and their last iterations."""
    return float(curve[:, -PLATEAU_ITERATIONS:].mean(dtype=np.float64))


def end_levels(curve: np.ndarray) -> np.ndarray:
    """(runs,): each run's mean over the last tenth of its curve."""
    return curve[:, int(curve.shape[1] * (1 - END_SHARE)) :].mean(axis=1, dtype=np.float64)


def learning_threshold(scratch: np.ndarray, from_zero: bool) -> float | None:
    """80% of the scratch plateau or of the rise to it, for both conditions. None if scratch does not rise."""
    start, top = start_level(scratch), plateau(scratch)
    if top <= start or not rises(scratch):
        return None
    floor = 0.0 if from_zero and PLATEAU_SHARE * top > start else start
    return floor + PLATEAU_SHARE * (top - floor)


def time_to_reach(curve: np.ndarray, threshold: float, start: float) -> np.ndarray:
    """(runs,): the first iteration at the threshold, or NaN.

    A lucky iteration does not count: from there on, the run must average at least halfway from `start` to it.
    """
    remaining = np.arange(curve.shape[1], 0, -1)
    from_here_on = curve[:, ::-1].cumsum(axis=1, dtype=np.float64)[:, ::-1] / remaining
    return first_true((curve >= np.float64(threshold)) & (from_here_on >= (start + threshold) / 2))


def first_true(flags: np.ndarray) -> np.ndarray:
    """For (runs, iterations): each run's first true iteration, counted from 0."""
    return np.where(flags.any(axis=1), flags.argmax(axis=1), np.nan)


def learns(curve: np.ndarray, scratch: np.ndarray, comparisons: int = 1) -> bool:
    """Whether a curve rises, or has kept what it learned before: it ends clearly above where scratch begins."""
    return rises(curve, comparisons) or rises(np.c_[scratch[:, :1], curve[:, curve.shape[1] // 2 :]], comparisons)
