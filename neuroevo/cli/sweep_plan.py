"""The jobs of a sweep. They are listed once and then checked, so that each plays what its folder says."""

import itertools
import math
import re
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict

from neuroevo.api.output import check_unused
from neuroevo.cli.composing import as_running, literal
from neuroevo.cli.jobs import check_keys, job_of, resolved
from neuroevo.cli.overrides import parsed, quoted, with_own_groups
from neuroevo.core.errors import SettingError, say_once
from neuroevo.experiments import catalog

MAX_JOBS = 10_000
LONGEST_NAME = 120
_FOLDER_KEYS = ("hydra.sweep.dir", "hydra.sweep.subdir")


class PlannedJob(NamedTuple):
    """A job that has been checked. Its overrides name its folder too."""

    overrides: list[str]
    folder: Path
    settings: dict[str, Any]


def job_overrides(hydra: Hydra, arguments: Sequence[str]) -> list[list[str]]:
    """Every combination of the values. Of two arguments with the same key, the later one counts."""
    parser = OverridesParser.create(config_loader=hydra.config_loader)
    overrides = {each.get_key_element(): each for each in parser.parse_overrides(with_own_groups(arguments))}
    sweeps = {key.lstrip("+"): each for key, each in overrides.items() if each.is_discrete_sweep()}
    counts = {key: len(list(itertools.islice(each.sweep_iterator(), MAX_JOBS + 1))) for key, each in sweeps.items()}
    if math.prod(counts.values()) > MAX_JOBS:
        raise SettingError(f"the sweep has more than {MAX_JOBS:,} jobs; split it, and use runs, not seeds, for repeats")
    if "rank_by" in counts:
        raise SettingError("rank_by takes one value; `neuroevo report` can rank the same jobs again by another")
    shared_parts = tuple(f"{group}=_" for group in catalog.GROUPS)  # glob(*) finds these files too
    batch = BasicSweeper.split_arguments(list(overrides.values()), None)[0]
    batch = [job for job in batch if not any(each.startswith(shared_parts) for each in job)]
    if not batch:
        raise SettingError(f"{min(counts, key=counts.__getitem__)} has no values, so the sweep has no jobs; list some")
    return batch


def planned(hydra: Hydra, config: DictConfig, batch: Sequence[Sequence[str]], *, plays_here: bool) -> list[PlannedJob]:
    """Refuses the sweep if any of its jobs is wrong, or, if it `plays_here`, too large for this machine."""
    shared = set(batch[0]).intersection(*batch)
    labels = []
    for number, overrides in enumerate(batch):
        job_config = _job_config(hydra, config, overrides, number)
        labels.append(_as_played(job_config, [each for each in overrides if each not in shared]))
        OmegaConf.copy_cache(job_config, config)  # so that `${now:...}` is the same time in every job and process
    OmegaConf.register_new_resolver("job_folder", folder_names(labels).__getitem__, replace=True)
    jobs: dict[Path, PlannedJob] = {}
    idle: list[dict[str, str]] = [{} for _ in batch]
    for number, overrides in enumerate(batch):
        job_config = _job_config(hydra, config, overrides, number)
        if "${now:" in _subdir(job_config) and _folder(job_config) in jobs:  # all jobs see the same time
            job_config.hydra.sweep.subdir = f"{_subdir(job_config)}_{number}"
        with as_running(job_config, *_FOLDER_KEYS) as folder:
            try:
                check_keys(job_config, config)
                job = job_of(job_config, idle=idle[number])
                if plays_here:
                    job.check_machine()
            except SettingError as error:
                raise SettingError(f"in job {folder.name}: {error}") from error
            subdir = quoted(literal(str(job_config.hydra.sweep.subdir)))
        if folder in jobs:
            raise SettingError("hydra.sweep.subdir gives several jobs the same folder; leave it out")
        check_unused(folder)
        OmegaConf.copy_cache(job_config, config)
        jobs[folder] = PlannedJob([*overrides, f"hydra.sweep.subdir={subdir}"], folder, job.settings)
    for key, objection in ChainMap(*idle).items():
        if all({key, key.partition(".")[0]} & of_job.keys() for of_job in idle):
            raise SettingError(f"in every job: {objection}")
    return _distinct(list(jobs.values()))


def _distinct(jobs: list[PlannedJob]) -> list[PlannedJob]:
    """Without those that repeat an earlier job. Keys of the user's own may reach their code unseen, so they count."""
    firsts: dict[str, PlannedJob] = {}
    for job in jobs:
        others = [each for each in job.overrides[:-1] if re.split("[.=]", each.lstrip("+"))[0] not in job.settings]
        first = firsts.setdefault(repr([job.settings, others]), job)
        if first is not job:
            say_once(f"{job.folder.name} is the same job as {first.folder.name}, and is left out.")
    return list(firsts.values())


def folder_names(batch: Sequence[Sequence[str]]) -> list[str]:
    """Each job's settings that differ, such as "net=elman,case=C"."""
    shared = set(batch[0]).intersection(*batch)
    names = [",".join(each.lstrip("+") for each in job if each not in shared) or "job" for job in batch]
    names = [re.sub(r"[^\w=,.+-]+", "_", name.replace("'", "")).strip("_")[-LONGEST_NAME:] for name in names]
    names = [name.lstrip(".") for name in names]  # reports pass over hidden folders
    unique = len({name.lower() for name in names}) == len(names)
    return names if unique else [f"{number}_{name}" for number, name in enumerate(names)]


def _job_config(hydra: Hydra, config: DictConfig, overrides: Sequence[str], number: int) -> DictConfig:
    job_config = hydra.config_loader.load_sweep_config(config, list(overrides))
    with open_dict(job_config):
        job_config.hydra.job.id = job_config.hydra.job.num = number
    return job_config


def _subdir(config: DictConfig) -> str:
    """As it was written."""
    return str(dict(config.hydra.sweep.items_ex(resolve=False))["subdir"])


def _folder(config: DictConfig) -> Path:
    with as_running(config, *_FOLDER_KEYS) as folder:
        return folder


def _as_played(config: DictConfig, overrides: Sequence[str]) -> list[str]:
    """The overrides with the job's own values, which an interpolation or a later override may have decided."""
    labels = []
    with as_running(config, "hydra.sweep.dir"):
        for text in overrides:
            override = parsed(text)
            key, given = override.key_or_group, override.value()
            names_a_file = override.package or (key in config.hydra.runtime.choices and not isinstance(given, dict))
            value = given if names_a_file else resolved(config, key)
            labels.append(text if _includes(value, given) else f"{key}={value}")
    return labels


def _includes(value: Any, given: Any) -> bool:
    """A dict in an override is merged into the config's."""
    both_dicts = isinstance(value, dict) and isinstance(given, dict)
    return all(_includes(value.get(key), item) for key, item in given.items()) if both_dicts else value == given
