"""The two kinds of world that an environment becomes: one that has to be stepped, or its transition table."""

import copy
import functools
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from neuroevo.core.presets import Q_UPDATE
from neuroevo.core.world import Exam, Outcome, World
from neuroevo.worlds.table import Table
from neuroevo.worlds.tabular import Layout, TabularWorld

if TYPE_CHECKING:
    from neuroevo.worlds.gym.recipes import Recipe
    from neuroevo.worlds.gym.spaces import Interface

STEP_BUDGET = 3_000_000
"""The most steps that a default job should take where each is a Python call."""

SHORT_EXAM, FULL_EXAM = 10, 100
"""Gymnasium's thresholds are means over 100 episodes. The short exam first turns most lucky winners away, except
with a vector form, which plays 100 about as fast as 10."""


def _solved(outcome: Outcome, threshold: float | None) -> Tensor | None:
    return None if threshold is None else outcome.total_reward >= threshold


def _exams(world: World, threshold: float | None, lengths: tuple[int, ...]) -> list[Exam]:
    if threshold is None or not world.is_noisy_over(1):
        return []
    return [Exam(world, episodes, threshold) for episodes in lengths]


class GymWorld(World):
    """Only `GymEngine` can play it. A state is the network's input; in a replay it carries its `picture`."""

    step_noise = 1  # any environment may draw from its seed
    keeps_solver = False  # the search goes on past a threshold

    def __init__(
        self,
        recipe: Recipe,
        interface: Interface,
        step_limit: int,
        threshold: float | None,
        has_vector_form: bool,
        table_hidden_by: str | None = None,
    ) -> None:
        """`table_hidden_by` names a wrapper without which it would have a table."""
        self.table_hidden_by = table_hidden_by
        self.recipe, self.threshold = recipe, threshold
        self.interface, self.step_limit, self.has_vector_form = interface, step_limit, has_vector_form
        self.observation_size, self.actions = interface.observation_size, interface.actions
        self.defaults = _defaults(step_limit, has_vector_form)

    @property
    def knows_solved(self) -> bool:
        return self.threshold is not None

    def solved(self, outcome: Outcome) -> Tensor | None:
        return _solved(outcome, self.threshold)

    def exams(self) -> list[Exam]:
        return _exams(self, self.threshold, (FULL_EXAM,) if self.has_vector_form else (SHORT_EXAM, FULL_EXAM))

    def render(self, state: Tensor) -> np.ndarray | None:
        return getattr(state, "picture", None)


def _defaults(step_limit: int, has_vector_form: bool) -> dict[str, int]:
    if has_vector_form:
        return {"runs": 10, "population": 64, "trials": 3, "generations": 30, "hidden": 8}
    runs, population = 3, 32
    trials = min(max(600 // step_limit, 1), 10)
    generations = min(max(STEP_BUDGET // (runs * population * trials * step_limit), 10), 100)
    return {"runs": runs, "population": population, "trials": trials, "generations": generations, "hidden": 8}


class GymTable(TabularWorld):
    """States and actions keep Gymnasium's numbers."""

    keeps_solver = False

    def __init__(
        self,
        recipe: Recipe,
        table: Table,
        layout: Layout | None,
        step_limit: int,
        threshold: float | None,
        observation: str,
    ) -> None:
        super().__init__(table, step_limit=step_limit, observation=observation)
        self.recipe, self.layout, self.threshold = recipe, layout, threshold
        self.defaults = {
            "episodes": min(max(1000, 20 * table.states) * (1 if table.deterministic else 10), 50_000),
            f"{Q_UPDATE}.learning_rate": 1.0 if table.deterministic else 0.05,
            "q_learning.epsilon": 0.5 if table.deterministic else 0.3,  # with rewards above 0, values of 0 do not lure
            "hidden": 8,
        }

    @property
    def knows_solved(self) -> bool:
        return self.threshold is not None

    def solved(self, outcome: Outcome) -> Tensor | None:
        return _solved(outcome, self.threshold)

    def exams(self) -> list[Exam]:
        return _exams(self, self.threshold, (SHORT_EXAM, FULL_EXAM))

    @functools.cached_property
    def without_exams(self) -> GymTable:
        """For tabular methods, which sit none. One lucky episode says nothing of a mean, so they have no `solved`."""
        world = copy.copy(self)
        if self.exams():
            world.threshold = None
        return world

    def render(self, state: Tensor) -> np.ndarray | None:
        from neuroevo.worlds.gym.recipes import picture_of

        viewer = self.recipe.pool.get("viewer", self.recipe.make_viewer)
        viewer.reset(seed=0)
        if not hasattr(viewer.unwrapped, "s"):
            return None
        vars(viewer.unwrapped)["s"] = int(state)
        return picture_of(viewer)
