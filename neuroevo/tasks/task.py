"""A task, and what a method must do to be played on one."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import torch

from neuroevo.core.settings import idle_settings
from neuroevo.core.world import Exam, Outcome, World
from neuroevo.engine.agent import Agent, Fitness
from neuroevo.engine.base import Engine, Scores
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.optimisers.interface import Metrics, State
from neuroevo.tasks.curves import MetricCurves, blank_curves, note_metrics
from neuroevo.worlds.table import Table
from neuroevo.worlds.tabular import TabularWorld

Target = tuple[float, float]
"""The least return and the most steps of optimal behaviour."""

UNREACHABLE: Target = (0.0, 0.0)  # no episode takes 0 steps


def is_optimal[Number: (float, np.ndarray)](total_reward: Number, steps: Number, target: Target) -> bool | np.ndarray:
    return (total_reward >= target[0]) & (steps <= target[1] * (1 + 1e-6))


@dataclass(frozen=True, eq=False)
class Task:
    """One task, ready to be played."""

    world: World
    length: int  # iterations, in the method's unit
    fitness: Fitness  # the user's, or else the world's
    fitness_records: bool  # whether the user's may keep outcomes, so that it must get them one by one
    codec: Quantised | Real  # from the `genome` settings
    model: TabularWorld | None = None  # the world as a table, if it has one
    agent: Agent | None = None  # this and the rest are for methods that evolve networks
    start: np.ndarray | None = None  # float32 (genes,): the weights that a fresh search begins at, if not at random
    changes: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))  # (runs, words) of `Changes`
    signalled: bool = True  # whether the method is told when a task begins
    engine: Engine | None = None
    exams: Sequence[tuple[Exam, Engine]] = ()

    @functools.cached_property
    def table(self) -> Table:
        assert self.model is not None
        return self.model.table

    @property
    def target(self) -> Target:
        return UNREACHABLE if self.model is None else (self.model.enough_reward, self.model.optimum.steps)

    @property
    def optimal_fitness(self) -> float | None:
        """The fitness of optimal behaviour, where that is one known episode."""
        world = self.model
        if (
            not world
            or world.is_noisy_over(1)
            or self.fitness != self.world.fitness
            or world.optimum.last_state is None
        ):
            return None
        total_reward, steps, state = world.optimum
        return float(world.fitness(Outcome(*map(torch.tensor, (total_reward, int(steps), True, state)))))

    @property
    def solution_bytes(self) -> int:
        return 4 * (self.agent.genes if self.agent else self.table.states * self.table.actions)


class Block(NamedTuple):
    """Some of a task's runs. The arrays are views, which `Method.advance` changes in place.

    A block may hold no runs at all: the protocol plays one such to load the kernels before it starts the clock.
    """

    task: Task
    keys: np.ndarray  # uint64 (runs,): the only source of randomness
    state: State
    curves: np.ndarray  # CURVE (runs, task.length)
    metrics: MetricCurves  # of all the task's runs
    runs: slice  # of those, this block's
    elapsed: int = 0  # the iterations before this task that a method without a task signal counts on from

    @property
    def changes(self) -> np.ndarray:
        return self.task.changes[self.runs][: len(self.keys)]

    def part(self, runs: slice) -> Block:
        """Of a block that holds all runs."""
        state = {name: array[runs] for name, array in self.state.items()}
        return Block(self.task, self.keys[runs], state, self.curves[runs], self.metrics, runs, self.elapsed)

    def note(self, iteration: int, metrics: Metrics | None) -> None:
        if metrics:
            note_metrics(self.curves, self.metrics, self.runs, iteration, metrics)


def blank_block(task: Task, keys: np.ndarray, state: State) -> Block:
    """One that holds all runs, and belongs to no job's record."""
    return Block(
        task, keys, state, blank_curves(len(keys), task.length), MetricCurves((len(keys), task.length)), slice(None)
    )


@dataclass(frozen=True, kw_only=True)
class Method:
    """A loop with its parts, which the protocol can play. What is written here suits one that learns a table."""

    name: str

    stop_when_solved = False

    @property
    def unit(self) -> str:
        """The setting that gives a task's length: "generations" or "episodes". A planner's "plans" is always 1."""
        return "generations"

    @property
    def evolves_networks(self) -> bool:
        return False

    def settled(self, task: Task) -> Self:
        """With a value for each setting that follows the task. Raises `SettingError` if they do not go together."""
        return self

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        """The keys of the settings that can have no effect, each with what would make it count."""
        return {f"method.{name}": remedy for name, remedy in idle_settings(self).items()} | {
            "genome": "a method that evolves weights or values, such as ga or lamarck"
        }

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        """The state at the start of a task. `carried` is a private copy of the state at the end of the last one."""
        return {"values": np.zeros((len(keys), task.table.states, task.table.actions), np.float32)}

    @property
    def needs_signal(self) -> bool:
        """Whether it must be told of each new task."""
        return True

    def go_on(self, task: Task, keys: np.ndarray, carried: State) -> State:
        """As `begin`, if the method is not told of the task. Only what the loop notes about a task starts afresh."""
        raise NotImplementedError

    def advance(self, block: Block, span: range) -> Scores | None:
        """Plays the iterations in `span` and records them. No result may depend on where spans end.

        One that scores genomes returns the last generation's.
        """
        raise NotImplementedError

    def solutions(self, task: Task, state: State) -> np.ndarray:
        """As float32: a network's weights (runs, genes), or (runs, states, actions) values."""
        return state["values"].astype(np.float32)

    def run_bytes(self, task: Task) -> int:
        """About how much memory one run's state takes."""
        raise NotImplementedError

    def episodes_at_once(self, task: Task) -> int:
        """How many of one run's episodes an engine plays side by side."""
        return 1

    def knows_optimal(self, task: Task) -> bool:
        """On a tabular world, whether the method can tell when it has found optimal behaviour."""
        return task.table.deterministic

    def threaded(self, task: Task) -> bool:
        """Whether blocks may advance on several threads at once."""
        return True
