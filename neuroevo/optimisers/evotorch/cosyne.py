"""EvoTorch's cooperative synapse neuroevolution."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, positive, probability, setting, unless_zero, whole
from neuroevo.engine.base import Scores
from neuroevo.optimisers.evotorch import searching
from neuroevo.optimisers.interface import Generation, Space, State, mean_weights
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import MAX_POPULATION

if TYPE_CHECKING:
    from neuroevo.optimisers.evotorch.searchers import Synapses


@dataclass(frozen=True, kw_only=True)
class CoSyNE:
    """Generation 0 scores the population. Each later one scores it, permuted, and half as many children."""

    population: int = setting(100, whole(8, MAX_POPULATION))  # a quarter of it breeds
    tournament_size: int = setting(4, whole(1, 1000))
    mutation: float = setting(0.3, probability)
    step_size: float = setting(None, positive, unless_zero("mutation"))
    permute_all: bool = setting(False, flag)

    needs_numbers, inherits, threaded = True, True, False

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        mutation = Mutation("gaussian", self.mutation, self.step_size)
        genomes = carried["genomes"] if carried else mutation.first_population(space, keys, self.population)
        fitness = np.full(genomes.shape[:2], np.nan, np.float32)
        return {"genomes": genomes, "fitness": fitness, "lost": np.full(len(keys), carried is not None)}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        if generation.number == 0:
            return state["genomes"].copy()
        return searching.ask_each_run(self._searcher(generation.space.genes), state, generation)

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        fitness = searching.nan_last(scores.fitness)
        if generation.number == 0:
            state["genomes"][...], state["fitness"][...] = scores.genomes, fitness
            return
        for run, of_run in enumerate(torch.from_numpy(fitness)):
            best = of_run.argsort(descending=True)[: self.population].numpy()
            state["genomes"][run], state["fitness"][run] = scores.genomes[run, best], fitness[run, best]
            if searching.is_lost(state, run, of_run):
                searching.retreat(state["genomes"][run], generation.space)

    @functools.cached_property
    def _searcher(self) -> Callable[[int], Synapses]:
        from neuroevo.optimisers.evotorch.searchers import Synapses

        sizes = {"popsize": self.population, "tournament_size": self.tournament_size}
        mutation: dict[str, Any] = {"mutation_stdev": self.step_size, "mutation_probability": self.mutation}
        return functools.cache(functools.partial(Synapses, **sizes, **mutation, permute_all=self.permute_all))

    def centre(self, space: Space, state: State) -> np.ndarray:
        return mean_weights(space, state["genomes"])

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return 10 * self.population * (space.genes + 1), 3 * self.population // 2

    def settled(self, space: Space) -> Self:
        usual_step_size = searching.usual_step_size(space)
        if space.genes < 2:
            raise SettingError("method=cosyne cuts genomes in two, so it needs two weights or more; use method=snes")
        return replace(self, step_size=self.step_size or usual_step_size)
