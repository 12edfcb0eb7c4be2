"""Tidies overrides as people type them into ones that Hydra takes, and reads them for commands that compose nothing."""

import functools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from neuroevo.core.errors import SettingError
from neuroevo.experiments import catalog
from neuroevo.experiments.specs import unknown_setting

PATH_KEYS = ("resume", "start_from", "world.path", "hydra.run.dir", "hydra.sweep.dir", "gif")
_PATH_IN_A_TASK = re.compile(r"""(?<=[{,])(\s*path\s*:\s*)((?!['"\s])(?:\$\{[^}]*\}|[^,}])+?)(?=\s*[,}])""")
_SWEEP_FUNCTION = re.compile(r"(glob|choice|shuffle|sort|tag)\(.*\)$")
_MOST_COMMAS_IN_A_PATH = 30

Choices = Callable[[str], Sequence[str]]
"""Lists the options of a config group, the user's own included."""


def quoted(text: str) -> str:
    return QuotedString(text=text, quote=Quote.single).with_quotes()


def parsed(argument: str) -> Override:
    try:
        return OverridesParser.create().parse_override(argument)
    except HydraException as error:
        raise SettingError(
            f"cannot read {argument.lstrip('+')}; write SETTING=VALUE, and put a list in quotes, "
            "as in 'case.tasks=[{start:3,goal:11}]'"
        ) from error


def tidied(
    argument: str, *, sweep: bool = False, config_dir: Path | None = None, choices: Choices = lambda group: ()
) -> str:
    """Quotes paths and mends the letter case of built-in names.

    Any setting may be given without Hydra's `+`: a job checks all names itself, and can suggest the right one.
    """
    prefixed, equals, value = argument.partition("=")
    key = prefixed.lstrip("+")
    if not equals or key.startswith("~"):
        return argument
    if key == "hydra.run.dir" and sweep:
        prefixed = "hydra.sweep.dir"
    if key in catalog.GROUPS and not value.startswith("{"):
        if _SWEEP_FUNCTION.match(value):
            return f"{key}={value}"
        return f"{key}={','.join(_choice(key, name.strip(), config_dir, choices) for name in value.split(','))}"
    if key in PATH_KEYS and value not in ("null", "") and value[0] not in "'\"" and not _SWEEP_FUNCTION.match(value):
        paths = _listed_paths(value) if sweep and not key.startswith("hydra") else [value]
        value = ",".join(quoted(str(Path(path).expanduser())) for path in paths)
    elif key == "case.tasks":
        value = _PATH_IN_A_TASK.sub(lambda found: found[1] + quoted(found[2]), value)
    is_group = "/" in key or "@" in key or ("." not in key and not value.startswith("{") and choices(key))
    return f"{prefixed}={value}" if key.startswith("hydra") or is_group else f"++{key}={value}"


def with_own_groups(overrides: Sequence[str]) -> list[str]:
    """`world._target_=my.World` names the user's own, which must not inherit the default one's settings."""
    keys = {each.partition("=")[0].lstrip("+") for each in overrides}
    own = [group for group in ("method", "net", "world") if f"{group}._target_" in keys]
    return [*(f"~{group}" for group in own if not keys & {group, f"~{group}"}), *overrides]


def _listed_paths(value: str) -> list[str]:
    """A comma separates the paths of a sweep, unless it is in a name that exists, as in `sweep/net=mlp,case=A`."""
    parts, paths = value.split(","), []
    while parts:
        longest_first = range(min(len(parts), _MOST_COMMAS_IN_A_PATH + 1), 1, -1)
        count = next((count for count in longest_first if os.access(",".join(parts[:count]), os.F_OK)), 1)
        paths.append(",".join(parts[:count]))
        del parts[:count]
    return paths


def _choice(group: str, name: str, config_dir: Path | None, choices: Choices) -> str:
    built_in = catalog.names(group)
    if name not in built_in:
        own = [each for each in choices(group) if each not in built_in and not each.startswith("_")]
        return name if name in own else catalog.standard_name(group, name, also=own)
    if config_dir and (config_dir / group / f"{name}.yaml").is_file():
        raise SettingError(
            f"your {group}/{name}.yaml has the name of a built-in {group}, which would hide it; rename it"
        )
    return name


def as_settings(arguments: Sequence[str]) -> dict[str, Any]:
    """`a.b=1` as {"a": {"b": 1}}, and `net=elman` as {"net": {"name": "elman"}}."""
    settings: dict[str, Any] = {}
    for override in map(parsed, map(tidied, arguments)):
        key = override.key_or_group
        if override.is_sweep_override() or override.is_delete():
            raise SettingError(f"{key} takes one value here")
        *groups, name = (f"{key}.name" if key in catalog.GROUPS and isinstance(override.value(), str) else key).split(
            "."
        )
        functools.reduce(lambda within, group: within.setdefault(group, {}), groups, settings)[name] = override.value()
    return settings


def folder_and_options(arguments: Sequence[str], defaults: Mapping[str, Any]) -> tuple[Path, dict[str, Any]]:
    """For `COMMAND DIR [option=value ...]`."""
    if not arguments or ("=" in arguments[0] and not Path(arguments[0]).exists()):
        raise SettingError("name the output folder first; --help says more")
    if not Path(arguments[0]).is_dir():
        raise SettingError(f"{arguments[0]} is not a folder; name one under outputs/")
    return Path(arguments[0]), options(as_settings(arguments[1:]), defaults)


def options(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in defaults:
            raise SettingError(unknown_setting(name, list(defaults)))
    return {**defaults, **given}
