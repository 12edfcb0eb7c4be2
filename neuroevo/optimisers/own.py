"""A user's own optimiser, which is written for one run, and what plays it for many."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.streams import Purpose
from neuroevo.core.threads import torch_on_one_thread
from neuroevo.engine import base
from neuroevo.engine.hidden.generators import Generator
from neuroevo.engine.hidden.reach import CLOSED_OVER, GLOBAL, Reach
from neuroevo.engine.hidden.snapshot import Snapshot, generators_in
from neuroevo.optimisers.interface import Generation, Metrics, Space, State
from neuroevo.optimisers.operators.mutation import first_centre
from neuroevo.optimisers.operators.own import seeded_runs

RunState = dict[str, Tensor]
ENTRIES = ("begin", "ask", "tell", "metrics", "new_task")
HOLDS_FITNESS = "holds fitness: "
LIKELY_POPULATION = 128  # for the estimate of memory, which is made before the user's code is first called


class Scores(NamedTuple):
    """Of one run's genomes: each is a tensor (population,) of means over a genome's episodes."""

    fitness: Tensor  # NaN comes as minus infinity
    total_reward: Tensor
    steps: Tensor
    solved: Tensor  # the share of its episodes


class Optimiser:
    """Subclass this and write `begin`, `ask` and `tell`, for one run, in torch. Higher fitness is better.

    The constructor's keywords are its settings. All that changes belongs in the state: a dict of tensors, in which
    numbers become tensors. The random generators are seeded for each run and generation. `method.solution=centre` takes
    `state["centre"]`.
    """

    def begin(self, start: Tensor) -> RunState:
        """The first state. `start` (genes,) holds the given weights, or else random ones near the range's middle."""
        raise SettingError(f"{type(self).__name__} needs a method begin(start) that returns the first state")

    def ask(self, state: RunState) -> Tensor:
        """The genomes (population, genes) to score. What it writes into `state` is there for `tell`."""
        raise SettingError(f"{type(self).__name__} needs a method ask(state) that returns the genomes to score")

    def tell(self, state: RunState, genomes: Tensor, scores: Scores) -> RunState | None:
        """The next state; or it changes `state` and returns nothing.

        `genomes` (population, genes) are as they were scored, after any rounding or learning.
        """
        raise SettingError(f"{type(self).__name__} needs a method tell(state, genomes, scores)")

    def metrics(self, state: RunState, genomes: Tensor, scores: Scores) -> Mapping[str, Tensor | float]:
        """Optional: numbers to record under names of your own, after each `tell`."""
        return {}

    def new_task(self, state: RunState) -> RunState | None:
        """Optional: the state with which the continual condition goes on, once the task has changed.

        Without it the state is kept; or, if it holds a fitness, made again by `begin` at the last task's solution.
        """
        return state


