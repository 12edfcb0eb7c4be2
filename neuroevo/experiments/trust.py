"""The user's own code that a stored job names, and the settings that let a command import it."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from neuroevo.core.errors import NeuroevoError
from neuroevo.experiments import catalog, specs, storage


def own_names(settings: Mapping[str, Any]) -> list[str]:
    """The classes, functions and modules that are not built in."""
    built_in = {target for group in catalog.GROUPS for target in catalog.targets(group)}
    named = map(str, (*specs.values_under("_target_", settings), *specs.values_under("module", settings)))
    return [name for name in named if name not in built_in]


def trust_setting(names: Iterable[str]) -> str:
    """One word of the shell."""
    modules = list(dict.fromkeys(name.partition(".")[0] for name in names))
    return "trust=" + shlex.quote(modules[0] if len(modules) == 1 else f"[{','.join(modules)}]")


def trust_needed(folder: Path) -> str:
    """What must follow `resume=` and the folder of a job or a sweep: nothing, or a space and the `trust` setting."""
    names: list[str] = []
    for job in storage.job_folders(folder):
        with suppress(NeuroevoError, OSError):  # which resuming it will report
            names += own_names(storage.load_settings(job))
    return f" {trust_setting(names)}" if names else ""
