"""Brings what an earlier format stored up to date, so that it means what it meant when it was written."""

from collections.abc import Mapping
from typing import Any

from neuroevo.experiments import catalog
from neuroevo.experiments.record import Record, first_equal_tasks
from neuroevo.methods.curves import CURVE

FORMAT = 2
HINTED = {"near_misses": True}
DISCOUNTED = {"objective": "discounted"}
IN_FORMAT_1: dict[str, dict[str, dict[str, Any]]] = {
    "world": {
        **dict.fromkeys(("sutton_maze", "pit_maze", "blocking_maze", "shortcut_maze"), HINTED),
        "map": HINTED | {"use_openings": False},
        "gym": {"reward_threshold": False, "raw_spaces": True, "table": "trusted"},
    },
    "method": dict.fromkeys(("value_iteration", "policy_iteration"), DISCOUNTED),
}
"""The settings that format 1 did not have to store, since they then had no other value or another default."""


def upgraded_settings(settings: Mapping[str, Any], stored_format: int) -> dict[str, Any]:
    """The settings with those that the format lacked, at the values that held then."""
    settings = dict(settings)
    if stored_format < 2:
        own_net = settings["net"] is not None and settings["net"].get("_target_") not in catalog.targets("net")
        settings["genome"] = settings["genome"] | {"start": "random", "evolve_frozen": own_net}
        for group, of_name in IN_FORMAT_1.items():
            name = catalog.targets(group).get(settings[group].get("_target_"), "")
            implied = of_name.get(name, {})
            settings[group] = settings[group] | {key: implied[key] for key in implied if key not in settings[group]}
        if all("near_misses" in task for task in settings["case"]["tasks"]):  # the world's would now be refused as idle
            settings["world"].pop("near_misses", None)
    return settings


def stored_curves(stored_format: int) -> list[str]:
    """The fields of `CURVE` that the format has."""
    return [name for name in CURVE.names or () if stored_format >= 2 or name != "left_out"]


def upgrade_record(record: Record, stored_format: int) -> None:
    """Fills in, in place, what the format did not store and can be told from the rest."""
    if stored_format < 2:
        firsts = first_equal_tasks(record.settings["case"]["tasks"], record.settings["world"])
        for facts, first in zip(record.tasks, firsts, strict=True):
            facts.first_played = first
        for stage in record.stages:
            if stage.retained is not None and firsts[stage.task] != firsts[-1]:
                stage.after_leaving = stage.retained[0]
