"""A running total in two float32 numbers, which holds about as many digits as float64 and still compiles."""

import math

import torch
from torch import Tensor

PLAINLY_SUMMED_TERMS = 32
"""Each addition loses at most 2**-24 of the total so far, so this many terms of one size keep six digits unaided."""


def compensated_add(total: Tensor, remainder: Tensor, term: Tensor) -> tuple[Tensor, Tensor]:
    """The float32 nearest to `total + remainder + term`, and what that leaves out."""
    rounded = total + term
    kept = rounded - total
    lost = (total - (rounded - kept)) + (term - kept) + remainder  # Knuth's two-sum
    lost = torch.where(lost.abs() < math.inf, lost, 0.0)  # or an infinite total would turn into NaN
    total = rounded + lost
    return total, lost - (total - rounded)
