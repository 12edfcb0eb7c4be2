"""Going on from a stored job: what its settings may import, what may change, and where play starts."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.core.errors import SettingError, notices
from neuroevo.experiments import catalog, specs, storage
from neuroevo.experiments.cases import LENGTH_KEYS
from neuroevo.experiments.job import Job
from neuroevo.experiments.probes import alike, probes
from neuroevo.experiments.protocol import task_facts
from neuroevo.experiments.record import Progress, Record
from neuroevo.experiments.seeding import first_progress
from neuroevo.experiments.table_rows import check_rows
from neuroevo.experiments.warm_start import Start
from neuroevo.methods.curves import blank_curves

OBJECT_GROUPS = ("method", "net", "world", "fitness")
MAY_CHANGE = ("engine", "device", "case", *LENGTH_KEYS)


def stored_job(folder: Path, changes: Mapping[str, Any], trust: Collection[str] = ()) -> Job:
    """The folder's job, with `changes`. It imports only what is built in, in `changes`, or in a `trust`ed module."""
    if not storage.holds_a_job(folder):
        inner = next((path.parent for path in sorted(folder.glob(f"*/{storage.CONFIG}"))), None)
        remedy = f"one job's folder, such as {inner}" if inner else f"an output folder, which has a {storage.CONFIG}"
        raise SettingError(f"{folder} holds no job; name {remedy}")
    stored, trust = storage.load_settings(folder), [trust] if isinstance(trust, str) else trust
    kept = {key: value for key, value in stored.items() if not _replaces(changes.get(key))}
    _check_importable(folder, kept, trust)
    for key, value in changes.items():
        both_mappings = isinstance(value, Mapping) and isinstance(kept.get(key), Mapping)
        kept[key] = kept[key] | dict(value) if both_mappings else value
    specs.check_keywords("", Job, kept)
    kept["start_from"] = Start(kept.get("start_from"), folder)
    job = Job(**kept)
    _check_past(stored, job, storage.tasks_begun(folder))
    return job


def _replaces(change: Any) -> bool:
    names_another = not isinstance(change, Mapping) or bool({"name", "_target_"} & change.keys())
    return change is not None and names_another


def _check_importable(folder: Path, settings: Mapping[str, Any], trust: Collection[str]) -> None:
    for made_in_python in specs.values_under(specs.NOT_REBUILDABLE, settings):
        raise SettingError(
            f"the job in {folder} was given {made_in_python}, which cannot be made again from its settings; "
            "pass it to neuroevo.load or neuroevo.resume as it was passed to neuroevo.evolve"
        )
    for group in OBJECT_GROUPS:
        spec = settings.get(group)
        if spec is not None and not (isinstance(spec, Mapping) and "_target_" in spec):
            raise storage.DamagedFileError(f"{folder / storage.CONFIG} is damaged: `{group}` has no _target_")
    built_in = {target for group in catalog.GROUPS for target in catalog.targets(group)}
    for name in map(str, (*specs.values_under("_target_", settings), *specs.values_under("module", settings))):
        if name not in built_in and not any(f"{name}.".startswith(f"{module}.") for module in trust):
            module = name.partition(".")[0]
            raise SettingError(
                f"the job in {folder} uses {name}, which is not part of neuroevo, and importing it would run its code; "
                f"if you trust that code, add trust={module}"
            )


def _flat(settings: Any, skipped: str | None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(settings, Mapping):
        yield prefix.rstrip("."), settings
        return
    for key, value in settings.items():
        if key != skipped:
            yield from _flat(value, skipped, f"{prefix}{key}.")


def _check_past(stored: Mapping[str, Any], job: Job, tasks_begun: int | None) -> None:
    """Refuses, by name, a change that would alter what has been played."""
    now = job.settings
    # A map is known by its contents, which `check_worlds` compares, so its file may move.
    moves = "path" if hasattr(job.worlds[0], "digest") else None
    old, new = (dict(_flat({k: v for k, v in each.items() if k not in MAY_CHANGE}, moves)) for each in (stored, now))
    for name in sorted(old.keys() | new.keys(), key=lambda name: (not name.endswith("_target_"), name)):
        if old.get(name) != new.get(name):
            raise SettingError(
                f"{name.removesuffix('._target_')} was {old.get(name)} and cannot become {new.get(name)} in a job that "
                "has begun; leave it out, or start a new job, with start_from=DIR to keep what was learned"
            )
    unit, old_tasks, new_tasks = job.method.unit, stored["case"]["tasks"][:tasks_begun], now["case"]["tasks"]
    as_played = [[dict(_flat(task, moves)) | {unit: None} for task in tasks] for tasks in (old_tasks, new_tasks)]
    if as_played[1][: len(old_tasks)] != as_played[0]:
        raise SettingError(f"case.tasks must start with the job's own {old_tasks}; new tasks can only follow them")
    for task, length in zip(old_tasks, job.lengths, strict=False):
        was = task.get(unit, stored.get(unit, length))
        if length < was or (length > was and len(old_tasks) > 1):
            raise SettingError(
                f"{unit} was {was} and cannot become {length}: only a job of one task can be made longer; "
                f"give a new task its own length instead, as in {{goal: 3, {unit}: {length}}}"
            )


def check_worlds(record: Record, job: Job) -> None:
    begun = record.tasks[: record.stages[-1].task + 1] if record.stages else []
    if not all(map(alike, record.probes[: len(begun)], probes(job))):
        raise SettingError(
            "your world, network or fitness function behaves differently than when the job began; "
            "undo the change, or start a new job"
        )
    for number, (facts, world) in enumerate(zip(begun, job.worlds, strict=False), 1):
        if facts.digest != getattr(world, "digest", None):
            raise SettingError(
                f"the map of task {number} has changed since the job began; set world.path to the old one"
            )


def progress_in(folder: Path, job: Job) -> Progress:
    """Where the folder's job stands, with room for the tasks or iterations that `job` adds."""
    try:
        progress = storage.load_progress(folder) if (folder / storage.CHECKPOINT).exists() else None
    except storage.DamagedFileError as error:
        notices.warning("%s. Playing it from the start, which gives the same results.", str(error).partition(";")[0])
        progress = None
    if progress is None:
        if (folder / storage.RESULTS).exists():
            check_worlds(storage.load_record(folder), job)
        return first_progress(job)
    record = progress.record
    check_worlds(record, job)
    check_rows(job, progress)
    if [facts.length for facts in record.tasks] == job.lengths and record.settings["case"] == job.settings["case"]:
        return progress
    record.settings, record.tasks, record.probes, record.finished = job.settings, task_facts(job), probes(job), False
    for stage in record.stages:
        if added := job.lengths[stage.task] - stage.curves.shape[1]:
            if len(record.stages) > 1:
                raise SettingError(f"a job that began with start_from cannot be given more {record.unit}; add a task")
            stage.curves = np.concatenate(
                [stage.curves, blank_curves(record.runs, added)], axis=1, dtype=stage.curves.dtype
            )
            stage.solutions = stage.scores = None
    return progress
