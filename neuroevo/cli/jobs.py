"""From a composed config to a job, and from a job to what the terminal shows."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf
from rich.console import Console

from neuroevo.api.output import play_into
from neuroevo.api.progress_bar import progress_bar
from neuroevo.cli.composing import feeds_an_interpolation
from neuroevo.core.errors import IdleSettingError, SettingError
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import specs
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import LENGTH_KEYS, Record
from neuroevo.experiments.seeding import first_progress
from neuroevo.experiments.trust import trust_needed
from neuroevo.reporting.pages.tables import closing_table

COMMAND_KEYS = ("hydra", "resume", "rank_by", "trust", "format")  # the last comes with a copy of a folder's config


def check_keys(config: DictConfig, whole_sweep: DictConfig | None = None) -> None:
    """Refuses a top-level key that would have no effect, as it is most likely mistyped."""
    if config.get("resume") is not None:
        raise SettingError("resume cannot be set in a config file; give resume=DIR on the command line")
    others = [key for key in map(str, config) if key not in COMMAND_KEYS and not specs.accepts(Job, key)]
    for key in others:
        if not any(feeds_an_interpolation(each, key) for each in (config, whole_sweep) if each is not None):
            specs.check_keywords("", Job, {key: None})


def job_of(config: DictConfig, default_threads: int | None = None, idle: dict[str, str] | None = None) -> Job:
    """The job that a composed config describes. If `idle` is given, settings without effect move there."""
    settings = {key: resolved(config, key) for key in map(str, config) if specs.accepts(Job, key)}
    if settings.get("threads") is None:
        settings["threads"] = default_threads
    job = Job(**settings) if idle is None else _without_idle_settings(settings, idle)
    if job.start_from or job.has_own_code:
        first_progress(job)  # meets a folder that does not fit, or a fault in the code, before a folder is made
    return job


def _without_idle_settings(settings: dict[str, Any], idle: dict[str, str]) -> Job:
    while True:
        try:
            return Job(**settings)
        except IdleSettingError as error:
            group, _, name = error.key.rpartition(".")
            tasks = (settings.get("case") or {}).get("tasks") or [] if name in LENGTH_KEYS and not group else []
            holders = [settings.get(group) if group else settings, *tasks]
            if all([each.pop(name, None) is None for each in holders if isinstance(each, dict)]):  # noqa: C419
                raise
            idle[error.key] = str(error)


def resolved(config: DictConfig, key: str) -> Any:
    """The plain data under a dotted key."""
    value = OmegaConf.select(config, key, throw_on_missing=True)
    return OmegaConf.to_container(value, resolve=True, throw_on_missing=True) if OmegaConf.is_config(value) else value


def play_showing_progress(
    folder: Path, job: Job, label: str = "", stopped: Callable[[], bool] = lambda: False
) -> Record:
    """`stopped` is as for `play_into`."""
    torch.set_num_threads(job.threads)
    with progress_bar(job, label) as show:
        return play_into(folder, job, show, stopped).record


def show_results(folder: Path, record: Record) -> None:
    """Prints the job's table, and where its files are."""
    Console().print(closing_table(record))
    say_where(folder)


def shown(folder: Path) -> str:
    """The folder as the user would type it."""
    full = folder.resolve()
    return pasteable(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


@contextmanager
def resumable(folder: Path, config_dir: Path | None) -> Iterator[None]:
    """Says how to go on, if the work within is stopped."""
    try:
        yield
    except KeyboardInterrupt:
        say_how_to_resume(folder, config_dir)
        raise


def say_how_to_resume(folder: Path, config_dir: Path | None, why: str = "Stopped") -> None:
    """Prints the settings that go on in `folder`. The user's own modules may lie in or beside `config_dir`."""
    trust = trust_needed(folder)
    settings = f"resume={shown(folder)}{trust}" + (f" --config-dir {shown(config_dir)}" if trust and config_dir else "")
    print(f"{why}. To go on, run the command again with only {settings}", file=sys.stderr)


def say_where(folder: Path, first: str = "") -> None:
    """Prints the folder, and the command that shows it in TensorBoard."""
    tensorboard = Path(sys.executable).with_name("tensorboard")
    inside_project = tensorboard.exists() and tensorboard.is_relative_to(Path.cwd())
    command = shlex.quote(str(tensorboard.relative_to(Path.cwd()))) if inside_project else "tensorboard"
    print(f"Output is in {shown(folder)}; {first}browse it with: {command} --logdir {shown(folder)}")
