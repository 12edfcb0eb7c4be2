"""The corridor world and GA settings that every baseline here shares (case C's new task)."""

import numpy as np

START, GOAL, MAX_STEPS, FITNESS_DISCOUNT = 1, 11, 32, 0.8
POPULATION, PARENTS, GENERATIONS, GENES = 50, 10, 100, 72
CROSSOVER, MUTATION, WEIGHT_LIMIT = 0.2, 0.05, 4.0


def next_states() -> np.ndarray:
    """(16, 4) table for left, right, forward and the spare code, which stays put."""
    forward = {1: 5, 5: 13, 13: 9, 11: 15, 15: 7, 7: 3}
    return np.array([[s - s % 4 + (s - 1) % 4, s - s % 4 + (s + 1) % 4, forward.get(s, s), s] for s in range(16)])


def observations() -> np.ndarray:
    """(16, 4) binary codes, most significant bit first."""
    return ((np.arange(16)[:, None] >> np.arange(3, -1, -1)) & 1).astype(np.float32)
