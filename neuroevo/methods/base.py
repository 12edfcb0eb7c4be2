"""The interface of a method.

A method is a frozen dataclass of settings. All that it learns is a `State`: arrays whose first dimension is the run.
So the protocol can cut runs into blocks for its threads, carry them to the next task and checkpoint them, in one way
for all methods.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from neuroevo.core.world import Exam, Outcome, World
from neuroevo.engine.agent import Agent, Fitness
from neuroevo.engine.base import Engine
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.worlds.optimum import Optimum
from neuroevo.worlds.tabular import TabularWorld

State = dict[str, np.ndarray]

FRESH_EPISODES = 100
"""Assess a solution where its exact result cannot be had."""


@dataclass(frozen=True, eq=False)
class Task:
    """One task, ready to be played."""

    world: World
    length: int  # iterations, in the method's unit
    fitness: Fitness  # the user's, or else the world's
    codec: Quantised | Real  # from the `genome` settings
    model: TabularWorld | None = None  # the world as a table, if it has one
    agent: Agent | None = None  # this and the rest are for methods that evolve networks
    engine: Engine | None = None
    exams: Sequence[tuple[Exam, Engine]] = ()
    start: np.ndarray | None = None  # float32 (genes,): the weights that a fresh search begins at, if not at random
    fitness_records: bool = False  # whether the user's fitness may keep outcomes, so that it must get them one by one

    def equipped(self, engine: Engine, exams: Sequence[tuple[Exam, Engine]]) -> Task:
        return dataclasses.replace(self, engine=engine, exams=exams)

    @property
    def optimum(self) -> Optimum | None:
        return None if self.model is None else self.model.optimum


class Block(NamedTuple):
    """Some of a task's runs. The arrays are views, which `advance` changes in place.

    A block may hold no runs at all: the protocol plays one such to load the kernels before it starts the clock.
    """

    task: Task
    keys: np.ndarray  # uint64 (runs,): the only source of randomness
    state: State
    curves: np.ndarray  # CURVE (runs, task.length)

    def part(self, runs: slice) -> Block:
        return Block(self.task, self.keys[runs], {k: v[runs] for k, v in self.state.items()}, self.curves[runs])


class Assessment(NamedTuple):
    """The expected values of each run's solution: float (runs,)."""

    fitness: np.ndarray
    total_reward: np.ndarray
    steps: np.ndarray
    episodes: int = 0  # played to find them, in all; 0 where they are exact


class Method(ABC):
    name: ClassVar[str]
    evolves_networks: ClassVar[bool] = False
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Values for `runs`, the unit and `genome` settings. They give way to the world's only if it names this method."""

    @property
    def unit(self) -> str:
        """The setting that gives a task's length: "generations" or "episodes". A planner's "plans" is always 1."""
        return "generations"

    @classmethod
    def objection(cls, world: World) -> str | None:
        """Why the method cannot work on this world, if it cannot: the end of "method=NAME ..."."""
        return None

    def check(self, task: Task) -> None:  # noqa: B027
        """Raise `SettingError` if the settings do not make sense together. Called once the defaults are filled in."""

    @abstractmethod
    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        """The state at the start of a task. `carried` is a private copy of the state at the end of the last one."""

    @abstractmethod
    def advance(self, block: Block, span: range) -> None:
        """Play the iterations in `span` and record them in `block.curves`. No result may depend on where spans end."""

    @abstractmethod
    def best(self, task: Task, state: State) -> np.ndarray:
        """Each run's solution, as float32: a network's weights (runs, genes), or (runs, states, actions) values."""

    @abstractmethod
    def assess(self, task: Task, solutions: np.ndarray, keys: np.ndarray) -> Assessment:
        """How solutions do on a task: exactly where that is possible, or else over fresh episodes."""

    @abstractmethod
    def run_bytes(self, task: Task) -> int:
        """About how much memory one run's state takes."""

    @abstractmethod
    def solution_bytes(self, task: Task) -> int: ...

    @abstractmethod
    def shape(self, world: World) -> str:
        """In words, the sizes that two tasks must share for a state to be carried between them."""

    def knows_optimal(self, task: Task) -> bool:
        """On a tabular world, whether the method can tell when it has found optimal behaviour."""
        return True

    def optimal_fitness(self, task: Task) -> float | None:
        """On a tabular world, the fitness of optimal behaviour, where that is one known episode."""
        world = task.model
        assert world is not None
        if world.is_noisy_over(1) or task.fitness != task.world.fitness or world.optimum.last_state is None:
            return None
        total_reward, steps, state = world.optimum
        return float(world.fitness(Outcome(*map(torch.tensor, (total_reward, int(steps), True, state)))))

    def threaded(self, task: Task) -> bool:
        """Whether blocks may advance on several threads at once."""
        return True

    def largest_block(self, task: Task) -> int | None:
        """A limit on the runs in a block, if the method has one."""
        return None
