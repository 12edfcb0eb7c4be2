"""What the parts of the reproduction share: its sizes, the playing of jobs, and the form of a part."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from neuroevo.core import threads
from neuroevo.core.streams import run_keys
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import play_through
from neuroevo.experiments.record import Record
from neuroevo.optimisers.interface import State
from neuroevo.papers.claims import Claim
from neuroevo.papers.variations import Grid, Variation, label
from neuroevo.reporting.pages.page import Page
from neuroevo.tasks.task import blank_block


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
    grid_length: int | None = None  # if set, only so many variations of each costly grid are played

    @property
    def smaller(self) -> Sizes:
        """For the grids, whose variations are many. Of a case's tasks, only the new one is the shorter."""
        most = {"runs": 200, "generations": 40, "sequences": 10, "runs_each": 2, "maze_runs": 4}
        return replace(self, **{name: min(size, getattr(self, name)) for name, size in most.items()})


FULL = Sizes()
QUICK = Sizes(runs=100, generations=40, pairs=20, sequences=4, runs_each=4, maze_runs=6, maze_tasks=10, grid_length=2)


@dataclass
class Lab:
    """Plays jobs in memory, and adds up their work."""

    sizes: Sizes
    seed: int = 0
    threads: int | None = None
    env_steps: int = 0
    evaluations: int = 0

    def job(self, **settings: object) -> Job:
        return Job(**{"runs": self.sizes.runs, "seed": self.seed, "threads": self.threads} | settings)  # type: ignore[arg-type]

    def played(self, **settings: object) -> Record:
        record = play_through(self.job(**settings)).record
        for stage in record.stages:
            self._count(stage.curves)
        return record

    def seeds(self, count: int) -> list[int]:
        """For jobs that must be independent of each other."""
        return np.random.default_rng(self.seed).integers(2**62, size=count).tolist()

    def tried(self, grid: Grid) -> dict[str, Variation]:
        """The part of the grid that these sizes allow, by label."""
        return {label(variation): variation for variation in grid[: self.sizes.grid_length]}

    def watched(self, job: Job, measure: Callable[[State], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The curves of a tabular job's first task, and a `measure` of its state after each: (runs, iterations)."""
        task, keys = job.task(0), run_keys(job.seed, job.runs, 0, 0)
        whole = blank_block(task, keys, job.method.begin(task, keys, None))
        measured = np.empty(whole.curves.shape)

        def play(runs: slice) -> None:
            block = whole.part(runs)
            for iteration in range(task.length):
                job.method.advance(block, range(iteration, iteration + 1))
                measured[runs, iteration] = measure(block.state)

        job.method.advance(whole.part(slice(0)), range(1))  # so that no two threads compile at once
        size = -(-job.runs // job.threads)
        with threads.allowing(job.threads), threads.torch_on_one_thread():
            threads.share(play, [slice(first, first + size) for first in range(0, job.runs, size)])
        self._count(whole.curves)
        return whole.curves, measured

    def lived(self, **settings: object) -> np.ndarray:
        """The curves (runs, tasks, iterations) of a job's continual life."""
        return np.stack([stage.curves for stage in self.played(**settings, conditions="continual").stages], axis=1)

    def _count(self, curves: np.ndarray) -> None:
        self.env_steps += int(curves["env_steps"].sum())
        self.evaluations += int(curves["evaluations"].sum(dtype=np.int64))


class Study(ABC):
    """One part of the report. Making it plays its experiments."""

    title: ClassVar[str]

    @abstractmethod
    def claims(self) -> list[Claim]:
        """The paper's, each with its variants, and our own comparisons."""

    @abstractmethod
    def write(self, page: Page) -> None:
        """Its method, tables and figures."""
