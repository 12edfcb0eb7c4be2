"""Finds the files of an output folder that are cut off or missing, among those that `resume` can write again."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neuroevo.core.archives import check_torch_file
from neuroevo.experiments import storage
from neuroevo.experiments.past import last_finished

PNG_ENDING = b"IEND\xaeB`\x82"


def _check_figure(path: Path) -> None:
    if not path.read_bytes().endswith(PNG_ENDING):
        raise ValueError("the picture is cut off")


_CHECKS: dict[str, Callable[[Path], object]] = {
    storage.RESULTS: lambda path: json.loads(path.read_bytes())["tasks"],
    storage.BEST: check_torch_file,
    storage.FIGURE: _check_figure,
}


def lost_results(folder: Path) -> list[str]:
    """The names of those files of a finished job that are made from its record, and are not whole."""
    lost = [name for name in _CHECKS if not _is_whole(folder / name)]
    return lost + [storage.CONFIG] * (recovered_settings(folder) is not None)


def _is_whole(path: Path) -> bool:
    try:
        _CHECKS[path.name](path)
    except FileNotFoundError, ValueError, LookupError, TypeError, zipfile.BadZipFile:
        return False
    return True


def recovered_settings(folder: Path) -> dict[str, Any] | None:
    """The settings as the arrays' header has them, if config.yaml is missing or holds only their beginning."""
    outline = storage.load_outline(folder / storage.CHECKPOINT) or last_finished(folder)
    if outline is None:
        return None
    config, whole = folder / storage.CONFIG, storage.settings_text(outline.settings)
    text = config.read_bytes() if config.is_file() else b""
    return outline.settings if text != whole and whole.startswith(text) else None
