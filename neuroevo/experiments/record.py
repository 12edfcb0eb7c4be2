"""What a job has produced: plain data, which can be stored and reported on without the job's code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neuroevo.tasks.curves import CURVE, MetricCurves, blank_curves

SCRATCH, CONTINUAL = CONDITIONS = ("scratch", "continual")
BOTH = "both"
LENGTH_KEYS = ("generations", "episodes")
"""In a task, these give its length and are no setting of the world."""

CHANGE_KEYS = ("observation_order", "observation_offset", "observation_noise", "reverse_actions", "physics_scale")
"""Nor are these, which any world takes. They name the fields of `engine.changes.Changes`."""


@dataclass
class Stage:
    """One task in one condition, over all runs. The first task is played only from scratch."""

    task: int
    condition: str
    curves: np.ndarray  # CURVE (runs, length)
    done: int = 0  # iterations played so far
    solutions: np.ndarray | None = None  # `Method.best`, once the stage is finished
    scores: np.ndarray | None = None  # float (3, runs): the solutions' fitness, return and steps
    retained: np.ndarray | None = None  # the same, for the solutions at the end of the whole continual life
    zero_shot: np.ndarray | None = None  # float (runs,): the fitness here of the solutions to the task before
    after_leaving: np.ndarray | None = None  # the same, of the later solutions that forgetting is measured with
    given: np.ndarray | None = None  # the same, of the given weights that a scratch stage began at
    on_each_task: np.ndarray | None = None  # float (runs, distinct tasks): this phase's row of the matrix
    dormant_share: np.ndarray | None = None  # float (runs,): of the solutions' hidden units
    checks: int = 0  # episodes played to find `scores`

    def __post_init__(self) -> None:
        self.metrics = MetricCurves(self.curves.shape)

    def lay_out(self, runs: int, length: int, columns: Mapping[str, np.ndarray]) -> None:
        """Makes room for `length` iterations, of which the first are `columns`."""
        self.curves, self.metrics = blank_curves(runs, length), MetricCurves((runs, length))
        for name, values in columns.items():
            (self.curves if name in (CURVE.names or ()) else self.metrics)[name][:, : self.done] = values

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """Each curve and each metric, as far as it has been played: (runs, done)."""
        metrics = {name: values[:, : self.done] for name, values in sorted(self.metrics.items())}
        return {name: self.played[name] for name in CURVE.names or ()} | metrics

    @property
    def finished(self) -> bool:
        return self.solutions is not None

    @property
    def played(self) -> np.ndarray:
        return self.curves[:, : self.done]


@dataclass
class TaskFacts:
    length: int
    optimal_steps: float | None = None
    optimal_return: float | None = None
    knows_optimal: bool = False  # whether the curves' `optimal` means anything
    knows_solved: bool = False
    optimal_fitness: float | None = None
    fitness_from_zero: bool = False  # fitness is discount^steps, so that the paper's `learning_time` applies as it is
    digest: str | None = None  # of a world that was read from a file
    first_played: int = 0  # the index of the first task that equals this one


@dataclass
class Record:
    settings: dict[str, Any]  # `Job.settings`
    unit: str
    tasks: list[TaskFacts]
    stages: list[Stage] = field(default_factory=list)  # those begun, in the order of `stage_order`
    probes: list[list[float | None]] = field(default_factory=list)  # of each task
    fingerprints: dict[str, dict[str, str]] = field(default_factory=dict)  # of each part that is the user's code
    start_digest: str | None = None  # of the weights or the state that the job was given to start from
    engine: str | None = None
    seconds: float = 0.0
    retention_checks: int = 0
    finished: bool = False
    lifelong: bool = False  # `Job.lifelong`, once it has finished

    @property
    def runs(self) -> int:
        return self.settings["runs"]

    @property
    def seeded(self) -> bool:
        """Whether the job began from another job, which gives the first task a continual stage of its own."""
        return self.settings["start_from"] is not None and self._start != "file"

    @property
    def warm(self) -> bool:
        """Whether a fresh search begins at given weights."""
        return self._start != "random"

    @property
    def _start(self) -> str:
        return (self.settings["genome"] or {}).get("start", "random")

    def conditions(self, task: int) -> tuple[str, ...]:
        return conditions_of(task, self.seeded, self.settings["conditions"])

    def life(self) -> list[Stage]:
        """The stages of the continual life that have begun, one a task. None, if only scratch is played."""
        stages = (self.stage(task, CONTINUAL) for task in range(len(self.tasks)))
        return [stage for stage in stages if stage] if self.settings["conditions"] != SCRATCH else []

    def matrix(self) -> np.ndarray | None:
        """(runs, phases, distinct tasks), which a finished lifelong job keeps if the tasks are not too many."""
        rows = [phase.on_each_task for phase in self.life() if phase.on_each_task is not None]
        return np.stack(rows, axis=1) if rows and self.finished else None

    def stage(self, task: int, condition: str) -> Stage | None:
        """The stage, if it has begun. `task` counts from 0, and may count back from -1."""
        task %= len(self.tasks)
        position = max(2 * task - 1 + self.seeded + (condition == CONTINUAL), 0)
        if self.settings["conditions"] != BOTH:
            position = task if condition in self.conditions(task) or not (task or self.seeded) else len(self.stages)
        return self.stages[position] if position < len(self.stages) else None

    def stages_of(self, task: int) -> list[Stage]:
        """The task's stages that have played an iteration, scratch first."""
        found = {stage.condition: stage for name in CONDITIONS if (stage := self.stage(task, name)) and stage.done}
        return list(found.values())

    def first_iteration(self, task: int) -> int:
        """Where the task starts on the axis of the whole life."""
        return sum(facts.length for facts in self.tasks[:task])

    def total(self, count: str) -> int:
        return sum(int(stage.curves[count].sum(dtype=np.int64)) for stage in self.stages)


