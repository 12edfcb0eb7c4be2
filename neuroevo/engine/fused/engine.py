"""The engine that plays episodes in compiled code."""

import copy
import itertools
import time
from collections import deque

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from neuroevo.core import threads
from neuroevo.core.errors import NeuroevoError
from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Agent
from neuroevo.engine.base import Engine
from neuroevo.engine.fused.machine_code import SMALL_PROGRAM_SLOTS, machine_code
from neuroevo.engine.fused.phases import is_same_program, trace_agent
from neuroevo.engine.fused.program import UntraceableError
from neuroevo.engine.fused.scheduler import play_episodes
from neuroevo.engine.hidden.snapshot import Snapshot
from neuroevo.engine.noise import Draws, draw_episodes
from neuroevo.genomes.codecs import Quantised, Real

SECONDS_WORTH_SHARING = 300e-6
MOST_TOGETHER, FULL_ENOUGH, ROUNDS = 5, 0.8, 4
"""A lane plays up to so many episodes of a genome at once, if they keep it this busy and all lanes get a few turns."""

CHECKED_EPISODES, CHECKED_STEPS = 5, 3
NO_STATES = np.empty((0, 0), np.int32)

_checked: set[int] = set()


class FusedEngine(Engine):
    """Raises `UntraceableError`, or whatever the code did while it was traced, if the agent cannot be compiled."""

    name = "fused"
    threaded = True

    def __init__(self, agent: Agent, codec: Quantised | Real, trials: int = 1) -> None:
        """`trials` is how many episodes a genome will mostly play."""
        super().__init__(agent, codec)
        self._program, slots = trace_agent(agent, codec)
        most = MOST_TOGETHER if self._program.slots > SMALL_PROGRAM_SLOTS else 1  # only loads of weights are saved
        self._together = max(count for count in range(1, most + 1) if trials % count == 0)
        self._plans, self._seconds_a_job, self._fullness = {}, 0.0, 1.0
        for together in {1, self._together}:
            code = machine_code(self._program, together)
            functions = [code.addresses[name] for name in ("start", "step", "judge")]
            self._width, self._plans[together] = code.width, np.array([*functions, code.width, together, *slots])
        self._bound = (
            np.array(self._program.constants, np.int32),
            np.array([table.ctypes.data for table in self._program.tables], np.int64),
        )
        if (address := int(self._plans[1][0])) not in _checked:
            self._check_against_torch()
            _checked.add(address)
        self._as_traced = Snapshot(agent.reach) if agent.reach.code else None

    def outdated_by(self) -> str | None:
        if self._as_traced is None:
            return None
        now = Snapshot(self.agent.reach)
        changes = now.changes_since(self._as_traced, that_are_read=True)
        if changes and not is_same_program(self._program, trace_agent(self.agent, self.codec)[0]):
            return f"`{changes[0].name}` at {self.agent.reach.line_of(changes[0].name)}"
        self._as_traced = now  # a cache, perhaps, that another task has added to
        return None

    def fill_episode_scores(
        self, genomes: np.ndarray, draws: Draws, episode_scores: np.ndarray, last_states: np.ndarray = NO_STATES
    ) -> None:
        words, began = episode_scores.view(np.int32).reshape(4, -1), time.perf_counter()
        jobs, episodes = words.shape[1], draws.keys.shape[1]
        may_share = (
            self._together > 1 and episodes % self._together == 0 and jobs >= ROUNDS * self._width * self._together
        )
        together = self._together if may_share and self._fullness >= FULL_ENOUGH else 1
        arrays = (
            self._plans[together],
            *self._bound,
            genomes.view(np.uint8),
            draws.starts.view(np.int32),
            draws.keys,
            words,
            last_states,
        )

        def play(span: tuple[int, int]) -> None:
            if play_episodes(*arrays, *span):
                raise NeuroevoError(
                    "an episode used an index out of range, divided an integer by zero or needed an integer of more "
                    "than 32 bits; mend the world or the network, or set engine=torch, which has 64 bits and says where"
                )

        turns = jobs // together
        parts = (
            min(threads.allowed(), turns // self._width) if jobs * self._seconds_a_job > SECONDS_WORTH_SHARING else 1
        )
        if parts > 1:  # a lone block with much to do: its population is what can be shared
            threads.share(play, list(itertools.pairwise(turns * part // parts * together for part in range(parts + 1))))
        else:
            play((0, jobs))
        self._seconds_a_job = (time.perf_counter() - began) * max(parts, 1) / max(jobs, 1)
        if may_share:  # either way gives the same bits, so the choice may follow the last call
            steps = np.ascontiguousarray(episode_scores[2].reshape(-1, self._together).T)
            self._fullness = steps.mean() / steps.max(axis=0).mean()

    def endings(self, genomes: np.ndarray, draws: Draws) -> np.ndarray:
        """float64 (jobs, words): the leaves of each episode's last `EpisodeState`, flattened, and then its scores."""
        unchanged = np.zeros(sum(self.agent.layout.values()), np.float32)
        first = next(self.episode(np.zeros(self.agent.genes, np.float32), 0, unchanged))
        is_float = np.concatenate([np.full(leaf.numel(), leaf.is_floating_point()) for leaf in tree_leaves(first)])
        episode_scores = np.empty((4, *genomes.shape[:2], draws.keys.shape[1]), np.float32)
        words = np.empty((len(is_float), episode_scores[0].size), np.int32)
        self.fill_episode_scores(genomes, draws, episode_scores, words)
        with np.errstate(invalid="ignore"):
            return np.c_[np.where(is_float, words.T.view(np.float32), words.T), episode_scores.reshape(4, -1).T]

    def _check_against_torch(self) -> None:
        """The last defence against a value that was baked in unseen. A minority may differ, at a threshold."""
        short = copy.copy(self)
        constants, tables = self._bound
        steps = min(CHECKED_STEPS, self.agent.world.step_limit)
        short._bound = np.array([steps, *constants[1:]], np.int32), tables
        scale = min(1.0, 4 / self.agent.genes**0.25)  # keeps a wide layer from magnifying rounding
        weights = np.random.default_rng(0).uniform(-scale, scale, (CHECKED_EPISODES, 1, self.agent.genes))
        genomes = self.codec.encode(weights)
        draws = draw_episodes(run_keys(0, CHECKED_EPISODES), 0, Purpose.EPISODES, 1, self.agent.start_size)
        agreed = 0
        for run, fused in enumerate(short.endings(genomes, draws)):
            inputs = torch.from_numpy(self.codec.decode(genomes[run, 0])), torch.from_numpy(draws.starts[run, 0])
            episode = itertools.islice(self.agent.episode(*inputs, int(draws.keys[run, 0])), steps + 1)
            last = deque(episode, maxlen=1)[0]
            eager = np.concatenate([x.double().numpy().ravel() for x in tree_leaves((last, self.agent.judge(last)))])
            agreed += np.allclose(fused, eager, rtol=1e-2, atol=1e-3, equal_nan=True)
        if agreed < CHECKED_EPISODES - 1:
            raise UntraceableError("this code: its compiled episodes differ from torch's")
