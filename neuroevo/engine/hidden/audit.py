"""Plays one short episode again and again, and watches what the user's code does besides computing with tensors."""

import datetime
import io
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from neuroevo.core.errors import SettingError
from neuroevo.engine.hidden.generators import TORCH_DRAWS, Generator, seeded
from neuroevo.engine.hidden.reach import ROOT, Place, Reach
from neuroevo.engine.hidden.seeds import is_seeding
from neuroevo.engine.hidden.snapshot import Snapshot, generators_in
from neuroevo.engine.states import Tree

Episode = Callable[[], Iterator[Tree]]
"""Gives a tree of tensors after each call of the user's code. All of its own inputs are the same each time."""

WATCHED_CALLS = 4
REPEATS = 128
"""So that an effect of hidden state shows if it comes as often as once in this many episodes."""

CLOCKS = {
    *(getattr(time, f"{name}{unit}") for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
    *(time.process_time, time.thread_time, time.localtime, time.gmtime, time.strftime, os.times),
    *(datetime.datetime.now, datetime.datetime.utcnow, datetime.datetime.today, datetime.date.today),
}
WRITING_MODES = {"a", "ab", "at", "w", "wb", "wt"}
READS_A_VALUE = {"item", "tolist", "numpy", "__array__", "__bool__", "__float__", "__int__", "__index__"}


class Hidden(NamedTuple):
    """What the code does outside its arguments. Each text goes on from "the code", and names the user's line."""

    cause: str | None = None  # the first thing seen. Such code can only be played one episode at a time
    matters: str | None = None  # the first that may reach a result, as a mere count of calls cannot
    is_random: bool = False  # it draws, or may do so in a branch that has not been taken yet
    may_vary: bool = False  # likewise, for anything that could make one episode end in two ways
    reads_values: bool = False  # Python sees numbers that tensors hold, and may branch on them or compute with them
    generators: Sequence[Generator] = ()
    only_keeps_activations: bool = False  # the network's last ones, which nothing reads later. It can still be compiled


def audit(reach: Reach, episode: Episode) -> Hidden:
    """Raises `SettingError` if the episode does not repeat, although every generator in reach is seeded alike."""
    if not reach.code and not any(isinstance(place.value, torch.jit.ScriptModule) for place in reach.places):
        return Hidden()
    first_generators = generators_in(reach)
    with seeded(first_generators, 0):
        first = _numbers(episode())  # this also fills any caches
    generators = generators_in(reach)
    with seeded(generators, 0), _outside_reads(reach) as outside, _ValueReads(reach) as values:
        second = _numbers(episode())
    with seeded(generators, 0):
        draw, changed, has_moved_on, only_activations = _watched(reach, episode)

    unseeded = outside + [keeps(reach, place) for place in changed if not reach.cannot_leak(place)]
    seen = unseeded + [keeps(reach, place) for place in changed]
    repeats = first == second or generators != first_generators  # one that was made on the way was not seeded
    for _ in range(REPEATS if outside or (has_moved_on and unseeded) else 1):
        with seeded(generators, 0):
            if not repeats or _numbers(episode()) != second:
                raise SettingError(_does_not_repeat(reach, seen))

    draws = [f"draws random numbers at {draw}"] if draw else []
    matters = draws + unseeded + (_clocks(reach) if values.read else [])
    may_draw = bool(draws) or (values.read and bool(generators or reach.mentioned & {*TORCH_DRAWS, "rvs"}))
    may_keep = values.read and any(reach.is_changed(name) and reach.is_read(name) for name in reach.mentioned)
    return Hidden(
        cause=next(iter(draws + seen), None),
        matters=next(iter(matters), None),
        is_random=may_draw,
        may_vary=may_draw or may_keep or bool(matters),
        reads_values=values.read,
        generators=generators,
        only_keeps_activations=only_activations and not (draws or unseeded),
    )


def keeps(reach: Reach, place: Place) -> str:
    return f"keeps state in `{place.name}` at {reach.line_of(place.name)}"


def _watched(reach: Reach, episode: Episode) -> tuple[str | None, list[Place], bool, bool]:
    """The line of a draw, what changes, whether any of it differs after the episode, and whether all is activations.

    The first calls are looked at one by one, since each episode may put back what it has changed.
    """
    before, used_up = Snapshot(reach), [place for place in reach.walk() if _is_used_up(place)]
    snapshots = [Snapshot(reach, before) for call, _ in enumerate(episode()) if call < WATCHED_CALLS]
    snapshots.append(last := Snapshot(reach))
    draw = next(filter(None, (each.draw_since(before) for each in snapshots)), None)
    changed = [place for each in snapshots for place in each.changes_since(before)]
    only_activations = all(place.path[0] == (ROOT, "net") and last.has_replaced(place, before) for place in changed)
    return draw, used_up + changed, bool(used_up or last.changes_since(before)), only_activations


def _clocks(reach: Reach) -> list[str]:
    clocks = [place.name for place in reach.places if _is_clock(place.value) and reach.is_read(place.name)]
    return [f"reads the clock at {reach.line_of(name)}" for name in clocks]


def _is_used_up(place: Place) -> bool:
    """An iterator changes whenever it is read, and does not show it."""
    is_source = isinstance(place.value, Iterator | random.SystemRandom) and not isinstance(place.value, io.IOBase)
    return is_source and not place.in_library


def _is_clock(value: object) -> bool:
    return isinstance(value, type(time.time)) and value in CLOCKS


def _numbers(calls: Iterator[Tree]) -> list[bytes]:
    with torch.no_grad():
        results = [[leaf.clone() for leaf in tree_leaves(result)] for result in calls]
    with torch._C.DisableTorchFunction():
        return [b"".join(np.asarray(leaf.double()).tobytes() for leaf in leaves) for leaves in results]


def _does_not_repeat(reach: Reach, causes: list[str]) -> str:
    changing = [keeps(reach, place) for place in reach.places if reach.is_changed(place.name)]
    cause = next(iter(causes + changing), f"gives another result at each call of {reach.line_of()}")
    return (
        f"your code {cause}, so that one episode ends differently each time and no run could be repeated; "
        "keep what changes in the world's state or the network's memory, and take random numbers from `noise`"
    )


@contextmanager
def _outside_reads(reach: Reach) -> Iterator[list[str]]:
    """Notes each look at the clock by the user's own lines, as logging's are not, and at files or system randomness."""
    found: list[str] = []

    def note(frame: FrameType, event: str, function: object) -> None:
        if event == "c_call" and (deed := _outside_read(reach, frame, function)) and (line := reach.current_line()):
            found.append(f"{deed} at {line}")

    before = sys.getprofile()
    if before is not None and not callable(before):  # a profiler written in C, which could not be put back
        yield _clocks(reach)
        return
    sys.setprofile(note)
    try:
        yield found
    finally:
        sys.setprofile(before)


def _outside_read(reach: Reach, caller: FrameType, function: object) -> str | None:
    is_own_clock = reach.runs_in(caller) and _is_clock(function)
    if not (is_own_clock or function is os.urandom or function is io.open):
        return None
    if (own := reach.current_frame()) is None or reach.is_logging(own):
        return None
    if function is io.open:  # a profiler is not shown the call's arguments
        return None if WRITING_MODES.intersection(own.f_code.co_consts) else "reads a file"
    if is_own_clock:
        return "reads the clock"
    return None if is_seeding(own) else "takes random numbers from the system"


class _ValueReads(TorchFunctionMode):
    """Code that never reads a tensor's value takes the same branches in every episode."""

    def __init__(self, reach: Reach) -> None:
        super().__init__()
        self.reach, self.read = reach, False

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if not self.read and getattr(func, "__name__", "") in READS_A_VALUE:
            self.read = self.reach.current_frame() is not None
        return func(*args, **kwargs or {})
