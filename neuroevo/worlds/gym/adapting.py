"""Looks an environment over, and gives the kind of world that suits it."""

from contextlib import closing

from gymnasium import Env
from gymnasium.utils import EzPickle

from neuroevo.core.errors import say_once
from neuroevo.worlds.gym import checks
from neuroevo.worlds.gym.layers import active_wrappers, layers, time_limit
from neuroevo.worlds.gym.recipes import Recipe, uncopyable
from neuroevo.worlds.gym.spaces import Interface
from neuroevo.worlds.gym.thresholds import reward_threshold
from neuroevo.worlds.gym.transitions import (
    NoTableError,
    layout_of,
    published,
    publishes_a_table,
    true_table,
    wrapper_hiding_table,
)
from neuroevo.worlds.gym.worlds import GymTable, GymWorld
from neuroevo.worlds.table import Table

UNLIMITED_STEPS = 1000
"""The step limit of an environment that declares none."""


def world_of(
    recipe: Recipe,
    *,
    observation: str = "one_hot",
    threshold: float | bool | None = None,
    raw_spaces: bool = False,
    trusts_table: bool = False,
) -> GymWorld | GymTable:
    """A `threshold` of None stands for the environment's own, and False for none."""
    with closing(recipe.make()) as one, closing(recipe.make()) as other:
        interface = Interface(recipe.id, one, raw_spaces)
        checks.check_interface(one, interface)
        if recipe.original is not None:
            _check_copy(recipe.original, one, interface)
        step_limit = time_limit(one) or UNLIMITED_STEPS
        if threshold is None:
            threshold = reward_threshold(one)
        elif threshold is False:
            threshold = None
        if (table := _table_of(recipe, one, other, trusts_table)) is not None:
            return GymTable(recipe, table, layout_of(one), step_limit, threshold, observation)
        if not checks.keeps_to_its_seed(one, other, interface):
            checks.say_unrepeatable(recipe.id)
        has_vector_form = _has_vector_form(recipe, one)
        return GymWorld(recipe, interface, step_limit, threshold, has_vector_form, wrapper_hiding_table(one))


def _table_of(recipe: Recipe, one: Env, other: Env, trusted: bool) -> Table | None:
    """None, with a notice, if the environment publishes a table that may not be what it does."""
    if not publishes_a_table(one):
        return None
    try:
        if published(one) != published(other):  # as with a random map
            checks.say_unrepeatable(recipe.id)
        return true_table(one, trusted=trusted)
    except NoTableError as doubt:
        say_once(f"{recipe.id} is stepped, for networks alone and with no optimum. Its P is not used, since {doubt}.")
        return None


def _check_copy(original: Env, copied: Env, interface: Interface) -> None:
    """An `EzPickle`, such as LunarLander, is copied by making it anew, which loses what the user has changed since."""
    is_rebuilt = any(isinstance(layer, EzPickle) for layer in layers(original))
    if is_rebuilt and not checks.walk_alike(original, copied, interface):
        raise uncopyable(original, "a copy plays differently")


def _has_vector_form(recipe: Recipe, environment: Env) -> bool:
    spec = environment.unwrapped.spec
    is_registered = spec is not None and spec.vector_entry_point is not None
    return is_registered and (recipe.by_name or not active_wrappers(environment))
