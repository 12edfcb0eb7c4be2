"""The fitness of each phase's solution on each distinct task.

A job plays only the cells that its measures need, a few for each phase. The rest are played when they are asked for.
"""

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.precision import float32_by_default
from neuroevo.core.streams import run_keys
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import CONDITIONS, Record, Stage
from neuroevo.tasks.assessment import assess

RETENTION = len(CONDITIONS)  # the label of the keys that test a solution on another phase's task
MOST_TASKS_IN_FULL = 50
MAX_CELLS = 2**27


class Matrix:
    """A distinct task goes by the first phase that plays it, and gives all solutions of a run the same episodes."""

    def __init__(self, job: Job, record: Record) -> None:
        self.job, self.record, self.phases = job, record, record.life()
        self.task_of = [facts.first_played for facts in record.tasks]
        self.tasks = sorted(set(self.task_of))
        self.episodes = 0  # played so far
        self._cells = {(phase.task, self.task_of[phase.task]): _fitness(phase) for phase in self.phases}

    def measure_life(self) -> None:
        """Sets each phase's `retained`, `zero_shot` and `after_leaving`."""
        last = len(self.phases) - 1
        for phase in self.phases[:-1]:
            phase.retained = self._assess(last, phase.task)
            self._cells.setdefault((last, phase.task), phase.retained[0])
        for phase, later in zip(self.phases, self._phases_after_leaving(), strict=False):
            task = self.task_of[phase.task]
            phase.zero_shot = self.cell(phase.task - 1, task) if phase.task else None
            phase.after_leaving = None if later is None else self.cell(later, task)

    def keep_all(self) -> None:
        """Sets each phase's `on_each_task`, unless the tasks are too many for all cells to be played."""
        fits = 0 < len(self.phases) * len(self.tasks) * self.record.runs <= MAX_CELLS
        matrix = self.filled(complete=True) if fits and len(self.tasks) <= MOST_TASKS_IN_FULL else None
        for phase in self.phases:
            phase.on_each_task = None if matrix is None else matrix[:, phase.task]

    def cell(self, phase: int, task: int) -> np.ndarray:
        """float64 (runs,)."""
        if (phase, task) not in self._cells:
            self._cells[phase, task] = self._assess(phase, task)[0]
        return self._cells[phase, task]

    def filled(self, complete: bool) -> np.ndarray:
        """float64 (runs, phases, distinct tasks). With very many tasks, NaN in the cells that no measure uses."""
        if not self.phases:
            raise SettingError("the matrix is that of the continual life, which conditions=scratch does not play")
        shape = self.record.runs, len(self.phases), len(self.tasks)
        if np.prod(shape) > MAX_CELLS:
            raise SettingError(f"a matrix of shape {shape} has over {MAX_CELLS:,} cells; life() has its measures")
        matrix, columns = np.full(shape, np.nan), {task: column for column, task in enumerate(self.tasks)}
        if complete or len(self.tasks) <= MOST_TASKS_IN_FULL:
            wanted = [(phase, task) for task in self.tasks for phase in range(len(self.phases))]
        else:
            self.measure_life()
            wanted = [(phase, task) for phase, task in self._cells if task in columns]
        for phase, task in wanted:
            matrix[:, phase, columns[task]] = self.cell(phase, task)
        return matrix

    def _phases_after_leaving(self) -> list[int | None]:
        """Whose solution shows what is left of each phase: the last one's or, with two tasks, the next other task's.

        A task that the life ends on has not been left.
        """
        last = len(self.phases) - 1
        if len(self.tasks) != 2:
            return [None if task == self.task_of[last] else last for task in self.task_of]
        later: list[int | None] = [None]
        for phase in range(last, 0, -1):
            later.append(phase if self.task_of[phase] != self.task_of[phase - 1] else later[-1])
        return later[::-1]

    @float32_by_default()
    def _assess(self, phase: int, task: int) -> np.ndarray:
        """float64 (3, runs): the fitness, return and steps."""
        job, solutions = self.job, self.phases[phase].solutions
        assert solutions is not None
        *scores, episodes = assess(job.task(task), solutions, run_keys(job.seed, job.runs, task, RETENTION))
        self.episodes += episodes
        return np.array(scores, np.float64)


def _fitness(phase: Stage) -> np.ndarray:
    assert phase.scores is not None
    return phase.scores[0]
