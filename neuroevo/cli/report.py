"""`neuroevo report DIR`."""

from collections.abc import Sequence

from rich.console import Console

from neuroevo.cli.overrides import folder_and_options
from neuroevo.core.settings import one_of
from neuroevo.reporting.ranking import RANKINGS
from neuroevo.reporting.report import write_report


def run(arguments: Sequence[str]) -> int:
    folder, options = folder_and_options(arguments, {"rank_by": "area"})
    Console().print(write_report(folder, one_of(*RANKINGS)("rank_by", options["rank_by"])))
    print(f"Open {folder / 'report.html'}; summary.csv, runs.csv and the figures are beside it.")
    return 0
