"""The built-in methods, networks, genomes, worlds and cases, read from their YAML files. It imports none of them."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from neuroevo.core.errors import SettingError

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # installed, or in a clone
GROUPS = ("method", "net", "genome", "world", "case")


def names(group: str) -> list[str]:
    """Files that start with an underscore only hold settings that others share."""
    return sorted(path.stem for path in (CONF / group).glob("[!_]*.yaml"))


def standard_name(group: str, name: str, also: Sequence[str] = ()) -> str:
    """The built-in name that `name` means, in any letter case. The error lists the names in `also` too."""
    for known in names(group):
        if known.lower() == name.lower():
            return known
    raise SettingError(f"there is no {group} {name!r}; choose from {', '.join([*names(group), *also])}")


@functools.cache
def _text(group: str, name: str) -> str:
    stem = name if name.startswith("_") and name.isidentifier() else standard_name(group, name)
    return (CONF / group / f"{stem}.yaml").read_text(encoding="utf-8")


def summary(group: str, name: str) -> str:
    """The comment on the file's first line."""
    return _text(group, name).partition("\n")[0].removeprefix("# ")


def spec(group: str, name: str) -> dict[str, Any]:
    """The file's settings, after those of the files in its `defaults` list."""
    own = yaml.load(_text(group, name), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    inherited = [spec(group, parent) for parent in own.pop("defaults", []) if parent != "_self_"]
    return {key: value for settings in (*inherited, own) for key, value in settings.items()}


@functools.cache
def targets(group: str) -> dict[str, str]:
    """Each built-in `_target_` of the group, with its name."""
    return {spec(group, name)["_target_"]: name for name in names(group) if "_target_" in spec(group, name)}
