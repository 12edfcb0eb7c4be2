"""The keys of a task that change any world, checked and turned into each run's words for `engine.changes`."""

import difflib
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import Rule, flag, number, whole
from neuroevo.core.streams import Purpose, run_keys, uniforms
from neuroevo.experiments import specs
from neuroevo.experiments.record import CHANGE_KEYS, LENGTH_KEYS

ORDER, OFFSET, NOISE, REVERSAL, PHYSICS = CHANGE_KEYS
NO_CHANGE = {OFFSET: 0, NOISE: 0, REVERSAL: False, PHYSICS: 1}
LARGEST = 1e30
WIDEST_SCALE = 100.0
MAX_REORDERED = 1024
"""The compiled code compares every place with every other."""

type OfRuns = Callable[[np.ndarray], np.ndarray]
"""From each run's key to its values: (runs, size), or (size,) if all runs have the same."""


def split_task(task: Mapping[str, object], world: Callable[..., object]) -> tuple[dict, dict]:
    """The settings of the world, and the changes. A world that has a setting of such a name keeps it."""
    changes = {key: value for key, value in task.items() if key in CHANGE_KEYS and not specs.accepts(world, key)}
    settings = {key: value for key, value in task.items() if key not in changes}
    for key in () if specs.takes_any_keyword(world) else (key for key in settings if not specs.accepts(world, key)):
        close = difflib.get_close_matches(
            key, [*CHANGE_KEYS, *LENGTH_KEYS, *specs.defaults_of(world)], n=1, cutoff=0.65
        )
        if close and close[0] in CHANGE_KEYS:
            raise SettingError(f"a task has no key {key}; did you mean {close[0]}?")
    return settings, {key: value for key, value in changes.items() if value is not None}


class TaskChanges:
    """Those of all tasks of a job. What is drawn depends on the seed, the run and the number of the draw alone."""

    def __init__(self, tasks: Sequence[Mapping[str, object]], observations: int, seed: int) -> None:
        self._seed, self._tasks = seed, list[dict[str, OfRuns]]()
        for index, task in enumerate(tasks):
            named = {key: f"task {index + 1}: {key}" for key in task}
            self._tasks.append({key: _READERS[key](named[key], value, observations) for key, value in task.items()})
        used = {key for task in tasks for key in task}
        self.layout = {key: 1 if key in (REVERSAL, PHYSICS) else observations for key in CHANGE_KEYS if key in used}

    def values(self, task: int, runs: int) -> dict[str, np.ndarray]:
        """(runs, size) under each key of the task."""
        keys = run_keys(self._seed, runs if self._tasks[task] else 0, Purpose.TASKS)
        return {key: np.broadcast_to(of(keys), (runs, self.layout[key])) for key, of in self._tasks[task].items()}

    def words(self, task: int, runs: int) -> np.ndarray:
        """float32 (runs, words)."""
        values, parts = self.values(task, runs), [np.zeros((runs, 0))]
        for key, size in self.layout.items():
            unchanged = {ORDER: np.arange(size), PHYSICS: 1}.get(key, 0)
            parts.append(values[key] - unchanged if key in values else np.zeros((runs, size)))
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def of_run(self, task: int, run: int) -> dict[str, object]:
        """As a task that gives every run what this one has drawn."""
        values = {key: each[run] for key, each in self.values(task, run + 1).items()}
        return {key: each.item() if key in (REVERSAL, PHYSICS) else each.tolist() for key, each in values.items()}


def each_observation(name: str, value: object, size: int, rule: Rule) -> np.ndarray:
    """(size,), from one number for all or a list of them."""
    listed = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(listed, list | tuple):
        return np.full(size, rule(name, listed))
    if len(listed) != size:
        raise SettingError(
            f"{name} has {len(listed)} numbers, but the world has {size} observations; give one for each"
        )
    return np.array([rule(name, each) for each in listed])


def _uniforms(name: str, value: Mapping[str, object], size: int) -> OfRuns:
    if value.keys() != {"scale", "draw"}:
        raise SettingError(f"{name} is drawn for each run as {{scale: 1.5, draw: 1}}; got {dict(value)}")
    draw = whole(0, 2**31)(f"{name}.draw", value["draw"])
    return lambda keys: uniforms(keys, draw, Purpose.TASKS, size)


def _offset(name: str, value: object, size: int) -> OfRuns:
    """A drawn one is normal, with `scale` as its standard deviation."""
    if not isinstance(value, Mapping):
        offset = each_observation(name, value, size, number(-LARGEST, LARGEST))
        return lambda keys: offset
    shares = _uniforms(name, value, size)
    scale = each_observation(f"{name}.scale", value["scale"], size, number(0, LARGEST))
    return lambda keys: scale * ndtri(shares(keys))


def _physics(name: str, value: object, size: int) -> OfRuns:
    """A drawn one is log-uniform, from 1 / `scale` to `scale`."""
    if not isinstance(value, Mapping):
        fixed = number(1 / WIDEST_SCALE, WIDEST_SCALE)(name, value)
        return lambda keys: np.array([fixed])
    shares, scale = _uniforms(name, value, 1), number(1, WIDEST_SCALE)(f"{name}.scale", value["scale"])
    return lambda keys: scale ** (2 * shares(keys) - 1)


def _noise(name: str, value: object, size: int) -> OfRuns:
    deviations = each_observation(name, value, size, number(0, LARGEST))
    return lambda keys: deviations


def _order(name: str, value: object, size: int) -> OfRuns:
    if size > MAX_REORDERED:
        raise SettingError(f"{name} takes up to {MAX_REORDERED:,} observations; reorder these {size:,} in the world")
    if not isinstance(value, list | tuple) and not hasattr(value, "tolist"):
        raise SettingError(f"{name} must list each of 0 to {size - 1} once, in the new order; got {value!r}")
    order = each_observation(name, value, size, whole(0, size - 1))
    if len(set(order.tolist())) != size:
        raise SettingError(f"{name} must list each of 0 to {size - 1} once; got {value!r}")
    return lambda keys: order


def _reversal(name: str, value: object, size: int) -> OfRuns:
    is_reversed = flag(name, value)
    return lambda keys: np.array([is_reversed])


_READERS = {ORDER: _order, OFFSET: _offset, NOISE: _noise, REVERSAL: _reversal, PHYSICS: _physics}
