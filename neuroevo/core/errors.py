"""Errors and notices meant for the user."""

import functools
import logging

notices = logging.getLogger("neuroevo")


class NeuroevoError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy; commands print it alone."""


class SettingError(NeuroevoError, ValueError):
    """A setting or an input file is wrong."""


class IdleSettingError(SettingError):
    """The setting under the dotted `key` can have no effect on this job, though it may on another of a sweep."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


@functools.cache
def say_once(message: str) -> None:
    """A notice that every task or job of a process would otherwise repeat."""
    notices.warning(message)
