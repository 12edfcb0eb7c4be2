"""The processes that play a sweep on this machine: how they take turns, and how all of them save and stop."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

import filelock
import psutil

from neuroevo.core.signals import STOP_SIGNALS, Stopped, handling

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Workers:
    """A worker holds one of `count` locks while it plays, and plays only while the sweep's own process wants it to.

    So that process can stop them all, and knows that they have saved once it can take every lock.
    """

    count: int
    folder: Path
    sweep_pid: int

    def is_worker(self) -> bool:
        """False where the launcher plays in the sweep's own process."""
        return os.getpid() != self.sweep_pid

    def stopped(self) -> bool:
        """Whether the sweep has asked its workers to stop, or has been killed."""
        return not (self.folder / "playing").exists() or not psutil.pid_exists(self.sweep_pid)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits for a lock, as submitit's local launcher starts all jobs at once. Raises `Stopped` if none may play."""
        while not self.stopped():
            for lock in self._locks():
                with suppress(filelock.Timeout):
                    lock.acquire(blocking=False)
                if lock.is_locked:
                    try:
                        if not self.stopped():
                            yield
                            return
                    finally:
                        lock.release()
            time.sleep(POLL_SECONDS)
        raise Stopped(signal.SIGTERM)

    def stop(self) -> None:
        """Returns once no worker plays any more."""
        (self.folder / "playing").unlink(missing_ok=True)
        for lock in self._locks():
            with lock.acquire(poll_interval=POLL_SECONDS):
                pass

    def _locks(self) -> list[filelock.BaseFileLock]:
        return [filelock.FileLock(self.folder / f"turn-{index}") for index in range(self.count)]


@contextmanager
def stoppable_workers(count: int) -> Iterator[Workers]:
    """At Ctrl-C or SIGTERM, raises `Stopped` only when the workers have saved, since joblib then kills them.

    Ctrl-C after that does not wait.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workers = Workers(count, Path(folder), os.getpid())
        (workers.folder / "playing").touch()

        def stop(number: int, frame: FrameType | None) -> None:
            if not workers.stopped():
                workers.stop()
                raise Stopped(number)
            if number == signal.SIGINT:
                raise Stopped(number)

        with handling(STOP_SIGNALS, stop):
            try:
                yield workers
            except Exception:
                workers.stop()
                raise


def end_if_orphaned(workers: Workers) -> None:
    """Once the sweep has been killed, joblib's workers would wait minutes for another job."""
    if not psutil.pid_exists(workers.sweep_pid):
        os._exit(1)


def ignore_stop_signals() -> None:
    """For joblib's workers between two jobs: if one of them dies, joblib kills the others before they can save."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """For submitit's local launcher, which would kill each job a second after Ctrl-C, saved or not.

    A child inherits the signals that its thread has blocked. Another thread still receives them for this process.
    """
    done = threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
        done.set()
