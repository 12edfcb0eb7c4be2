"""The genetic algorithm as a method."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from neuroevo.evolution.breeding import Breeding
from neuroevo.evolution.mutation import random_genomes
from neuroevo.genomes.codecs import Codec
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.networks import NetworkMethod
from neuroevo.methods.population import PopulationMethod, no_champions


@dataclass(frozen=True, kw_only=True)
class GeneticMethod(Breeding, PopulationMethod):
    """The GA over any genome. A subclass says how long a genome is and how it is scored."""

    @abstractmethod
    def genes(self, task: Task) -> int: ...

    def codec(self, task: Task) -> Codec:
        return task.codec

    def check(self, task: Task) -> None:
        self.check_operators(self.codec(task))

    def threaded(self, task: Task) -> bool:
        return not self.has_own_operators and super().threaded(task)  # they share torch's generator

    def run_bytes(self, task: Task) -> int:
        return self.population * (self.genes(task) * np.dtype(self.codec(task).dtype).itemsize + 4)

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        """Only genomes are carried, never their scores: generation 0 scores them on the new task."""
        if carried:
            genomes = carried["genomes"]
        elif task.start is not None:
            genomes = self.mutants_of(self.codec(task), task.start, keys)
        else:
            genomes = random_genomes(self.codec(task), keys, self.population, self.genes(task))
        fitness = np.full(genomes.shape[:2], np.nan, np.float32)
        return {"genomes": genomes, "fitness": fitness, **no_champions(genomes[:, 0])}

    def ask(self, block: Block, generation: int) -> np.ndarray:
        genomes, fitness = block.state["genomes"], block.state["fitness"]
        return self.breed(self.codec(block.task), genomes, fitness, block.keys, generation) if generation else genomes

    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None:
        block.state["genomes"][...], block.state["fitness"][...] = genomes, fitness


@dataclass(frozen=True, kw_only=True)
class GA(GeneticMethod, NetworkMethod):
    """Kassahun & Sommer, chapter 4: the GA over a network's weights."""

    name = "ga"

    def genes(self, task: Task) -> int:
        return self.weight_count(task)
