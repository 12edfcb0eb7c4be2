"""What tells one environment from another, whether or not it has been played since it was made."""

import inspect

from gymnasium import Env

from neuroevo.core import cache
from neuroevo.worlds.gym.layers import active_wrappers, names_in, own_attributes, own_functions, reached_by, time_limit


def fingerprint(environment: Env) -> str:
    """A hash of its spaces and time limit, and of the class and the constants of each layer that counts."""
    spaces = [getattr(environment, name, None) for name in ("observation_space", "action_space")]
    counting = [*active_wrappers(environment), environment.unwrapped]
    changing = {"render_mode"}.union(*map(_assigned_in_play, counting))
    found = [(type(layer).__name__, _constants(layer, changing)) for layer in counting]
    return cache.key(spaces, time_limit(environment), found)


def _constants(layer: Env, changing: set[str]) -> list[object]:
    """Its settled attributes, the numbers that are written in the user's functions, and those that these read."""
    settled = [value for name, value in sorted(own_attributes(layer).items()) if name not in changing]
    codes = [function.__code__ for function in own_functions(layer)]
    written = [value for code in codes for value in code.co_consts if isinstance(value, int | float)]
    counts_outside = any(names_in(code, "STORE_GLOBAL") or names_in(code, "STORE_DEREF") for code in codes)
    return list(filter(_is_plain, [*settled, *written, *(() if counts_outside else reached_by(layer))]))


def _assigned_in_play(layer: Env) -> set[str]:
    """The attributes that any method but the constructor assigns."""
    members = [member for each in type(layer).__mro__ for name, member in vars(each).items() if name != "__init__"]
    return {name for method in filter(inspect.isfunction, members) for name in names_in(method.__code__, "STORE_ATTR")}


def _is_plain(value: object) -> bool:
    return isinstance(value, int | float | str) or (isinstance(value, tuple) and all(map(_is_plain, value)))
