"""What is recorded of each iteration of each run: the curves that every method has, and any further metrics."""

from collections.abc import Mapping

import numpy as np

from neuroevo.core.errors import SettingError

CURVE = np.dtype(
    [
        ("env_steps", np.int64),  # steps taken in the world during this iteration
        ("backups", np.int64),  # action values computed from a model, by methods that plan
        ("evaluations", np.int32),  # genomes scored, or episodes played by a single learner
        ("checks", np.int32),  # episodes of exams, which are not evaluations
        ("left_out", np.int32),  # evaluations that `mean_fitness` leaves out, since they gave NaN or minus infinity
        ("best_fitness", np.float32),
        ("mean_fitness", np.float32),
        ("mean_steps", np.float32),  # of an episode, over the population or over the iteration's episodes
        ("selected_steps", np.float32),  # the same after selection, where a method has survivors
        ("diversity", np.float32),
        ("optimal", np.bool_),  # optimal behaviour has been found in this iteration or an earlier one
        ("solved", np.bool_),  # likewise, for the world's own notion of success
    ],
    align=True,
)
"""One type for all methods: numba tells cached kernels for different record types apart only by chance."""

COUNTS = ("env_steps", "backups", "evaluations", "checks")
OPEN_CURVES = ("selected_steps", "diversity")
"""No measure rests on these, so a metric may take their place."""

TEST_CURVES = {"best": "test_best", "centre": "test_centre"}
"""The metrics that hold the fitness of each kind of solution on fresh episodes."""

OF_THE_LIFE = ("retained", "zero_shot", "after_leaving", "on_each_task", "dormant_share")
OF_A_FINISHED_STAGE = ("solutions", "scores", "given", *OF_THE_LIFE)
TAKEN_NAMES = {*(CURVE.names or ()), *OF_A_FINISHED_STAGE, "task", "condition", "run", "iteration"}

_BLANK = np.zeros(1, CURVE)
_BLANK[[name for name in CURVE.names or () if CURVE[name].kind == "f"]] = np.nan


def blank_curves(runs: int, length: int) -> np.ndarray:
    """(runs, length) of `CURVE`. What a method does not record stays 0, false or NaN."""
    # As bytes, since NumPy copies records one field at a time.
    return np.tile(_BLANK.view(np.uint8), (runs, length)).view(CURVE).reshape(runs, length)


class MetricCurves(dict[str, np.ndarray]):
    """float64 (runs, length) under each name that has been noted so far, and NaN where it has not been."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape

    def __missing__(self, name: str) -> np.ndarray:
        if not isinstance(name, str) or not name.isidentifier() or name in TAKEN_NAMES:
            raise SettingError(f"a metric cannot be named {name!r}; choose a Python name that is not yet in use")
        return self.setdefault(name, np.full(self.shape, np.nan))  # another thread may have come first


def note_metrics(
    curves: np.ndarray, metrics: MetricCurves, runs: slice, iteration: int, values: Mapping[str, np.ndarray]
) -> None:
    """`curves` and each of `values` are those of `runs` alone."""
    for name, value in values.items():
        (curves[name] if name in OPEN_CURVES else metrics[name][runs])[:, iteration] = value


def hold(curves: np.ndarray, metrics: MetricCurves, runs: slice, span: range) -> None:
    """For runs that have stopped: repeat the row before `span` through it, at no cost."""
    for array in (curves, *(each[runs] for each in list(metrics.values()))):
        array[:, span.start : span.stop] = array[:, span.start - 1 : span.start]
    for name in COUNTS:
        curves[name][:, span.start : span.stop] = 0
