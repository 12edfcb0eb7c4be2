"""Keeps a world's environments open from one generation to the next."""

import weakref
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from typing import Protocol, cast


class Closable(Protocol):
    def close(self) -> None: ...


class Pool:
    """A job closes it. If nothing does, as under an EvoTorch searcher, it closes when it is dropped or Python ends."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Closable] = {}
        weakref.finalize(self, _close_all, self._open)

    def get[Environment: Closable](self, place: Hashable, make: Callable[[], Environment]) -> Environment:
        """The environment in this place, which is made on first use."""
        if place not in self._open:
            self._open[place] = make()
        return cast(Environment, self._open[place])

    def close(self) -> None:
        _close_all(self._open)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Pool, ()  # a copy of a world makes its own environments


def _close_all(environments: dict[Hashable, Closable]) -> None:
    """One that fails to close does not leave the others open."""
    with ExitStack() as stack:
        while environments:
            stack.callback(environments.popitem()[1].close)
