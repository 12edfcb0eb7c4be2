"""`neuroevo evolve`: composes and checks the settings, and only then lets Hydra make a folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from neuroevo.api.output import claim
from neuroevo.cli import own_code
from neuroevo.cli.jobs import job_of, play_and_close
from neuroevo.cli.overrides import as_settings, parsed, quoted, tidied
from neuroevo.cli.sweeps import resume_sweep, sweep
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.experiments import catalog, storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.resuming import stored_job


def run(arguments: Sequence[str]) -> int:
    config_dir, rest = own_code.split_config_dir(arguments)
    flags = get_args_parser().parse_intermixed_args(rest)
    if any(each.lstrip("+").startswith("resume=") and each != "resume=null" for each in flags.overrides):
        return _resume(flags.overrides, config_dir)
    if flags.config_path:
        raise SettingError("--config-path would hide the built-in settings; add your folder with --config-dir")
    folders, name = own_code.import_folders(config_dir), flags.config_name or "config"
    own_code.make_importable(folders)
    overrides = _with_own_groups(
        [tidied(each, sweep=flags.multirun, config_dir=config_dir) for each in flags.overrides]
    )
    swept = [each.key_or_group for each in map(parsed, overrides) if each.is_sweep_override()]
    with _hydra(config_dir) as hydra:
        if flags.cfg:
            hydra.show_cfg(name, overrides, flags.cfg, flags.package, flags.resolve)
        elif flags.info:
            hydra.show_info(flags.info, name, overrides)
        else:
            config = hydra.compose_config(name, overrides, RunMode.MULTIRUN)
            if flags.multirun or config.hydra.mode == RunMode.MULTIRUN:
                return sweep(hydra, name, overrides, config, folders)
            if any(each.startswith("hydra.sweep.dir=") for each in overrides):
                raise SettingError("hydra.sweep.dir is for a sweep; add -m, or use hydra.run.dir")
            if swept:
                raise SettingError(f"{swept[0]} has several values; add -m to sweep over them")
            job, folder = job_of(config), Path(config.hydra.run.dir).resolve()
            job.check_machine()
            claim(folder, job.settings)
            pinned = [*overrides, f"hydra.run.dir={quoted(str(folder))}"]
            if error := hydra.run(name, lambda _: _error_of(folder, job), pinned).return_value:
                raise error
    return 0


def _error_of(folder: Path, job: Job) -> NeuroevoError | None:
    """Returned, not raised, or Hydra would put a line of its own before the message."""
    try:
        play_and_close(folder, job)
    except NeuroevoError as error:
        return error
    return None


def _with_own_groups(overrides: list[str]) -> list[str]:
    """`world._target_=my.World` names the user's own, which must not inherit the default one's settings."""
    keys = {each.partition("=")[0].lstrip("+") for each in overrides}
    return [
        f"~{group}" for group in ("method", "net", "world") if f"{group}._target_" in keys and group not in keys
    ] + overrides


@contextmanager
def _hydra(config_dir: Path | None) -> Iterator[Hydra]:
    version.setbase("1.3")
    search_path = create_config_search_path(f"file://{catalog.CONF}")
    if config_dir:
        search_path.prepend("command-line", f"file://{config_dir}", anchor=SearchPathQuery(provider="schema"))
    try:
        yield Hydra.create_main_hydra2("evolve", search_path)
    except (HydraException, OmegaConfBaseException) as error:
        raise SettingError(str(error).partition("\nConfig search path")[0].strip()) from error
    finally:
        GlobalHydra.instance().clear()


def _resume(arguments: Sequence[str], config_dir: Path | None) -> int:
    changes = as_settings(arguments)
    folder, trust = Path(str(changes.pop("resume"))), own_code.trusted(changes.pop("trust", None), config_dir)
    if "hydra" in changes:
        raise SettingError("resume goes on in the job's own folder and on this machine; leave out the hydra settings")
    if not storage.holds_a_job(folder) and (folder / "multirun.yaml").is_file():
        return resume_sweep(folder, changes, trust)
    job = stored_job(folder, changes, trust)
    job.check_machine()
    play_and_close(folder, job)
    return 0
