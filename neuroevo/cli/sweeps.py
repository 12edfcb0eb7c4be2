"""Hydra multi-runs: every job is checked before any starts, and the sweep closes with one ranking."""

import functools
import itertools
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict
from rich.console import Console

from neuroevo.api.output import check_unused, claim
from neuroevo.cli import own_code
from neuroevo.cli.jobs import job_of, play_showing_progress, say_how_to_resume, say_where
from neuroevo.cli.main import show_notices
from neuroevo.cli.overrides import quoted
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.settings import one_of
from neuroevo.core.threads import available_cores
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.resuming import stored_job
from neuroevo.reporting.ranking import RANKINGS
from neuroevo.reporting.report import write_report

MAX_JOBS = 10_000
LONGEST_NAME = 120


def sweep(hydra: Hydra, name: str, overrides: list[str], config: DictConfig, import_folders: list[str]) -> int:
    rank_by, folder = one_of(*RANKINGS)("rank_by", config.rank_by), Path(config.hydra.sweep.dir).resolve()
    launcher = config.hydra.launcher._target_.rpartition(".")[2]
    check_unused(folder)
    batch = _job_overrides(hydra, config)
    OmegaConf.register_new_resolver("job_folder", folder_names(batch).__getitem__, replace=True)
    settings = {}
    for number, job_overrides in enumerate(batch):
        job_config = hydra.config_loader.load_sweep_config(config, job_overrides)
        with open_dict(job_config):
            job_config.hydra.job.num = number
        job_folder = folder / str(job_config.hydra.sweep.subdir)
        try:
            job = job_of(job_config)
            if launcher != "SlurmLauncher":  # whose jobs run on other machines
                job.check_machine()
        except SettingError as error:
            raise SettingError(f"in job {job_folder.name}: {error}") from error
        check_unused(job_folder)
        settings[job_folder] = job.settings
    if len(settings) < len(batch):
        raise SettingError("hydra.sweep.subdir gives several jobs the same folder; leave it out")
    for job_folder, job_settings in settings.items():
        claim(job_folder, job_settings)
    with tempfile.TemporaryDirectory() as turns, _resumable(folder):
        at_once = _jobs_at_once(launcher, config.hydra.launcher, len(batch))
        task = functools.partial(
            _run_job, import_folders, at_once, Path(turns) if launcher == "LocalLauncher" else None
        )
        hydra.multirun(name, task, [*overrides, f"hydra.sweep.dir={quoted(str(folder))}"])
    return _close(folder, list(settings), rank_by)


def resume_sweep(folder: Path, changes: dict[str, Any], trust: Sequence[str]) -> int:
    rank_by = one_of(*RANKINGS)("rank_by", changes.pop("rank_by", "area"))
    job_folders = sorted(path.parent for path in folder.rglob(storage.CONFIG) if storage.holds_a_job(path.parent))
    for job_folder in job_folders:
        stored_job(job_folder, changes, trust)
    with _resumable(folder):
        for job_folder in job_folders:
            _play_noting_failure(job_folder, functools.partial(stored_job, job_folder, changes, trust))
    return _close(folder, job_folders, rank_by)


def _job_overrides(hydra: Hydra, config: DictConfig) -> list[list[str]]:
    """As Hydra's basic sweeper will list them."""
    if not config.hydra.sweeper._target_.endswith("BasicSweeper"):
        raise SettingError("only Hydra's basic sweeper is supported; leave out hydra/sweeper")
    in_config = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    parser = OverridesParser.create(config_loader=hydra.config_loader)
    overrides, jobs = parser.parse_overrides([*in_config, *config.hydra.overrides.task]), 1
    for override in overrides:
        if override.is_discrete_sweep():
            jobs *= len(list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1)))
    if jobs > MAX_JOBS:
        raise SettingError(f"the sweep has more than {MAX_JOBS:,} jobs; split it, and use runs, not seeds, for repeats")
    return [list(job) for job in BasicSweeper.split_arguments(overrides, None)[0]]


def folder_names(batch: Sequence[Sequence[str]]) -> list[str]:
    """Each job's settings that differ, such as "net=elman,case=C"."""
    shared = set(batch[0]).intersection(*batch)
    names = [",".join(each.lstrip("+") for each in job if each not in shared) or "job" for job in batch]
    names = [re.sub(r"[^\w=,.+-]+", "_", name.replace("'", "")).strip("_")[-LONGEST_NAME:] for name in names]
    unique = len({name.lower() for name in names}) == len(names)
    return names if unique else [f"{number}_{name}" for number, name in enumerate(names)]


def _jobs_at_once(launcher: str, settings: Mapping[str, Any], jobs: int) -> int:
    """How many jobs share this machine's cores."""
    if launcher == "JoblibLauncher":
        workers = settings["n_jobs"]
        return max(1, min(jobs, workers if workers > 0 else available_cores() + 1 + workers))
    return min(jobs, available_cores()) if launcher == "LocalLauncher" else 1


def _run_job(import_folders: list[str], at_once: int, turns: Path | None, config: DictConfig) -> None:
    """What a launcher calls, perhaps in another process. A requeued job goes on from its checkpoint."""
    show_notices()
    own_code.make_importable(import_folders)
    if config.threads is None:
        config.threads = max(1, available_cores() // at_once)
    with ExitStack() as held:
        if turns:
            held.enter_context(_wait_for_turn(turns, at_once))
        _play_noting_failure(Path(HydraConfig.get().runtime.output_dir), functools.partial(job_of, config))


def _wait_for_turn(turns: Path, count: int) -> Any:
    """submitit's local launcher starts all jobs at once, so they queue for one of `count` locks."""
    locks = [filelock.FileLock(turns / str(index), blocking=False) for index in range(count)]
    while True:
        for lock in locks:
            with suppress(filelock.Timeout):
                return lock.acquire()
        time.sleep(0.1)


def _play_noting_failure(folder: Path, make_job: Callable[[], Job]) -> None:
    try:
        job = make_job()
        job.check_machine()
        play_showing_progress(folder, job, label=folder.name)
    except Exception as error:  # one job's fault, perhaps in the user's code, must not cost the others
        explained = isinstance(error, NeuroevoError)
        message = str(error) if explained else f"{type(error).__name__}: {error}"
        print(f"{folder.name} failed: {message}", file=sys.stderr)
        details = "" if explained else f"\n{traceback.format_exc()}"
        (folder / storage.FAILURE).write_text(f"{message}\n{details}", encoding="utf-8")


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say_how_to_resume(folder)
        raise


def _close(folder: Path, job_folders: Sequence[Path], rank_by: str) -> int:
    Console().print(write_report(folder, rank_by))
    say_where(folder, first="open report.html there, or ")
    return int(any((each / storage.FAILURE).exists() for each in job_folders))
