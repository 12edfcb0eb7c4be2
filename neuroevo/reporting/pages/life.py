"""The measures of a whole life, as the cells of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.statistics.samples import shared_names
from neuroevo.reporting.wording import plus_minus

LABELS = {
    "learning_accuracy": "learning accuracy",
    "forgetting": "forgetting",
    "zero_shot": "zero-shot",
    "cumulative": "cumulative",
    "cumulative_best": "cumulative: best",
    "cumulative_centre": "cumulative: centre",
    "forward_transfer": "forward transfer",
    "recovery_time": "recovery time",
    "dormant_share": "dormant share",
}


def life_rows(measures: Mapping[str, np.ndarray]) -> dict[str, str]:
    """By label, of the `life_measures` that apply. A mean says if it leaves out runs."""
    shown = {name: values for name, values in measures.items() if np.isfinite(values).any()}
    if "cumulative_best" in measures:  # it is one of those two
        shown.pop("cumulative", None)
    return {label: _cell(shown[name]) for name, label in LABELS.items() if name in shown}


def _cell(values: np.ndarray) -> str:
    known = np.isfinite(values).sum()
    return plus_minus(mean_interval(values)) + f" ({known} of {len(values)} runs)" * bool(known < len(values))


def pooled(lives: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([life[name] for life in lives]) for name in shared_names(lives)}


def key_to_the_life(settings: Mapping[str, Any], unit: str) -> str:
    method = settings["method"]
    solution = {"best": "best genome", "centre": "centre"}.get(method.get("solution"), "solution")
    curve = (
        f"its fitness on {method['test_episodes']} fresh episodes" if method.get("test_episodes") else "mean fitness"
    )
    return (
        f"Learning accuracy: the fitness of each run's {solution} as a phase ends. Forgetting: how much of that is "
        f"lost later. Zero-shot: its fitness on the next task. Cumulative: {curve}, averaged over the life. "
        f"Any recovery time is in {unit}, and to the job's own plateau, so one that learns less may recover sooner."
    )
