"""Plays a job into its output folder: TensorBoard as it goes, checkpoints, and the results at the end."""

import io
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import torch

from neuroevo.core.errors import NeuroevoError, SettingError, notices
from neuroevo.core.files import replacing
from neuroevo.core.pasting import pasteable
from neuroevo.core.signals import deferred_signals
from neuroevo.experiments import storage
from neuroevo.experiments.damage import lost_results
from neuroevo.experiments.export import exported
from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import best_run
from neuroevo.experiments.past import has_finished, last_finished
from neuroevo.experiments.protocol import play
from neuroevo.experiments.record import Progress, Record
from neuroevo.experiments.resuming import ASIDE, progress_in, set_aside
from neuroevo.experiments.seeding import keep_start
from neuroevo.experiments.table_rows import row_states
from neuroevo.experiments.trust import trust_needed
from neuroevo.reporting.figures.curves import save_learning_curves
from neuroevo.reporting.tensorboard.board import Board

CHECKPOINT_SECONDS = 5.0
CHECKPOINT_SHARE = 0.1
"""A checkpoint so large that it would take more of the time than this is written less often."""

Watcher = Callable[[Record], None]


class Interrupted(KeyboardInterrupt):
    """The job stopped at Ctrl-C or SIGTERM, after a checkpoint."""

    def __init__(self, folder: Path, signal_number: int) -> None:
        super().__init__(folder, signal_number)
        self.folder, self.signal_number = folder, signal_number


class BusyError(SettingError):
    """Another process holds the folder's lock."""


def check_unused(folder: Path) -> None:
    if storage.holds_a_job(folder):
        raise SettingError(
            f"{folder} already holds a job; choose another folder, "
            f"or go on with resume={pasteable(folder)}{trust_needed(folder)}"
        )
    if taken := [name for name in (*storage.FILES, "multirun.yaml") if (folder / name).exists()]:
        raise SettingError(f"{folder} already has a {taken[0]}, which would be overwritten; choose another folder")


def claim(folder: Path, settings: Mapping[str, Any]) -> None:
    """Makes the folder of a new job. From here on, `resume` works on it."""
    check_unused(folder)
    with _writing(folder):
        check_unused(folder)  # again, now that no other launch can come between
        storage.save_settings(folder, settings)


def play_into(
    folder: Path, job: Job, watch: Watcher | None = None, stopped: Callable[[], bool] = lambda: False
) -> Progress:
    """Plays the job that `folder` holds, from its checkpoint if it has one, and writes again what it has lost.

    Once `stopped()` is true, the job saves and ends as at SIGTERM.
    """
    with _writing(folder), closing(job):
        progress = progress_in(folder, job)
        record = progress.record
        if record.finished:
            _restore(folder, job, record)
            _tidy(folder)
            return progress
        try:
            _play_to_the_end(folder, job, progress, watch, stopped)
        except Exception:
            if (folder / ASIDE).exists():
                notices.warning(
                    "The job's earlier results are kept; to go back to them, resume with its earlier tasks."
                )
            raise
    return progress


def _play_to_the_end(
    folder: Path, job: Job, progress: Progress, watch: Watcher | None, stopped: Callable[[], bool]
) -> None:
    record = progress.record
    with deferred_signals() as signals:

        def play_on(save: Callable[[Path, Progress], None], *watchers: Watcher | None) -> None:
            for _ in _checkpoints(job, progress, watchers, lambda: signals.pending or stopped()):
                save(folder, progress)
                signals.pass_on()
                if signals.stop or stopped():
                    raise Interrupted(folder, signals.stop or signal.SIGTERM)

        if _is_behind(folder, record):  # the results stay as they are until the new ones are seen to agree
            _save_if_extended(folder, job)
            play_on(set_aside, watch)
        _check_agreement(folder, record)
        _save_start(folder, job, progress)
        board = Board(folder, job)
        if not record.finished:
            play_on(storage.save_checkpoint, board.update, watch)
        _save_finished(folder, job, progress, board)
        _tidy(folder)
    if signals.stop:
        raise Interrupted(folder, signals.stop)


def save_extension(folder: Path, job: Job) -> None:
    """Stores the tasks or iterations that `job` adds, without playing them: from here on a plain `resume` does."""
    with _writing(folder), closing(job):
        progress = progress_in(folder, job)
        if _is_behind(folder, progress.record):
            _save_if_extended(folder, job)
        elif not progress.record.finished:
            _save_start(folder, job, progress)


