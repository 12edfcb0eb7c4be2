"""What `evolve` returns."""

import functools
import io
import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from rich.console import Console
from torch import nn

from neuroevo.api.output import save_played
from neuroevo.api.policy import Policy, TablePolicy
from neuroevo.core import threads
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.precision import float32_by_default
from neuroevo.core.settings import whole
from neuroevo.core.world import State
from neuroevo.experiments.export import controller_with
from neuroevo.experiments.job import Job
from neuroevo.experiments.life import life_measures
from neuroevo.experiments.matrix import Matrix
from neuroevo.experiments.measures import best_run, measures
from neuroevo.experiments.record import CONDITIONS, Progress, Stage
from neuroevo.reporting.figures.curves import learning_curves
from neuroevo.reporting.figures.drawing import encoded
from neuroevo.reporting.pages.tables import closing_html, closing_table, summary_rows
from neuroevo.reporting.statistics.job_verdict import Verdict, verdict
from neuroevo.tabulation.tabulate import TabulatedWorld
from neuroevo.worlds.tabular import TabularWorld

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Results:
    """A finished job.

    `task` is a Python index, the last by default. `condition` is continual by default, if the job has played that; the
    first task is the same in both. `run` counts from 0, and is the fittest by default.
    """

    def __init__(self, job: Job | None, progress: Progress, obstacle: str | None = None) -> None:
        """`obstacle` says why the job cannot be played again. `job` is then None, unless its network is unchanged."""
        self.record, self._progress = progress.record, progress
        self._job, self._obstacle = job, obstacle

    @property
    def job(self) -> Job:
        """What was played, for playing more of it."""
        if self._obstacle or self._job is None:
            raise SettingError(self._obstacle)
        return self._job

    @property
    def engine(self) -> str | None:
        """What played the episodes: "fused", "torch", "gym" or "mixed". None for a method that learns a table."""
        return self.record.engine

    def table(self) -> list[dict[str, Any]]:
        """A row for each task and condition, ready for `pandas.DataFrame`."""
        return summary_rows(self.record)

    def frame(self) -> DataFrame:
        """A row for each task (from 1), condition, run and iteration, with a column for each curve and metric."""
        try:
            import pandas
        except ImportError:
            raise NeuroevoError("Results.frame() needs pandas; install it with: pip install pandas") from None
        stages = []
        for stage in self.record.stages:
            runs, iterations = np.indices(stage.played.shape)
            columns = {name: x.ravel() for name, x in ({"run": runs, "iteration": iterations} | stage.columns).items()}
            stages.append(pandas.DataFrame({"task": stage.task + 1, "condition": stage.condition, **columns}))
        return pandas.concat(stages, ignore_index=True)

    def plot(self) -> Figure:
        """The learning curves. pyplot does not know the figure, so a notebook shows it once, as a cell's value."""
        figure = learning_curves(self.record)
        vars(figure)["_repr_png_"] = functools.partial(
            encoded, figure, "png"
        )  # matplotlib adds this only along with pyplot
        return figure

    @float32_by_default()
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the same output folder as the command does. It must not hold a job already."""
        save_played(Path(folder), self.job, self._progress)

    def measures(self, task: int = -1, condition: str | None = None) -> dict[str, np.ndarray]:
        """The lists of results.json as (runs,) arrays, with NaN for null."""
        return measures(self.record, self._stage(task, condition))

    def verdict(self) -> Verdict | None:
        """Whether continual learns sooner and ends higher, as the table says; None if no task has both conditions."""
        return verdict(self.record)

    def life(self) -> dict[str, np.ndarray]:
        """The measures of the whole continual life, such as "forgetting", as (runs,) arrays with NaN for null."""
        if len(self.record.tasks) > 1 and self.record.stages[-1].zero_shot is None:  # format 1 has not all of them
            with closing(self.job):
                Matrix(self.job, self.record).measure_life()
        return life_measures(self.record)

    def matrix(self, *, complete: bool = False) -> np.ndarray:
        """float64 (runs, phases, distinct tasks): the fitness of each phase's continual solution on each task.

        The tasks are in the order in which they first come. With more than 50 of them, only the cells that `life`
        uses are filled and the others are NaN, unless `complete` asks for all, at a cost of phases times tasks.
        """
        if (kept := self.record.matrix()) is not None:
            return kept
        with threads.allowing(self.job.threads), closing(self.job):
            return Matrix(self.job, self.record).filled(complete)

    def curves(self, task: int = -1, condition: str | None = None) -> np.ndarray:
        """A structured array (runs, iterations), with fields such as "mean_fitness", and one for each metric."""
        stage = self._stage(task, condition)
        return (
            np.asarray(np.rec.fromarrays(list(stage.columns.values()), names=list(stage.columns)))
            if stage.metrics
            else stage.played
        )

    def solution(self, task: int = -1, condition: str | None = None, run: int | None = None) -> torch.Tensor:
        """A run's weights (genes,) or table (states, actions), whose rows `states` names; by default the fittest's."""
        stage = self._stage(task, condition)
        assert stage.solutions is not None
        run = best_run(stage) if run is None else whole(0, self.record.runs - 1)("run", run)
        return torch.tensor(stage.solutions[run])

    def states(self) -> State:
        """The world's own state for each row of a table: as `reset` gives it, with the row as each first dimension."""
        world = self.job.worlds[0]
        if self.job.controller is not None or not isinstance(world, TabularWorld):
            raise SettingError(f"method={self.job.method.name} learns no table; use controller()")
        rows = torch.arange(world.table.states)
        return world.original_state(rows) if isinstance(world, TabulatedWorld) else rows

    def controller(self, task: int = -1, condition: str | None = None, run: int | None = None) -> nn.Module:
        """A copy of the network that holds that `solution`."""
        job = self._job or self.job
        if job.controller is None:
            raise SettingError(f"method={job.method.name} learns a table, not a network; use solution()")
        return controller_with(job, self.solution(task, condition, run).numpy())

    def policy(self, task: int = -1, condition: str | None = None, run: int | None = None) -> Policy | TablePolicy:
        """That `solution` as a module from one observation to its action. Call its `reset()` before each episode."""
        if self.job.controller is None:
            return TablePolicy(self.solution(task, condition, run), self.states())
        return Policy(self.controller(task, condition, run), self.job.worlds[task])

    def task(self, task: int = -1, run: int | None = None) -> dict[str, Any]:
        """The task as this run met it, with the offset or scale that it drew, ready for `evaluate(task=...)`."""
        stage = self._stage(task, None)
        run = best_run(stage) if run is None else whole(0, self.record.runs - 1)("run", run)
        return self.job.tasks[stage.task] | self.job.changes.of_run(stage.task, run)

    def _stage(self, task: int, condition: str | None) -> Stage:
        count = len(self.record.tasks)
        if condition not in (None, *CONDITIONS) or not -count <= task < count:
            raise SettingError(f"task must be from 0 to {count - 1}, and condition one of {', '.join(CONDITIONS)}")
        if not (stage := self.record.stage(task, condition or self.record.conditions(task % count)[-1])):
            raise SettingError(f"this job has not played {condition}; that takes conditions=both")
        return stage

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, force_jupyter=False).print(closing_table(self.record))
        return text.getvalue()

    def _repr_html_(self) -> str:
        return closing_html(self.record)
