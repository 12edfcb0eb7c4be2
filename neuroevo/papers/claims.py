"""A paper's claim, and the verdict that the data give it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neuroevo.reporting.statistics.intervals import Estimate, effect, mean_interval
from neuroevo.reporting.wording import bracketed, plus_minus, rounded

HOLDS, FAILS, UNDECIDED = VERDICTS = ("holds", "fails", "undecided")
KASSAHUN, BEIGI = "Kassahun & Sommer", "Beigi et al."
OURS = "our own comparison"

Named = tuple[str, np.ndarray]
"""A name, and one value a run."""


@dataclass(frozen=True)
class Variant:
    """The verdict on a claim under another value of something that its paper leaves out."""

    setting: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Claim:
    """What a paper says, or with the source `OURS` a comparison that no paper makes, which is never counted."""

    claim: str
    source: str  # the paper and its section
    verdict: str  # one of `VERDICTS`, with our choices for what the paper leaves out
    evidence: str  # the estimate, its interval and the effect size
    ours: bool = field(init=False)
    variants: list[Variant] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "ours", self.source == OURS)

    @property
    def cited(self) -> str:
        """The claim, with where the paper makes it."""
        return f"{self.claim} ({self.source})"

    @property
    def flips(self) -> list[Variant]:
        """The variants that decide otherwise. An undecided one does not: it may only have had fewer runs."""
        return [variant for variant in self.variants if variant.verdict not in (self.verdict, UNDECIDED)]


def with_variants(claims: Sequence[Claim], others: Mapping[str, Sequence[Claim]]) -> list[Claim]:
    """Adds to each claim the verdicts that it has in `others`, which are keyed by what was changed."""

    def variants(claim: Claim) -> list[Variant]:
        return [
            Variant(setting, other.verdict, other.evidence)
            for setting, judged in others.items()
            for other in judged
            if other.claim == claim.claim
        ]

    return [replace(claim, variants=claim.variants + variants(claim)) for claim in claims]


def above(estimate: Estimate, mark: float = 0.0) -> str:
    """The verdict on "it is above `mark`": undecided unless the whole interval lies on one side."""
    return HOLDS if estimate.low > mark else FAILS if estimate.high < mark else UNDECIDED


def all_of(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that needs every one of its parts."""
    found = set(verdicts)
    return FAILS if FAILS in found else UNDECIDED if UNDECIDED in found else HOLDS


def is_less(claim: str, source: str, measure: str, less: Named, more: Named, comparisons: int = 1) -> Claim:
    """Judges that one mean is less than another, from independent runs. `comparisons` widens the intervals."""
    difference, size = effect(less[1], more[1], comparisons)
    means = " against ".join(f"{name} {rounded(mean_interval(values))}" for name, values in (less, more))
    evidence = f"{measure}: {means}; saving {plus_minus(difference)}{_size_words(size)}."
    return Claim(claim, source, above(difference), evidence)


def is_more_in_pairs(claim: str, source: str, measure: str, more: Named, less: Named) -> Claim:
    """The same for values that come in pairs."""
    differences = more[1] - less[1]
    difference, size = mean_interval(differences), paired_effect_size(differences)
    means = " against ".join(f"{name} {values.mean():.3f}" for name, values in (more, less))
    evidence = f"{measure}: {means}; difference {plus_minus(difference, signed=True)}{_size_words(size)}."
    return Claim(claim, source, above(difference), evidence)


def paired_effect_size(differences: np.ndarray) -> Estimate:
    """The mean over the standard deviation. The interval allows for the error of both; NaN if nothing varies."""
    count, spread = len(differences), differences.std(ddof=1)
    size = differences.mean() / spread if spread else math.nan
    margin = 1.96 * math.sqrt(1 / count + size**2 / (2 * (count - 1)))
    return Estimate(size, size - margin, size + margin)


def _size_words(size: Estimate) -> str:
    return f", effect size {bracketed(size)}" if math.isfinite(size.mean) else ", the same in every run"


def rank_correlation(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Spearman's, with Fisher's 95% interval. NaN if there are too few pairs, or one side does not vary."""
    from scipy.stats import pearsonr, rankdata

    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return Estimate(math.nan, math.nan, math.nan)
    found = pearsonr(rankdata(first), rankdata(second))
    return Estimate(found.statistic, *found.confidence_interval())


def iterations_before(flags: np.ndarray) -> np.ndarray:
    """For (..., iterations): how many come before the first true one, which is all of them if none is true."""
    return (~np.logical_or.accumulate(flags, axis=-1)).sum(axis=-1)


def spent_until(reached: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """For (runs, iterations): each run's costs, through the first iteration that `reached`; infinite if none did."""
    needed = np.arange(reached.shape[1]) <= iterations_before(reached)[:, None]
    return np.where(reached.any(axis=1), costs.sum(axis=1, where=needed, dtype=np.int64), np.inf)