@dataclass(frozen=True)
class RunByRun:
    """The `BatchedOptimiser` of an `Optimiser`. Its state is `own` (runs,), which holds a dict of arrays for each."""

    written: Optimiser

    needs_numbers, inherits, threaded = True, True, False

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        starts, states, before = first_centre(space, keys), np.empty(len(keys), object), Snapshot(self._reach)
        with self._seeded_runs(Generation(space, keys, 0), Purpose.FIRST_POPULATION) as runs:
            for run in runs:
                if carried:
                    states[run] = self._on_new_task(carried["own"][run], space.codec.decode(carried["best"][run]))
                else:
                    states[run] = self._begun(starts[run])
        if carried and type(self.written).new_task is not Optimiser.new_task:
            self._check_unchanged(before)
        return {"own": states}

    def _begun(self, start: np.ndarray) -> State:
        return self._arrays(self.written.begin(torch.tensor(start)), "begin")

    def _on_new_task(self, last: State, solution: np.ndarray) -> State:
        """A fitness from the last task would mislead selection. To reset it alone might break the rest."""
        state = _tensors(last)
        returned = self.written.new_task(state)
        new = self._arrays(state if returned is None else returned, "new_task")
        stale = [name for name in new if last.get(HOLDS_FITNESS + name) and np.array_equal(new[name], last[name])]
        if stale and type(self.written).new_task is Optimiser.new_task:
            say_once(
                f"state['{stale[0]}'] holds a fitness, so on a new task {self._name} begins again, at its last "
                "solution. To keep more, such as a population, write new_task(state)."
            )
            return self._begun(solution)
        if stale:
            raise SettingError(
                f"{self._name}.new_task leaves the last task's fitness in state['{stale[0]}'], which would mislead "
                "selection; set it to minus infinity there, or take it out"
            )
        return new | {name: mark for name, mark in last.items() if name.startswith(HOLDS_FITNESS)}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        asked, genes = list[np.ndarray](), generation.space.genes
        suspect = generation.number == 1 or any(hasattr(self.written, name) for name in self._changed_and_read)
        before = Snapshot(self._reach) if suspect and generation.number else None  # generation 0 may fill a cache
        generation.notes += [*map(_tensors, state["own"]), before]
        with self._seeded_runs(generation, Purpose.SAMPLING) as runs:
            for run in runs:
                genomes = self.written.ask(generation.notes[run])
                shape = tuple(genomes.shape) if isinstance(genomes, Tensor | np.ndarray) else ()
                if shape[1:] != (genes,) or not shape[0] or (asked and shape != asked[0].shape):
                    raise SettingError(
                        f"{self._name}.ask must return a tensor (population, {genes}), with one population in all "
                        f"runs; got {shape or type(genomes).__name__}"
                    )
                asked.append(torch.as_tensor(genomes).detach().float().numpy().copy())
        weights = np.array(asked) if asked else np.empty((0, 1, genes), np.float32)
        if np.isnan(weights).any():
            raise SettingError(f"{self._name}.ask returned NaN in generation {generation.number}; it must give numbers")
        return generation.space.codec.encode(weights)

    def tell(self, state: State, generation: Generation, scores: base.Scores) -> Metrics:
        fitness, metrics = np.fmax(scores.fitness, -np.inf), dict[str, np.ndarray]()
        told = generation.space.codec.decode(scores.genomes), fitness, scores.total_reward, scores.steps, scores.solved
        with self._seeded_runs(generation, Purpose.SELECTION) as runs:
            for run in runs:
                genomes, *means = (torch.from_numpy(array[run]).clone() for array in told)
                of_run, earlier = Scores(*means), generation.notes[run]
                later = earlier if (returned := self.written.tell(earlier, genomes, of_run)) is None else returned
                state["own"][run] = _marked(state["own"][run], self._arrays(later, "tell"), fitness[run])
                for name, value in self.written.metrics(later, genomes, of_run).items():
                    if (number := torch.as_tensor(value, dtype=torch.float64)).numel() != 1:
                        raise SettingError(
                            f"{self._name}.metrics must give one number for {name}; got {number.numel()}"
                        )
                    metrics.setdefault(name, np.full(len(fitness), np.nan))[run] = number.item()
        if before := generation.notes[-1]:
            self._check_unchanged(before)
        return metrics

    def _check_unchanged(self, before: Snapshot) -> None:
        for place in Snapshot(self._reach).changes_since(before, that_are_read=True):
            fault = (
                f"{self._name} changes `{place.name}` at {self._reach.line_of(place.name)}, which all runs share and "
                f"no checkpoint holds; keep it in the state, as state['{place.name}']"
            )
            if not place.keys(GLOBAL, CLOSED_OVER):  # those are often records that it keeps for the user
                raise SettingError(fault)
            say_once(f"{fault}, if the search depends on it.")

    def centre(self, space: Space, state: State) -> np.ndarray | None:
        if all(np.shape(own.get("centre")) == (space.genes,) for own in state["own"]):
            return np.array([own["centre"] for own in state["own"]], np.float32).reshape(-1, space.genes)
        return None

    def settled(self, space: Space) -> Self:
        return self

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return 12 * LIKELY_POPULATION * space.genes, LIKELY_POPULATION

    @functools.cached_property
    def _reach(self) -> Reach:
        return Reach({"method": self.written}, ENTRIES)

    @functools.cached_property
    def _changed_and_read(self) -> list[str]:
        """By any line of its code, though that may be reached only late."""
        return [name for name in self._reach.mentioned if self._reach.is_changed(name) and self._reach.is_read(name)]

    @property
    def _name(self) -> str:
        return type(self.written).__name__

    def _arrays(self, state: RunState, source: str) -> State:
        if not isinstance(state, Mapping):
            raise SettingError(f"the state after {self._name}.{source} must be a dict; got {type(state).__name__}")
        for name, value in state.items():
            if not isinstance(name, str) or not isinstance(value, Tensor | np.ndarray | np.generic | int | float):
                raise SettingError(
                    f"{self._name}.{source} put a {type(value).__name__} in state[{name!r}]; a checkpoint holds only "
                    "tensors, arrays and numbers under names, so convert it, or leave it out until it has a value"
                )
        return {name: torch.as_tensor(value).detach().numpy().copy() for name, value in state.items()}

    @contextmanager
    def _seeded_runs(self, generation: Generation, purpose: Purpose) -> Iterator[Iterator[int]]:
        with torch_on_one_thread(), seeded_runs(self._generators, generation, purpose) as runs:
            yield runs

    @functools.cached_property
    def _generators(self) -> list[Generator]:
        return generators_in(self._reach)


def _tensors(arrays: State) -> RunState:
    """Copies, so that a state which comes from a checkpoint is laid out in memory as any other."""
    return {name: torch.from_numpy(x).clone() for name, x in arrays.items() if not name.startswith(HOLDS_FITNESS)}


def _marked(old: State, new: State, fitness: np.ndarray) -> State:
    """`new`, with a mark for each entry that has ever changed: whether it has only ever taken values of the fitness."""
    marks = {name: mark for name, mark in old.items() if name.startswith(HOLDS_FITNESS)}
    for name, array in new.items():
        if marks.get(HOLDS_FITNESS + name, True):
            added = array[np.isfinite(array) & ~np.isin(array, old.get(name, ()))]
            if added.size:
                told = fitness if array.size > 1 else [fitness.max(), fitness[0]]  # the best's, or a lone parent's
                is_fitness = array.dtype.kind == "f" and np.isin(abs(added), np.abs(told)).all()
                marks[HOLDS_FITNESS + name] = np.array(is_fitness)
    return new | marks
