"""A Markov decision process that is given as arrays, in the layout of pymdptoolbox."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from neuroevo.core.archives import Archive, checked_zip
from neuroevo.core.errors import SettingError
from neuroevo.core.settings import check_settings, file_name, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT
from neuroevo.worlds.table import MAX_ENTRIES, Table, make_table
from neuroevo.worlds.tabular import ONE_HOT_STATES, TabularWorld, observation_kind

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_BYTES = 1_000_000_000
"""Of the arrays in a file, unpacked."""


def _states(name: str, value: object) -> list[int]:
    listed = np.asarray(value, object).ravel().tolist()
    return [whole(0)(f"each state in {name}", each) for each in listed]


@dataclass(kw_only=True, eq=False)
class ArrayWorld(TabularWorld):
    """A Markov decision process, given as the chances `P` (actions, states, next states) and the rewards `R`.

    `R` is (states,), (states, actions), or a matrix for each action as `P` is.
    The matrices may be sparse. In place of both, `path` names an .npz file that holds them. An episode ends on entering
    a `terminal` state, or one that can never be left and pays nothing.
    """

    P: object = None
    R: object = None
    path: str | None = setting(None, file_name)
    start: list[int] | None = setting(None, _states)
    terminal: list[int] | None = setting(None, _states)
    step_limit: int = setting(100, whole(1, MAX_STEP_LIMIT))
    observation: str | None = setting(None, observation_kind)

    def __post_init__(self) -> None:
        check_settings(self, "world")
        if (self.P is None, self.R is None) != (self.path is not None,) * 2:
            raise SettingError("world=arrays needs world.P and world.R, or else world.path to an .npz file with both")
        chances, rewards = (self.P, self.R) if self.path is None else _read(Path(self.path).expanduser())
        table = _with_endings(*_outcomes(_transitions(chances), rewards), self.start, self.terminal or [])
        observation = self.observation or ("one_hot" if table.states <= ONE_HOT_STATES else "binary")
        super().__init__(table, step_limit=self.step_limit, observation=observation)
        self.digest = hashlib.sha256(b"".join(array.tobytes() for array in table)).hexdigest()[:16]
        self.defaults = {"episodes": min(max(500, 20 * table.states), 50_000)}


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    remedy = "write it with np.savez(file, P=P, R=R)"
    try:
        with checked_zip(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            arrays = Archive(archive)
            names = {name.upper(): name for name in arrays}
            if size <= MAX_BYTES and {"P", "R"} <= names.keys():
                return arrays[names["P"]], arrays[names["R"]]
    except FileNotFoundError:
        raise SettingError(f"there is no file {path}; set world.path to an .npz file") from None
    except Exception as error:  # damage trips the readers in any way
        raise SettingError(f"cannot read {path} ({error}); {remedy}") from error
    if size > MAX_BYTES:
        raise SettingError(f"{path} holds {size / 1e6:,.0f} MB; the limit is 1 GB, so pass sparse matrices from Python")
    raise SettingError(f"{path} holds {', '.join(names.values()) or 'nothing'}, and not both P and R; {remedy}")


def _numbers(name: str, given: object) -> np.ndarray:
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingError(f"world.{name} must hold only numbers, in rows of equal length") from error


def _matrices(name: str, given: Any) -> list[csr_array] | None:
    """A matrix for each action, or None if `given` is no sequence of matrices."""
    from scipy import sparse

    if sparse.issparse(given) or not (isinstance(given, list | tuple) or np.ndim(given)):
        return None
    matrices = [each if sparse.issparse(each) else _numbers(name, each) for each in given]
    if not matrices or any(each.ndim != 2 for each in matrices):
        return None
    return [sparse.csr_array(each, dtype=np.float64, copy=True) for each in matrices]


def _transitions(given: object) -> list[csr_array]:
    matrices = _matrices("P", given)
    if matrices is None:
        raise SettingError("world.P must be (actions, states, states): a square matrix of chances for each action")
    states = matrices[0].shape[1]
    for action, matrix in enumerate(matrices):
        if matrix.shape != (states, states) or not states:
            swapped = "; for (states, actions, states), pass P.swapaxes(0, 1)" * (len(matrices) == states)
            raise SettingError(f"world.P must be (actions, states, states), but P[{action}] is {matrix.shape}{swapped}")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        totals = matrix.sum(axis=1)
        if len(wrong := np.flatnonzero(~(abs(totals - 1) < 1e-4) | ((matrix < 0).sum(axis=1) > 0))):
            raise SettingError(
                f"world.P[{action}][{wrong[0]}] adds up to {totals[wrong[0]]:g}; each row must hold the chances of the "
                "next states, which are at least 0 and add up to 1"
            )
    return matrices


def _outcomes(transitions: list[csr_array], given_rewards: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The successors, chances and rewards, each (states, actions, outcomes). Padding repeats the last outcome."""
    states, most = transitions[0].shape[0], max(int(np.diff(matrix.indptr).max()) for matrix in transitions)
    shape = states, len(transitions), most
    if np.prod(shape) > MAX_ENTRIES:
        raise SettingError(
            f"{states:,} states x {shape[1]} actions x up to {most:,} next states make {np.prod(shape):,} outcomes; "
            f"the limit is {MAX_ENTRIES:,}"
        )
    successors, chances = np.empty(shape, np.int32), np.empty(shape, np.float32)
    for action, matrix in enumerate(transitions):
        entries, last = matrix.indptr[:-1, None] + np.arange(most), matrix.indptr[1:, None] - 1
        successors[:, action] = matrix.indices[np.minimum(entries, last)]
        chances[:, action] = matrix.data[np.minimum(entries, last)] * (entries <= last) / matrix.sum(axis=1)[:, None]
    rewards = _rewards(given_rewards, successors)
    if len(wrong := np.argwhere(~(abs(rewards) <= np.finfo(np.float32).max))):
        state, action, _ = wrong[0]
        raise SettingError(
            f"world.R is {rewards[tuple(wrong[0])]:g} for action {action} in state {state}; it must be finite in "
            "float32, so give a forbidden action a large cost"
        )
    return successors, chances, rewards


