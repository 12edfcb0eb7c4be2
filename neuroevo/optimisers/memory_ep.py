"""Memory-based evolutionary programming (Beigi et al., section 2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import part, probability, setting, whole
from neuroevo.core.streams import Purpose, below, open_stream
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Metrics, Space, State, mean_weights
from neuroevo.optimisers.operators.archive import Archive, keep_survivors, with_recalled
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import MAX_POPULATION, ranking


@dataclass(frozen=True, kw_only=True)
class MemoryEP:
    """Each parent has one mutant. All meet `tournament_size` random rivals, and the half with most wins survives.

    The parents are scored again beside their mutants. Generation 0 scores them beside what the archive gives back.
    """

    population: int = setting(100, whole(2, MAX_POPULATION // 64))
    tournament_size: int = setting(10, whole(1, 10_000))
    mutation: float = setting(1 / 46, probability)  # one of the 46 states of Sutton's maze
    memory: Archive = part(Archive)

    needs_numbers, inherits, threaded = False, True, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        mutation = Mutation("per_gene", self.mutation)
        return self.memory.begin(carried, lambda: mutation.first_population(space, keys, self.population))

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        if generation.number == 0:
            others = self.memory.recalled(state["archive"], generation.keys, self.population)
        else:
            others = state["genomes"].copy()
            Mutation("per_gene", self.mutation).apply(others, generation)
        return np.concatenate([state["genomes"], others], axis=1)

    def tell(self, state: State, generation: Generation, scores: Scores) -> Metrics:
        if generation.number == 0:
            return keep_survivors(state, scores, with_recalled(scores.fitness, self.population, generation))
        losses = np.zeros(scores.fitness.shape, np.int16)
        _count_losses(self.tournament_size, generation.keys, generation.number, losses)
        ranks = losses.argsort(axis=1, kind="stable")[:, : self.population]  # of equal records, the fitter
        return keep_survivors(state, scores, np.take_along_axis(ranking(scores.fitness, generation), ranks, axis=1))

    def centre(self, space: Space, state: State) -> np.ndarray:
        return mean_weights(space, state["genomes"])

    def run_bytes(self, space: Space) -> tuple[int, int]:
        scored = 2 * self.population
        return (2 * scored + self.memory.archive) * space.genes * np.dtype(space.codec.dtype).itemsize, scored

    def settled(self, space: Space) -> Self:
        return self


@kernel
def _count_losses(bouts: int, keys: np.ndarray, generation: int, losses: np.ndarray) -> None:
    """`losses` is (runs, ranks). A bout is lost to any rival of a better rank, so the best always survives."""
    for run in range(len(keys)):
        stream = open_stream(keys[run], generation, Purpose.SELECTION, 0)
        for rank in range(losses.shape[1]):
            for _ in range(bouts):
                losses[run, rank] += below(stream, losses.shape[1]) < rank
