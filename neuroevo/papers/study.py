"""What the parts of the reproduction share: its sizes, the playing of jobs, and the form of a part."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import continual_curves, play_through
from neuroevo.experiments.record import Record
from neuroevo.papers.claims import Claim
from neuroevo.reporting.page import Page


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The defaults are the papers' sizes, and ours where they give none."""

    runs: int = 1000  # on the corridor
    generations: int = 100  # or episodes, of a task of cases A, B and C
    pairs: int = 100  # of random tasks, to relate shared states to transfer
    pair_generations: int = 40
    sequences: int = 20  # of random tasks, to compare Lamarck with Darwin
    runs_each: int = 10  # on a pair or a sequence
    maze_runs: int = 50
    maze_tasks: int = 100
    maze_generations: int = 100


FULL = Sizes()
QUICK = Sizes(runs=100, generations=40, pairs=20, sequences=4, runs_each=4, maze_runs=6, maze_tasks=10)


@dataclass
class Lab:
    """Plays jobs in memory, and adds up their work."""

    sizes: Sizes
    seed: int = 0
    threads: int | None = None
    env_steps: int = 0
    evaluations: int = 0

    def job(self, **settings: Any) -> Job:
        return Job(**{"runs": self.sizes.runs, "seed": self.seed, "threads": self.threads} | settings)  # type: ignore[arg-type]

    def played(self, **settings: Any) -> Record:
        record = play_through(self.job(**settings)).record
        for stage in record.stages:
            self._count(stage.curves)
        return record

    def seeds(self, count: int) -> list[int]:
        """For jobs that must be independent of each other."""
        return np.random.default_rng(self.seed).integers(2**62, size=count).tolist()

    def lived(self, job: Job) -> np.ndarray:
        """The curves (runs, tasks, iterations) of a tabular job's continual life, at half the cost of all of it."""
        curves = np.stack(list(continual_curves(job)), axis=1)
        self._count(curves)
        return curves

    def _count(self, curves: np.ndarray) -> None:
        self.env_steps += int(curves["env_steps"].sum())
        self.evaluations += int(curves["evaluations"].sum(dtype=np.int64))


class Study(ABC):
    """One part of the report. Making it plays its experiments."""

    title: ClassVar[str]

    @abstractmethod
    def claims(self) -> list[Claim]: ...

    @abstractmethod
    def write(self, page: Page) -> None:
        """Its method, tables and figures."""
