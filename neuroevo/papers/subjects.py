"""Kassahun & Sommer's six kinds of agent, and what is measured of one on the new task of a case.

Every measure is an array (2, runs): from scratch, then continual.
"""

from typing import NamedTuple

import numpy as np

from neuroevo.experiments.levels import PLATEAU_SHARE, plateau
from neuroevo.experiments.record import Record, Stage
from neuroevo.papers import variations
from neuroevo.papers.claims import iterations_before, spent_until

CASES = ("A", "B", "C")
OTHER_SHARES = (0.5, 0.95)  # of the plateau; the paper says only "a certain average fitness"


class Subject(NamedTuple):
    """One kind of agent, and where the paper speaks of it."""

    name: str
    settings: dict[str, object]
    grid: variations.Grid
    section: str
    figure: str = ""

    @property
    def alone(self) -> bool:
        return self.settings["method"] == "q_learning"

    def lasting(self, length: int) -> dict[str, object]:
        """The settings of a job whose tasks have this length."""
        return self.settings | {"world": "corridor", "episodes" if self.alone else "generations": length}


Q_LEARNING = Subject("Q-learning", {"method": "q_learning"}, variations.Q_LEARNING, "3.4")
MLP = Subject("MLP", {"method": "ga", "net": "mlp"}, variations.NETWORKS, "4.2.1", "4.3")
JORDAN = Subject("Jordan", {"method": "ga", "net": "jordan"}, variations.NETWORKS, "4.2.2", "4.5")
ELMAN = Subject("Elman", {"method": "ga", "net": "elman"}, variations.NETWORKS, "4.2.3", "4.7")
LAMARCK = Subject("Lamarck", {"method": "lamarck"}, variations.HYBRIDS, "5.2", "5.2")
DARWIN = Subject("Darwin", {"method": "darwin"}, variations.HYBRIDS, "5.2", "5.3")
SUBJECTS = (Q_LEARNING, MLP, JORDAN, ELMAN, LAMARCK, DARWIN)


class CaseResult(NamedTuple):
    """All that the claims need of one job. A run that never got there counts its whole task."""

    time_unit: str
    time: np.ndarray  # the learning time
    optimal_at_once: np.ndarray
    iterations_to_optimal: np.ndarray
    steps_to_optimal: np.ndarray

    @staticmethod
    def of(subject: Subject, record: Record) -> CaseResult:
        """A population's time is in generations, and a single learner's is the area under Figures 3.1 to 3.3."""
        optimal, steps = new_curves(record, "optimal"), new_curves(record, "env_steps")
        all_steps = steps.sum(axis=2)
        return CaseResult(
            time_unit="Steps in all episodes" if subject.alone else "Learning time in generations",
            time=all_steps if subject.alone else learning_time(new_curves(record, "mean_fitness")),
            optimal_at_once=optimal[..., 0],
            iterations_to_optimal=np.minimum(iterations_before(optimal) + 1, optimal.shape[2]),
            steps_to_optimal=np.minimum(list(map(spent_until, optimal, steps, strict=True)), all_steps),
        )


def new_task(record: Record) -> list[Stage]:
    """The second task's stages: scratch, then continual."""
    return record.stages[1:]


def new_curves(record: Record, field: str) -> np.ndarray:
    """(2, runs, iterations)."""
    return np.array([stage.curves[field] for stage in new_task(record)])


def learning_time(fitness: np.ndarray, share: float = PLATEAU_SHARE) -> np.ndarray:
    """Section 4.2.1: the generations until "a certain average fitness", which we set at a share of the plateau.

    `fitness` is (2, runs, iterations). Unlike a job's own measure, this has a value where scratch starts on its
    plateau, as on a random task of one step.
    """
    return iterations_before((fitness >= share * plateau(fitness[0])) & (fitness > 0))


def other_times(subject: Subject, record: Record) -> dict[str, CaseResult]:
    """The same job under other readings of "learning time", which the paper does not define exactly."""
    result = CaseResult.of(subject, record)
    if subject.alone:
        unit = "Episodes until the greedy path is shortest"
        return {f"time as {unit.lower()}": result._replace(time_unit=unit, time=result.iterations_to_optimal)}
    fitness = new_curves(record, "mean_fitness")
    return {
        f"time to {share:.0%} of the plateau": result._replace(time=learning_time(fitness, share))
        for share in OTHER_SHARES
    }
