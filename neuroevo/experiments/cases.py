"""A case: the list of tasks that a job plays, each a set of changes to the world's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.errors import IdleSettingError, SettingError
from neuroevo.core.settings import check_settings, number, one_of, setting, whole
from neuroevo.core.streams import Purpose
from neuroevo.core.world import World
from neuroevo.experiments import catalog
from neuroevo.experiments.changes import LARGEST, OFFSET, PHYSICS, REVERSAL, WIDEST_SCALE, each_observation
from neuroevo.experiments.specs import check_keywords

MAX_TASKS = 10_000
SCALES = {OFFSET: ("offset_scale", 1.0), PHYSICS: ("physics_range", 2.0)}
"""For each change that is drawn: the key of `World.defaults` that gives its scale, and the scale without one."""


def _task_list(name: str, tasks: Any) -> list[dict[str, Any]]:
    if isinstance(tasks, str) or not isinstance(tasks, Sequence) or not tasks:
        raise SettingError(f"{name} must be a list of tasks, such as [{{start:3,goal:11}},{{start:7,goal:15}}]")
    for task in tasks:
        if not isinstance(task, Mapping):
            raise SettingError(f"each of {name} must be a set of world settings, such as {{goal:11}}; got {task!r}")
    return [dict(task) for task in tasks]


def _as_given(name: str, value: object) -> object:
    return value


@dataclass(kw_only=True)
class Case:
    """`tasks`, or `count` of one kind of `change`, or that many random ones, or the world's own; `repeat` times."""

    tasks: list[dict[str, Any]] | None = setting(None, _task_list)
    count: int | None = setting(None, whole(1, MAX_TASKS))
    repeat: int = setting(1, whole(1, MAX_TASKS))
    change: str | None = setting(None, one_of(*SCALES, REVERSAL))
    scale: float | list[float] | None = setting(None, _as_given)  # checked once the world is known

    @staticmethod
    def of(given: Any) -> Case:
        """From None, a built-in name, a list of tasks, or a mapping of the settings with an optional `name`."""
        if isinstance(given, str):
            given = {"name": given}
        settings = dict(given) if isinstance(given, Mapping) else {"tasks": given}
        if "name" in settings:
            settings = catalog.spec("case", settings.pop("name")) | settings
        check_keywords("case", Case, settings)
        case = Case(**settings)
        check_settings(case, "case")
        return case

    def listed(self, world: World | None, seed: int) -> list[dict[str, Any]]:
        """`world` is needed only if `tasks` is None."""
        tasks = self.tasks
        if self.scale is not None and self.change not in SCALES:
            raise IdleSettingError("case.scale counts only with case=offsets or case=physics", "case.scale")
        if self.change and tasks is not None:
            raise SettingError("case=offsets, physics and reversal make their own tasks; leave out case.tasks")
        if tasks is not None and self.count is not None:
            raise SettingError(
                "case.count draws tasks, so it cannot go with case.tasks, which a stored job has too; "
                "name the case that draws them, such as case=random or case=offsets"
            )
        if self.change and world:
            tasks = [{}, *({self.change: value} for value in self._changes(self.change, world))]
        if tasks is None:
            assert world is not None
            count = self.count or world.defaults.get("random_tasks", 0)
            generators = (np.random.default_rng([seed, Purpose.TASKS, index]) for index in range(count))
            tasks = [world.random_task(generator) for generator in generators] or world.tasks()
        if len(tasks) * self.repeat > MAX_TASKS:
            raise SettingError(f"the case has {len(tasks) * self.repeat:,} tasks; the limit is {MAX_TASKS:,}")
        return [dict(task) for task in tasks * self.repeat]

    def _changes(self, change: str, world: World) -> list[object]:
        """For each task after the first."""
        count = self.count or 2
        if change == REVERSAL:
            if count > 2:
                raise SettingError(f"case=reversal has two tasks, not {count}; case.repeat makes the life longer")
            return [True] * (count - 1)
        scale = world.defaults.get(*SCALES[change]) if self.scale is None else self.scale
        if change == PHYSICS:
            number(1, WIDEST_SCALE)("case.scale", scale)
        else:
            each_observation("case.scale", scale, world.observation_size, number(0, LARGEST))
        return [{"scale": scale, "draw": draw} for draw in range(1, count)]