@dataclass
class Progress:
    """All that is needed to go on."""

    record: Record
    state: dict[str, np.ndarray] | None = None  # of the latest stage
    carried: dict[str, np.ndarray] | None = (
        None  # of the latest finished stage of the continual life, while a later one needs it
    )


def conditions_of(task: int, seeded: bool, chosen: str) -> tuple[str, ...]:
    """Those in which a task is played, if the setting `conditions` is `chosen`. A life begins from scratch."""
    if not task and not seeded:
        return (SCRATCH,)
    return CONDITIONS if chosen == BOTH else (chosen,)


def stage_order(tasks: int, seeded: bool, chosen: str) -> Iterator[tuple[int, str]]:
    return ((task, condition) for task in range(tasks) for condition in conditions_of(task, seeded, chosen))


def dotted(settings: Any, skipped: str | None = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested mappings, under its key as the command line has it. `skipped` keys are left out."""
    if not isinstance(settings, Mapping):
        yield prefix.rstrip("."), settings
        return
    for key, value in settings.items():
        if key != skipped:
            yield from dotted(value, skipped, f"{prefix}{key}.")


def same_settings(one: Any, other: Any) -> bool:
    """Whether two pieces of plain data are equal, where NaN equals NaN."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same_settings(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_settings, one, other, strict=True))
    return one == other or (one != one and other != other)


def first_equal_tasks(tasks: Sequence[Mapping[str, Any]], world: Mapping[str, Any]) -> list[int]:
    """For each of the stored tasks, the index of the first that leaves the `world`'s settings the same."""
    firsts: dict[str, int] = {}
    names = {name for task in tasks for name in task if name not in LENGTH_KEYS}
    found = []
    for index, task in enumerate(tasks):
        text = json.dumps({name: task.get(name, world.get(name)) for name in names}, sort_keys=True)
        settings = json.loads(text, parse_float=lambda number: number.removesuffix(".0"), parse_int=str)
        found.append(firsts.setdefault(repr(settings), index))
    return found
