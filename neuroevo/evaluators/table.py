"""A genome is a table with an action for each state (Kassahun & Sommer, Figure 2.10)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import setting, whole
from neuroevo.core.streams import Purpose, Stream, open_stream
from neuroevo.engine.base import Scores
from neuroevo.genomes.codecs import Categorical
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.tasks.tables import Outcomes, note_outcome
from neuroevo.tasks.task import Block, Task
from neuroevo.worlds.table import Table, draw_start, draw_step

BYTES_AN_EPISODE = 24  # its outcome and its scores


@dataclass(frozen=True, kw_only=True)
class PolicyTable:
    """Over all of the corridor's starts, fitness is eq. 2.30 over 16.

    For an optimiser that needs numbers, each state has a gene for each action, and takes the one with the largest.
    """

    trials: int = setting(1, whole(1, 1_000_000))  # the world has the real default

    def __call__(self, block: Block, generation: Generation, genomes: np.ndarray) -> Scores:
        return self.scores(block.task, generation, _policies(block.task, generation.space, genomes), genomes)

    def scores(self, task: Task, generation: Generation, policies: np.ndarray, genomes: np.ndarray) -> Scores:
        """Of the `policies` (runs, population, states) that `genomes` have come to."""
        episodes, noisy = _scoring(task, self.trials)
        outcomes = Outcomes.empty(*policies.shape[:2], episodes)
        _play(task.table, policies, task.world.step_limit, noisy, generation.keys, generation.number, outcomes)
        fitness, solved = outcomes.judged(task)
        of_episodes = np.stack([fitness, outcomes.total_reward, outcomes.steps, solved], dtype=np.float32)
        return Scores.of_episodes(of_episodes, genomes)

    def space(self, task: Task, of_numbers: bool) -> Space:
        states, actions = task.table.states, task.table.actions
        return Space(task.codec, states * actions) if of_numbers else Space(Categorical(actions), states)

    def noisy(self, task: Task) -> bool:
        return _scoring(task, self.trials)[1]

    def solutions(self, task: Task, space: Space, state: State) -> np.ndarray:
        return (_policies(task, space, state["best"])[..., None] == np.arange(task.table.actions)).astype(np.float32)

    def genome_bytes(self, task: Task) -> int:
        return BYTES_AN_EPISODE * _scoring(task, self.trials)[0]

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        noisy = any(task.world.is_noisy_over(task.world.default_trials) for task in tasks)
        return {} if noisy else {"method.trials": "a noisy world: on this one, a table is scored exactly"}


def _policies(task: Task, space: Space, genomes: np.ndarray) -> np.ndarray:
    """(..., states) from (..., genes)."""
    if isinstance(space.codec, Categorical):
        return genomes
    preferences = space.codec.decode(genomes).reshape(*genomes.shape[:-1], task.table.states, task.table.actions)
    return preferences.argmax(axis=-1).astype(Categorical(task.table.actions).dtype)


@functools.lru_cache(maxsize=1)  # asked several times a generation
def _scoring(task: Task, trials: int) -> tuple[int, bool]:
    """The episodes that score a policy, and whether they leave noise. Where they leave none, more would add nothing."""
    exact = task.world.default_trials
    episodes = trials if task.world.is_noisy_over(exact) else exact
    return episodes, task.world.is_noisy_over(episodes)


@kernel
def _play(
    table: Table, policies: np.ndarray, step_limit: int, noisy: bool, keys: np.ndarray, generation: int, out: Outcomes
) -> None:
    for run in range(len(keys)):
        stream = open_stream(keys[run], generation, Purpose.EPISODES, 0)
        for index in range(policies.shape[1]):
            for episode in range(out.steps.shape[2]):
                start = draw_start(table, stream) if noisy else np.int64(table.starts[episode % len(table.starts)])
                outcome = policy_episode(table, policies[run, index], start, step_limit, stream)
                note_outcome(out, (run, index, episode), outcome)


@kernel
def policy_episode(
    table: Table, policy: np.ndarray, state: Any, step_limit: int, stream: Stream
) -> tuple[float, int, bool, Any]:
    """(total reward, steps, terminated, last state).

    Most random policies go round in a circle. Once Brent's method finds one that chance cannot break, the whole laps
    that are left are added up, not walked.
    """
    total_reward, steps, terminated = 0.0, 0, False
    mark, marked_steps, marked_reward = state, 0, 0.0
    while steps < step_limit and not terminated:
        certain = table.probabilities[state, policy[state], 0] >= 1
        state, reward, terminated = draw_step(table, state, policy[state], stream)
        total_reward, steps = total_reward + reward, steps + 1
        if certain and state == mark and not terminated:
            laps = (step_limit - steps) // (steps - marked_steps)
            total_reward += laps * (total_reward - marked_reward)
            steps += laps * (steps - marked_steps)
            mark = -1
        elif not certain or steps >= 2 * marked_steps:
            mark, marked_steps, marked_reward = state, steps, total_reward
    return total_reward, steps, terminated, state
