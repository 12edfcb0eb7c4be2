"""A paper's claim, and the verdict that the data give it."""

import math
from dataclasses import dataclass

import numpy as np

from neuroevo.reporting.statistics import Estimate, effect, mean_interval
from neuroevo.reporting.wording import bracketed, plus_minus, rounded

HOLDS, FAILS, UNDECIDED = VERDICTS = ("holds", "fails", "undecided")
KASSAHUN, BEIGI = "Kassahun & Sommer", "Beigi et al."

Named = tuple[str, np.ndarray]
"""A name, and one value a run."""


@dataclass(frozen=True)
class Claim:
    claim: str
    source: str
    verdict: str  # one of `VERDICTS`
    evidence: str  # the estimate, its interval and the effect size


def above(estimate: Estimate, mark: float = 0.0) -> str:
    """The verdict on "it is above `mark`": undecided unless the whole interval lies on one side."""
    return HOLDS if estimate.low > mark else FAILS if estimate.high < mark else UNDECIDED


def is_less(claim: str, source: str, measure: str, less: Named, more: Named, comparisons: int = 1) -> Claim:
    """Judges that one mean is less than another, from independent runs. `comparisons` widens the intervals."""
    difference, size = effect(less[1], more[1], comparisons)
    means = " against ".join(f"{name} {rounded(mean_interval(values))}" for name, values in (less, more))
    evidence = f"{measure}: {means}; saving {plus_minus(difference)}{_size_words(size)}."
    return Claim(claim, source, above(difference), evidence)


def is_more_in_pairs(claim: str, source: str, measure: str, more: Named, less: Named) -> Claim:
    """The same for values that come in pairs. The effect size is the mean difference over its standard deviation."""
    differences = more[1] - less[1]
    difference, spread = mean_interval(differences), differences.std(ddof=1)
    size = Estimate(*(end / spread if spread else math.nan for end in difference))
    means = " against ".join(f"{name} {values.mean():.3f}" for name, values in (more, less))
    evidence = f"{measure}: {means}; difference {plus_minus(difference, signed=True)}{_size_words(size)}."
    return Claim(claim, source, above(difference), evidence)


def _size_words(size: Estimate) -> str:
    return f", effect size {bracketed(size)}" if math.isfinite(size.mean) else ", the same in every run"


def rank_correlation(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Spearman's, with Fisher's 95% interval. NaN if there are too few pairs, or one side does not vary."""
    from scipy.stats import pearsonr, rankdata

    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return Estimate(math.nan, math.nan, math.nan)
    found = pearsonr(rankdata(first), rankdata(second))
    return Estimate(found.statistic, *found.confidence_interval())


def spent_until_optimal(curves: np.ndarray, count: str) -> np.ndarray:
    """Each run's `count`, through the iteration in which it first was optimal; infinite if it never was."""
    needed = np.c_[np.ones(len(curves), bool), ~curves["optimal"][:, :-1]]
    return np.where(curves["optimal"][:, -1], curves[count].sum(axis=1, where=needed, dtype=np.int64), np.inf)
