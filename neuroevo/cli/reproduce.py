"""`neuroevo reproduce`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neuroevo.cli.overrides import as_settings, options
from neuroevo.core.errors import SettingError
from neuroevo.core.pasting import pasteable
from neuroevo.core.settings import flag, whole
from neuroevo.papers.claims import FAILS, Claim
from neuroevo.papers.reproduce import reproduce
from neuroevo.papers.tally import headline, papers_claims, range_words


def run(arguments: Sequence[str]) -> int:
    given = options(as_settings(arguments), {"quick": False, "seed": 0, "threads": None, "hydra": {}})
    quick, seed = flag("quick", given["quick"]), whole(0, 2**32)("seed", given["seed"])
    threads = None if given["threads"] is None else whole(1)("threads", given["threads"])
    named = options(options(given["hydra"], {"run": {}})["run"], {"dir": None})["dir"]
    folder = Path(named or f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S_%f}")
    if any((folder / name).exists() for name in ("report.html", "claims.json")):
        raise SettingError(f"{folder} already holds a report; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    _show(reproduce(folder, quick=quick, seed=seed, threads=threads))
    print(f"Open {pasteable(folder / 'report.html')}; the verdicts are also in claims.json beside it.")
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
