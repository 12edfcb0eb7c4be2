"""Estimates across runs, with 95% intervals. The run is the unit: it is always the first dimension."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

ERROR_RATE = 0.05


class Estimate(NamedTuple):
    """A mean across runs, and the ends of its 95% interval: floats, or arrays (iterations,) along a curve.

    The ends are NaN where one run gives no interval.
    """

    mean: Any
    low: Any
    high: Any

    @property
    def margin(self) -> Any:
        """Half the width of the interval."""
        return (self.high - self.low) / 2

    @property
    def excludes_zero(self) -> bool:
        """Whether the whole interval lies on one side of 0."""
        return bool(self.low > 0 or self.high < 0)


class Effect(NamedTuple):
    """Continual minus scratch."""

    difference: Estimate
    size: Estimate  # Hedges' g; NaN if no run differs from the others of its condition


def mean_interval(values: np.ndarray) -> Estimate:
    """Student's interval for `values` (runs,) or (runs, iterations). Values that are not finite are left out."""
    count, mean, variance = _moments(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        return _around(mean, stdtrit(count - 1, _level(1)) * np.sqrt(variance / count))


def share_interval(flags: np.ndarray) -> Estimate:
    """Wilson's interval for the share of true `flags`, which keeps a width at 0% and 100%."""
    runs, share, z = len(flags), flags.mean(axis=0), ndtri(_level(1))
    centre = (share + z**2 / (2 * runs)) / (1 + z**2 / runs)
    margin = z * np.sqrt(share * (1 - share) / runs + (z / (2 * runs)) ** 2) / (1 + z**2 / runs)
    return Estimate(share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1))


def effect(scratch: np.ndarray, continual: np.ndarray, comparisons: int = 1) -> Effect:
    """Welch's interval, since the conditions draw independent random numbers.

    Both intervals are widened after Bonferroni, so that all of the `comparisons` hold together with 95% confidence.
    """
    counts, means, variances = map(np.array, zip(_moments(scratch), _moments(continual), strict=True))
    difference, level = means[1] - means[0], _level(comparisons)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = variances / counts
        freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum() if errors.sum() else 1.0
        quantile, pooled_freedom = stdtrit(freedom, level), counts.sum() - 2
        spread = np.sqrt(((counts - 1) * variances).sum() / pooled_freedom)
        size = (1 - 3 / (4 * pooled_freedom - 1)) * difference / spread if spread > 0 else math.nan
        # Hedges and Olkin's arcsinh makes the error of g the same at any size.
        bend = np.sqrt(2 * freedom * (1 / counts).sum())
        ends = bend * np.sinh(np.arcsinh(size / bend) + np.array([-1, 1]) * ndtri(level) / np.sqrt(2 * freedom))
    return Effect(_around(difference, quantile * np.sqrt(errors.sum())), Estimate(size, *ends))


def _level(comparisons: int) -> float:
    return 1 - ERROR_RATE / (2 * max(comparisons, 1))


def _around(mean: float | np.ndarray, margin: float | np.ndarray) -> Estimate:
    return Estimate(mean, mean - margin, mean + margin)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and sample variance of the finite values."""
    deviations = np.array(values, np.float64)
    unknown = ~np.isfinite(deviations)
    count = len(deviations) - unknown.sum(axis=0)
    # From the largest value, so that equal values have exactly their own mean and no variance.
    origin = deviations.max(axis=0, where=~unknown, initial=-np.inf)
    with np.errstate(invalid="ignore", divide="ignore"):
        deviations -= origin
        deviations[unknown] = 0
        shift = deviations.sum(axis=0) / count
        deviations -= shift
        deviations[unknown] = 0
        return count, origin + shift, np.einsum("r...,r...->...", deviations, deviations) / np.maximum(count - 1, 0)
