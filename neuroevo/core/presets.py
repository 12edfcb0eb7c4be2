"""Presets: the values that suit a world or a method, for the settings that the user leaves out."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # installed, or in a clone

Preset = Mapping[str, Any]
"""Keyed by "SETTING" for all methods, "METHOD.SETTING" for one, or "METHOD, METHOD.SETTING" for several."""

Q_UPDATE = "q_learning, dyna_q, eql, life"
"""The methods that use the Q-learning update, as a key names them."""


def read_yaml(text: str) -> dict[str, Any]:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}


def preset(name: str) -> dict[str, Any]:
    """The file of this name in conf/presets."""
    return from_sections(read_yaml((CONF / "presets" / f"{name}.yaml").read_text("utf-8")))


def from_sections(sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A section is named `all`, or for the methods that it holds for."""
    return {
        key if methods == "all" else f"{methods}.{key}": value
        for methods, values in sections.items()
        for key, value in values.items()
    }


OF_METHODS = preset("methods")


def values_for(names: Collection[str], of_world: Preset) -> dict[str, Any]:
    """For a method that goes by any of `names`.

    From weakest to strongest: the world's for several methods, the world's for all, the method's own, and the world's
    for this method alone.
    """
    return {
        **scoped({key: value for key, value in of_world.items() if "," in key}, names),
        **for_all(of_world),
        **scoped(OF_METHODS, names),
        **scoped({key: value for key, value in of_world.items() if "," not in key}, names),
    }


def for_all(values: Preset) -> dict[str, Any]:
    """Those whose key names no method."""
    return {key: value for key, value in values.items() if "." not in key}


def scoped(values: Preset, names: Collection[str]) -> dict[str, Any]:
    """Those whose key names one of these methods."""
    keys = (key.rpartition(".") for key in values)
    return {name: values[f"{scope}.{name}"] for scope, _, name in keys if set(names) & set(scope.split(", "))}
