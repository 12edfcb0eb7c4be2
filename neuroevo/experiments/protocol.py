"""The one protocol of all methods: *scratch* starts each task afresh, *continual* carries the state over."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from neuroevo.core import threads
from neuroevo.core.errors import SettingError
from neuroevo.core.streams import run_keys
from neuroevo.experiments.fingerprints.parts import fingerprints
from neuroevo.experiments.job import Job
from neuroevo.experiments.matrix import Matrix
from neuroevo.experiments.probes import probes
from neuroevo.experiments.record import CONDITIONS, CONTINUAL, SCRATCH, Progress, Record, Stage, TaskFacts, stage_order
from neuroevo.experiments.rounding import check_rounding
from neuroevo.methods.base import Block, Method, State, Task
from neuroevo.methods.curves import blank_curves

SEGMENT_SECONDS = 0.25
"""Logging, checkpoints and Ctrl-C get their turn about this often."""

CACHED_BLOCK_BYTES = 200_000
"""A thread's block keeps its state, and the next generation of it, in the L2 cache."""

FEWEST_RUNS = 8
"""But a block of fewer would leave the lanes of a large network half empty."""

BATCHED_BLOCK_BYTES = 16_000_000
"""Work that runs in Python on one thread gains from the largest batches instead."""


def new_progress(job: Job) -> Progress:
    check_rounding(job)
    return Progress(
        Record(job.settings, job.method.unit, task_facts(job), probes=probes(job), fingerprints=fingerprints(job))
    )


def task_facts(job: Job) -> list[TaskFacts]:
    found = [_facts(job.method, job.outline(index)) for index in range(len(job.worlds))]
    for facts, first in zip(found, job.first_played, strict=True):
        facts.first_played = first
    return found


def _facts(method: Method, task: Task) -> TaskFacts:
    world = task.world
    facts = TaskFacts(task.length, knows_solved=world.knows_solved)
    facts.digest = getattr(world, "digest", None)
    facts.fitness_from_zero = world.fitness_from_zero and task.fitness == world.fitness
    if task.optimum is not None:
        facts.optimal_return, facts.optimal_steps = task.optimum[:2]
        facts.knows_optimal = method.knows_optimal(task)
        facts.optimal_fitness = method.optimal_fitness(task)
    return facts


def play(job: Job, progress: Progress) -> Iterator[Stage]:
    """Plays on from `progress`, which it updates. Yields the current stage after each segment of iterations."""
    record, method = progress.record, job.method
    for position, (index, condition) in enumerate(stage_order(len(record.tasks), record.seeded)):
        if position < len(record.stages) and record.stages[position].finished:
            continue
        task, keys = job.task(index), _keys(job, index, condition)
        if task.engine:
            record.engine = task.engine.name if record.engine in (None, task.engine.name) else "mixed"
        if index == 0 or position == len(record.stages) - 1:
            _load_kernels(method, task, keys)
        clock = functools.partial(_clocked, record, job.threads)
        if position == len(record.stages):
            with clock():
                _begin_stage(method, task, keys, progress, Stage(index, condition, blank_curves(job.runs, task.length)))
        stage = record.stages[position]
        assert progress.state is not None
        blocks, count = _blocks(method, Block(task, keys, progress.state, stage.curves), job.threads), 1
        while not stage.finished:
            span, seconds = range(stage.done, min(stage.done + count, task.length)), record.seconds
            with clock():
                _advance(method, blocks, span)
                if span.start < 2 or span.stop == task.length:  # looking takes time if the code holds much data
                    _check_as_compiled(task)
                stage.done = span.stop
                if stage.done == task.length:
                    _end_stage(method, task, keys, progress.state, stage)
            count = max(1, min(64 * count, int(len(span) * SEGMENT_SECONDS / (record.seconds - seconds + 1e-9))))
            yield stage
    with threads.allowing(job.threads):
        matrix = Matrix(job, record)
        matrix.measure_life()
    record.retention_checks = matrix.episodes
    record.finished = True


