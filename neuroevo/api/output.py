"""Plays a job into its output folder: TensorBoard as it goes, checkpoints, and the results at the end."""

import io
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
import torch

from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.files import replacing
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import storage
from neuroevo.experiments.export import exported
from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import best_run
from neuroevo.experiments.protocol import play
from neuroevo.experiments.record import Progress, Record
from neuroevo.experiments.resuming import progress_in
from neuroevo.experiments.seeding import keep_start
from neuroevo.experiments.table_rows import row_states
from neuroevo.reporting.figures import save_learning_curves
from neuroevo.reporting.tensorboard import Board

CHECKPOINT_SECONDS = 5.0
CHECKPOINT_SHARE = 0.1
"""A checkpoint so large that it would take more of the time than this is written less often."""

Watcher = Callable[[Record], None]


class Interrupted(KeyboardInterrupt):
    """The job stopped at Ctrl-C or SIGTERM, after a checkpoint."""

    def __init__(self, folder: Path, signal_number: int) -> None:
        super().__init__(folder, signal_number)
        self.folder, self.signal_number = folder, signal_number


def check_unused(folder: Path) -> None:
    if storage.holds_a_job(folder):
        raise SettingError(
            f"{folder} already holds a job; choose another folder, or go on with resume={pasteable(folder)}"
        )
    if taken := [name for name in (*storage.FILES, "multirun.yaml") if (folder / name).exists()]:
        raise SettingError(f"{folder} already has a {taken[0]}, which would be overwritten; choose another folder")


def claim(folder: Path, settings: Mapping[str, Any]) -> None:
    """Makes the folder of a new job. From here on, `resume` works on it."""
    check_unused(folder)
    with _writing(folder):
        check_unused(folder)  # again, now that no other launch can come between
        storage.save_settings(folder, settings)


def play_into(folder: Path, job: Job, watch: Watcher | None = None) -> Progress:
    """Plays the job that `folder` holds, from its checkpoint if it has one."""
    with _writing(folder), closing(job):
        progress = progress_in(folder, job)
        record = progress.record
        if record.finished and (folder / storage.RESULTS).exists():
            return progress
        for draft in folder.glob(".*.part"):  # left by a process that was killed
            draft.unlink()
        (folder / storage.FAILURE).unlink(missing_ok=True)
        storage.save_settings(folder, job.settings)
        keep_start(folder, job)
        if record.stages or progress.carried:
            storage.save_checkpoint(folder, progress)
        with closing(Board(folder, job)) as board, _deferred_signals() as signals:
            due = time.monotonic() + CHECKPOINT_SECONDS
            for _ in play(job, progress):
                board.update(record)
                if watch:
                    watch(record)
                if signals or (now := time.monotonic()) >= due:
                    storage.save_checkpoint(folder, progress)
                    if signals:
                        raise Interrupted(folder, signals[0])
                    due = now + max(CHECKPOINT_SECONDS, (time.monotonic() - now) / CHECKPOINT_SHARE)
            _save_finished(folder, job, progress, board)
    if signals:
        raise Interrupted(folder, signals[0])
    return progress


def save_played(folder: Path, job: Job, progress: Progress) -> None:
    """The same folder, for a job that was played in memory."""
    claim(folder, job.settings)
    with _writing(folder), closing(Board(folder, job)) as board:
        keep_start(folder, job)
        _save_finished(folder, job, progress, board)


def _save_finished(folder: Path, job: Job, progress: Progress, board: Board) -> None:
    """The checkpoint comes last: until it says that the job has finished, `resume` writes the rest again."""
    record, last = progress.record, progress.record.stages[-1]
    assert last.solutions is not None
    storage.save_results(folder, record, row_states(job))
    weights = io.BytesIO()  # torch.save would turn a full disk's OSError into a RuntimeError
    torch.save(exported(job, last.solutions[best_run(last)]), weights)
    with replacing(folder / storage.BEST) as file:
        file.write(weights.getvalue())
    save_learning_curves(record, folder / storage.FIGURE)
    board.update(record)
    board.finish(record)
    storage.save_checkpoint(folder, progress)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    """Keeps other processes out of the folder, and explains a failure to write."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise SettingError(f"another process is writing to {folder}; wait for it, or choose another folder") from None
    except OSError as error:
        remedy = (
            f"mend that and go on with resume={pasteable(folder)}"
            if storage.holds_a_job(folder)
            else "choose another folder"
        )
        raise NeuroevoError(f"cannot write to {folder}: {error.strerror or error}; {remedy}") from error


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Notes the first Ctrl-C or SIGTERM for the loop to act on. A second one stops the process at once."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        restore()

    for number in numbers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
