"""`neuroevo evolve`: composes and checks the settings, and only then lets Hydra make a folder."""

import argparse
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.callbacks import Callbacks
from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.utils import run_job
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from neuroevo.api.output import claim
from neuroevo.cli import own_code
from neuroevo.cli.composing import SWEEP_CONFIG, as_running, literal, started_hydra, unchecked_help
from neuroevo.cli.jobs import check_keys, job_of, play_showing_progress, resolved, resumable, show_results
from neuroevo.cli.overrides import as_settings, parsed, tidied, with_own_groups
from neuroevo.cli.sweeps import resume_sweep, sweep
from neuroevo.core.errors import SettingError
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.resuming import stored_job
from neuroevo.experiments.specs import accepts


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    config_dir, rest = own_code.split_config_dir(arguments)
    with unchecked_help():
        parser = get_args_parser()
    flags = parser.parse_intermixed_args(rest)
    _check_flags(flags)
    if _resumes(flags):
        return _resume(flags.overrides, config_dir)
    name = flags.config_name or "config"
    if config_dir and flags.config_name in ("config", "config.yaml") and (config_dir / "config.yaml").is_file():
        raise SettingError("the built-in config.yaml would hide yours; copy it to another name, and give that")
    own_code.make_importable(own_code.import_folders(config_dir))
    with started_hydra(config_dir) as hydra:
        tidy = _tidier(hydra, name, flags.overrides, config_dir)
        overrides = with_own_groups([tidy(each, sweep=flags.multirun) for each in flags.overrides])
        may_set_mode = config_dir or any("hydra.mode" in x or "searchpath" in x for x in overrides)  # asking takes time
        if flags.hydra_help:
            hydra.hydra_help(name, parser, flags)
        elif flags.cfg == "job":
            _show_job(hydra.compose_config(name, overrides, RunMode.RUN), flags.package)
        elif flags.cfg:
            hydra.show_cfg(name, overrides, flags.cfg, flags.package, flags.resolve)
        elif flags.info:
            hydra.show_info(flags.info, name, overrides)
        elif flags.multirun or (may_set_mode and hydra.get_mode(name, overrides) == RunMode.MULTIRUN):
            return sweep(hydra, name, flags.overrides, functools.partial(tidy, sweep=True), config_dir)
        else:
            _check_single(overrides)
            _play(hydra, hydra.compose_config(name, overrides, RunMode.RUN, with_log_configuration=True), config_dir)
    return 0


def _resumes(flags: argparse.Namespace) -> bool:
    return any(each.lstrip("+").startswith("resume=") and each.lstrip("+") != "resume=null" for each in flags.overrides)


def _check_flags(flags: argparse.Namespace) -> None:
    """Refuses those that would be ignored, so that a job would start which nobody asked for."""
    if flags.config_path:
        raise SettingError("--config-path would hide the built-in settings; add your folder with --config-dir")
    if flags.experimental_rerun:
        raise SettingError("--experimental-rerun is not supported; go on with a job by resume=DIR")
    if (flags.resolve or flags.package) and not flags.cfg:
        raise SettingError("--resolve and --package say how to show the settings; add --cfg job")
    if _resumes(flags) and (flags.cfg or flags.info or flags.hydra_help):
        raise SettingError(f"resume takes the settings in the folder's {storage.CONFIG}; read them there")


def _tidier(hydra: Hydra, name: str, arguments: Sequence[str], config_dir: Path | None) -> Callable[..., str]:
    search_path = [each for each in arguments if each.lstrip("+").startswith("hydra.searchpath=")]
    if not config_dir and not search_path:
        return tidied
    choices = functools.partial(hydra.config_loader.get_group_options, config_name=name, overrides=search_path)
    return functools.partial(tidied, config_dir=config_dir, choices=choices)


def _check_single(overrides: Sequence[str]) -> None:
    for override in map(parsed, overrides):
        if override.key_or_group == "hydra.sweep.dir":
            raise SettingError("hydra.sweep.dir is for a sweep; add -m, or use hydra.run.dir")
        if override.is_sweep_override():
            raise SettingError(f"{override.key_or_group} has several values; add -m to sweep over them")


def _show_job(config: DictConfig, package: str | None) -> None:
    """Every setting as it would be used, which takes making the job's worlds and network."""
    check_keys(config)
    with as_running(config, "hydra.run.dir"):
        others = {key: resolved(config, key) for key in map(str, config) if key != "hydra" and not accepts(Job, key)}
        job = job_of(config)
    shown: Any = {key: x for key, x in (job.settings | {"threads": job.threads} | others).items() if x is not None}
    for key in package.split(".") if package else ():
        if not isinstance(shown, dict) or key not in shown:
            raise SettingError(f"the job has no {package}; leave out --package to see what it has")
        shown = shown[key]
    print(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True), end="")


def _play(hydra: Hydra, config: DictConfig, config_dir: Path | None) -> None:
    """As `Hydra.run`, but with the very config that was checked: composed again, it might name another folder."""
    config.hydra.mode = RunMode.RUN
    check_keys(config)
    with as_running(config, "hydra.run.dir") as folder:
        job = job_of(config)
    job.check_machine()
    callbacks, name = Callbacks(config), config.hydra.job.config_name
    claim(folder, job.settings)
    config.hydra.run.dir = literal(str(folder))
    with resumable(folder, config_dir):
        callbacks.on_run_start(config=config, config_name=name)
        context = HydraContext(hydra.config_loader, callbacks)
        returned = run_job(lambda _: play_showing_progress(folder, job), config, "hydra.run.dir", None, context)
        callbacks.on_run_end(config=config, config_name=name, job_return=returned)
    if isinstance(returned._return_value, Exception):  # `return_value` would put a line of its own before the message
        raise returned._return_value
    show_results(folder, returned.return_value)


def _resume(arguments: Sequence[str], config_dir: Path | None) -> int:
    changes = as_settings(arguments)
    folder, trust = Path(str(changes.pop("resume"))), own_code.trusted(changes.pop("trust", None), config_dir)
    if any(key.startswith("hydra") for key in changes):
        raise SettingError("resume goes on in the job's own folder and on this machine; leave out the hydra settings")
    if not storage.holds_a_job(folder) and (folder / SWEEP_CONFIG).is_file():
        return resume_sweep(folder, changes, trust, config_dir)
    job = stored_job(folder, changes, trust)
    job.check_machine()
    with resumable(folder, config_dir):
        record = play_showing_progress(folder, job)
    show_results(folder, record)
    return 0