def play_through(job: Job, progress: Progress | None = None, watch: Callable[[Record], None] | None = None) -> Progress:
    """Plays the job to its end, in memory."""
    progress = progress or new_progress(job)
    with contextlib.closing(job):
        for _ in play(job, progress):
            if watch:
                watch(progress.record)
    return progress


def continual_curves(job: Job) -> Iterator[np.ndarray]:
    """The curves of each stage of the continual life, without the cost of the scratch condition."""
    state = None
    for index in range(len(job.worlds)):
        task, keys = job.task(index), _keys(job, index, CONTINUAL if index else SCRATCH)
        state = job.method.begin(task, keys, state)
        whole = Block(task, keys, state, blank_curves(job.runs, task.length))
        with threads.allowing(job.threads):
            _advance(job.method, _blocks(job.method, whole, job.threads), range(task.length))
        yield whole.curves


def _keys(job: Job, task: int, condition: str) -> np.ndarray:
    return run_keys(job.seed, job.runs, task, CONDITIONS.index(condition))


@contextlib.contextmanager
def _clocked(record: Record, thread_count: int) -> Iterator[None]:
    began = time.perf_counter()
    with threads.allowing(thread_count):
        yield
    record.seconds += time.perf_counter() - began


def _begin_stage(method: Method, task: Task, keys: np.ndarray, progress: Progress, stage: Stage) -> None:
    record, stages = progress.record, progress.record.stages
    if stages and stages[-1] is record.stage(stages[-1].task, CONTINUAL):
        progress.carried = progress.state
    progress.state = carried = None
    if stage.condition == CONTINUAL:
        carried, progress.carried = progress.carried, None
    progress.state = method.begin(task, keys, carried)
    stages.append(stage)


def _check_as_compiled(task: Task) -> None:
    if task.engine and (variable := task.engine.outdated_by()):
        raise SettingError(
            f"{variable} has been changed since the code was compiled, so the episodes did not see it; "
            "make each of its values a task, or set engine=torch"
        )


def _end_stage(method: Method, task: Task, keys: np.ndarray, state: State, stage: Stage) -> None:
    solutions = method.best(task, state)
    *scores, stage.checks = method.assess(task, solutions, keys)
    if task.start is not None and stage.condition == SCRATCH:  # on the same episodes, to show what the search gained
        fitness, *_, episodes = method.assess(task, np.tile(task.start, (len(keys), 1)), keys)
        stage.given, stage.checks = fitness.astype(np.float64), stage.checks + episodes
    stage.solutions, stage.scores = solutions, np.array(scores, np.float64)


def _load_kernels(method: Method, task: Task, keys: np.ndarray) -> None:
    """Plays no runs at all, so that compiling is neither timed nor done by two threads at once."""
    none = keys[:0]
    block = Block(task, none, method.begin(task, none, method.begin(task, none, None)), blank_curves(0, task.length))
    method.advance(block, range(min(2, task.length)))
    method.assess(task, method.best(task, block.state), none)


def _blocks(method: Method, whole: Block, thread_count: int) -> list[Block]:
    runs, task = len(whole.keys), whole.task
    size, sharers = max(1, BATCHED_BLOCK_BYTES // method.run_bytes(task)), 1
    if method.threaded(task):
        size, sharers = min(size, max(FEWEST_RUNS, CACHED_BLOCK_BYTES // method.run_bytes(task))), thread_count
    size = min(size, method.largest_block(task) or runs)
    count = min(runs, sharers * math.ceil(runs / size / sharers))  # a multiple, so that the threads end together
    return [whole.part(slice(*ends)) for ends in itertools.pairwise(runs * part // count for part in range(count + 1))]


def _advance(method: Method, blocks: list[Block], span: range) -> None:
    if method.threaded(blocks[0].task):
        with threads.torch_on_one_thread():  # its own pool would spin on the cores that the blocks need
            threads.share(lambda block: method.advance(block, span), blocks)
    else:
        for block in blocks:
            method.advance(block, span)
