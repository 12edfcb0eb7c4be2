"""Going on from a stored job: what its settings may import, and where play starts."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from neuroevo.core.errors import SettingError, notices, say_once
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import specs, storage
from neuroevo.experiments.damage import recovered_settings
from neuroevo.experiments.fingerprints.parts import METHOD, NETWORK, changed_parts, fingerprints, world_part
from neuroevo.experiments.job import Job
from neuroevo.experiments.past import check_past, has_finished, last_finished, objection_to
from neuroevo.experiments.probes import alike, probes
from neuroevo.experiments.protocol import task_facts
from neuroevo.experiments.record import LENGTH_KEYS, Progress, Record, same_settings
from neuroevo.experiments.seeding import first_progress
from neuroevo.experiments.table_rows import check_rows
from neuroevo.experiments.trust import own_names, trust_setting
from neuroevo.experiments.warm_start import Start

OBJECT_GROUPS = ("method", "net", "world", "fitness")
ASIDE = ".earlier"
"""The sub-folder for the checkpoint of a finished job, while the job is extended or played again."""


def stored_job(folder: Path, changes: Mapping[str, Any], trust: Collection[str] = ()) -> Job:
    """The folder's job, with `changes`."""
    job = Job(**job_arguments(folder, changes, trust))
    check_past(folder, job)
    for other in changes.keys() & {*LENGTH_KEYS} - {job.method.unit}:  # which may be meant for other jobs of a sweep
        say_once(f"method={job.method.name} counts {job.method.unit}, so `{other}` has no effect on it.")
    return job


def job_arguments(folder: Path, changes: Mapping[str, Any], trust: Collection[str]) -> dict[str, Any]:
    """They import only what is built in, in `changes`, or in a `trust`ed module."""
    if not storage.holds_a_job(folder):
        inner = next((path.parent for path in sorted(folder.glob(f"*/{storage.CONFIG}"))), None)
        remedy = (
            f"one job's folder, such as {pasteable(inner)}"
            if inner
            else f"an output folder, which has a {storage.CONFIG}"
        )
        raise SettingError(f"{folder} holds no job; name {remedy}")
    stored = _stored_settings(folder)
    trust = [trust] if isinstance(trust, str) else trust
    kept = {key: value for key, value in stored.items() if not _replaces(changes.get(key))}
    _check_importable(folder, kept, trust)
    for key, value in changes.items():
        both_mappings = isinstance(value, Mapping) and isinstance(kept.get(key), Mapping)
        kept[key] = kept[key] | dict(value) if both_mappings else value
    specs.check_keywords("", Job, kept)
    kept["start_from"] = Start(kept.get("start_from"), folder)
    return kept


def _stored_settings(folder: Path) -> dict[str, Any]:
    stored = recovered_settings(folder) or storage.load_settings(folder)
    if "conditions" not in stored:  # the last to be written: YAML that is cut off may well be valid
        raise storage.DamagedFileError(f"{folder / storage.CONFIG} is cut off; restore it, or run the job again")
    return stored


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
        if spec is not None and not (isinstance(spec, Mapping) and {"_target_", "name"} & spec.keys()):
            raise storage.DamagedFileError(f"{folder / storage.CONFIG} is damaged: `{group}` has no name or _target_")
    own = own_names(settings)
    for name in own:
        if not any(f"{name}.".startswith(f"{module}.") for module in trust):
            raise SettingError(
                f"the job in {folder} uses {name}, which is not part of neuroevo, and importing it would run its code; "
                f"if you trust that code, add {trust_setting(own)}"
            )


def check_worlds(record: Record, job: Job, *, plays_on: bool = False) -> None:
    """Refuses code or a map that has changed. The method's code counts only if the job `plays_on`."""
    for change in changes_in_code(record, job, plays_on=plays_on):
        raise SettingError(change.message)


class Change(NamedTuple):
    message: str
    of_network: bool = False  # or perhaps of it


def changes_in_code(record: Record, job: Job, *, plays_on: bool = False) -> Iterator[Change]:
    """What is not as it was when `record` was played."""
    begun = record.tasks[: record.stages[-1].task + 1] if record.stages else []
    if not all(map(alike, record.probes[: len(begun)], probes(job), strict=False)):
        yield Change(
            "your world, network or fitness function behaves differently than when the job began; "
            "undo the change, or start a new job",
            of_network=not record.fingerprints,  # which would tell
        )
    not_needed = {*map(world_part, range(len(begun), len(record.tasks))), *(() if plays_on else (METHOD,))}
    for part in changed_parts(record.fingerprints, fingerprints(job)):
        if part not in not_needed:
            message = f"the code of your {part} has changed since the job began; undo that, or start a new job"
            yield Change(message, of_network=part == NETWORK)
    for number, (facts, world) in enumerate(zip(begun, job.worlds, strict=False), 1):
        if facts.digest != getattr(world, "digest", None):
            yield Change(f"the map of task {number} has changed since the job began; set world.path to the old one")


def progress_in(folder: Path, job: Job) -> Progress:
    """Where the folder's job stands, with room for the tasks or iterations that `job` adds.

    A finished job that is to be extended is first set aside in the folder, so that the extension can be given up.
    """
    check_past(folder, job)  # again, as another process may have gone on since `job` was read
    progress = _saved_progress(folder, job) or _saved_progress(folder / ASIDE, job)
    if progress is None:
        return _fresh_progress(folder, job)
    record = progress.record
    check_worlds(record, job, plays_on=True)
    check_rows(job, progress)
    record.probes, record.fingerprints = probes(job), fingerprints(job)
    same_lengths = [facts.length for facts in record.tasks] == job.lengths
    if same_lengths and same_settings(record.settings["case"], job.settings["case"]):
        return progress
    if job.lifelong and not record.lifelong and job.settings["method"].get("test_episodes") == 0:
        say_once("The job began without test episodes, so the measures of its life follow the mean fitness.")
    if record.finished:
        record.finished = False  # so that this checkpoint holds the curves and solutions too
        set_aside(folder, progress)
    record.settings, record.tasks = job.settings, task_facts(job)
    for stage in record.stages:
        if job.lengths[stage.task] > stage.curves.shape[1]:
            stage.lay_out(record.runs, job.lengths[stage.task], stage.columns)
            stage.solutions = stage.scores = None
    return progress


def set_aside(folder: Path, progress: Progress) -> None:
    """Saves a checkpoint that leaves the folder's own as it is."""
    (folder / ASIDE).mkdir(exist_ok=True)
    storage.save_checkpoint(folder / ASIDE, progress)


def _saved_progress(place: Path, job: Job) -> Progress | None:
    """The checkpoint in `place`, if it is whole and `job` can go on from it."""
    if not (place / storage.CHECKPOINT).exists():
        return None
    try:
        progress = storage.load_progress(place)
    except (storage.DamagedFileError, SettingError) as error:
        notices.warning("%s, so what it held is played again.", str(error).rpartition("; ")[0])
        return None
    if objection_to(job, progress.record):
        notices.warning("The unfinished extension of the job is given up.")
        return None
    return progress


def _fresh_progress(folder: Path, job: Job) -> Progress:
    if finished := last_finished(folder):
        check_worlds(finished, job, plays_on=True)
    elif (folder / storage.RESULTS).exists() or has_finished(folder):
        raise storage.DamagedFileError(
            f"{folder} has lost both {storage.CURVES} and {storage.SOLUTIONS}; restore one from a copy, "
            "or run the job again in a new folder"
        )
    return first_progress(job)
