"""Brings what an earlier format stored up to date, so that it means what it meant when it was written."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neuroevo.experiments import catalog
from neuroevo.experiments.record import Record, first_equal_tasks
from neuroevo.tasks.curves import CURVE

FORMAT = 2

_HINTED = {"near_misses": True}
_DISCOUNTED = {"objective": "discounted"}
_LAYER = {"hidden": 16, "activation": "tanh", "bias": True}
_CELL = {"hidden": 8, "bias": True}
IN_FORMAT_1: dict[str, tuple[str, dict[str, Any]]] = {
    "evolution.ga.GA": ("ga", {}),
    "evolution.policy_ga.PolicyGA": ("policy_ga", {}),
    "evolution.garl.Garl": ("garl", {}),
    "evolution.memory_ep.MemoryEP": ("memory_ep", {}),
    "evolution.cosyne.CoSyNE": ("cosyne", {}),
    **{f"evolution.strategies.{name}": (name.lower(), {}) for name in ("CMAES", "SNES", "XNES", "PGPE", "CEM")},
    "hybrids.lamarck_darwin.Lamarck": ("lamarck", {}),
    "hybrids.lamarck_darwin.Darwin": ("darwin", {}),
    "hybrids.eql.EQL": ("eql", {}),
    "learning.q_learning.QLearning": ("q_learning", {}),
    "learning.dyna.DynaQ": ("dyna_q", {}),
    "learning.monte_carlo.MonteCarlo": ("monte_carlo", {}),
    "learning.model_transfer.ModelTransfer": ("model_transfer", {}),
    "learning.planners.ValueIteration": ("value_iteration", _DISCOUNTED),
    "learning.planners.PolicyIteration": ("policy_iteration", _DISCOUNTED),
    **{f"controllers.networks.{name}": (name.lower(), _LAYER) for name in ("MLP", "Jordan", "Elman")},
    **{f"controllers.networks.{name}": (name.lower(), _CELL) for name in ("GRU", "LSTM")},
    "worlds.corridor.Corridor": ("corridor", {}),
    "worlds.cartpole.CartPole": ("cartpole", {}),
    "worlds.double_pole.DoublePole": ("double_pole", {}),
    "worlds.tmaze.TMaze": ("tmaze", {}),
    **{f"worlds.mazes.{x}Maze": (f"{x.lower()}_maze", _HINTED) for x in ("Sutton", "Pit", "Blocking", "Shortcut")},
    "worlds.map.MapWorld": ("map", _HINTED | {"use_openings": False}),
    "worlds.gym.gym_world": ("gym", {"reward_threshold": False, "raw_spaces": True, "table": "trusted"}),
}
"""Format 1 stored import paths within neuroevo. For each: its name, and the settings that could then be left out."""

STATE_IN_FORMAT_1 = {"champion": "best", "champion_fitness": "best_fitness"}


def upgraded_settings(settings: Mapping[str, Any], stored_format: int) -> dict[str, Any]:
    """The settings with those that the format lacked, at the values that held then."""
    settings = {**settings, "task_signal": settings.get("task_signal", True)}
    if stored_format < 2:
        for group in ("method", "net", "world"):
            settings[group] = _named(group, settings[group])
        own_net = settings["net"] is not None and not catalog.built_in_name(settings["net"])
        settings["genome"] = settings["genome"] | {"start": "random", "evolve_frozen": own_net}
        if all("near_misses" in task for task in settings["case"]["tasks"]):  # the world's would now be refused as idle
            settings["world"]["near_misses"] = False
        if "start_from" in settings:  # its last key, without which it is cut off
            settings["conditions"] = "both"
    return settings


def _named(group: str, spec: dict[str, Any] | None) -> dict[str, Any] | None:
    target = str((spec or {}).get("_target_"))
    name, implied = IN_FORMAT_1.get(target.removeprefix("neuroevo."), ("", {}))
    return catalog.named(group, name, implied | spec) if spec and name and target.startswith("neuroevo.") else spec


def upgraded_state(state: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {STATE_IN_FORMAT_1.get(name, name): array for name, array in state.items()}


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
