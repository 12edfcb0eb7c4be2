"""What all methods on finite worlds share. Their solution is a table of values whose greedy policy is the answer."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map

from neuroevo.core.kernels import allocating_kernel, kernel
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.core.world import Outcome
from neuroevo.engine.agent import one_number
from neuroevo.engine.rows import OverRows
from neuroevo.tasks.policies import expected_outcome, greedy_episode
from neuroevo.tasks.task import Task
from neuroevo.worlds.table import Table, draw_start

FRESH_EPISODES = 100
"""Assess a solution where its exact result cannot be had."""


class Outcomes(NamedTuple):
    """How each of a batch of episodes ended, as kernels write it."""

    total_reward: np.ndarray
    steps: np.ndarray
    terminated: np.ndarray
    state: np.ndarray

    @staticmethod
    def empty(*shape: int) -> Outcomes:
        return Outcomes(*(np.empty(shape, dtype) for dtype in (np.float32, np.int64, np.bool_, np.int32)))

    def judged(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's float32 fitness and bool `solved`, from the same torch functions that judge networks."""
        shape = self.steps.shape
        outcome = Outcome(*(torch.from_numpy(array.ravel()) for array in self))
        written_for_one = task.fitness != task.world.fitness and self.steps.size
        each_fitness = OverRows(
            lambda one: one_number(task.fitness(one), "the fitness"), batched=not task.fitness_records
        )
        fitness = each_fitness(tree_map(torch.clone, outcome)) if written_for_one else task.world.fitness(outcome)
        solved = task.world.solved(outcome)
        flags = np.zeros(shape, np.bool_) if solved is None else solved.numpy().reshape(shape)
        return fitness.numpy().astype(np.float32, copy=False).reshape(shape), flags


@kernel
def note_outcome(outcomes: Outcomes, at: Any, outcome: tuple[float, int, bool, Any]) -> None:
    outcomes.total_reward[at], outcomes.steps[at], outcomes.terminated[at], outcomes.state[at] = outcome


@kernel
def fitness_summary(fitness: np.ndarray) -> tuple[float, float, int]:
    """The best of some scores, their mean, and how many the mean leaves out for being NaN or minus infinity.

    If it leaves out all, it equals the best: minus infinity, or NaN if there is nothing else.
    """
    best, total, counted = np.nan, 0.0, 0
    for score in fitness:
        best = score if score > best or best != best else best
        total += score if score > -np.inf else 0.0
        counted += score > -np.inf
    return best, total / counted if counted else best, len(fitness) - counted


def greedy_outcomes(task: Task, solutions: np.ndarray, keys: np.ndarray) -> Outcomes:
    """(runs, episodes): on a deterministic table an episode from each start; on any other, fresh episodes."""
    table = task.table
    outcomes = Outcomes.empty(len(keys), len(table.starts) if table.deterministic else FRESH_EPISODES)
    _play_greedy(table, solutions, task.world.step_limit, keys, outcomes)
    return outcomes


@kernel
def _play_greedy(table: Table, values: np.ndarray, step_limit: int, keys: np.ndarray, outcomes: Outcomes) -> None:
    for run in range(len(keys)):
        stream = open_stream(keys[run], 0, Purpose.ASSESSMENT, 0)
        for episode in range(outcomes.steps.shape[1]):
            start = table.starts[episode] if table.successors.shape[2] == 1 else draw_start(table, stream)
            note_outcome(outcomes, (run, episode), greedy_episode(table, values[run], start, step_limit, stream))


@allocating_kernel
def expected_outcomes(table: Table, values: np.ndarray, step_limit: int) -> np.ndarray:
    """(2, runs): the exact expected total reward and steps of each run's greedy policy."""
    expected, room = np.empty((2, len(values))), np.empty((2, len(table.successors)))
    for run in range(len(values)):
        expected[0, run], expected[1, run] = expected_outcome(table, values[run], step_limit, room)
    return expected