def save_failure(folder: Path, text: str) -> None:
    """Leaves error.txt, unless the folder is busy or cannot be written, or the job has finished after all."""
    with suppress(NeuroevoError), _writing(folder):
        if not has_finished(folder):
            with replacing(folder / storage.FAILURE) as file:
                file.write(text.encode(errors="backslashreplace"))


def save_played(folder: Path, job: Job, progress: Progress) -> None:
    """The same folder, for a job that was played in memory."""
    claim(folder, job.settings)
    with _writing(folder):
        keep_start(folder, job)
        _save_finished(folder, job, progress, Board(folder, job))


def _checkpoints(
    job: Job, progress: Progress, watchers: Sequence[Watcher | None], wanted: Callable[[], bool]
) -> Iterator[None]:
    """Plays to the end, and yields whenever a checkpoint is due or `wanted`."""
    due = time.monotonic() + CHECKPOINT_SECONDS
    for _ in play(job, progress):
        for watch in filter(None, watchers):
            watch(progress.record)
        now = time.monotonic()
        if now >= due or wanted():
            yield
            due = now + max(CHECKPOINT_SECONDS, (time.monotonic() - now) / CHECKPOINT_SHARE)


def _is_behind(folder: Path, record: Record) -> bool:
    """Whether `record` has yet to reach the results in the folder, so that it is playing them again."""
    finished = last_finished(folder)
    return finished is not None and sum(s.done for s in record.stages) < sum(s.done for s in finished.stages)


def _save_if_extended(folder: Path, job: Job) -> None:
    finished = last_finished(folder)
    if finished and job.lengths != [facts.length for facts in finished.tasks]:
        storage.save_settings(folder, job.settings)


def _check_agreement(folder: Path, record: Record) -> None:
    if storage.contradicts(folder, record):
        shutil.rmtree(folder / ASIDE, ignore_errors=True)
        raise NeuroevoError(
            f"played again, the job in {folder} does not give the results that it holds, so they are left as they "
            "were; restore the damaged file from a copy, or run the job again in a new folder"
        )


def _save_start(folder: Path, job: Job, progress: Progress) -> None:
    record = progress.record
    _clear_attempts(folder)
    storage.save_settings(folder, job.settings)
    keep_start(folder, job)
    if not record.finished and (record.stages or progress.carried):
        storage.save_checkpoint(folder, progress)


def _tidy(folder: Path) -> None:
    """For a job that has finished."""
    _clear_attempts(folder)
    shutil.rmtree(folder / ASIDE, ignore_errors=True)


def _clear_attempts(folder: Path) -> None:
    """Removes the drafts of a process that was killed, and the note of one that failed."""
    for leftover in (*folder.glob(".*.part"), folder / storage.FAILURE):
        leftover.unlink(missing_ok=True)


def _save_finished(folder: Path, job: Job, progress: Progress, board: Board) -> None:
    """The checkpoint comes last: until it says that the job has finished, `resume` writes the rest again."""
    record = progress.record
    storage.save_results(folder, record, row_states(job))
    _save_best(folder, job, record)
    save_learning_curves(record, folder / storage.FIGURE)
    board.finish(record)
    storage.save_checkpoint(folder, progress)


def _save_best(folder: Path, job: Job, record: Record) -> None:
    last = record.stages[-1]
    assert last.solutions is not None
    weights = io.BytesIO()  # torch.save would turn a full disk's OSError into a RuntimeError
    torch.save(exported(job, last.solutions[best_run(last)]), weights)
    with replacing(folder / storage.BEST) as file:
        file.write(weights.getvalue())


def _restore(folder: Path, job: Job, record: Record) -> None:
    """Writes again those files of a finished job that are missing or cut off, and no others."""
    writers: dict[str, Callable[[], object]] = {
        storage.CONFIG: lambda: storage.save_settings(folder, record.settings),
        storage.RESULTS: lambda: storage.save_summary(folder, record),
        storage.BEST: lambda: _save_best(folder, job, record),
        storage.FIGURE: lambda: save_learning_curves(record, folder / storage.FIGURE),
    }
    for name in lost_results(folder):
        notices.warning("%s was missing or damaged, and is written again.", folder / name)
        writers[name]()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    """Keeps other processes out of the folder, and explains a failure to write."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise BusyError(f"another process is writing to {folder}; wait for it, or choose another folder") from None
    except OSError as error:
        remedy = (
            f"mend that and go on with resume={pasteable(folder)}{trust_needed(folder)}"
            if storage.holds_a_job(folder)
            else "choose another folder"
        )
        raise NeuroevoError(f"cannot write to {folder}: {error.strerror or error}; {remedy}") from error
