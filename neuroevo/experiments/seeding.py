"""Starting a new job from the population or table that an earlier one ended with."""

from pathlib import Path

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.experiments import specs, storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress
from neuroevo.experiments.record import Progress
from neuroevo.genomes.weights import check_length
from neuroevo.methods.base import State


def first_progress(job: Job) -> Progress:
    progress = new_progress(job)
    if job.start_from:
        progress.carried = _saved_state(job.start_from, job)
    return progress


def _saved_state(folder: Path, job: Job) -> State:
    """The last state of the finished job in `folder`, checked to mean the same to `job`."""
    earlier = storage.load_progress(folder)
    settings, state = earlier.record.settings, earlier.state
    if not earlier.record.finished or state is None:
        raise SettingError(f"the job in {folder} has not finished; finish it with resume={folder} first")
    if earlier.record.runs < job.runs:
        raise SettingError(f"the job in {folder} has only {earlier.record.runs} runs to start from; lower runs")
    wanted = job.method.begin(job.outline(0), np.empty(0, np.uint64), None)
    if state.keys() != wanted.keys():
        method = specs.short_name("method", settings["method"])
        raise SettingError(f"start_from holds what method={method} learned, which {job.method.name} cannot use")
    if "champion" in state:
        check_length(state["champion"].shape[-1], wanted["champion"].shape[-1])
        for name, value in job.settings["genome"].items():
            if settings["genome"][name] != value:
                raise SettingError(f"start_from has genome.{name}={settings['genome'][name]}; set the same here")
    for name, array in wanted.items():
        if (state[name].shape[1:], state[name].dtype) != (array.shape[1:], array.dtype):
            raise SettingError(
                f"start_from has {name} of shape {state[name].shape[1:]}, but this job needs {array.shape[1:]}; "
                "use the same population, and a world of the same size"
            )
    return {name: array[: job.runs] for name, array in state.items()}
