"""What a folder's job has played, and which changes to its settings would alter that."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neuroevo.core.errors import SettingError
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import LENGTH_KEYS, Record, dotted, same_settings

MAY_CHANGE = ("engine", "device", "case", *LENGTH_KEYS)


def last_finished(folder: Path) -> Record | None:
    """The outline of the job whose results the folder holds, though it may have been extended since."""
    return storage.load_outline(folder / storage.CURVES) or storage.load_outline(folder / storage.SOLUTIONS)


def has_finished(folder: Path) -> bool:
    """Whether the folder's job, with any extension, has been played to its end."""
    outline = storage.load_outline(folder / storage.CHECKPOINT)
    return outline is not None and outline.finished


def check_past(folder: Path, job: Job) -> None:
    """Refuses, by name, a change that would alter what has been played. An unfinished extension may be given up."""
    played = last_finished(folder) or storage.load_outline(folder / storage.CHECKPOINT)
    objection = objection_to(job, played) if played else _objection(job, storage.load_settings(folder), None)
    if objection:
        raise SettingError(objection)


def objection_to(job: Job, played: Record) -> str | None:
    """Why `job` cannot go on from `played`, if it cannot."""
    tasks_begun = played.stages[-1].task + 1 if played.stages else None
    objection = _objection(job, played.settings, tasks_begun)
    if not objection and played.seeded and len(played.stages) > 1 and job.lengths[0] > played.tasks[0].length:
        return f"a job that began with start_from cannot be given more {played.unit}; add a task"
    return objection


def _objection(job: Job, stored: Mapping[str, Any], tasks_begun: int | None) -> str | None:
    now = job.settings
    # A map is known by its contents, which `check_worlds` compares, so its file may move.
    moves = "path" if hasattr(job.worlds[0], "digest") else None
    old, new = (dict(dotted({k: v for k, v in each.items() if k not in MAY_CHANGE}, moves)) for each in (stored, now))
    for name in sorted(old.keys() | new.keys(), key=lambda name: (not name.endswith(("_target_", ".name")), name)):
        # What the folder left open, or had no use for until a task was added, now has a value.
        filled_in = re.fullmatch(r"method\.[a-z]\w*|genome(\.\w+)?", name) and name not in job.given
        if not same_settings(old.get(name), new.get(name)) and not (filled_in and old.get(name) is None):
            return (
                f"{re.sub(r'.(_target_|name)$', '', name)} was {old.get(name)} and cannot become {new.get(name)} "
                "in a job that has begun; leave it out, or start a new job, with start_from=DIR to keep what it learned"
            )
    unit, old_tasks, new_tasks = job.method.unit, stored["case"]["tasks"][:tasks_begun], now["case"]["tasks"]
    as_played = [[dict(dotted(task, moves)) | {unit: None} for task in tasks] for tasks in (old_tasks, new_tasks)]
    if not same_settings(as_played[1][: len(old_tasks)], as_played[0]):
        return f"case.tasks must start with the job's own {old_tasks}; new tasks can only follow them"
    for task, length in zip(old_tasks, job.lengths, strict=False):
        was = task.get(unit, stored.get(unit, length))
        if length < was or (length > was and len(old_tasks) > 1):
            return (
                f"{unit} was {was} and cannot become {length}: only a job of one task can be made longer; "
                f"give a new task its own length instead, as in {{goal: 3, {unit}: {length}}}"
            )
    return None
