"""`preset`: a published set-up whole, from conf/preset. What the user sets beats it, and it beats all else."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from neuroevo.core import presets
from neuroevo.core.errors import SettingError
from neuroevo.experiments import catalog


class SetUp(NamedTuple):
    """Without a preset, it is empty."""

    choices: Mapping[str, str] = {}  # of a method, a world and a case
    values: presets.Preset = {}
    worlds: Mapping[str, Mapping[str, Any]] = {}  # by name: its `settings`, and methods to play `instead` of others

    @staticmethod
    def of(given: str | Mapping[str, Any] | None) -> SetUp:
        """From a built-in name, or from the sections that Hydra has read from such a file."""
        if isinstance(given, str):
            sections = catalog.spec("preset", given)["preset"]
            return SetUp.of(sections)._replace(choices=catalog.overridden("preset", given))
        if not isinstance(given, Mapping | None) or not all(isinstance(x, Mapping) for x in (given or {}).values()):
            raise SettingError(f"preset must be one of {', '.join(catalog.names('preset'))}; got {given!r}")
        sections = dict(given or {})
        worlds = sections.pop("worlds", {})
        return SetUp({}, presets.from_sections(sections), worlds)

    def world_settings(self, factory: functools.partial) -> dict[str, Any]:
        """Those that the user has left open."""
        settings = self._of_world(factory).get("settings", {})
        return {name: value for name, value in settings.items() if name not in factory.keywords}

    def variant(self, method: str, factory: functools.partial) -> str | None:
        """The method that stands for this one on the world."""
        return self._of_world(factory).get("instead", {}).get(method)

    def _of_world(self, factory: functools.partial) -> Mapping[str, Any]:
        return self.worlds.get(catalog.name_of("world", factory.func), {})
