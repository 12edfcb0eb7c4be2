"""What the study makes of its jobs' measures: the benchmark's conventions, and comparisons with intervals."""

from collections.abc import Mapping

import numpy as np
from scipy.special import stdtrit

from neuroevo.experiments.life import life_measures
from neuroevo.experiments.record import Record
from neuroevo.papers.nisioti.cells import METHODS, UNCHANGING, Cell
from neuroevo.papers.nisioti.published import FLOORS, RERUN_TRIALS
from neuroevo.reporting.statistics.intervals import ERROR_RATE, Estimate, effect

type Lives = Mapping[Cell, Mapping[str, np.ndarray]]
"""Each cell's measures, (trials,)."""

PUBLISHED_MEASURES = ("learning_accuracy", "forgetting", "cumulative_centre")


def as_published(record: Record) -> dict[str, np.ndarray]:
    """`life_measures`, but with many tasks forgetting also counts the phases on the last task, which lose nothing."""
    measures, phases = life_measures(record), record.life()
    if len({facts.first_played for facts in record.tasks}) > 2:
        lost = [x.scores[0] - x.retained[0] for x in phases if x.scores is not None and x.retained is not None]
        measures["forgetting"] = np.mean(lost, axis=0)
    return measures


def rescaled(lives: Lives, cell: Cell) -> np.ndarray:
    """(trials,): learning accuracy less forgetting, from 0 at the floor to 1 at the best method's accuracy."""
    best = max(lives[cell._replace(method=method)]["learning_accuracy"].mean() for method in METHODS)
    floor = FLOORS[cell.world]
    with np.errstate(invalid="ignore", divide="ignore"):
        return (lives[cell]["learning_accuracy"] - lives[cell]["forgetting"] - floor) / (best - floor)


def loss(lives: Lives, cell: Cell) -> Estimate:
    """The best genome's cumulative score in an unchanging world, less that in the cell."""
    return effect(lives[cell]["cumulative_best"], lives[cell._replace(case=UNCHANGING)]["cumulative_best"]).difference


def against_rerun(ours: np.ndarray, mean: float, deviation: float) -> Estimate:
    """Our mean less the rerun's, with Welch's 95% interval."""
    counts = np.array([len(ours), RERUN_TRIALS])
    errors = np.array([ours.var(ddof=1), deviation**2]) / counts
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    difference, margin = ours.mean() - mean, stdtrit(freedom, 1 - ERROR_RATE / 2) * np.sqrt(errors.sum())
    return Estimate(difference, difference - margin, difference + margin)
