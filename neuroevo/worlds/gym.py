"""Gymnasium's environments as worlds. Gymnasium itself is imported only when one is made."""

import importlib
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import whole
from neuroevo.core.world import MAX_STEP_LIMIT, Continuous, Discrete, World

UNLIMITED_STEPS = 1000
"""The step limit of an environment that declares none."""

STEP_BUDGET = 3_000_000
"""The most steps that a default job should take where each is a Python call."""


class Recipe(NamedTuple):
    """All that is needed to make the environment again."""

    id: str
    options: Mapping[str, Any]

    def make(self, **extra: Any) -> Any:
        import gymnasium

        try:
            return gymnasium.make(self.id, **{"disable_env_checker": True, **self.options, **extra})
        except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
            raise SettingError(f"world.id={self.id} needs a package that is not installed: {error}") from error
        except gymnasium.error.Error as error:
            raise SettingError(
                f"world.id={self.id}: {error} If a package of yours registers it, name that in world.module."
            ) from error
        except (TypeError, ValueError, KeyError, AssertionError) as error:
            if not self.options:
                raise
            cause = str(error).partition(" was raised from")[0]
            raise SettingError(f"{self.id} does not take world.options={dict(self.options)}: {cause}") from error

    def make_viewer(self) -> Any:
        """A freshly reset environment whose `render` gives pictures, or None if it cannot, as without pygame."""
        import gymnasium

        try:
            with warnings.catch_warnings(action="ignore"):
                viewer = self.make(render_mode="rgb_array")
                viewer.reset(seed=0)
                return viewer if isinstance(viewer.render(), np.ndarray) else None
        except (gymnasium.error.Error, SettingError, TypeError, ImportError, NotImplementedError):
            return None


def gym_world(
    *,
    id: str | None = None,
    options: Mapping[str, Any] | None = None,
    module: str | None = None,
    step_limit: int | None = None,
    observation: str = "one_hot",
) -> World:
    """`options` go to `gymnasium.make`. `module` is imported first, so that it can register `id`."""
    from neuroevo.worlds.gym_tables import GymTable, transition_table

    if not isinstance(id, str):
        raise SettingError("world=gym needs an environment's name, such as world.id=Acrobot-v1")
    if ":" in id:
        module, _, name = id.partition(":")
        raise SettingError(f"world.id may not name a module; write world.module={module} world.id={name}")
    if not isinstance(options or {}, Mapping) or "render_mode" in (options or {}):
        raise SettingError("world.options must be keywords other than render_mode, such as {is_slippery:false}")
    if module is not None:
        try:
            importlib.import_module(str(module))
        except (ImportError, TypeError, ValueError) as error:
            raise SettingError(f"cannot import world.module={module}: {error}") from error
    recipe = Recipe(id, dict(options or {}))
    if step_limit is not None:
        recipe = Recipe(
            id, {**recipe.options, "max_episode_steps": whole(1, MAX_STEP_LIMIT)("world.step_limit", step_limit)}
        )
    with recipe.make() as environment:
        limit = environment.spec.max_episode_steps or UNLIMITED_STEPS
        if (table := transition_table(environment)) is not None:
            return GymTable(recipe, environment, table, limit, observation)
        return GymWorld(recipe, environment, limit)


class GymWorld(World):
    """Only `GymEngine` can play it. A state is the flat observation; in a replay it carries its `picture`."""

    step_noise = 1  # any environment may draw from its seed

    def __init__(self, recipe: Recipe, environment: Any, step_limit: int) -> None:
        from gymnasium import spaces

        self.recipe, self.step_limit = recipe, step_limit
        self.observation_space, self.action_space = environment.observation_space, environment.action_space
        try:
            self.observation_size = int(spaces.flatdim(self.observation_space))
        except (ValueError, NotImplementedError) as error:
            raise SettingError(
                f"{recipe.id} observes {self.observation_space}, which has no fixed size; wrap it to give a Box"
            ) from error
        self.actions = _actions(recipe.id, self.action_space)
        self.has_vector_form = environment.spec.vector_entry_point is not None
        self.defaults = _defaults(step_limit, self.has_vector_form)

    def render(self, state: Tensor) -> np.ndarray | None:
        return getattr(state, "picture", None)


def _actions(name: str, space: Any) -> Discrete | Continuous:
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n))
    if isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
        return Continuous(space.low.size, tuple(space.low.ravel().tolist()), tuple(space.high.ravel().tolist()))
    raise SettingError(f"{name} acts in {space}; only Discrete and bounded Box actions of floats work, so wrap it")


def _defaults(step_limit: int, has_vector_form: bool) -> dict[str, Any]:
    if has_vector_form:
        return {"runs": 10, "population": 64, "trials": 3, "generations": 30, "hidden": 8}
    runs, population = 3, 32
    trials = min(max(600 // step_limit, 1), 10)
    generations = min(max(STEP_BUDGET // (runs * population * trials * step_limit), 10), 100)
    return {"runs": runs, "population": population, "trials": trials, "generations": generations, "hidden": 8}
