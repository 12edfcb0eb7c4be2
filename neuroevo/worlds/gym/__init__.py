"""Gymnasium's environments as worlds. Gymnasium itself is imported only when one is made."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, number, one_of, whole
from neuroevo.core.world import MAX_STEP_LIMIT, World
from neuroevo.worlds.gym.worlds import GymTable, GymWorld

if TYPE_CHECKING:
    from gymnasium import Env

__all__ = ["GymTable", "GymWorld", "close_environments", "environment_world", "gym_world", "is_environment"]


def gym_world(
    *,
    id: str | None = None,
    options: Mapping[str, object] | None = None,
    module: str | None = None,
    step_limit: int | None = None,
    observation: str = "one_hot",
    reward_threshold: float | bool | None = None,
    raw_spaces: bool = False,
    table: str = "checked",
) -> World:
    """`options` go to `gymnasium.make`. `module` is imported first, so that it can register `id`."""
    from neuroevo.worlds.gym.adapting import world_of
    from neuroevo.worlds.gym.recipes import registered

    if not isinstance(id, str):
        raise SettingError("world=gym needs an environment's name, such as world.id=Acrobot-v1")
    if ":" in id:
        module, _, name = id.partition(":")
        raise SettingError(f"world.id may not name a module; write world.module={module} world.id={name}")
    if not isinstance(options or {}, Mapping) or "render_mode" in (options or {}):
        raise SettingError("world.options must be keywords other than render_mode, such as {is_slippery:false}")
    if reward_threshold is not None and reward_threshold is not False:
        reward_threshold = number()("world.reward_threshold", reward_threshold)
    if module is not None:
        try:
            importlib.import_module(str(module))
        except (ImportError, TypeError, ValueError) as error:
            raise SettingError(f"cannot import world.module={module}: {error}") from error
    options = dict(options or {})
    if step_limit is not None:
        options["max_episode_steps"] = whole(1, MAX_STEP_LIMIT)("world.step_limit", step_limit)
    return world_of(
        registered(id, options),
        observation=observation,
        threshold=reward_threshold,
        raw_spaces=flag("world.raw_spaces", raw_spaces),
        trusts_table=one_of("checked", "trusted")("world.table", table) == "trusted",
    )


def is_environment(given: object) -> bool:
    """Whether this was meant as an environment, of whichever kind or age."""
    return not isinstance(given, type | World) and any(hasattr(given, name) for name in ("unwrapped", "action_space"))


def environment_world(environment: Env, maker: Callable[[], Env] | None = None) -> World:
    """The world of the user's own environment, or of one that `maker` has just made and that this closes."""
    from neuroevo.worlds.gym.adapting import world_of
    from neuroevo.worlds.gym.recipes import copying, repeating

    return world_of(copying(environment) if maker is None else repeating(maker, environment))


def close_environments(worlds: Iterable[World]) -> None:
    """Those that these worlds hold open. A world that is played again makes new ones."""
    for world in worlds:
        if isinstance(world, GymWorld | GymTable):
            world.recipe.pool.close()
