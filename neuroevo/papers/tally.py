"""The count of verdicts and their ranges in words, for the page and the terminal alike."""

from collections.abc import Sequence

from neuroevo.papers.claims import UNDECIDED, VERDICTS, Claim


def papers_claims(claims: Sequence[Claim]) -> list[Claim]:
    """Those that count: what a paper says, without our own comparisons."""
    return [claim for claim in claims if not claim.ours]


def tally(claims: Sequence[Claim]) -> list[int]:
    """How many have each of `VERDICTS`."""
    return [sum(claim.verdict == verdict for claim in claims) for verdict in VERDICTS]


def headline(claims: Sequence[Claim]) -> str:
    """The count of the papers' claims, and how many of their verdicts depend on our choices."""
    counted = papers_claims(claims)
    holds, fails, undecided = tally(counted)
    lost, won, decided = tally([claim for claim in counted if claim.flips])
    return (
        f"Of the papers' {len(counted)} claims, {holds} hold, {fails} fail and {undecided} are undecided, with our "
        f"choices for what the papers leave out. Some other choice overturns {won} of the failures and {lost} of the "
        f"successes, and decides {decided} of the undecided. Our own {len(claims) - len(counted)} comparisons are "
        "not counted."
    )


def range_words(claim: Claim) -> str:
    """The verdicts of the claim's variants, and the settings that decide it otherwise."""
    parts = []
    for verdict in VERDICTS:
        if settings := [variant.setting for variant in claim.variants if variant.verdict == verdict]:
            named = f" ({'; '.join(settings)})" * (verdict not in (claim.verdict, UNDECIDED))
            parts.append(f"{'is ' * (verdict == UNDECIDED)}{verdict} with {len(settings)}{named}")
    return f"Of {len(claim.variants)} other choices, it {', '.join(parts)}."
