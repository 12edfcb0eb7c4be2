"""Memory-based evolutionary programming (Beigi et al., section 2)."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import suited, whole
from neuroevo.core.streams import Purpose, below, open_stream
from neuroevo.evolution.selection import ranking
from neuroevo.evolution.survival import SurvivalMethod
from neuroevo.methods.base import Block


@dataclass(frozen=True, kw_only=True)
class MemoryEP(SurvivalMethod):
    """Each parent has one mutant. All meet `tournament_size` random rivals, and the half with most wins survives."""

    tournament_size: int = suited(10, whole(1, 10_000))

    name = "memory_ep"
    defaults = {"trials": 5}

    @property
    def offspring_count(self) -> int:
        return self.population

    def offspring(self, block: Block, generation: int) -> np.ndarray:
        return block.state["genomes"].copy()

    def survivors(self, fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
        losses = np.zeros(fitness.shape, np.int16)
        _count_losses(self.tournament_size, keys, generation, losses)
        ranks = losses.argsort(axis=1, kind="stable")[:, : self.population]  # of equal records, the fitter
        return np.take_along_axis(ranking(fitness, keys, generation), ranks, axis=1)


@kernel
def _count_losses(bouts: int, keys: np.ndarray, generation: int, losses: np.ndarray) -> None:
    """`losses` is (runs, ranks). A bout is lost to any rival of a better rank, so the best always survives."""
    for run in range(len(keys)):
        stream = open_stream(keys[run], generation, Purpose.SELECTION, 0)
        for rank in range(losses.shape[1]):
            for _ in range(bouts):
                losses[run, rank] += below(stream, losses.shape[1]) < rank
