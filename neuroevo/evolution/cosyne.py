"""EvoTorch's cooperative synapse neuroevolution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, positive, probability, suited, whole
from neuroevo.evolution.breeding import MAX_POPULATION, Breeding
from neuroevo.evolution.mutation import random_genomes
from neuroevo.evolution.searching import SearcherMethod, is_lost, nan_last, remember, retreat, usual_step_size
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.population import no_champions

if TYPE_CHECKING:
    from neuroevo.evolution.searchers import Searcher


@dataclass(frozen=True, kw_only=True)
class CoSyNE(SearcherMethod):
    """Generation 0 scores the population. Each later one scores it, permuted, and half as many children."""

    population: int = suited(100, whole(8, MAX_POPULATION))  # a quarter of it breeds
    tournament_size: int = suited(4, whole(1, 1000))
    mutation: float = suited(0.3, probability)
    step_size: float | None = suited(None, positive)
    permute_all: bool = suited(False, flag)

    name = "cosyne"
    defaults = {"kind": "real", "mutation": 0.3}  # a world's own rate is meant for the GA, and may be for bits

    def check(self, task: Task) -> None:
        super().check(task)
        if self.weight_count(task) < 2:
            raise SettingError("method=cosyne cuts genomes in two, so it needs two weights or more; use method=snes")

    def run_bytes(self, task: Task) -> int:
        return 10 * self.population * (self.weight_count(task) + 1)

    def make_searcher(self, task: Task) -> Searcher:
        from neuroevo.evolution.searchers import Synapses

        return Synapses(
            self.weight_count(task),
            popsize=self.population,
            tournament_size=self.tournament_size,
            mutation_stdev=self.step_size or usual_step_size(task),
            mutation_probability=self.mutation,
            permute_all=self.permute_all,
        )

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        genomes = carried["genomes"] if carried else self._first_population(task, keys)
        fitness = np.full(genomes.shape[:2], np.nan, np.float32)
        lost = np.full(len(keys), carried is not None)
        return {"genomes": genomes, "fitness": fitness, "lost": lost, **no_champions(genomes[:, 0])}

    def _first_population(self, task: Task, keys: np.ndarray) -> np.ndarray:
        if task.start is None:
            return random_genomes(task.codec, keys, self.population, self.weight_count(task))
        sigma = self.step_size or usual_step_size(task)
        breeding = Breeding(population=self.population, mutation=self.mutation, sigma=sigma)
        return breeding.mutants_of(task.codec, task.start, keys)

    def ask(self, block: Block, generation: int) -> np.ndarray:
        return super().ask(block, generation) if generation else block.state["genomes"]

    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None:
        if generation:
            return super().tell(block, genomes, fitness, generation)
        block.state["fitness"][...] = nan_last(fitness)

    def learn(self, block: Block, run: int, note: Any, fitness: torch.Tensor) -> None:
        remember(block.state, run, self.searcher(block.task).tell({}, note, fitness))
        if is_lost(block.state, run, fitness):
            retreat(block.state["genomes"][run], block.task)
