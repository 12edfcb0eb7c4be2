"""One episode of a run's solution, step by step, whether it is a network or a table."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import Purpose, open_stream, run_keys
from neuroevo.core.world import State
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import CONDITIONS, Stage
from neuroevo.tasks.policies import greedy_action
from neuroevo.worlds.table import Table, draw_start, draw_step


class Episode(NamedTuple):
    states: Sequence[State] | np.ndarray  # from the first to the last
    total_reward: float
    terminated: bool

    @property
    def steps(self) -> int:
        return len(self.states) - 1


def episode_of(job: Job, stage: Stage, run: int, max_network_steps: int) -> Episode:
    """On a noisy world the noise follows from the seed and the run, so the episode is always the same.

    A network plays in plain torch, which is slow, so it is stopped after `max_network_steps`.
    """
    assert stage.solutions is not None
    task, solution = job.task(stage.task), stage.solutions[run]
    keys = run_keys(job.seed, run + 1, stage.task, CONDITIONS.index(stage.condition))[run:]
    if task.engine:
        episode = task.engine.episode(solution, int(keys[0]), task.changes[run])
        moments = list(itertools.islice(episode, max_network_steps + 1))
        return Episode([each.state for each in moments], float(moments[-1].total_reward), bool(moments[-1].terminated))
    states = np.empty(task.world.step_limit + 1, np.int32)
    steps, total_reward, terminated = _walk(task.table, solution, keys, states)
    return Episode(states[: steps + 1], total_reward, terminated)


@kernel
def _walk(table: Table, values: np.ndarray, keys: np.ndarray, states: np.ndarray) -> tuple[int, float, bool]:
    stream = open_stream(keys[0], 0, Purpose.ASSESSMENT, 0)
    steps, total_reward, terminated, states[0] = 0, 0.0, False, draw_start(table, stream)
    while steps + 1 < len(states) and not terminated:
        action = greedy_action(values, states[steps], len(states) - 1 - steps)
        states[steps + 1], reward, terminated = draw_step(table, states[steps], action, stream)
        steps, total_reward = steps + 1, total_reward + reward
    return steps, total_reward, terminated
