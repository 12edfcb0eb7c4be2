"""The built-in methods, networks, genomes, worlds and cases, read from their YAML files. It imports none of them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from neuroevo.core.errors import SettingError
from neuroevo.core.presets import CONF, read_yaml

GROUPS = ("method", "net", "genome", "world", "case", "preset")


def names(group: str) -> list[str]:
    """Files that start with an underscore only hold settings that others share."""
    return sorted(path.stem for path in (CONF / group).glob("[!_]*.yaml"))


def standard_name(group: str, name: str, also: Sequence[str] = ()) -> str:
    """The built-in name that `name` means, in any letter case. The error lists the names in `also` too."""
    for known in names(group):
        if known.lower() == name.lower():
            return known
    own = f", or name your own with {group}._target_ or --config-dir" * (group in ("method", "net", "world"))
    raise SettingError(f"there is no {group} {name!r}; choose from {', '.join([*names(group), *also])}{own}")


@functools.cache
def _text(group: str, name: str) -> str:
    stem = name if name.startswith("_") and name.isidentifier() else standard_name(group, name)
    return (CONF / group / f"{stem}.yaml").read_text(encoding="utf-8")


def summary(group: str, name: str) -> str:
    """The comment on the file's first line, after any header for Hydra."""
    return _text(group, name).removeprefix("# @package _global_\n").partition("\n")[0].removeprefix("# ")


def spec(group: str, name: str) -> dict[str, Any]:
    """The file's settings, after those of the files in its `defaults` list."""
    own = read_yaml(_text(group, name))
    inherited = [
        spec(group, parent) for parent in own.pop("defaults", []) if isinstance(parent, str) and parent != "_self_"
    ]
    return {key: value for settings in (*inherited, own) for key, value in settings.items()}


def overridden(group: str, name: str) -> dict[str, str]:
    """The choices that the file makes in other groups."""
    entries = (entry for entry in read_yaml(_text(group, name)).get("defaults", []) if isinstance(entry, dict))
    return {key.removeprefix("override /"): choice for entry in entries for key, choice in entry.items()}


@functools.cache
def targets(group: str) -> dict[str, str]:
    """Each built-in `_target_` of the group, with its name; of several, the shortest."""
    longest_first = sorted(names(group), key=len, reverse=True)
    return {spec(group, name)["_target_"]: name for name in longest_first if "_target_" in spec(group, name)}


def name_of(group: str, target: Any) -> str:
    """Of a built-in class or function. Empty for any other."""
    return targets(group).get(f"{getattr(target, '__module__', '')}.{getattr(target, '__qualname__', '')}", "")


def named(group: str, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a folder stores a built-in one: by name and not by import path, so that code can move."""
    whole = {"name": name, **spec(group, name), **settings}
    return {key: value for key, value in whole.items() if key != "_target_" and value is not None}


def built_in_name(stored: Mapping[str, Any]) -> str | None:
    """Of a stored spec. The user's own may have a setting that is called `name` too."""
    return None if {"_target_", "_object_"} & stored.keys() else stored.get("name")
