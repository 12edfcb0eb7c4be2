"""Runs every experiment of both papers, and writes report.html and claims.json."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from neuroevo.core.files import replacing
from neuroevo.core.settings import flag, whole
from neuroevo.papers.claims import BEIGI, HOLDS, KASSAHUN, VERDICTS, Claim
from neuroevo.papers.continual import Continual
from neuroevo.papers.hybrids import Hybrids
from neuroevo.papers.overlap import Overlap
from neuroevo.papers.pit_maze import PitMazeStudy
from neuroevo.papers.planning import Planning
from neuroevo.papers.study import FULL, QUICK, Lab, Study
from neuroevo.reporting.page import Page

STUDIES = (Planning, Continual, Overlap, Hybrids, PitMazeStudy)


def reproduce(
    folder: Path,
    *,
    quick: bool = False,
    seed: int = 0,
    threads: int | None = None,
    announce: Callable[[str], None] = print,
) -> list[Claim]:
    """`quick` plays fewer and shorter runs, which leave more claims undecided."""
    lab = Lab(QUICK if flag("quick", quick) else FULL, whole(0, 2**63 - 1)("seed", seed), threads)
    return write_report(Path(folder), lab, announce)


def write_report(folder: Path, lab: Lab, announce: Callable[[str], None]) -> list[Claim]:
    folder.mkdir(parents=True, exist_ok=True)  # first, so that a bad folder costs no work
    judged = {study: study.claims() for study in _studies(lab, announce)}
    claims = [claim for each in judged.values() for claim in each]
    with replacing(folder / "claims.json") as file:
        file.write(json.dumps([dataclasses.asdict(claim) for claim in claims], indent=1).encode() + b"\n")
    page = Page("Two papers on learning and evolution, reproduced")
    _summarise(page, lab, judged)
    for study, its_claims in judged.items():
        page.heading(study.title)
        study.write(page)
        page.heading("Verdicts", 3)
        rows = [[f"{c.claim} ({c.source})", c.verdict, c.evidence] for c in its_claims]
        page.table(["claim", "verdict", "evidence"], rows, strong=[i for i, row in enumerate(rows) if row[1] != HOLDS])
    page.save(folder / "report.html")
    return claims


def _studies(lab: Lab, announce: Callable[[str], None]) -> Iterator[Study]:
    def begin(study: type[Study]) -> None:
        announce(f"{STUDIES.index(study) + 1}/{len(STUDIES)} {study.title}")

    begin(Planning)
    yield Planning(lab)
    begin(Continual)
    yield (cases := Continual(lab))
    begin(Overlap)
    yield Overlap(lab)
    begin(Hybrids)
    yield Hybrids(lab, cases)
    begin(PitMazeStudy)
    yield PitMazeStudy(lab)


def _tally(claims: list[Claim]) -> list[int]:
    return [sum(claim.verdict == verdict for claim in claims) for verdict in VERDICTS]


def _summarise(page: Page, lab: Lab, judged: dict[Study, list[Claim]]) -> None:
    holds, fails, undecided = _tally([claim for claims in judged.values() for claim in claims])
    page.paragraph(
        f"{KASSAHUN}, Learning and Adaptation: A Comparison of Methods in Case of Navigation in an Artificial Robot "
        f"World (2003), and {BEIGI}, Improving Reinforcement Learning Agents Using Genetic Algorithms."
    )
    page.answer(
        f"Of {holds + fails + undecided} claims, {holds} hold, {fails} fail and {undecided} are undecided."
        + " This is a short run, not at the papers' sizes." * (lab.sizes != FULL)
    )
    page.table(["", *VERDICTS], [[study.title, *_tally(claims)] for study, claims in judged.items()])
    page.note(
        "A claim holds if its whole 95% interval lies on the paper's side, fails if all of it lies on the other, and "
        "is otherwise undecided. ± and bands are 95% intervals across runs. An effect size is in standard deviations, "
        "and positive in the paper's direction. Both papers leave settings out, so a verdict is about their methods "
        "with our choices, which docs/papers.md lists."
    )
    page.note(
        f"Seed {lab.seed}, {lab.sizes.runs:,} runs on the corridor. In all, {lab.evaluations:,} evaluations and "
        f"{lab.env_steps:,} environment steps."
    )
