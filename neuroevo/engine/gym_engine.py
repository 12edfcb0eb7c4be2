"""The engine for Gymnasium's environments: they step themselves, and all networks act in one batched call."""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from neuroevo.core.errors import say_once
from neuroevo.core.streams import Purpose
from neuroevo.engine.agent import Agent, EpisodeState
from neuroevo.engine.base import NO_WORDS, Engine
from neuroevo.engine.changes import Changes
from neuroevo.engine.gym_batches import SingleEnvironments, make_batch
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.noise import Draws, draw_episodes
from neuroevo.engine.rows import OverRows
from neuroevo.engine.torch_engine import ROW_MULTIPLE, WEIGHTS_AT_ONCE
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import unflatten
from neuroevo.worlds.gym import GymWorld
from neuroevo.worlds.gym.recipes import picture_of


class GymEngine(Engine):
    """An episode's key is its seed, so all genomes of a run's generation meet the same noise."""

    name = "gym"

    def __init__(self, agent: Agent, codec: Quantised | Real) -> None:
        super().__init__(agent, codec)
        assert isinstance(agent.world, GymWorld)
        self.world, self.batch = agent.world, make_batch(agent.world)
        self._singly = bool(agent.hidden.cause) or agent.hidden.is_random
        self._act, self._judge, self._initial_memory = (
            OverRows(function, batched=not self._singly) for function in (agent.act, agent.judge, agent.initial_memory)
        )

    def fill_episode_scores(self, genomes: np.ndarray, draws: Draws, episode_scores: np.ndarray) -> None:
        flat = episode_scores.reshape(4, -1)
        chunk = 1 if self._singly else max(1, min(self.batch.most_lanes, WEIGHTS_AT_ONCE // self.agent.genes))
        for first in range(0, flat.shape[1], chunk):
            jobs = np.arange(first, min(first + chunk, flat.shape[1]))
            run, genome, episode = np.unravel_index(jobs, episode_scores.shape[1:])
            weights = torch.from_numpy(self.codec.decode(genomes[run, genome]))
            seeds = draws.keys[run, episode].tolist()
            words = torch.from_numpy(draws.starts[run, episode, self.world.reset_noise :])
            with seeded(self.agent.hidden.generators, seeds[0]) if self._singly else nullcontext():
                flat[:, jobs] = self._play(weights, seeds, words).T.numpy()
        if self.world.threshold is not None:  # it is for the mean return, and not for each episode's
            mean_returns = episode_scores[1].mean(axis=-1, keepdims=True, dtype=np.float64)
            episode_scores[3] = mean_returns.astype(np.float32) >= self.world.threshold
        if cause := self.agent.hidden.cause:
            say_once(f"Playing one episode at a time, which is slow: the code {cause}.")
        elif not self._act.batched:
            say_once("Running one network at a time, which is slow: torch cannot batch its forward pass.")

    @torch.no_grad()
    def _play(self, weights: Tensor, seeds: list[int], words: Tensor) -> Tensor:
        """`words` (episodes, words) are those of the changes."""
        count, observations = len(seeds), self.batch.reset(seeds)
        rewards, steps, terminated = np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.bool_)
        # The networks act in `rows`, a padded list of lanes, of which those at `going` have not ended.
        rows, going = self._padded(np.arange(count)), np.arange(count)
        named = unflatten(self.agent.controller, weights[rows])
        memory = tree_map(torch.clone, self._initial_memory(named)) if self.agent.recurrent else ()
        for step in range(1, self.world.step_limit + 1):
            changes = self._changes(words[rows], torch.tensor(seeds)[rows], step) if self.agent.layout else ()
            actions, memory = self._act(named, torch.from_numpy(observations[rows]), memory, *changes)
            lanes = rows[going]
            observations[lanes], reward, ended, truncated = self.batch.step(lanes, actions.numpy()[going])
            rewards[lanes] += reward
            steps[lanes], terminated[lanes], going = step, ended, going[~(ended | truncated)]
            if not len(going):
                break
            if len(going) + ROW_MULTIPLE <= 0.7 * len(rows):  # enough have ended to repay dropping them
                kept, going = self._padded(going), np.arange(len(going))
                rows, named, memory = tree_map(lambda each, kept=kept: each[kept], (rows, named, memory))
        last = EpisodeState(observations, (), rewards.astype(np.float32), steps, terminated)  # type: ignore[arg-type]
        return self._judge(tree_map(lambda each: torch.from_numpy(each[self._padded(np.arange(count))]), last))[:count]

    def _changes(self, words: Tensor, seeds: Tensor, step: int) -> tuple[Changes, Tensor]:
        """The last arguments of `Agent.act`."""
        return Changes.of(self.agent.layout, words), self.agent.noise(seeds, step)[..., self.world.step_noise :]

    def episode(self, weights: np.ndarray, key: int, changes: np.ndarray = NO_WORDS) -> Iterator[EpisodeState]:
        seed = int(draw_episodes(np.array([key], np.uint64), 0, Purpose.ASSESSMENT, 1, 0).keys[0, 0])
        viewer = self.world.recipe.pool.get("viewer", self.world.recipe.make_viewer)
        batch, lane = SingleEnvironments(self.world, viewer), np.zeros(1, np.int64)
        named = unflatten(self.agent.controller, torch.from_numpy(weights))

        def state_of(observations: np.ndarray, memory: object, rewards: float, steps: int, ended: bool) -> EpisodeState:
            state = torch.from_numpy(observations[0])
            vars(state)["picture"] = picture_of(viewer)  # it cannot be drawn later
            total_reward = torch.tensor(rewards, dtype=torch.float32)
            return EpisodeState(state, memory, total_reward, torch.tensor(steps), torch.tensor(ended))

        rewards = 0.0  # float32 would drift over a long episode
        current = state_of(batch.reset([seed]), self.agent.initial_memory(named), rewards, 0, False)
        yield current
        for step in range(1, self.world.step_limit + 1):
            with torch.no_grad():
                changed = self._changes(torch.from_numpy(changes), torch.tensor(seed), step)
                action, memory = self.agent.act(named, current.state, current.memory, *changed)
            observations, reward, terminated, truncated = batch.step(lane, action.numpy()[None])
            rewards += float(reward[0])
            current = state_of(observations, memory, rewards, step, bool(terminated[0]))
            yield current
            if terminated[0] or truncated[0]:
                return

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._singly else np.pad(rows, (0, -len(rows) % ROW_MULTIPLE), "edge")