def _rewards(given: object, successors: np.ndarray) -> np.ndarray:
    states, actions, most = successors.shape
    if (matrices := _matrices("R", given)) is None:
        rewards = _numbers("R", given)
        if (shape := rewards.shape) in ((states,), (states, actions)):
            return np.broadcast_to(rewards.reshape(states, -1, 1), successors.shape)
    elif [matrix.shape for matrix in matrices] == [(states, states)] * actions:
        origins = np.arange(states).repeat(most)
        paid = [matrix[origins, successors[:, action].ravel()] for action, matrix in enumerate(matrices)]
        return np.reshape(paid, (actions, states, most)).swapaxes(0, 1)
    else:
        shape = len(matrices), *matrices[-1].shape
    raise SettingError(
        f"world.R must be (states, actions) = {states, actions}, (states,) or (actions, states, states); got {shape}"
    )


def _with_endings(
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, starts: list[int] | None, terminal: list[int]
) -> Table:
    here = np.arange(len(successors), dtype=np.int32)[:, None, None]
    for name, listed in (("start", starts or []), ("terminal", terminal)):
        for state in listed:
            whole(0, len(successors) - 1)(f"each state in world.{name}", state)
    is_end = ((successors == here) & (rewards == 0)).all(axis=(1, 2))
    is_end[terminal] = True
    ended = is_end[:, None, None]
    successors, rewards = np.where(ended, here, successors), np.where(ended, 0.0, rewards)
    if is_end.all():
        raise SettingError("every state is terminal, or can never be left and pays nothing; there is nothing to decide")
    return make_table(successors, rewards, is_end[successors], starts or np.flatnonzero(~is_end), probabilities=chances)
