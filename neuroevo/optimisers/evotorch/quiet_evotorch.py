"""The one place that imports EvoTorch. That takes seconds, so import this module only where it is about to be used."""

import logging
import os
import sys
import warnings
from unittest import mock

if "evotorch" not in sys.modules and "EVOTORCH_VERBOSE_LEVEL" not in os.environ:  # else the user has chosen
    with mock.patch.dict(os.environ, EVOTORCH_VERBOSE_LEVEL="-1"), warnings.catch_warnings(action="ignore"):
        import evotorch  # noqa: F401
    logging.getLogger("evotorch").setLevel(logging.WARNING)

from evotorch import Problem, SolutionBatch
from evotorch.algorithms import CEM, CMAES, PGPE, SNES, XNES, Cosyne, SearchAlgorithm
from evotorch.algorithms.searchalgorithm import SinglePopulationAlgorithmMixin
from evotorch.distributions import ExpGaussian

__all__ = [
    "CEM",
    "CMAES",
    "PGPE",
    "SNES",
    "XNES",
    "Cosyne",
    "ExpGaussian",
    "Problem",
    "SearchAlgorithm",
    "SinglePopulationAlgorithmMixin",
    "SolutionBatch",
]
