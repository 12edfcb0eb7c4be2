"""Inputs from all of float32 and int32, with the awkward ones common, and the distance between two results."""

import math

import numpy as np
import torch

LARGEST, SMALLEST = float(np.finfo(np.float32).max), 2.0**-149
SIZES = [0, SMALLEST, 1e-40, 2.0**-126, 1e-24, 1e-7, 0.5, 1, 2, 3, 8, 94, 1e9, 2.0**31, 1e24, LARGEST, math.inf]
SPECIAL = np.array([*SIZES, *(-float(size) for size in SIZES), math.nan], np.float32)
LANDMARKS = [0.5, 1, 3, 3.9277, 4, 9.01084, 16.6355, 20, 87.3365, 88.7228, 89.416, 103.972, 128, 150, 1e6, 2**23, 2**31]
"""Where a function saturates, overflows or changes its formula."""


def _mixture(generator, choices):
    return np.choose(generator.integers(len(choices), size=choices[0].shape), choices)


def _nudged(generator, centres):
    """A few ulps from each centre, on either side of zero."""
    words = centres.astype(np.float32).view(np.int32) + generator.integers(-8, 9, centres.shape, np.int32)
    return words.view(np.float32) * generator.choice(np.float32([-1, 1]), centres.shape)


def any_floats(generator, shape):
    patterns = generator.integers(0, 0x7F800000, shape, np.int32).view(np.float32)
    choices = [
        patterns * generator.choice(np.float32([-1, 1]), shape),
        generator.choice(SPECIAL, shape),
        generator.normal(size=shape) * 10 ** generator.uniform(-4, 7, shape),
        *(generator.uniform(-size, size, shape) for size in (1, 10, 110)),
        generator.integers(-20, 21, shape) / 2,
        _nudged(generator, generator.choice(LANDMARKS, shape)),
        _nudged(generator, np.floor(10 ** generator.uniform(0, 7, shape)) * math.pi / 2),
    ]
    return _mixture(generator, choices).astype(np.float32)


def float_rows(generator, count, size):
    """Rows of one magnitude, around zero or far from it; of one number; and of ties. Some have awkward members."""
    shape, column = (count, size), (count, 1)
    magnitude = _mixture(generator, [10 ** generator.uniform(*span, column) for span in ((-45, 38), (-2, 2.5))])
    offset = generator.choice([0, 0, 3, -1e4, 1e7], column)
    kinds = [
        (generator.normal(size=shape) + offset) * magnitude,
        any_floats(generator, column),
        generator.choice([-1, -0.0, 0.0, 1], shape) * magnitude,
    ]
    rows = np.choose(generator.choice([0, 0, 0, 1, 2], column), kinds)
    awkward = generator.random(shape) < generator.choice([0, 0, 1 / size, 1], column)
    rows[awkward] = any_floats(generator, awkward.sum())
    with np.errstate(over="ignore"):
        return rows.astype(np.float32)


def any_integers(generator, shape):
    sizes = [generator.integers(-size, size, shape) for size in (4, 100, 70_000, 2**31)]
    edges = generator.choice([0, 2**24, 2**30, 46341, 2**31], shape) * generator.choice([-1, 1], shape)
    near_edges = edges + generator.choice([-65, -1, 0, 0, 1, 63], shape)
    return _mixture(generator, [*sizes, near_edges.clip(-(2**31), 2**31 - 1)])


def ulps_apart(first, second):
    """How many float32 lie between. Infinity follows the largest, and NaN is near to NaN alone."""

    def rank(x):
        return x.abs().view(torch.int32).double().copysign(x)

    distance = (rank(first) - rank(second)).abs()
    return torch.where(
        first.isnan() | second.isnan(), torch.where(first.isnan() == second.isnan(), 0, math.inf), distance
    )
