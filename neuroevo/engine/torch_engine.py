"""The engine that runs anything, on any device, and is the oracle for the fused one."""

import copy
import functools
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map, tree_map_only

from neuroevo.core.errors import say_once
from neuroevo.core.world import World
from neuroevo.engine.agent import Agent, EpisodeState
from neuroevo.engine.base import Engine
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.hidden.snapshot import generators_in
from neuroevo.engine.noise import Draws
from neuroevo.engine.parameters.copies import copied
from neuroevo.engine.states import choose
from neuroevo.engine.vmap import mapped
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import unflatten

ROW_MULTIPLE = 64
"""torch rounds the tail of a tensor differently from its vectorised bulk. Padding to this many rows leaves no tail, so
that an episode does not depend on its place in the batch."""

WEIGHTS_AT_ONCE = 2**24


class TorchEngine(Engine):
    name = "torch"

    def __init__(self, agent: Agent, codec: Quantised | Real, device: str = "cpu") -> None:
        self.device = torch.device(device)
        super().__init__(agent if self.device.type == "cpu" else moved(agent, self.device), codec)
        if obstacle := f"the code {agent.hidden.cause}" if agent.hidden.cause else self._obstacle_to_batching():
            say_once(f"Playing one episode at a time, which is slow: {obstacle}.")
        self.batched = not obstacle

    def fill_episode_scores(self, genomes: np.ndarray, draws: Draws, episode_scores: np.ndarray) -> None:
        flat = episode_scores.reshape(4, -1)
        chunk = max(1, WEIGHTS_AT_ONCE // self.agent.genes)
        play = self._play_together if self.batched else self._play_singly
        for first in range(0, flat.shape[1], chunk):
            jobs = np.arange(first, min(first + chunk, flat.shape[1]))
            run, genome, episode = np.unravel_index(jobs, episode_scores.shape[1:])
            inputs = self.codec.decode(genomes[run, genome]), draws.starts[run, episode], draws.keys[run, episode]
            flat[:, jobs] = play(*(torch.from_numpy(each).to(self.device) for each in inputs)).T.cpu().numpy()

    def _obstacle_to_batching(self) -> str | None:
        agent, checked = self.agent, functools.partial(mapped, checked=True)
        weights = unflatten(agent.controller, torch.zeros(2, agent.genes, device=self.device))
        noise = functools.partial(torch.full, fill_value=0.5, device=self.device)
        try:
            with torch.no_grad(), self.device:
                started = checked(agent.start)(weights, noise((2, agent.start_size)))
                checked(agent.judge)(
                    checked(agent.step)(weights, started, noise((2, agent.world.step_noise + agent.seeing_noise)))
                )
        except RuntimeError as error:
            return str(error).strip().splitlines()[-1].split(". ")[0]  # TorchScript puts a traceback first
        return None

    @torch.no_grad()
    def _play_together(self, weights: Tensor, starts: Tensor, keys: Tensor) -> Tensor:
        agent = self.agent
        episode_scores = weights.new_empty((len(weights), 4))

        def advance(
            weights: dict[str, Tensor], live: EpisodeState, last: EpisodeState, noise: Tensor
        ) -> tuple[EpisodeState, EpisodeState]:
            """An ended episode idles on from before its end: a terminal state need not be one that can be stepped."""
            stepped = agent.step(weights, live, noise)
            live = choose(stepped.terminated, live._replace(memory=()), stepped._replace(memory=()))
            return live._replace(memory=stepped.memory), choose(last.terminated, last, stepped._replace(memory=()))

        with self.device:
            rows = _padded(torch.arange(len(weights)))
            named = unflatten(agent.controller, weights[rows])
            live = mapped(agent.start)(named, starts[rows])
            last = live._replace(memory=())
            for step in range(agent.world.step_limit):
                live, last = mapped(advance)(named, live, last, agent.noise(keys[rows], step))
                going = (~last.terminated).nonzero()[:, 0]
                if not len(going):
                    break
                if len(going) + ROW_MULTIPLE <= 0.7 * len(rows):  # enough have ended to repay dropping them
                    episode_scores[rows] = mapped(agent.judge)(last)
                    kept = functools.partial(torch.index_select, dim=0, index=_padded(going))
                    rows, named, live, last = tree_map(kept, (rows, named, live, last))
            episode_scores[rows] = mapped(agent.judge)(last)
        return episode_scores

    def _play_singly(self, weights: Tensor, starts: Tensor, keys: Tensor) -> Tensor:
        episode_scores, generators = [], generators_in(self.agent.reach)
        for genome, start, key in zip(weights, starts, keys.tolist(), strict=True):
            with seeded(generators, key), self.device:
                episode_scores.append(self.agent.judge(deque(self.agent.episode(genome, start, key), maxlen=1)[0]))
        return torch.stack(episode_scores)


def _padded(rows: Tensor) -> Tensor:
    return torch.cat([rows, rows[-1].expand(-len(rows) % ROW_MULTIPLE)])


def moved(agent: Agent, device: torch.device) -> Agent:
    """A copy of the agent with the controller, and the tensors among the world's attributes, on `device`."""

    def move(value: Any) -> Any:
        if not isinstance(value, World):
            return copy.deepcopy(value).to(device)
        world = copy.copy(value)
        vars(world).update(tree_map_only((Tensor, nn.Module, World), move, vars(world)))
        return world

    own_fitness = agent.fitness == agent.world.fitness
    return Agent(
        copied(agent.controller, device), move(agent.world), None if own_fitness else agent.fitness, agent.layout
    )
