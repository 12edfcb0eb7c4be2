"""A progress bar over all the stages of a job, in a terminal or a notebook."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record, stage_order


@contextmanager
def progress_bar(job: Job, label: str = "") -> Iterator[Callable[[Record], None]]:
    """Gives the function to call after each segment."""
    total = sum(job.lengths[task] for task, _ in stage_order(len(job.lengths), job.seeded, job.conditions))
    console = Console(stderr=True)
    with _in_a_notebook(total) if console.is_jupyter else _in_a_terminal(console, total, label) as draw:

        def show(record: Record) -> None:
            stage = record.stages[-1]
            where = label or f"task {stage.task + 1} of {len(record.tasks)}, {stage.condition}"
            draw(sum(each.done for each in record.stages), where)

        yield show


@contextmanager
def _in_a_terminal(console: Console, total: int, label: str) -> Iterator[Callable[[int, str], None]]:
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as bar:
        row = bar.add_task(label or "starting", total=total)
        try:
            yield lambda done, where: bar.update(row, completed=done, description=where)
        finally:  # a job that had finished, or that another process plays, is not at 0%
            bar.update(row, visible=bar.tasks[0].completed > 0)


@contextmanager
def _in_a_notebook(total: int) -> Iterator[Callable[[int, str], None]]:
    """Plain HTML, since rich's own bar would need ipywidgets there."""
    from IPython.display import HTML, display

    def bar(done: int, where: str) -> HTML:
        return HTML(f'<progress value="{done}" max="{total}"></progress> {done / total:.0%} {html.escape(where)}')

    shown = display(bar(0, "starting"), display_id=True)
    yield lambda done, where: shown.update(bar(done, where))
