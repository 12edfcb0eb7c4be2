"""Figures to set ours beside. The paper itself was not at hand, so all are second hand."""

SOURCE = "the records in the authors' repository, eleninisioti/continual_neuroevolution, unchecked against the paper"

ON_CARTPOLE = {
    "GA": (453, 343, 398),
    "ES": (378, 232, 349),
    "PPO": (343, 290, 320),
    "TRAC": (396, 341, 370),
    "ReDo": (443, 395, 430),
    "C-CHAIN": (398, 321, 361),
    "PBT": (420, 351, 326),
}
"""With ten offsets: learning accuracy, forgetting and the cumulative score."""

RESCALED = {
    ("cartpole", "offsets"): {"ga": 0.23, "es": 0.31},
    ("acrobot", "offsets"): {"ga": 0.60, "es": 0.59},
    ("mountain_car", "offsets"): {"ga": 0.22, "es": 0.25},
    ("cartpole", "reversal"): {"ga": 0.09, "es": 0.57},
    ("acrobot", "reversal"): {"ga": 0.10, "es": 0.57},
    ("mountain_car", "reversal"): {"ga": 0.00, "es": 0.47},
}
"""Learning accuracy less forgetting, on a scale from `FLOORS` to the highest learning accuracy of any method."""

FLOORS = {"cartpole": 10.0, "acrobot": -500.0, "mountain_car": -500.0}

RERUN_TRIALS = 10
RERUN = {
    ("cartpole", "ga"): ((459, 38), (369, 53), (400, 45)),
    ("cartpole", "es"): ((375, 62), (221, 56), (341, 71)),
    ("acrobot", "ga"): ((-76, 1), (172, 63), (-97, 12)),
    ("acrobot", "es"): ((-140, 41), (62, 38), (-148, 41)),
    ("mountain_car", "ga"): ((-116, 8), (308, 42), (-134, 9)),
    ("mountain_car", "es"): ((-292, 57), (104, 54), (-304, 57)),
}
"""The same three measures with ten offsets, from benchmarks/peers/continual_jax.py: each mean and deviation."""
