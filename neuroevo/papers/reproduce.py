"""Runs every experiment of both papers, and writes report.html and claims.json."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from neuroevo.core.files import replacing
from neuroevo.core.settings import flag, whole
from neuroevo.papers.claims import BEIGI, FAILS, HOLDS, KASSAHUN, VERDICTS, Claim
from neuroevo.papers.continual import Continual
from neuroevo.papers.hybrids import Hybrids
from neuroevo.papers.overlap import Overlap
from neuroevo.papers.pit_maze import PitMazeStudy
from neuroevo.papers.planning import Planning
from neuroevo.papers.study import FULL, QUICK, Lab, Study
from neuroevo.papers.tally import headline, papers_claims, range_words, tally
from neuroevo.reporting.pages.page import Page

STUDIES = (Planning, Continual, Overlap, Hybrids, PitMazeStudy)


def reproduce(
    folder: Path,
    *,
    quick: bool = False,
    seed: int = 0,
    threads: int | None = None,
    announce: Callable[[str], None] = print,
) -> list[Claim]:
    """The papers' claims, and then our own comparisons. `quick` plays less, which leaves more of them undecided."""
    lab = Lab(QUICK if flag("quick", quick) else FULL, whole(0, 2**63 - 1)("seed", seed), threads)
    return write_report(Path(folder), lab, announce)


def write_report(folder: Path, lab: Lab, announce: Callable[[str], None]) -> list[Claim]:
    folder.mkdir(parents=True, exist_ok=True)  # first, so that a bad folder costs no work
    judged = {study: study.claims() for study in _studies(lab, announce)}
    claims = sorted((claim for each in judged.values() for claim in each), key=lambda claim: claim.ours)
    with replacing(folder / "claims.json") as file:
        file.write(json.dumps([dataclasses.asdict(claim) for claim in claims], indent=1).encode() + b"\n")
    page = Page("Two papers on learning and evolution, reproduced")
    _summarise(page, lab, judged)
    for study, its_claims in judged.items():
        page.heading(study.title)
        study.write(page)
        _write_verdicts(page, its_claims)
    page.save(folder / "report.html")
    return claims


def _studies(lab: Lab, announce: Callable[[str], None]) -> Iterator[Study]:
    def announced[Kind: Study](study: type[Kind]) -> type[Kind]:
        announce(f"{STUDIES.index(study) + 1}/{len(STUDIES)} {study.title}")
        return study

    yield announced(Planning)(lab)
    yield (cases := announced(Continual)(lab))
    yield announced(Overlap)(lab)
    yield announced(Hybrids)(lab, cases)
    yield announced(PitMazeStudy)(lab)


def _write_verdicts(page: Page, claims: list[Claim]) -> None:
    if counted := papers_claims(claims):
        page.heading("Verdicts on the paper's claims", 3)
        rows = [[c.cited, c.verdict, c.evidence, range_words(c)] for c in counted]
        strong = [index for index, claim in enumerate(counted) if claim.verdict != HOLDS]
        page.table(["claim", "with our choices", "evidence", "with other choices"], rows, strong=strong)
    if ours := [claim for claim in claims if claim.ours]:
        page.heading("Our own comparisons, which are not counted", 3)
        page.table(["comparison", "outcome", "evidence"], [[c.claim, c.verdict, c.evidence] for c in ours])


def _summarise(page: Page, lab: Lab, judged: dict[Study, list[Claim]]) -> None:
    claims = [claim for each in judged.values() for claim in each]
    page.paragraph(
        f"{KASSAHUN}, Learning and Adaptation: A Comparison of Methods in Case of Navigation in an Artificial Robot "
        f"World (2003), and {BEIGI}, Improving Reinforcement Learning Agents Using Genetic Algorithms."
    )
    page.answer(headline(claims) + " This is a short run, not at the papers' sizes." * (lab.sizes != FULL))
    counted = {study.title: papers_claims(each) for study, each in judged.items()}
    rows = [[title, *tally(each), sum(bool(c.flips) for c in each)] for title, each in counted.items() if each]
    page.table(["", *VERDICTS, "of all these, change with a choice"], rows)
    if failed := [claim for claim in papers_claims(claims) if claim.verdict == FAILS]:
        page.heading("What fails with our choices", 3)
        page.table(["claim", "evidence", "with other choices"], [[c.cited, c.evidence, range_words(c)] for c in failed])
    page.note(
        "A claim holds if its whole 95% interval lies on the paper's side, fails if all of it lies on the other, and "
        "is otherwise undecided. ± and bands are 95% intervals across runs. An effect size is in standard deviations, "
        "and positive in the paper's direction. Both papers leave settings out, so a verdict is about their methods "
        "with our choices, which docs/papers.md lists. Each claim is judged again with other values, one choice at a "
        "time, and its verdict changes if one of them decides it otherwise."
    )
    page.note(
        f"Seed {lab.seed}, {lab.sizes.runs:,} runs on the corridor. In all, {lab.evaluations:,} evaluations and "
        f"{lab.env_steps:,} environment steps."
    )
