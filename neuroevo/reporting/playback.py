"""One episode of a run's solution, step by step, whether it is a network or a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Moment
from neuroevo.engine.noise import draw_episodes, step_noise
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import CONDITIONS, Stage


class Episode(NamedTuple):
    states: list[Any]  # from the first to the last
    last: Moment
    cut: bool  # stopped before it terminated or reached the world's step limit


def episode_of(job: Job, stage: Stage, run: int, max_steps: int) -> Episode:
    """On a noisy world the noise follows from the seed and the run, so the episode is always the same."""
    assert stage.solutions is not None
    task, solution = job.task(stage.task), stage.solutions[run]
    key = int(run_keys(job.seed, run + 1, stage.task, CONDITIONS.index(stage.condition))[run])
    moments = task.engine.episode(solution, key) if task.engine else _greedy(task.world, solution, key)
    states = []
    for moment in moments:
        states.append(moment.state)
        if len(states) > max_steps:
            break
    return Episode(states, moment, not moment.terminated and len(states) <= task.world.step_limit)


def _greedy(world: Any, values: np.ndarray, key: int) -> Iterator[Moment]:
    """Ties go to the first action, as they do when a table is assessed."""
    draws = draw_episodes(np.array([key], np.uint64), 0, Purpose.ASSESSMENT, 1, world.reset_noise)
    zero, noise_key = torch.zeros(()), torch.tensor(int(draws.keys[0, 0]))
    moment = Moment(world.reset(torch.from_numpy(draws.starts[0, 0])), (), zero, zero.long(), zero.bool())
    yield moment
    for step in range(world.step_limit):
        action = torch.tensor(values[int(moment.state)].argmax())
        state, reward, terminated = world.step(moment.state, action, step_noise(noise_key, step, world.step_noise))
        moment = Moment(state, (), moment.total_reward + reward, moment.steps + 1, terminated)
        yield moment
        if terminated:
            return
