"""Hydra multi-runs: every job is checked before any starts, and the sweep closes with one ranking."""

import functools
import sys
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, Literal

import filelock
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from rich.console import Console

from neuroevo.api.output import BusyError, check_unused, claim, save_extension, save_failure
from neuroevo.cli import own_code
from neuroevo.cli.composing import SWEEP_CONFIG, as_running, literal, make_current
from neuroevo.cli.jobs import job_of, play_showing_progress, resumable, say_how_to_resume, say_where
from neuroevo.cli.launching import SLURM, launch, launcher_name, mend_defaults
from neuroevo.cli.main import show_notices
from neuroevo.cli.overrides import parsed, quoted, with_own_groups
from neuroevo.cli.report import ranking
from neuroevo.cli.sweep_plan import PlannedJob, job_overrides, planned
from neuroevo.cli.workers import Workers, end_if_orphaned, stoppable_workers
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.files import replacing
from neuroevo.core.signals import Stopped, deferred_signals
from neuroevo.core.threads import available_cores
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.past import has_finished
from neuroevo.experiments.record import LENGTH_KEYS
from neuroevo.experiments.resuming import stored_job
from neuroevo.reporting.pages.report import write_report


def sweep(
    hydra: Hydra, name: str, arguments: Sequence[str], tidy: Callable[[str], str], config_dir: Path | None
) -> int:
    """Plays the jobs that `arguments` and `hydra.sweeper.params` list. Returns the exit status."""
    import_folders = own_code.import_folders(config_dir)
    overrides = [tidy(each) for each in arguments]
    config = hydra.compose_config(
        name, [*with_own_groups(overrides), "hydra.mode=MULTIRUN"], RunMode.MULTIRUN, with_log_configuration=True
    )
    if not config.hydra.sweeper._target_.endswith("BasicSweeper"):
        raise SettingError("only Hydra's basic sweeper is supported; leave out hydra/sweeper")
    with as_running(config, "hydra.sweep.dir") as folder:
        rank_by = config.rank_by = ranking(folder, config.rank_by or "area")
        in_config = [tidy(f"{key}={value}") for key, value in (config.hydra.sweeper.params or {}).items()]
    check_unused(folder)
    _pin_folder(config, folder)
    mend_defaults(config)
    batch = job_overrides(hydra, [*in_config, *(each for each in overrides if not parsed(each).is_hydra_override())])
    jobs = planned(hydra, config, batch, plays_here=launcher_name(config) != SLURM)
    with resumable(folder, config_dir):
        _claim_all(folder, config, jobs)
        try:
            launch(hydra, config, [job.overrides for job in jobs], functools.partial(_run_job, import_folders))
        except Exception as error:  # such as a worker that ran out of memory, or no SLURM on this machine
            print(f"error: the launcher gave up. {type(error).__name__}: {str(error).strip()}", file=sys.stderr)
    return _close(folder, [job.folder for job in jobs], rank_by, config_dir)


def resume_sweep(folder: Path, changes: dict[str, Any], trust: Collection[str], config_dir: Path | None) -> int:
    """Plays what is left of each job, in this process. Returns the exit status."""
    rank_by = ranking(folder, changes.pop("rank_by", None))
    folders = list(storage.job_folders(folder))
    makers = {each: functools.partial(stored_job, each, changes, trust) for each in folders}
    for make_job in makers.values():
        with suppress(storage.DamagedFileError):  # which fails that job alone, when its turn comes
            make_job()
    with resumable(folder, config_dir), stoppable_workers(1):
        if changes.keys() & {"case", *LENGTH_KEYS}:
            _save_extensions(makers)
        outcomes = {each: _play_noting_failure(each, makers[each]) for each in folders}
        for each in (each for each in folders if outcomes[each] == "busy"):
            outcomes[each] = _play_noting_failure(each, makers[each])
            if outcomes[each] == "busy":
                print(f"{each.name} is being played by another process, and was left to it.", file=sys.stderr)
    return _close(folder, folders, rank_by, config_dir) or int(
        any(outcome != "played" for outcome in outcomes.values())
    )


def _pin_folder(config: DictConfig, folder: Path) -> None:
    """Each job's config is composed again, perhaps in another process and folder."""
    config.hydra.sweep.dir = literal(str(folder))
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(literal(str(folder)))}")


def _claim_all(folder: Path, config: DictConfig, jobs: Sequence[PlannedJob]) -> None:
    """Stopped halfway, this would leave a sweep that resumes with fewer jobs."""
    with deferred_signals() as signals:
        for job in jobs:
            claim(job.folder, job.settings)
        with replacing(folder / SWEEP_CONFIG) as file:
            file.write(OmegaConf.to_yaml(config).encode())
    if signals.stop:
        raise Stopped(signals.stop)


def _save_extensions(makers: Mapping[Path, Callable[[], Job]]) -> None:
    """Before any is played, or a sweep that is stopped would resume with only its first jobs extended."""
    for folder, make_job in makers.items():
        with suppress(NeuroevoError):  # which playing the job meets again
            save_extension(folder, make_job())


def _run_job(import_folders: list[str], workers: Workers | None, task_config: DictConfig) -> None:
    """What a launcher calls, perhaps in another process. A requeued job goes on from its checkpoint."""
    show_notices()
    own_code.make_importable(import_folders)
    config = HydraConfig.get()._get_parent()  # type: ignore[attr-defined]
    make_current(config)
    folder = Path(config.hydra.runtime.output_dir)

    def make_job() -> Job:
        with chdir(import_folders[0]):  # where relative paths start, whatever hydra.job.chdir says
            return job_of(config, max(1, available_cores() // (workers.count if workers else 1)), idle={})

    if workers and workers.is_worker():
        with suppress(KeyboardInterrupt), workers.turn():  # raised, it would make joblib kill the other workers
            _play_noting_failure(folder, make_job, workers.stopped)
        end_if_orphaned(workers)
    else:
        _play_noting_failure(folder, make_job)


def _play_noting_failure(
    folder: Path, make_job: Callable[[], Job], stopped: Callable[[], bool] = lambda: False
) -> Literal["played", "failed", "busy"]:
    """A folder that another process is playing is left as it is."""
    try:
        job = make_job()
        job.check_machine()
        play_showing_progress(folder, job, label=folder.name, stopped=stopped)
    except BusyError:
        return "busy"
    except Exception as error:  # one job's fault, perhaps in the user's code, must not cost the others
        explained = isinstance(error, NeuroevoError)
        message = str(error) if explained else f"{type(error).__name__}: {error}"
        print(f"{folder.name} failed: {message}", file=sys.stderr)
        details = "" if explained else f"\n{traceback.format_exc()}"
        save_failure(folder, f"{message}\n{details}")
        return "failed"
    return "played"


def _close(folder: Path, folders: Sequence[Path], rank_by: str, config_dir: Path | None) -> int:
    with filelock.FileLock(folder / ".lock"):  # of two processes, the later one must write the later report
        Console().print(write_report(folder, rank_by))
    say_where(folder, first="open report.html there, or ")
    unfinished = [each for each in folders if not has_finished(each)]
    if not all((each / storage.FAILURE).exists() for each in unfinished):
        why = f"Only {len(folders) - len(unfinished)} of {len(folders)} jobs have finished"
        say_how_to_resume(folder, config_dir, why)
    return int(bool(unfinished))
