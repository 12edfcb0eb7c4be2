"""Turns a finite world that is written as `step` into a table, so that tabular methods and the optimum apply.

The table is over the world's state, not its observation. On a partially observed world, such as the T-maze, a tabular
method therefore sees what is hidden from a network, and the optimum is that of an agent who sees it too.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Discrete, Exam, Outcome, State, World
from neuroevo.engine.agent import first_state, one_number, steps_by_itself
from neuroevo.engine.hidden.recording import may_record
from neuroevo.engine.rows import OverRows
from neuroevo.tabulation.exploration import MAX_STATES, Explorer, Numbering, Transitions
from neuroevo.tabulation.hidden_state import explored_purely
from neuroevo.tabulation.noise_cells import NotTabularError, places_in_group
from neuroevo.worlds.table import MAX_ENTRIES, Table, make_table
from neuroevo.worlds.tabular import TabularWorld


class TabulatedWorld(TabularWorld):
    """`original`, with a number for each of its states."""

    def __init__(self, original: World, table: Table, numbering: Numbering, rows: Tensor) -> None:
        self.original, self._numbering, self._rows = original, numbering, rows
        super().__init__(table, step_limit=original.step_limit, observation="binary")
        self.actions, self.defaults = (
            original.actions,
            {**_learning_defaults(table, self.step_limit), **original.defaults},
        )
        self.fitness_from_zero = original.fitness_from_zero

    def original_state(self, state: Tensor | int) -> State:
        """The state of `original` with that number, or with each of a vector of numbers."""
        return self._numbering.state(self._rows[torch.as_tensor(state).long()])

    def named_states(self) -> dict[str, np.ndarray]:
        """All states in the order of their numbers, for storing: an array (states, ...) for each of their tensors."""
        leaves = tree_leaves(self._numbering.state(self._rows))
        return {name: leaf.numpy() for name, leaf in zip(self._numbering.names, leaves, strict=True)}

    def translated(self, judge: Callable[[Outcome], Any], dtype: torch.dtype = torch.float32) -> Callable[..., Tensor]:
        """A function of one outcome of `original`, as a function of one outcome of this world or a batch of them."""
        records = functools.cache(lambda: may_record(judge))

        def of_one(outcome: Outcome) -> Tensor:
            score = judge(outcome._replace(state=self.original_state(outcome.state)))
            name = "`solved`" if dtype == torch.bool else "the fitness"
            return one_number(False if score is None and dtype == torch.bool else score, name).to(dtype)

        def of_any(outcome: Outcome) -> Tensor:
            shape = outcome.steps.shape
            if not shape:
                return of_one(outcome)
            if not shape.numel():
                return torch.zeros(shape, dtype=dtype)
            return OverRows(of_one, batched=not records())(tree_map(torch.flatten, outcome)).reshape(shape)

        return of_any

    def observe(self, state: Tensor) -> Tensor:
        return self.original.observe(self.original_state(state))

    def hides_state(self) -> bool:
        """Whether two states from which the agent acts look the same to a network."""
        acting = torch.from_numpy(np.flatnonzero(~self.table.endings.all(axis=(1, 2))))
        return len(OverRows(self.observe)(acting).flatten(1).unique(dim=0)) < len(acting)

    def render(self, state: Tensor) -> np.ndarray | None:
        return self.original.render(self.original_state(state))

    def exams(self) -> Sequence[Exam]:
        return self.original.exams()

    def tasks(self) -> list[dict[str, Any]]:
        return self.original.tasks()

    def random_task(self, generator: np.random.Generator) -> dict[str, Any]:
        return self.original.random_task(generator)


def _learning_defaults(table: Table, step_limit: int) -> dict[str, int]:
    defaults = {"episodes": min(max(500, 20 * table.states), 50_000)}
    if not table.rewards.any(where=~table.endings):  # only a long random walk finds the first reward
        defaults["q_learning, dyna_q, model_transfer.max_steps"] = max(step_limit, min(100 * table.states, 10_000))
    return defaults


# Methods and measures ask whether a world's class overrides these two, so only worlds that did so get them.
class _OwnFitness(TabulatedWorld):
    def fitness(self, outcome: Outcome) -> Tensor:
        return self.translated(self.original.fitness)(outcome)


class _OwnSolved(TabulatedWorld):
    def solved(self, outcome: Outcome) -> Tensor:
        return self.translated(self.original.solved, torch.bool)(outcome)


class _OwnBoth(_OwnFitness, _OwnSolved):
    """For a world that overrides `fitness` and `solved`."""


def tabulated(world: World, max_states: int = MAX_STATES) -> TabularWorld | None:
    """None if the world is not finite, has more than `max_states` states, or uses noise that cannot be followed."""
    tables = tabulated_together([world], max_states)
    return None if tables is None else tables[0]


def tabulated_together(
    worlds: Sequence[World],
    max_states: int = MAX_STATES,
    *,
    needed: bool = False,
    first: Mapping[str, np.ndarray] | None = None,
) -> list[TabularWorld] | None:
    """As `tabulated`, with one numbering of the states for all, so that values can be carried between them.

    A world that is listed twice is tabulated once. If all are tabular already, they come back as they are.
    If the table is `needed`, a finite world whose noise stands in the way is refused with the reason.
    `first` are the `named_states` of an earlier table, which keep their numbers.
    """
    if all(isinstance(world, TabularWorld) for world in worlds):
        return list(worlds)  # type: ignore[arg-type]
    distinct = {id(world): world for world in worlds}
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            examples = [_first_state(world) for world in distinct.values()]
            numbering = Numbering(examples[0], max_states)
            if first:
                numbering.adopt(first)
            found = [_explored(world, numbering) for world in distinct.values()]
        rows = torch.from_numpy(numbering.rows_of(range(len(numbering.rows))))
        made = {
            key: _class_for(world)(world, _table(len(rows), *each), numbering, rows)
            for (key, world), each in zip(distinct.items(), found, strict=True)
        }
    except NotTabularError as error:
        if needed and error.args:
            raise SettingError(f"this method needs an exact table, and the world has none: {error}") from error
        return None
    return [made[id(world)] for world in worlds]


def _first_state(world: World) -> State:
    if not isinstance(world.actions, Discrete) or steps_by_itself(world):
        raise NotTabularError
    state = first_state(world)
    leaves = tree_leaves(state)
    if any(leaf.is_floating_point() for leaf in leaves) or not sum(leaf.numel() for leaf in leaves):
        raise NotTabularError
    return state


def _explored(world: World, numbering: Numbering) -> tuple[np.ndarray, np.ndarray, Transitions]:
    def explore() -> tuple[np.ndarray, np.ndarray, Transitions]:
        explorer = Explorer(world, numbering)
        starts, chances = explorer.starts()
        return starts, chances, explorer.transitions(starts)

    return explored_purely(world, explore)


def _table(states: int, starts: np.ndarray, start_chances: np.ndarray, found: Transitions) -> Table:
    """A state that no episode of this task acts from ends the episode, without reward."""
    actions = int(found.actions.max()) + 1
    new_pair = np.diff(found.states * actions + found.actions, prepend=-1) != 0
    outcome = places_in_group(new_pair.cumsum())
    shape = states, actions, int(outcome.max()) + 1
    if np.prod(shape) > MAX_ENTRIES:
        raise NotTabularError
    successors = np.broadcast_to(np.arange(states, dtype=np.int32)[:, None, None], shape).copy()
    rewards, endings, chances = np.zeros(shape, np.float32), np.ones(shape, np.bool_), np.zeros(shape)
    chances[..., 0] = 1.0
    for whole, part in zip((successors, rewards, endings), found[2:5], strict=True):
        whole[found.states, found.actions] = part[:, None]  # so that the padding repeats a real outcome
        whole[found.states, found.actions, outcome] = part
    chances[found.states, found.actions, outcome] = found.chances
    return make_table(successors, rewards, endings, starts, probabilities=chances, start_probabilities=start_chances)


def _class_for(world: World) -> type[TabulatedWorld]:
    own_fitness, own_solved = (getattr(type(world), name) is not getattr(World, name) for name in ("fitness", "solved"))
    return (TabulatedWorld, _OwnFitness, _OwnSolved, _OwnBoth)[own_fitness + 2 * own_solved]
