"""Calls a world's function with its noise followed."""

import contextlib
import math
import traceback
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from neuroevo.tabulation.decisions import LIBRARIES, Decisions, FloatCalledError, Unseen
from neuroevo.tabulation.noise_cells import NotTabularError
from neuroevo.tabulation.readings import ReadMath, read_float


class Follower:
    """Called with a function of the noise and the noise, it gives the result and the trail of its decisions."""

    def __init__(self) -> None:
        self._namespaces: list[dict[str, object]] = []  # of the modules that give the noise to `float` or `math`

    def __call__[Result](self, function: Callable[[Tensor], Result], noise: Tensor) -> tuple[Result, Tensor]:
        if not noise.numel():
            return function(noise), torch.zeros((), dtype=torch.int64)
        try:
            with _stand_ins_in(self._namespaces):
                return _followed(function, noise.clone())
        except FloatCalledError as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            namespace = next(f.f_globals for f in reversed(frames) if not f.f_code.co_filename.startswith(LIBRARIES))
            if "float" in namespace or any(namespace is each for each in self._namespaces):
                raise
            self._namespaces.append(namespace)
        return self(function, noise)


def _followed[Result](function: Callable[[Tensor], Result], noise: Tensor) -> tuple[Result, Tensor]:
    decisions = Decisions(noise)
    unseen, batched = Unseen(decisions), torch._C._functorch.is_batchedtensor(noise)
    try:
        with contextlib.nullcontext() if batched else unseen, decisions:
            result = function(noise)
    except (TypeError, ValueError, AttributeError, RuntimeError) as error:
        if batched or not decisions.has_readings:
            raise
        raise NotTabularError(f"noise that Python has read cannot be followed ({error}); keep it a tensor") from error
    if unseen.error:
        raise unseen.error
    return result, decisions.trail


@contextlib.contextmanager
def _stand_ins_in(namespaces: list[dict[str, object]]) -> Iterator[None]:
    with_math = [namespace for namespace in namespaces if namespace.get("math") is math]
    for namespace in namespaces:
        namespace["float"] = read_float
    for namespace in with_math:
        namespace["math"] = ReadMath()
    try:
        yield
    finally:
        for namespace in namespaces:
            del namespace["float"]
        for namespace in with_math:
            namespace["math"] = math
