"""The calls that play a job, go on with one, or open one."""

import os
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from neuroevo.api.output import claim, play_into
from neuroevo.api.progress_bar import progress_bar
from neuroevo.api.results import Results
from neuroevo.core.errors import NeuroevoError, SettingError, notices
from neuroevo.core.precision import float32_by_default
from neuroevo.engine.agent import Fitness
from neuroevo.experiments import storage
from neuroevo.experiments.choices import CaseChoice, MethodChoice, Named, NetChoice, WorldChoice
from neuroevo.experiments.job import Job
from neuroevo.experiments.past import check_past
from neuroevo.experiments.protocol import play_through
from neuroevo.experiments.record import Progress
from neuroevo.experiments.resuming import changes_in_code, job_arguments, stored_job
from neuroevo.experiments.seeding import first_progress
from neuroevo.experiments.watching import OnGeneration

Folder = str | os.PathLike[str]


@float32_by_default()
def evolve(
    *,
    world: WorldChoice | None = None,
    net: NetChoice = None,
    method: MethodChoice | None = None,
    case: CaseChoice = None,
    genome: Named | None = None,
    fitness: Fitness | None = None,
    runs: int | None = None,
    seed: int = 0,
    generations: int | None = None,
    episodes: int | None = None,
    conditions: str | None = None,
    task_signal: bool | None = None,
    preset: str | None = None,
    engine: str = "auto",
    device: str = "cpu",
    threads: int | None = None,
    start_from: Folder | None = None,
    output: Folder | None = None,
    progress: bool = False,
    on_generation: OnGeneration | None = None,
) -> Results:
    """Plays each task from scratch and continually. The settings are those of the command; None follows the world.

    `world`, `net` and `method` each take a built-in name, a dict such as `{"name": "elman", "hidden": 8}`, a class,
    or an instance. `case` takes a name, or the tasks as a list of changes to the world's settings. With `output`, the
    job writes that folder as it goes, and can be resumed. `preset` names a published set-up, which fills in what is
    left at None. Without one, the GA plays the corridor in both conditions, and is told when the task changes.

    The search starts at the weights of a module that is passed as `net`, and at random ones for a class or function.
    `start_from` takes a file of weights, or the folder of a finished job. Frozen parameters are never evolved.

    `on_generation(info)` is called after each generation of all runs, with a `GenerationInfo`. It may return a dict of
    (runs,) metrics to record, or call `info.stop()`.
    """
    job = Job(
        world=world,
        net=net,
        method=method,
        case=case,
        genome=genome,
        fitness=fitness,
        runs=runs,
        seed=seed,
        generations=generations,
        episodes=episodes,
        conditions=conditions,
        task_signal=task_signal,
        preset=preset,
        engine=engine,
        device=device,
        threads=threads,
        start_from=start_from,
    )
    job.check_machine()
    job.watch(on_generation)
    state = first_progress(job)
    if output is not None:
        claim(Path(output), job.settings)
        return _played_into(Path(output), job, progress)
    with progress_bar(job) if progress else nullcontext() as show:
        return Results(job, play_through(job, state, show))


@float32_by_default()
def resume(
    folder: Folder,
    *,
    trust: Collection[str] = (),
    progress: bool = False,
    on_generation: OnGeneration | None = None,
    **changes: Any,
) -> Results:
    """Goes on with the job in `folder`. `changes` may add tasks to `case`, or lengthen a job of one task.

    Code outside neuroevo is imported only if `trust` names its module, or `changes` gives the object itself.
    No folder stores `on_generation`, so pass it again.
    """
    job = stored_job(Path(folder), changes, trust)
    job.check_machine()
    job.watch(on_generation)
    return _played_into(Path(folder), job, progress)


@float32_by_default()
def load(folder: Folder, *, trust: Collection[str] = (), **objects: Any) -> Results:
    """The results of the finished job in `folder`. `trust` and `objects` are as for `resume`.

    Its numbers open even if its code or map has changed, or is now refused. Only what needs that code then fails.
    """
    arguments, state = job_arguments(Path(folder), objects, trust), storage.load_progress(Path(folder))
    if not state.record.finished:
        raise SettingError(f"the job in {folder} has not finished; neuroevo.resume goes on with it")
    try:
        job = Job(**arguments)
    except NeuroevoError as error:
        return _only_stored(None, state, str(error))
    check_past(Path(folder), job)
    if job.lengths != [facts.length for facts in state.record.tasks]:
        raise SettingError("load opens a job as it was played; neuroevo.resume can add tasks or generations")
    if changes := list(changes_in_code(state.record, job)):
        return _only_stored(None if any(each.of_network for each in changes) else job, state, changes[0].message)
    return Results(job, state)


def _only_stored(job: Job | None, state: Progress, obstacle: str) -> Results:
    notices.warning("The stored results are open, but nothing can be played again: %s.", obstacle)
    return Results(job, state, obstacle)


def _played_into(folder: Path, job: Job, progress: bool) -> Results:
    with progress_bar(job) if progress else nullcontext() as show:
        return Results(job, play_into(folder, job, show))
