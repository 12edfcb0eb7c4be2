"""`neuroevo reproduce`."""

import functools
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neuroevo.cli.overrides import as_settings, options
from neuroevo.core.errors import SettingError
from neuroevo.core.pasting import pasteable
from neuroevo.core.settings import flag, one_of, whole
from neuroevo.papers.claims import FAILS, Claim
from neuroevo.papers.nisioti import cells, report
from neuroevo.papers.reproduce import reproduce
from neuroevo.papers.tally import headline, papers_claims, range_words
from neuroevo.reporting.pages.tables import text_table


def run(arguments: Sequence[str]) -> int:
    given = options(as_settings(arguments), {"study": "seeds", "quick": False, "seed": 0, "threads": None, "hydra": {}})
    study = one_of("seeds", "nisioti")("study", given["study"])
    quick, seed = flag("quick", given["quick"]), whole(0, 2**32)("seed", given["seed"])
    threads = None if given["threads"] is None else whole(1)("threads", given["threads"])
    named = options(options(given["hydra"], {"run": {}})["run"], {"dir": None})["dir"]
    folder = Path(named or f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S_%f}")
    if any((folder / name).exists() for name in ("report.html", "claims.json", "measures.json")):
        raise SettingError(f"{folder} already holds a report; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    if study == "nisioti":
        return _nisioti(folder, cells.QUICK if quick else cells.FULL, seed, threads)
    _show(reproduce(folder, quick=quick, seed=seed, threads=threads))
    print(f"Open {pasteable(folder / 'report.html')}; the verdicts are also in claims.json beside it.")
    return 0


def _nisioti(folder: Path, sizes: cells.Sizes, seed: int, threads: int | None) -> int:
    try:
        sections, answer = report.write_report(folder, sizes, seed, threads, functools.partial(print, flush=True))
    except KeyboardInterrupt:
        print(f"Stopped. To go on, run the command again with hydra.run.dir={pasteable(folder)}", file=sys.stderr)
        raise
    losses = next(section for section in sections if "loss" in section.header)
    Console().print("", Text(losses.title, style="bold"), text_table(losses.header, losses.rows, names=3), "")
    print(f"{answer}\nOpen {pasteable(folder / 'report.html')}; each trial's measures are in measures.json beside it.")
    return 0


def _show(claims: Sequence[Claim]) -> None:
    counted = papers_claims(claims)
    theirs = Table("What the papers say", "Verdict", "Other choices", box=None)
    for claim in counted:
        theirs.add_row(Text(claim.claim), claim.verdict, f"{len(claim.flips)} of {len(claim.variants)} differ")
    ours = Table("Our own comparisons, which are not counted", "Outcome", box=None)
    for claim in claims:
        if claim.ours:
            ours.add_row(Text(claim.claim), claim.verdict)
    Console().print(theirs, "", ours, "")
    for claim in counted:
        if claim.flips and claim.verdict != FAILS:
            print(f"{claim.verdict.capitalize()} with our choices: {claim.claim}. {range_words(claim)}\n")
    for claim in counted:
        if claim.verdict == FAILS:
            print(f"Fails with our choices: {claim.cited}. {claim.evidence} {range_words(claim)}\n")
    print(headline(claims))
