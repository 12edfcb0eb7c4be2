"""Where the user's own modules are looked for."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from neuroevo.core.errors import SettingError


def split_config_dir(arguments: Sequence[str]) -> tuple[Path | None, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=Path)
    known, rest = parser.parse_known_args(arguments)
    if known.config_dir and not known.config_dir.is_dir():
        raise SettingError(f"--config-dir {known.config_dir} is not a folder")
    return known.config_dir and known.config_dir.resolve(), rest


def import_folders(config_dir: Path | None) -> list[str]:
    """The current folder, the config folder, and the folder that holds that."""
    return [str(folder) for folder in (Path.cwd(), *((config_dir, config_dir.parent) if config_dir else ()))]


def make_importable(folders: Sequence[str]) -> None:
    """They come last, so that no file in them can stand in for an installed package."""
    sys.path += [folder for folder in folders if folder not in sys.path]


def trusted(trust: Any, config_dir: Path | None) -> list[str]:
    """The modules that `trust=` names. Only if there are any do the user's folders become importable."""
    modules = [str(module) for module in (trust if isinstance(trust, list) else [trust]) if module]
    if modules:
        make_importable(import_folders(config_dir))
    return modules
