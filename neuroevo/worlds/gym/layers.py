"""An environment as layers, which are its wrappers and its core, and what can be read from them."""

import dis
import functools
import inspect
import pickle
import random
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

import numpy as np
import torch
from gymnasium import Env, Wrapper, wrappers

BYSTANDERS = (
    Wrapper,
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)
"""Wrappers that change nothing within an episode, though one may cut it short."""

BOOKKEEPING = {"env", "spec", "_cached_spec", "_saved_kwargs", "_np_random", "_np_random_seed", "_abc_impl"}
"""Attributes that Gymnasium or Python gives every layer."""


def layers(environment: Env) -> list[Env]:
    """From the outermost wrapper to the core."""
    return [environment, *layers(environment.env)] if isinstance(environment, Wrapper) else [environment]


def name_of(environment: Env) -> str:
    core = environment.unwrapped
    return type(core).__name__ if core.spec is None else core.spec.id


def plays_as(layer: Env, classes: Iterable[type[Env]]) -> bool:
    """Whether it has the `reset` and `step` of one of `classes`, which neither a subclass nor the user has replaced."""
    methods = [getattr(method, "__func__", None) for method in (layer.reset, layer.step)]
    return any(methods == [known.reset, known.step] for known in classes)


def active_wrappers(environment: Env) -> list[Env]:
    """Those that may change what happens in an episode."""
    return [wrapper for wrapper in layers(environment)[:-1] if not plays_as(wrapper, BYSTANDERS)]


def time_limit(environment: Env) -> int | None:
    """The shortest, since a `spec` shows only the outermost, and an unregistered environment has no `spec`."""
    limits = [layer._max_episode_steps for layer in layers(environment) if isinstance(layer, wrappers.TimeLimit)]
    return min(limits, default=None)


def own_attributes(layer: Env) -> dict[str, object]:
    """Those of the instance, and of its classes outside Gymnasium, methods included."""
    classes = [each for each in reversed(type(layer).__mro__) if not is_gymnasiums(each)]
    found = {name: value for holder in (*classes, layer) for name, value in vars(holder).items()}
    return {name: value for name, value in found.items() if not name.startswith("__") and name not in BOOKKEEPING}


def own_functions(layer: Env) -> list[FunctionType]:
    """Not the closures of Gymnasium's wrappers, which read only spaces and settings."""
    functions = filter(inspect.isfunction, own_attributes(layer).values())
    return [function for function in functions if not is_gymnasiums(function)]


def is_gymnasiums(code: object) -> bool:
    return str(getattr(code, "__module__", "")).startswith("gymnasium.")


def reached_by(layer: Env) -> Iterator[object]:
    """The values outside it that its functions use: closures, defaults and globals. A method stands for its object."""
    for function in own_functions(layer):
        values = [cell.cell_contents for cell in function.__closure__ or ()]
        values += function.__defaults__ or ()
        values += [function.__globals__.get(name) for name in names_in(function.__code__, "LOAD_GLOBAL")]
        yield from (getattr(value, "__self__", value) if inspect.isroutine(value) else value for value in values)


def held_by(layer: Env, skipped: Iterable[str] = ()) -> list[object]:
    """All the data in which it could remember something, but for the attributes that are `skipped`."""
    attributes = [value for name, value in own_attributes(layer).items() if name not in skipped]
    return [value for value in (*attributes, *reached_by(layer)) if not _is_code(value)]


def _is_code(value: object) -> bool:
    return any(test(value) for test in (inspect.isroutine, inspect.isclass, inspect.ismodule, inspect.isdatadescriptor))


@functools.cache
def names_in(code: CodeType, instruction: str) -> tuple[str, ...]:
    """The names that the code passes to such an instruction. `co_names` would mix globals with attributes."""
    return tuple(each.argval for each in dis.get_instructions(code) if each.opname == instruction)


def global_generators() -> bytes:
    """The states of Python's, NumPy's and torch's."""
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))  # noqa: NPY002
