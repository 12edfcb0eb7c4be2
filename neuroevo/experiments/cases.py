"""A case: the list of tasks that a job plays, each a set of changes to the world's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import check_settings, setting, whole
from neuroevo.core.streams import Purpose
from neuroevo.core.world import World
from neuroevo.experiments import catalog
from neuroevo.experiments.specs import check_keywords

MAX_TASKS = 10_000


def _task_list(name: str, tasks: Any) -> list[dict[str, Any]]:
    if isinstance(tasks, str) or not isinstance(tasks, Sequence) or not tasks:
        raise SettingError(f"{name} must be a list of tasks, such as [{{start:3,goal:11}},{{start:7,goal:15}}]")
    for task in tasks:
        if not isinstance(task, Mapping):
            raise SettingError(f"each of {name} must be a set of world settings, such as {{goal:11}}; got {task!r}")
    return [dict(task) for task in tasks]


@dataclass(kw_only=True)
class Case:
    """`tasks`, or `count` random ones, or else the world's own; played `repeat` times over."""

    tasks: list[dict[str, Any]] | None = setting(None, _task_list)
    count: int | None = setting(None, whole(1, MAX_TASKS))
    repeat: int = setting(1, whole(1, MAX_TASKS))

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
        if tasks is not None and self.count is not None:
            raise SettingError("case.count draws random tasks, so it cannot go with case.tasks; use case=random alone")
        if tasks is None:
            assert world is not None
            count = self.count or world.defaults.get("random_tasks", 0)
            generators = (np.random.default_rng([seed, Purpose.TASKS, index]) for index in range(count))
            tasks = [world.random_task(generator) for generator in generators] or world.tasks()
        if len(tasks) * self.repeat > MAX_TASKS:
            raise SettingError(f"the case has {len(tasks) * self.repeat:,} tasks; the limit is {MAX_TASKS:,}")
        return [dict(task) for task in tasks * self.repeat]
