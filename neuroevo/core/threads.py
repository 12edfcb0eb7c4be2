"""One pool of threads for all compiled work."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_allowed: ContextVar[int] = ContextVar("threads", default=1)

if hasattr(os, "register_at_fork"):
    # A forked child inherits torch's OpenMP team without its threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allowed() -> int:
    """How many threads the caller may use: one, outside `allowing` and inside shared work."""
    return _allowed.get()


@contextmanager
def allowing(count: int) -> Iterator[None]:
    with _allowed.set(count):
        yield


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(count)


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="neuroevo")


def share[Item](work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Do `work` on every item, on the allowed threads, of which the caller is one."""
    helpers = min(allowed(), len(items)) - 1
    if helpers < 1:
        for item in items:
            work(item)
        return
    waiting, failed = iter(items), threading.Event()

    def take_items() -> None:
        try:
            for item in waiting:
                if not failed.is_set():
                    work(item)
        except BaseException:
            failed.set()
            raise

    futures = [_pool(allowed() - 1, os.getpid()).submit(take_items) for _ in range(helpers)]
    try:
        with allowing(1):
            take_items()
    finally:
        wait(futures)
    for future in futures:
        future.result()
