"""Settings: dataclass fields that check their value, and know when they have no effect."""

import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from neuroevo.core.errors import SettingError

AUTO = "auto"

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


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise SettingError(f"{name} must be true or false; got {value!r}")
    return value


def file_name(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise SettingError(f"{name} must be the name of a file; got {value!r}")
    return os.fspath(value)


def one_of(*options: str, or_function: bool = False) -> Rule:
    def rule(name: str, value: object) -> object:
        if or_function and callable(value):
            return value
        if str(value).lower() not in options:
            raise SettingError(f"{name} must be one of {', '.join(options)}; got {value!r}")
        return str(value).lower()

    return rule


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


probability = number(0, 1)


class Counts(NamedTuple):
    """When a setting has an effect: if the setting `other` of the same dataclass is, or is not, among `values`."""

    other: str
    values: tuple[object, ...]
    among: bool
    remedy: str  # completes "it counts only with ..."


def when(other: str, *values: str, remedy: str = "") -> Counts:
    return Counts(other, values, True, remedy or f"method.{other}={' or '.join(values)}")


def unless_zero(other: str) -> Counts:
    return Counts(other, (0,), False, f"method.{other} above 0")


def setting(default: object, rule: Rule, *counts: Counts) -> Any:
    """A dataclass field that is held to `rule`. If the default is None, None is allowed, and "auto" stands for it."""
    return dataclasses.field(default=default, metadata={"rule": rule, "counts": counts})


def part(kind: type | None = None, *counts: Counts) -> Any:
    """A field for another dataclass, whose settings go by their plain names among those of the whole."""
    return dataclasses.field(default=kind and kind(), metadata={"part": kind, "counts": counts})


def _checked(field: dataclasses.Field, group: str, value: object) -> Any:
    if value is None or (field.default is None and str(value).lower() == AUTO):
        return field.default
    return field.metadata["rule"](f"{group}.{field.name}", value)


def check_settings(settings: Any, group: str) -> None:
    """Hold each field of a dataclass to its rule, in place. `group` starts the names in messages."""
    for field in dataclasses.fields(settings):
        if "rule" in field.metadata:
            setattr(settings, field.name, _checked(field, group, getattr(settings, field.name)))


def assembled(kind: Any, group: str, values: Mapping[str, object], **others: object) -> Any:
    """A checked dataclass, in which it and its parts have their settings from `values`. `others` are further fields."""
    for field in dataclasses.fields(kind):
        if field.metadata.get("part"):
            others[field.name] = assembled(field.metadata["part"], group, values)
        elif "rule" in field.metadata:
            others[field.name] = _checked(field, group, values.get(field.name))
    return kind(**others)


def settings_of(whole: Any) -> dict[str, Any]:
    """The inverse of `assembled`."""
    found: dict[str, Any] = {}
    for field in dataclasses.fields(whole):
        value = getattr(whole, field.name)
        if field.metadata:
            found |= settings_of(value) if "part" in field.metadata else {field.name: AUTO if value is None else value}
    return found


def idle_settings(whole: Any) -> dict[str, str]:
    """Those that its other settings leave without effect, each with what would make it count."""
    idle: dict[str, str] = {}
    for field in dataclasses.fields(whole):
        names: Iterable[str] = [field.name]
        if "part" in field.metadata:
            names = settings_of(getattr(whole, field.name))
            idle |= idle_settings(getattr(whole, field.name))
        for counts in field.metadata.get("counts", ()):
            if (getattr(whole, counts.other) in counts.values) != counts.among:
                idle |= dict.fromkeys(names, counts.remedy)
    return idle
