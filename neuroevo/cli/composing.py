"""Hydra's configs: composing one, and reading it as the job that it describes would."""

import argparse
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import cast
from unittest import mock

from hydra import version
from hydra._internal.config_loader_impl import get_overrides_dirname
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import env_override
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from neuroevo.core.errors import SettingError
from neuroevo.core.presets import CONF

SWEEP_CONFIG = "multirun.yaml"
_GROUP_DEPTHS = ("*.yaml", "*/*.yaml", "*/*/*.yaml")  # not deeper, as the config folder may hold the outputs too


@contextmanager
def started_hydra(config_dir: Path | None) -> Iterator[Hydra]:
    """Hydra, with the built-in configs and then the user's. Its errors become ours."""
    version.setbase("1.3")
    search_path = create_config_search_path(f"file://{CONF}")
    if config_dir:
        search_path.prepend("command-line", f"file://{config_dir}", anchor=SearchPathQuery(provider="schema"))
    try:
        yield Hydra.create_main_hydra2("evolve", search_path)
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error).partition("\nConfig search path")[0].strip()
        if message.startswith("Error merging override") and error.__cause__:  # which alone says why
            message += f": {error.__cause__}"
        raise SettingError(message) from error
    finally:
        GlobalHydra.instance().clear()
        HydraConfig.instance().cfg = None


@contextmanager
def as_running(config: DictConfig, *folder_keys: str) -> Iterator[Path]:
    """Gives the output folder, and lets `${hydra:...}` resolve as it will once Hydra has made that folder."""
    make_current(config)
    try:
        folder = Path(*(str(OmegaConf.select(config, key, throw_on_missing=True)) for key in folder_keys)).resolve()
        with read_write(config.hydra):
            config.hydra.runtime.output_dir = literal(str(folder))
        HydraConfig.instance().set_config(config)
        with env_override(config.hydra.job.env_set):
            yield folder
    finally:
        HydraConfig.instance().cfg = None
        OmegaConf.set_readonly(config.hydra, False)


def make_current(config: DictConfig) -> None:
    """Lets `${hydra:...}` resolve in `config`, whose `override_dirname` loses the `++` that tidying has added."""
    tidied = cast(list[str], OmegaConf.to_container(config.hydra.overrides.task))
    overrides = OverridesParser.create().parse_overrides([each.removeprefix("++") for each in tidied])
    job = config.hydra.job
    with read_write(config.hydra):
        job.override_dirname = get_overrides_dirname(overrides, **job.config.override_dirname)
    HydraConfig.instance().set_config(config)


def literal(text: str) -> str:
    """The config value that resolves to `text`."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def feeds_an_interpolation(config: DictConfig, key: str) -> bool:
    """Whether a top-level key is used as `${key}`, `${..key.part}` or `${oc.select:key}`, if only by another job."""
    reference = re.compile(rf"""\$\{{\s*(oc\.[\w.]+:\s*['"]*)?\.*{re.escape(key)}(?![\w:-])""")
    return bool(reference.search(OmegaConf.to_yaml(config))) or user_wrote(config, reference)


def user_wrote(config: DictConfig, pattern: re.Pattern[str]) -> bool:
    """Whether the pattern is in an override, or in any file of the user's config folders."""
    if pattern.search(OmegaConf.to_yaml(config.hydra.overrides)):
        return True
    sources = config.hydra.runtime.config_sources
    folders = [Path(source.path) for source in sources if source.schema == "file" and source.provider != "main"]
    files = (path for folder in folders for depth in _GROUP_DEPTHS for path in folder.glob(depth) if path.is_file())
    written = (path for path in files if path.name != SWEEP_CONFIG and path.parent.name != ".hydra")
    return any(pattern.search(path.read_text("utf-8", "replace")) for path in written)


def unchecked_help() -> AbstractContextManager[object]:
    """Within this Hydra can make its parser: argparse would refuse the one help text that it builds lazily."""
    return mock.patch.object(argparse.ArgumentParser, "_check_help")
