"""The common scale and axis on which the jobs of one task are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.experiments.levels import end_levels
from neuroevo.reporting.statistics.collection import Entry, Played
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.statistics.samples import PLANS

STEP_POINTS = 80


@dataclass(frozen=True)
class Scale:
    floor: float  # the fitness that scores 0
    top: float  # the fitness that scores 1, for a job that does not know its optimum
    horizon: float  # iterations, or environment steps
    by_steps: bool
    planned: bool = False  # whether a planner took part, so that `top` is no mere best so far

    @staticmethod
    def shared_by(entries: Sequence[Entry], task: int, by_steps: bool) -> Scale:
        """At least one of the entries must have finished the task."""
        stages = [stage for entry in entries for stage in entry.finished_stages(task).values()]
        means = [mean_interval(each).mean for s in stages for each in (s.fitness, s.samples["best_fitness"].values)]
        seen = np.concatenate([np.atleast_1d(each) for each in means])
        seen = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.zeros(1)
        floor = 0.0 if all(entry.tasks[task].fitness_from_zero for entry in entries) else seen.min()
        if any(stage.failed.any() for stage in stages) and floor == seen.min():  # failing must score below all else
            floor -= np.ptp(seen) or max(abs(floor), 1.0)
        budget = max(stage.env_steps.sum(axis=1, dtype=np.float64).mean() for stage in stages)
        length = min(stage.fitness.shape[1] for stage in stages)
        planned = any(entry.unit == PLANS for entry in entries)
        return Scale(floor, seen.max(), max(budget, 1) if by_steps else length, by_steps, planned)

    def score(self, fitness: np.ndarray, optimum: float | None) -> np.ndarray:
        """If the fitness never varied, it scores 1 where it is known to be optimal, and else 0.

        NaN and minus infinity score 0, and plus infinity 1.
        """
        span = (self.top if optimum is None else optimum) - self.floor
        if span <= 1e-6 * abs(self.floor):
            return np.full_like(fitness, optimum is not None or self.planned)
        return np.nan_to_num((fitness - self.floor) / span, nan=0.0, neginf=0.0, posinf=1.0)

    def curves(self, stage: Played, optimum: float | None) -> np.ndarray:
        """(runs, iterations): the mean score of each iteration's evaluations, the failed ones included."""
        return self.score(stage.fitness, optimum) * (1 - stage.failed)

    def end(self, values: np.ndarray) -> np.ndarray:
        """Each run's mean over the last part of `values` (runs, iterations)."""
        stop = values.shape[1] if self.by_steps else int(self.horizon)
        if values.dtype == np.bool_:
            return values[:, stop - 1].astype(np.float64)
        return end_levels(values[:, :stop])

    def area(self, scores: np.ndarray, env_steps: np.ndarray) -> np.ndarray:
        """Each run's mean over the horizon, of `scores` (runs, iterations) or of flags."""
        if not self.by_steps:
            return scores[:, : int(self.horizon)].mean(axis=1, dtype=np.float64)
        spent = np.minimum(env_steps.cumsum(axis=1, dtype=np.float64), self.horizon)
        return (np.diff(spent, axis=1, prepend=0, append=self.horizon) * self._held(scores)).sum(axis=1) / self.horizon

    def along(self, scores: np.ndarray, env_steps: np.ndarray, places: np.ndarray) -> np.ndarray:
        """`scores` at `places` on the axis, as (runs, places)."""
        if not self.by_steps:
            return scores[:, : len(places)]
        # Each iteration is counted at the first place that it ends by; the running count is those that have ended.
        first, slots = np.searchsorted(places, env_steps.cumsum(axis=1, dtype=np.float64)), len(places) + 1
        counts = np.bincount((first + slots * np.arange(len(scores))[:, None]).ravel(), minlength=slots * len(scores))
        return np.take_along_axis(self._held(scores), counts.reshape(-1, slots).cumsum(axis=1)[:, :-1], axis=1)

    def _held(self, scores: np.ndarray) -> np.ndarray:
        """What a run has to show once 0, 1, ... and all of its iterations have been paid for in steps."""
        return np.c_[np.zeros_like(scores[:, 0]), scores[:, :-1], self.end(scores).astype(scores.dtype)]


def needs_steps(entries: Sequence[Entry]) -> bool:
    """Whether an iteration means something else in one job than in another."""
    return len({_kind_of_iteration(entry) for entry in entries if entry.stages}) > 1


def _kind_of_iteration(entry: Entry) -> tuple[object, ...]:
    """In a life of networks the generations set the world's clock, so methods of equal evaluations are alike."""
    method = None if entry.members[0].life and entry.flat.get("method.test_episodes") else entry.flat["method"]
    return method, entry.unit, entry.effort, entry.flat.get("method.trials")


def places_on(scales: Sequence[Scale]) -> np.ndarray:
    """Where to draw a curve that is averaged over the tasks of these scales."""
    horizon = min(scale.horizon for scale in scales)
    return np.geomspace(1, horizon, STEP_POINTS) if scales[0].by_steps else np.arange(horizon)
