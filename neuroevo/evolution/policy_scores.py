"""Scores policy tables: arrays (runs, population, states) that hold each state's action."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import suited, whole
from neuroevo.core.streams import Purpose, Stream, open_stream
from neuroevo.engine.base import Scores
from neuroevo.genomes.codecs import Categorical
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.population import PopulationMethod
from neuroevo.methods.tables import Outcomes, TabularMethod, note_outcome, table_of
from neuroevo.worlds.table import Table, draw_start, draw_step

BYTES_AN_EPISODE = 24  # its outcome and its verdict


def action_codec(task: Task) -> Categorical:
    return Categorical(table_of(task).actions)


def favouring(values: np.ndarray, policies: np.ndarray) -> np.ndarray:
    """Raises `values` (runs, states, actions), in place, just enough that `policies` (runs, states) is greedy."""
    chosen = policies[..., None].astype(np.int64)
    highest = values.max(axis=2, keepdims=True)
    raised = highest + np.maximum(np.spacing(abs(highest)), np.finfo(np.float32).tiny)
    needless = values.argmax(axis=2, keepdims=True) == chosen
    np.put_along_axis(values, chosen, np.where(needless, highest, raised), axis=2)
    return values


@functools.lru_cache(maxsize=1)  # asked several times a generation
def _scoring(task: Task, trials: int) -> tuple[int, bool]:
    """The episodes that score a policy, and whether they leave noise. Where they leave none, more would add nothing."""
    exact = task.world.default_trials
    episodes = trials if task.world.is_noisy_over(exact) else exact
    return episodes, task.world.is_noisy_over(episodes)


@dataclass(frozen=True, kw_only=True)
class PolicyMethod(PopulationMethod, TabularMethod):
    """A population method whose individuals each come down to a policy table. By default the genome is that table."""

    trials: int = suited(1, whole(1, 1_000_000))

    def episodes(self, task: Task) -> int:
        return _scoring(task, self.trials)[0]

    def noisy(self, task: Task) -> bool:
        return _scoring(task, self.trials)[1]

    def scoring_bytes(self, task: Task, genomes: int) -> int:
        return BYTES_AN_EPISODE * genomes * self.episodes(task)

    def evaluate(self, block: Block, genomes: np.ndarray, generation: int) -> Scores:
        task = block.task
        outcomes = Outcomes.empty(*genomes.shape[:2], self.episodes(task))
        _play(table_of(task), genomes, task.world.step_limit, self.noisy(task), block.keys, generation, outcomes)
        fitness, solved = outcomes.judged(task)
        return Scores.of_episodes(np.stack([fitness, outcomes.total_reward, outcomes.steps, solved], dtype=np.float32))

    def best(self, task: Task, state: State) -> np.ndarray:
        return (state["champion"][..., None] == np.arange(table_of(task).actions)).astype(np.float32)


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
