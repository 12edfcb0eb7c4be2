"""Draws from a finite distribution in constant time (Vose's alias method).

A table is uint32 (outcomes, 2): how much of each slot its own outcome keeps, out of 2**32, and who gets the rest.
"""

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Stream, random_bits


def alias_tables(weights: np.ndarray) -> np.ndarray:
    """A table for each row of non-negative `weights` (rows, outcomes), each with a positive sum."""
    shares = weights * (weights.shape[1] / weights.sum(axis=1, keepdims=True, dtype=np.float64))
    tables = np.empty((*weights.shape, 2), np.uint32)
    _pair_slots(shares, np.argsort(shares, axis=1, kind="stable"), tables)
    return tables


@kernel
def _pair_slots(shares: np.ndarray, ascending: np.ndarray, tables: np.ndarray) -> None:
    for row in range(len(shares)):
        share, order = shares[row], ascending[row]
        poorest, richest = 0, len(order) - 1
        while poorest < richest:
            if share[order[richest]] < 1.0:  # the donor has given so much that it needs filling itself
                slot = order[richest]
                richest -= 1
            else:
                slot = order[poorest]
                poorest += 1
            tables[row, slot, 0] = min(max(share[slot], 0.0) * 2.0**32, 2.0**32 - 1)
            tables[row, slot, 1] = order[richest]
            share[order[richest]] -= 1.0 - share[slot]
        tables[row, order[richest], 0] = 0
        tables[row, order[richest], 1] = order[richest]


@kernel
def draw_alias(stream: Stream, table: np.ndarray) -> np.uint64:
    """An outcome, as a uint64."""
    bits = random_bits(stream)
    slot = ((bits >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
    other = np.uint64(table[slot, 1])
    # Arithmetic in place of a branch, which would be mispredicted half of the time.
    return other + (slot - other) * np.uint64(np.uint32(bits) < table[slot, 0])
