"""Starting a new job from given weights, or from the population or table that an earlier one ended with."""

import hashlib
from pathlib import Path

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import specs, storage, warm_start
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress
from neuroevo.experiments.record import Progress, same_settings
from neuroevo.experiments.same_network import check_same_network
from neuroevo.experiments.table_rows import row_states
from neuroevo.experiments.trust import trust_needed
from neuroevo.genomes.codecs import CODEC_SETTINGS
from neuroevo.genomes.weights import check_length
from neuroevo.optimisers.interface import State


def first_progress(job: Job) -> Progress:
    """The job before any play."""
    progress = new_progress(job)
    if job.seeded:
        job.first_state = job.first_state or storage.nested(job.start.kept(warm_start.STATE)) or _saved_state(job)
        progress.carried = {name: array.copy() for name, array in job.first_state.items()}
    if arrays := _start_arrays(job):
        digest = hashlib.sha256()
        for name in sorted(arrays):
            digest.update(arrays[name].tobytes())
        progress.record.start_digest = digest.hexdigest()[:32]
    return progress


def keep_start(folder: Path, job: Job) -> None:
    """Copies what the job starts from into its folder, so that it can be played again whatever becomes of that."""
    if not (folder / storage.START).exists() and (arrays := _start_arrays(job)):
        storage.save_start(folder, arrays)


def _start_arrays(job: Job) -> dict[str, np.ndarray]:
    arrays = {warm_start.STATE + name: array for name, array in storage.flat(job.first_state)}
    if job.first_state:
        arrays |= {warm_start.ROWS + name: array for name, array in job.start.row_states().items()}
    if job.first_weights is not None and job.controller is not None:
        arrays |= warm_start.arrays_to_keep(job.controller)
    return arrays


def _saved_state(job: Job) -> State:
    """The last state of the finished job that `start_from` names, checked to mean the same to `job`."""
    folder, kept_in = job.start.source, job.start.kept_in
    assert folder is not None
    if kept_in is not None and (kept_in / storage.CURVES).exists():
        raise SettingError(
            f"the results in {kept_in} cannot be played again: it has no copy of what it started from, and {folder} "
            f"may have changed since; restore its {storage.CHECKPOINT}, or start a new job"
        )
    earlier = storage.load_progress(folder)
    settings, state = earlier.record.settings, earlier.state
    if not earlier.record.finished or state is None:
        resume = f"resume={pasteable(folder)}{trust_needed(folder)}"
        raise SettingError(f"the job in {folder} has not finished; finish it with {resume} first")
    if earlier.record.runs < job.runs:
        raise SettingError(f"the job in {folder} has only {earlier.record.runs} runs to start from; lower runs")
    wanted = job.method.begin(job.outline(0), np.empty(0, np.uint64), None)
    method = specs.short_name(settings["method"])
    if state.keys() != wanted.keys() or (storage.OWN in state and method != job.method.name):
        raise SettingError(f"start_from holds what method={method} learned, which {job.method.name} cannot use")
    for name, size in settings["method"].items() if storage.OWN in state else ():  # its state may have any of them
        if type(size) is int and name not in ("trials", "test_episodes") and size != job.settings["method"].get(name):
            raise SettingError(f"start_from has method.{name}={size}; set the same here")
    same_tasks = all(same_settings(settings[key], job.settings[key]) for key in ("world", "case"))
    if row_states(job) and not job.start.row_states() and not same_tasks:
        raise SettingError(
            f"the job in {folder} has not stored which state each row of its tables stands for; if it played this "
            "world, write it again with neuroevo.load(...).save(NEW), and start from that"
        )
    if "best" in state:
        check_length(state["best"].shape[-1], wanted["best"].shape[-1])
        for name in CODEC_SETTINGS:
            theirs, ours = ((each["genome"] or {}).get(name) for each in (settings, job.settings))
            if theirs != ours and (None not in (theirs, ours) or (name == "kind" and ours)):
                raise SettingError(f"start_from has genome.{name}={theirs}; set the same here")
        if job.controller is not None:
            check_same_network(folder, earlier.record, job)
    for name, array in wanted.items():  # of which only an archive grows
        if name != "archive" and (state[name].shape[1:], state[name].dtype) != (array.shape[1:], array.dtype):
            raise SettingError(
                f"start_from has {name} of shape {state[name].shape[1:]}, but this job needs {array.shape[1:]}; "
                "use the same method.population and any parents or archive, and a world of the same size"
            )
    return {name: array[: job.runs] for name, array in state.items()}
