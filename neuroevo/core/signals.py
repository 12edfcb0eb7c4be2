"""Holding signals back until there is a good moment to act on them."""

import os
import signal
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
USER_SIGNALS = tuple(number for number in signal.Signals if number.name.startswith("SIGUSR"))
"""With these a scheduler warns of its time limit."""

PATIENCE_SECONDS = 20.0
"""SLURM kills a job 30 seconds after SIGTERM, so another program's handler must not be kept waiting for longer."""


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, raised once all work is saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


@contextmanager
def handling(numbers: Collection[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Does nothing outside the main thread, which alone may set handlers."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number in numbers if in_main_thread}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)


class DeferredSignals:
    """The signals that came while a job was between two checkpoints.

    Ctrl-C and SIGTERM ask the job to stop, and Ctrl-C after that stops it at once. But where the program around the
    job has its own handler for SIGTERM or a user signal, as submitit has, that handler decides.
    """

    def __init__(self) -> None:
        self.stop: int | None = None  # the signal that asked the job to stop
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, *USER_SIGNALS)}
        self.handlers: dict[int, Any] = {number: handler for number, handler in handlers.items() if callable(handler)}
        self._waiting: dict[int, threading.Timer] = {}
        self._overdue: set[int] = set()

    @property
    def pending(self) -> bool:
        """Whether it is time to save."""
        return bool(self.stop or self._waiting)

    def note(self, number: int, frame: FrameType | None) -> None:
        """The handler of all these signals."""
        if number in self._overdue:
            self.pass_on()
        elif number in self.handlers:
            if number not in self._waiting:
                self._waiting[number] = reminder = threading.Timer(PATIENCE_SECONDS, self._remind, [number])
                reminder.daemon = True
                reminder.start()
        elif self.stop and number == signal.SIGINT:
            raise KeyboardInterrupt
        else:
            self.stop = self.stop or number

    def pass_on(self) -> None:
        """Calls the program's own handlers, in the order in which their signals came. They may exit or raise."""
        waiting, self._waiting = self._waiting, {}
        self._overdue.clear()
        for reminder in waiting.values():
            reminder.cancel()
        for number in waiting:
            self.handlers[number](number, None)

    def _remind(self, number: int) -> None:
        self._overdue.add(number)
        os.kill(os.getpid(), number)


@contextmanager
def deferred_signals() -> Iterator[DeferredSignals]:
    """The caller must look at the signals now and then. Those that are for another handler reach it at the end."""
    signals = DeferredSignals()
    try:
        with handling({*STOP_SIGNALS, *signals.handlers}, signals.note):
            yield signals
    finally:
        signals.pass_on()
