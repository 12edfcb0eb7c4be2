"""`neuroevo report DIR`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml
from rich.console import Console

from neuroevo.cli.composing import SWEEP_CONFIG
from neuroevo.cli.overrides import folder_and_options
from neuroevo.core.pasting import pasteable
from neuroevo.core.settings import one_of
from neuroevo.reporting.pages.report import write_report
from neuroevo.reporting.statistics.ranking import RANKINGS


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    folder, options = folder_and_options(arguments, {"rank_by": None})
    Console().print(write_report(folder, ranking(folder, options["rank_by"])))
    print(f"Open {pasteable(folder / 'report.html')}; summary.csv, runs.csv and the figures are beside it.")
    return 0


def ranking(folder: Path, asked: str | None) -> str:
    """The measure that was asked for, or else the one that the sweep in `folder` was launched with."""
    if asked is None:
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            return one_of(*RANKINGS)("rank_by", yaml.safe_load((folder / SWEEP_CONFIG).read_bytes())["rank_by"])
    return one_of(*RANKINGS)("rank_by", "area" if asked is None else asked)
