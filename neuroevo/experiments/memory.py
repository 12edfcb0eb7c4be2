"""Refuses a job that cannot fit in memory, before it allocates any."""

import contextlib
from pathlib import Path

import psutil
from torch import nn

from neuroevo.core.errors import SettingError
from neuroevo.genomes.weights import count_weights
from neuroevo.tasks.curves import CURVE
from neuroevo.tasks.task import Method, Task

MAX_WEIGHTS = 2_000_000
BYTES_A_WEIGHT = 400
"""What the fused engine takes for each weight: its lanes, and the ids that tracing holds."""

BYTES_A_RESULT = 1000
"""What a run's measures on one task take on their way into results.json."""


def available_bytes() -> int:
    """The least of the free memory and of what the process's and the container's limits leave."""
    process = psutil.Process()
    room = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit"):
        usage = process.memory_info()
        for resource, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - used)
    with contextlib.suppress(OSError, ValueError):  # no control group, or "max"
        room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    return min(room)


def check_weights(controller: nn.Module) -> None:
    if (weights := count_weights(controller)) > MAX_WEIGHTS:
        raise SettingError(
            f"the network has {weights:,} weights and would need about {weights * BYTES_A_WEIGHT / 1e9:,.1f} GB of "
            f"memory before any population; the limit is {MAX_WEIGHTS:,} weights, so lower net.hidden"
        )


def estimate_bytes(method: Method, task: Task, runs: int, lengths: list[int], threads: int) -> int:
    stages, iterations = 2 * len(lengths) - 1, 2 * sum(lengths) - lengths[0]
    states = 2 if len(lengths) > 1 else 1  # the carried one waits while scratch is played
    a_run = (
        states * method.run_bytes(task)
        + stages * (task.solution_bytes + BYTES_A_RESULT)
        + (iterations + max(lengths)) * CURVE.itemsize
    )
    engine = task.agent.genes * BYTES_A_WEIGHT if task.agent else 0
    return runs * a_run + 2 * min(runs, threads) * method.run_bytes(task) + engine


def check_memory(method: Method, task: Task, runs: int, lengths: list[int], threads: int) -> None:
    if task.agent:
        check_weights(task.agent.controller)
    needed, available = estimate_bytes(method, task, runs, lengths, threads), available_bytes()
    if needed > available:
        raise SettingError(
            f"this job needs about {needed / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is available; "
            f"lower runs, {method.unit}, method.population or the size of the network or world"
        )
