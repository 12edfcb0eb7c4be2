"""From a composed config to a job, and from a job to what the terminal shows."""

import shlex
import sys
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf
from rich.console import Console

from neuroevo.api.output import Interrupted, play_into
from neuroevo.api.progress_bar import progress_bar
from neuroevo.experiments import specs
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record
from neuroevo.experiments.seeding import first_progress
from neuroevo.reporting.tables import closing_table

COMMAND_KEYS = ("hydra", "resume", "rank_by", "trust")


def job_of(config: DictConfig) -> Job:
    settings: dict[str, Any] = {}
    for key in map(str, config):
        if key not in COMMAND_KEYS:
            value = config[key]
            settings[key] = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    specs.check_keywords("", Job, settings)
    job = Job(**settings)
    if job.start_from or job.has_own_code:
        first_progress(job)  # meets a folder that does not fit, or a fault in the code, before a folder is made
    return job


def play_showing_progress(folder: Path, job: Job, label: str = "") -> Record:
    torch.set_num_threads(job.threads)
    try:
        with progress_bar(job, label) as show:
            return play_into(folder, job, show).record
    except Interrupted:
        if not label:
            say_how_to_resume(folder)
        raise


def play_and_close(folder: Path, job: Job) -> None:
    Console().print(closing_table(play_showing_progress(folder, job)))
    say_where(folder)


def shown(folder: Path) -> str:
    """The folder as the user would type it."""
    full = folder.resolve()
    return shlex.quote(str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full))


def say_how_to_resume(folder: Path) -> None:
    print(f"Stopped. To go on, run the command again with only resume={shown(folder)}", file=sys.stderr)


def say_where(folder: Path, first: str = "") -> None:
    tensorboard = Path(sys.executable).with_name("tensorboard")
    inside_project = tensorboard.exists() and tensorboard.is_relative_to(Path.cwd())
    command = tensorboard.relative_to(Path.cwd()) if inside_project else "tensorboard"
    print(f"Output is in {shown(folder)}; {first}browse it with: {command} --logdir {shown(folder)}")
