"""The settings that the papers leave out, and the other values that we try for them, one setting at a time.

Each grid takes values on both sides of our choice. It serves every claim about its method, whatever the verdict.
"""

from collections.abc import Mapping
from typing import Any

Variation = Mapping[str, object]
"""Changes to a job, keyed as on the command line."""

Grid = tuple[Variation, ...]


def _each(key: str, *values: object) -> Grid:
    return tuple({key: value} for value in values)


def _gene_ranges(*limits: float) -> Grid:
    return tuple({"genome.low": -limit, "genome.high": limit} for limit in limits)


_TRUNCATION = _each("method.parents", 0.1, 0.5) + _each("method.elites", 0)
_STEP_LIMITS = _each("world.step_limit", 16, 64)
_EPSILONS = _each("method.epsilon", 0.01, 0.3)

POLICY_GA = _TRUNCATION
MONTE_CARLO = _each("method.max_steps", 10, 200)
Q_LEARNING = (
    _each("method.epsilon", 0.01, 0.05, 0.2, 0.3, 0.5) + _each("episodes", 20, 500) + _each("method.max_steps", 32, 100)
)
NETWORKS = _gene_ranges(1, 16) + _TRUNCATION + _STEP_LIMITS + _each("net.activation", "tanh")
HYBRIDS = _each("method.life", 1, 10) + _EPSILONS + _gene_ranges(0.25, 4) + _TRUNCATION + _STEP_LIMITS
MAZE_LEARNING = _EPSILONS + _each("method.learning_rate", 0.03, 0.5) + _each("method.discount", 0.8, 0.99)
MAZE_EQL = _each("method.selection", "tournament")
MAZE_BASELINE = _each("method.episodes_per_generation", 1, 10)


def label(variation: Variation) -> str:
    """As it would be typed."""
    return " ".join(f"{key}={value}" for key, value in variation.items())


def varied(settings: Mapping[str, object], variation: Variation) -> dict[str, object]:
    """A job's `settings` with the variation's changes."""
    changed: dict[str, Any] = dict(settings)
    for key, value in variation.items():
        group, _, name = key.partition(".")
        changed[group] = _as_group(changed.get(group, {})) | {name: value} if name else value
    return changed


def _as_group(given: str | Mapping[str, object]) -> dict[str, object]:
    return {"name": given} if isinstance(given, str) else dict(given)
