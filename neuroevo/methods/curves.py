"""What every method records of each iteration of each run."""

import numpy as np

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

_BLANK = np.zeros(1, CURVE)
_BLANK[[name for name in CURVE.names or () if CURVE[name].kind == "f"]] = np.nan


def blank_curves(runs: int, length: int) -> np.ndarray:
    """(runs, length) of `CURVE`. What a method does not record stays 0, false or NaN."""
    # As bytes, since NumPy copies records one field at a time.
    return np.tile(_BLANK.view(np.uint8), (runs, length)).view(CURVE).reshape(runs, length)


def hold(curves: np.ndarray, span: range) -> None:
    """For runs that have stopped: repeat the row before `span` through it, at no cost."""
    rows = curves[:, span.start : span.stop]
    rows[...] = curves[:, span.start - 1 : span.start]
    for name in COUNTS:
        rows[name] = 0
