"""How solutions do on a task: exactly where that is possible, or else over fresh episodes."""

from typing import NamedTuple

import numpy as np

from neuroevo.core.streams import Purpose
from neuroevo.tasks.tables import FRESH_EPISODES, expected_outcomes, greedy_outcomes
from neuroevo.tasks.task import Task
from neuroevo.worlds.tabular import TabularWorld


class Assessment(NamedTuple):
    """The expected values of each run's solution: float (runs,)."""

    fitness: np.ndarray
    total_reward: np.ndarray
    steps: np.ndarray
    episodes: int = 0  # played to find them, in all; 0 where they are exact


def assess(task: Task, solutions: np.ndarray, keys: np.ndarray) -> Assessment:
    """`solutions` are weights (runs, genes) if the task has a network, and otherwise tables of values."""
    if task.engine is None:
        return _assess_tables(task, solutions, keys)
    world, agent = task.world, task.engine.agent
    varies = agent.is_noisy_over(world.default_trials) or agent.hidden.may_vary
    episodes = FRESH_EPISODES if varies else world.default_trials
    draws = agent.draws(keys, 0, Purpose.ASSESSMENT, episodes, task.changes[: len(keys)])
    scores = task.engine.play(task.codec.encode(solutions)[:, None], draws)
    return Assessment(scores.fitness[:, 0], scores.total_reward[:, 0], scores.steps[:, 0], episodes * len(keys))


def _assess_tables(task: Task, solutions: np.ndarray, keys: np.ndarray) -> Assessment:
    if task.table.deterministic:
        outcomes, chances = greedy_outcomes(task, solutions, keys), task.table.start_probabilities
        return Assessment(*(x @ chances for x in (outcomes.judged(task)[0], outcomes.total_reward, outcomes.steps)))
    total_reward, steps = expected_outcomes(task.table, solutions, task.world.step_limit)
    if getattr(task.fitness, "__func__", None) is TabularWorld.fitness:
        return Assessment(total_reward, total_reward, steps)
    outcomes = greedy_outcomes(task, solutions, keys)
    return Assessment(outcomes.judged(task)[0].mean(axis=1), total_reward, steps, outcomes.steps.size)
