"""Evolve small PyTorch controllers at compiled speed, and measure whether one task speeds up the next."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuroevo.api.evaluating import evaluate
    from neuroevo.api.evolving import evolve, load, resume
    from neuroevo.api.results import Results
    from neuroevo.api.search import Search
    from neuroevo.core.errors import NeuroevoError, SettingError
    from neuroevo.core.world import Continuous, Discrete, Exam, Outcome, World, changed_copy
    from neuroevo.optimisers.own import Optimiser, Scores

__all__ = [
    "Continuous",
    "Discrete",
    "Exam",
    "NeuroevoError",
    "Optimiser",
    "Outcome",
    "Results",
    "Scores",
    "Search",
    "SettingError",
    "World",
    "changed_copy",
    "evaluate",
    "evolve",
    "load",
    "resume",
]
_HOMES = ("core.errors", "core.world", "optimisers.own", "api.search", "api.results", "api.evolving", "api.evaluating")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `neuroevo --help` and reports need not wait for torch."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
