"""Dataclass fields that check their value, and fields whose default follows the world."""

import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

from neuroevo.core.errors import SettingError

Rule = Callable[[str, Any], Any]
"""Takes a setting's name and value. Returns the value in its standard form, or raises `SettingError`."""


def _span(low: float, high: float) -> str:
    if math.isinf(high):
        return "" if math.isinf(low) else f" of at least {low:,}"
    return f" from {low:,} to {high:,}"


def whole(low: float = -math.inf, high: float = math.inf) -> Rule:
    def rule(name: str, value: Any) -> int:
        if not _is_number(value) or value != int(value) or not low <= value <= high:
            raise SettingError(f"{name} must be a whole number{_span(low, high)}; got {value!r}")
        return int(value)

    return rule


def number(low: float = -math.inf, high: float = math.inf) -> Rule:
    def rule(name: str, value: Any) -> float:
        if not _is_number(value) or not low <= value <= high:
            raise SettingError(f"{name} must be a number{_span(low, high)}; got {value!r}")
        return float(value)

    return rule


def positive(name: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise SettingError(f"{name} must be a number above 0; got {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise SettingError(f"{name} must be true or false; got {value!r}")
    return value


def file_name(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise SettingError(f"{name} must be the name of a file; got {value!r}")
    return os.fspath(value)


def one_of(*options: str, or_function: bool = False) -> Rule:
    def rule(name: str, value: Any) -> Any:
        if or_function and callable(value):
            return value
        if str(value).lower() not in options:
            raise SettingError(f"{name} must be one of {', '.join(options)}; got {value!r}")
        return str(value).lower()

    return rule


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


probability = number(0, 1)


def setting(default: Any, rule: Rule) -> Any:
    """A field that `check_settings` holds to `rule`. If the default is None, None is allowed."""
    return dataclasses.field(default=default, metadata={"rule": rule, "fallback": default})


def suited(fallback: Any, rule: Rule) -> Any:
    """A field that stays None until `filled` gives it the world's value, or else `fallback`."""
    return dataclasses.field(default=None, metadata={"rule": rule, "fallback": fallback})


def _checked(settings: Any, group: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for field in dataclasses.fields(settings):
        if "rule" in field.metadata:
            value = getattr(settings, field.name)
            if value is None:
                value = defaults.get(field.name, field.metadata["fallback"])
            values[field.name] = None if value is None else field.metadata["rule"](f"{group}.{field.name}", value)
    return values


def check_settings(settings: Any, group: str) -> None:
    """Hold each field of a dataclass to its rule, in place. `group` starts the names in messages."""
    vars(settings).update(_checked(settings, group, {}))


def filled[Settings](settings: Settings, group: str, defaults: Mapping[str, Any]) -> Settings:
    """A checked copy of a dataclass, in which the fields left at None have their value from `defaults`."""
    return dataclasses.replace(settings, **_checked(settings, group, defaults))  # type: ignore[type-var]
