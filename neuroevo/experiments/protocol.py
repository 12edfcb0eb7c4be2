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
from neuroevo.engine.base import Scores
from neuroevo.experiments.dormancy import measure_dormancy
from neuroevo.experiments.evolution import Evolution
from neuroevo.experiments.fingerprints.parts import fingerprints
from neuroevo.experiments.job import Job
from neuroevo.experiments.matrix import Matrix
from neuroevo.experiments.probes import probes
from neuroevo.experiments.record import CONDITIONS, CONTINUAL, SCRATCH, Progress, Record, Stage, TaskFacts, stage_order
from neuroevo.experiments.rounding import check_rounding
from neuroevo.experiments.watching import GenerationInfo, show
from neuroevo.optimisers.interface import State
from neuroevo.tasks.assessment import assess
from neuroevo.tasks.curves import blank_curves, hold
from neuroevo.tasks.task import Block, Method, Task, blank_block

SEGMENT_SECONDS = 0.25
"""Logging, checkpoints and Ctrl-C get their turn about this often."""

CACHED_BLOCK_BYTES = 200_000
"""A thread's block keeps its state, and the next generation of it, in the L2 cache."""

FEWEST_RUNS, ENOUGH_EPISODES = 8, 800
"""But a block of fewer runs would leave the lanes of a large network half empty, unless they play this much."""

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
    if task.model is not None:
        facts.optimal_return, facts.optimal_steps = task.model.optimum[:2]
        facts.knows_optimal = method.knows_optimal(task)
        facts.optimal_fitness = task.optimal_fitness
    return facts


def play(job: Job, progress: Progress) -> Iterator[Stage]:
    """Plays on from `progress`, which it updates. Yields the current stage after each segment of iterations."""
    record, method = progress.record, job.method
    for position, (index, condition) in enumerate(stage_order(len(record.tasks), record.seeded, job.conditions)):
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
        elapsed = record.first_iteration(index) + record.seeded if condition == CONTINUAL and not task.signalled else 0
        whole = Block(task, keys, progress.state, stage.curves, stage.metrics, slice(None), elapsed)
        blocks, count = _blocks(method, whole, job.threads), 1
        while not stage.finished:
            span, seconds = range(stage.done, min(stage.done + count, task.length)), record.seconds
            with clock():
                stage.done = _play_span(job, stage, blocks, span)
                if span.start < 2 or stage.done == task.length:  # looking takes time if the code holds much data
                    _check_as_compiled(task)
                if stage.done == task.length:
                    _end_stage(method, task, keys, progress.state, stage)
            count = max(1, min(64 * count, int(len(span) * SEGMENT_SECONDS / (record.seconds - seconds + 1e-9))))
            yield stage
    with threads.allowing(job.threads):
        matrix = Matrix(job, record)
        matrix.measure_life()
        if job.lifelong:
            matrix.keep_all()
            measure_dormancy(job, record)
    record.lifelong = job.lifelong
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
    if carried is None or task.signalled:
        progress.state = method.begin(task, keys, carried)
    else:
        progress.state = method.go_on(task, keys, carried)
    stages.append(stage)


def _check_as_compiled(task: Task) -> None:
    if task.engine and (variable := task.engine.outdated_by()):
        raise SettingError(
            f"{variable} has been changed since the code was compiled, so the episodes did not see it; "
            "make each of its values a task, or set engine=torch"
        )


def _end_stage(method: Method, task: Task, keys: np.ndarray, state: State, stage: Stage) -> None:
    solutions = method.solutions(task, state)
    *scores, stage.checks = assess(task, solutions, keys)
    if task.start is not None and stage.condition == SCRATCH:  # on the same episodes, to show what the search gained
        fitness, *_, episodes = assess(task, np.tile(task.start, (len(keys), 1)), keys)
        stage.given, stage.checks = fitness.astype(np.float64), stage.checks + episodes
    stage.solutions, stage.scores = solutions, np.array(scores, np.float64)


def _load_kernels(method: Method, task: Task, keys: np.ndarray) -> None:
    """Plays no runs at all, so that compiling is neither timed nor done by two threads at once."""
    none = keys[:0]
    block = blank_block(task, none, method.begin(task, none, method.begin(task, none, None)))
    method.advance(block, range(min(2, task.length)))
    assess(task, method.solutions(task, block.state), none)


def _blocks(method: Method, whole: Block, thread_count: int) -> list[Block]:
    runs, task = len(whole.keys), whole.task
    size, sharers = max(1, BATCHED_BLOCK_BYTES // method.run_bytes(task)), 1
    if method.threaded(task):
        fewest = min(FEWEST_RUNS, math.ceil(ENOUGH_EPISODES / method.episodes_at_once(task)))
        size, sharers = min(size, max(fewest, CACHED_BLOCK_BYTES // method.run_bytes(task))), thread_count
    size = 1 if method.stop_when_solved else size  # so that each run stops by itself
    count = min(runs, sharers * math.ceil(runs / size / sharers))  # a multiple, so that the threads end together
    return [whole.part(slice(*ends)) for ends in itertools.pairwise(runs * part // count for part in range(count + 1))]


def _play_span(job: Job, stage: Stage, blocks: list[Block], span: range) -> int:
    """Returns how many of the task's iterations are then done. For a callback, all runs keep in step."""
    if job.on_generation is None or not isinstance(job.method, Evolution):
        _advance(job.method, blocks, span)
        return span.stop
    task = blocks[0].task
    for number in span:
        of_blocks = _advance(job.method, blocks, range(number, number + 1))
        info = GenerationInfo(stage, number, job.method.space(task).codec, of_blocks)
        if playing := [block for block, scores in zip(blocks, of_blocks, strict=True) if scores]:
            show(job.on_generation, info, playing, job.runs)
        if info.stopped or not playing:
            hold(stage.curves, stage.metrics, slice(None), range(number + 1, task.length))
            return task.length
    return span.stop


def _advance(method: Method, blocks: list[Block], span: range) -> list[Scores | None]:
    if not method.threaded(blocks[0].task):
        return [method.advance(block, span) for block in blocks]
    last: dict[int, Scores | None] = {}
    with threads.torch_on_one_thread():  # its own pool would spin on the cores that the blocks need
        threads.share(lambda index: last.update({index: method.advance(blocks[index], span)}), range(len(blocks)))
    return [last[index] for index in range(len(blocks))]
