"""Specs: the data, `{"_target_": "module.name", **settings}`, that stands for an object in configs and on disk."""

import ast
import contextlib
import dataclasses
import difflib
import functools
import inspect
import os
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from neuroevo.core import cache
from neuroevo.core.errors import IdleSettingError, SettingError
from neuroevo.core.precision import float32_by_default
from neuroevo.core.signatures import signature
from neuroevo.experiments import catalog

LITERAL = "python:"
NOT_REBUILDABLE = "_object_"
"""In place of `_target_`, marks an object that was made in Python and cannot be made again from data."""


def as_factory(group: str, given: Any) -> functools.partial:
    """A built-in name, a spec (which may have `name` for `_target_`), a class, a function or a dataclass instance."""
    if isinstance(given, str):
        given = {"name": given}
    if dataclasses.is_dataclass(given) and not isinstance(given, type):
        fields = [field.name for field in dataclasses.fields(given) if field.init]
        return functools.partial(type(given), **{name: getattr(given, name) for name in fields})
    if not isinstance(given, Mapping):
        return functools.partial(given)
    settings = dict(given)
    if "_target_" not in settings:
        if "name" not in settings:
            raise SettingError(f"{group} needs a `_target_`, or the `name` of a built-in one")
        settings = catalog.spec(group, settings.pop("name")) | settings
    target, positional = locate(group, settings.pop("_target_")), settings.pop("_args_", [])
    settings.pop("_partial_", None)
    if is_ours(target):  # where a null leaves the default to the target, or to the world
        settings = {key: value for key, value in settings.items() if value is not None}
    check_keywords(group, target, settings)
    keywords = {key: _nested(group, value) for key, value in settings.items()}
    return functools.partial(target, *_nested(group, positional), **keywords)


def _nested(group: str, value: Any) -> Any:
    if isinstance(value, Mapping) and "_target_" in value:
        return as_factory(group, value) if value.get("_partial_") else as_factory(group, value)()
    return [_nested(group, item) for item in value] if isinstance(value, list) else restored(value)


def as_function(group: str, value: Any) -> Any:
    """A spec as the function that it names, with its keywords. Any other value stays as it is."""
    return as_factory(group, value) if isinstance(value, Mapping) and "_target_" in value else value


def locate(group: str, target: Any) -> Any:
    """What a dotted name stands for. From Python, `target` may be the thing itself."""
    try:
        with float32_by_default():  # which a module may change as it is imported
            return pkgutil.resolve_name(target) if isinstance(target, str) else target
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingError(
            f"cannot import {group}._target_={target} ({error}); write it as module.Name, with the module installed, "
            "in the current folder or in your config folder"
        ) from error


def accepted(target: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if accepts(target, key)}


def defaults_of(target: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.default for name, each in _parameters(target).items() if each.default is not each.empty}


def plain_defaults(target: Callable[..., Any]) -> dict[str, Any]:
    """Those that a config can show."""
    return {name: value for name, value in defaults_of(target).items() if isinstance(value, int | float | str)}


def accepts(target: Callable[..., Any], keyword: str) -> bool:
    return keyword in _parameters(target)


def differs_from_default(target: Callable[..., Any], keyword: str, value: Any) -> bool:
    return describe(defaults_of(target).get(keyword, value)) != describe(value)


def _parameters(target: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return signature(target).parameters
    except ValueError:  # a function written in C
        return {"kwargs": inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)}


def takes_any_keyword(target: Callable[..., Any]) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in _parameters(target).values())


def check_keywords(group: str, target: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    prefix, parameters = f"{group}." if group else "", _parameters(target)
    for key in () if takes_any_keyword(target) else settings:
        if key not in parameters:
            raise IdleSettingError(unknown_setting(prefix + key, [prefix + name for name in parameters]), prefix + key)


def check_complete(group: str, target: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    for name, parameter in _parameters(target).items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and not variadic and name not in settings:
            raise SettingError(f"{group}.{name} has no default; give it a value")


def unknown_setting(name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1, cutoff=0.75):
        return f"there is no setting {name}; did you mean {close[0]}?"
    return f"there is no setting {name}; choose from {', '.join(known) or 'none'}"


def describe(value: Any, *, exact: bool = False) -> Any:
    """The plain data for a value: the inverse of `as_factory`, as far as one exists.

    Our own classes take a list for a tuple. The settings of anyone else's are `exact`.
    """
    inner = functools.partial(describe, exact=exact)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, list) or (isinstance(value, tuple) and not exact):
        return [inner(item) for item in value]
    if isinstance(value, functools.partial):
        settings = {"_args_": list(value.args)} if value.args else {}
        return describe(value.func) | describe(settings | value.keywords, exact=not is_ours(value.func))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return describe(as_factory("", value))
    if inspect.isclass(value) or inspect.isfunction(value):
        name = f"{value.__module__}.{value.__qualname__}"
        importable = "<" not in name  # as in <lambda> and <locals>
        return {"_target_": name} if importable else {NOT_REBUILDABLE: name, "contents": cache.key(_contents(value, 4))}
    with contextlib.suppress(ValueError, SyntaxError):
        if isinstance(value, tuple | dict) and ast.literal_eval(repr(value)) == value:
            return f"{LITERAL}{value!r}"
    name = f"{type(value).__module__}.{type(value).__qualname__}"
    return {NOT_REBUILDABLE: name, "contents": cache.key(_contents(value, depth=4))}


def restored(value: Any) -> Any:
    """Undoes what `describe` did to tuples, and to dicts whose keys are not text."""
    if isinstance(value, str) and value.startswith(LITERAL):
        try:
            return ast.literal_eval(value.removeprefix(LITERAL))
        except ValueError, SyntaxError:
            raise SettingError(f"{value!r} is no Python literal; write one such as {LITERAL}(0, 1)") from None
    if type(value) is dict:
        return {key: restored(item) for key, item in value.items()}
    return [restored(item) for item in value] if type(value) is list else value


def _contents(value: Any, depth: int) -> Any:
    """Enough of an object to tell it from another of its class. A module's parameters are evolved, so they are not."""
    if inspect.isclass(value) or inspect.ismodule(value):
        return value.__name__
    if inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()] if depth else []
        return _contents([value.__code__, value.__defaults__, cells], max(depth - 1, 0))
    if inspect.iscode(value):
        return value.co_code, value.co_names, _contents(value.co_consts, depth)
    if hasattr(value, "named_buffers"):
        return repr(value), _contents(dict(value.named_buffers()), depth)
    if hasattr(value, "tolist"):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping | list | tuple):
        return [_contents(item, depth) for item in (value.items() if isinstance(value, Mapping) else value)]
    attributes = getattr(value, "__dict__", {}) if depth else {}
    lazy = {name for name in attributes if isinstance(getattr(type(value), name, None), functools.cached_property)}
    return [(name, _contents(item, depth - 1)) for name, item in attributes.items() if name not in lazy]


def is_ours(target: Any) -> bool:
    return str(getattr(target, "__module__", "")).startswith("neuroevo.")


def values_under(key: str, data: Any) -> Iterator[Any]:
    """Every value of `key`, at any depth."""
    if isinstance(data, Mapping):
        if key in data:
            yield data[key]
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from values_under(key, item)


def short_name(spec: Mapping[str, Any]) -> str:
    return str(catalog.built_in_name(spec) or spec.get("_target_") or spec.get(NOT_REBUILDABLE)).rpartition(".")[2]
