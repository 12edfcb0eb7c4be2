"""What every engine takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from neuroevo.core.streams import Purpose
from neuroevo.engine.agent import Agent, EpisodeState
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.noise import Draws
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import check_length

NO_WORDS = np.empty(0, np.float32)


class Scores(NamedTuple):
    """The first five are C-contiguous (runs, population); the first four, float32 means over a genome's episodes."""

    fitness: np.ndarray
    total_reward: np.ndarray
    steps: np.ndarray
    solved: np.ndarray
    env_steps: np.ndarray  # all the steps that scoring the genome took; float64 where float32 could miscount
    genomes: np.ndarray  # (runs, population, genes), as any learning has left them

    @staticmethod
    def of_episodes(episode_scores: np.ndarray, genomes: np.ndarray) -> Scores:
        """From float32 (4, runs, population, episodes): fitness, total reward, steps and solved."""
        if episode_scores.shape[-1] == 1:
            means = episode_scores[..., 0]
            return Scores(means[0], means[1], means[2], means[3], means[2], genomes)
        # Much faster than sum() on a short last axis.
        totals = np.einsum("...e->...", episode_scores.astype(np.float64))
        means = (totals / episode_scores.shape[-1]).astype(np.float32)
        return Scores(means[0], means[1], means[2], means[3], totals[2], genomes)


class Engine(ABC):
    name: str
    threaded = False
    """Whether several threads may call `play` at once."""

    def __init__(self, agent: Agent, codec: Quantised | Real) -> None:
        self.agent, self.codec = agent, codec

    def play(self, genomes: np.ndarray, draws: Draws) -> Scores:
        """Score `genomes` (runs, population, genes), each on all of its run's episodes."""
        check_length(genomes.shape[2], self.agent.genes)
        episode_scores = np.empty((4, *genomes.shape[:2], draws.keys.shape[1]), np.float32)
        self.fill_episode_scores(np.ascontiguousarray(genomes, self.codec.dtype), draws, episode_scores)
        return Scores.of_episodes(episode_scores, genomes)

    def episode(self, weights: np.ndarray, key: int, changes: np.ndarray = NO_WORDS) -> Iterator[EpisodeState]:
        """Each state of one episode of the float32 `weights` (genes,), for watching. `key` picks its noise."""
        draws = self.agent.draws(np.array([key], np.uint64), 0, Purpose.ASSESSMENT, 1, changes[None])
        noise_key = int(draws.keys[0, 0])
        with seeded(self.agent.hidden.generators, noise_key):
            yield from self.agent.episode(torch.from_numpy(weights), torch.from_numpy(draws.starts[0, 0]), noise_key)

    def outdated_by(self) -> str | None:
        """A variable that was compiled in and has since been changed from outside, with the line that reads it."""
        return None

    @abstractmethod
    def fill_episode_scores(self, genomes: np.ndarray, draws: Draws, episode_scores: np.ndarray) -> None:
        """Write each episode's `Agent.judge` to `episode_scores` (4, runs, population, episodes)."""
