"""A progress bar over all the stages of a job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record, stage_order


@contextmanager
def progress_bar(job: Job, label: str = "") -> Iterator[Callable[[Record], None]]:
    """Gives the function to call after each segment."""
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    total = sum(job.lengths[task] for task, _ in stage_order(len(job.lengths), job.seeded))
    with progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False) as bar:
        row = bar.add_task(label or "starting", total=total)

        def show(record: Record) -> None:
            stage = record.stages[-1]
            where = label or f"task {stage.task + 1} of {len(record.tasks)}, {stage.condition}"
            bar.update(row, completed=sum(each.done for each in record.stages), description=where)

        try:
            yield show
        finally:  # a job that had finished, or that another process plays, is not at 0%
            bar.update(row, visible=bar.tasks[0].completed > 0)
