"""What GARL and memory-based evolution share: parents compete with their offspring, and an archive may help."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from neuroevo.core.settings import probability, suited, whole
from neuroevo.engine.base import Scores
from neuroevo.evolution.archive import Archiving
from neuroevo.evolution.breeding import MAX_POPULATION
from neuroevo.evolution.mutation import mutate, random_genomes
from neuroevo.evolution.policy_scores import PolicyMethod, action_codec
from neuroevo.evolution.selection import ranking
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.population import no_champions
from neuroevo.methods.tables import table_of


@dataclass(frozen=True, kw_only=True)
class SurvivalMethod(Archiving, PolicyMethod):
    """Each generation scores the parents again, beside their offspring, and keeps `population` of them all."""

    population: int = suited(100, whole(2, MAX_POPULATION // 64))
    mutation: float = suited(1 / 46, probability)  # one of the 46 states of Sutton's maze

    @property
    @abstractmethod
    def offspring_count(self) -> int: ...

    @abstractmethod
    def offspring(self, block: Block, generation: int) -> np.ndarray:
        """(runs, offspring_count, states), before mutation."""

    @abstractmethod
    def survivors(self, fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
        """Indices (runs, population) into `fitness`, which has the parents first and then their offspring."""

    def run_bytes(self, task: Task) -> int:
        contenders = self.population + self.offspring_count
        return (2 * contenders + self.archive) * table_of(task).states + self.scoring_bytes(task, contenders)

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        if carried:
            genomes, archive = carried["genomes"], self.archived(carried["archive"], carried["champion"])
        else:
            genomes = random_genomes(action_codec(task), keys, self.population, table_of(task).states)
            archive = genomes[:, :0].copy()
        return {"genomes": genomes, "archive": archive, **no_champions(genomes[:, 0])}

    def ask(self, block: Block, generation: int) -> np.ndarray:
        """Generation 0 breeds nothing: it scores the population on the new task, with what the archive gives back."""
        if generation == 0:
            others = self.recalled(block.state["archive"], block.keys, self.population)
        else:
            others, codec = self.offspring(block, generation), action_codec(block.task)
            draws = {"keys": block.keys, "generation": generation}
            mutate(others, codec, kind="per_gene", rate=self.mutation, sigma=0.0, spared=0, **draws)  # type: ignore[arg-type]
        return np.concatenate([block.state["genomes"], others], axis=1)

    def evaluate(self, block: Block, genomes: np.ndarray, generation: int) -> Scores:
        """Selects too, since the survivors' steps are recorded and `tell` is given only fitness."""
        scores = super().evaluate(block, genomes, generation)
        select = self.survivors if generation else self._with_recalled
        kept = np.arange(len(genomes))[:, None], select(scores.fitness, block.keys, generation)
        block.state["genomes"][...] = genomes[kept]
        block.curves["selected_steps"][:, generation] = scores.steps[kept].mean(axis=1, dtype=np.float64)
        return scores

    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None:
        """`evaluate` has already put the survivors in place."""

    def _with_recalled(self, fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
        """The recalled genomes replace the worst."""
        kept = ranking(np.ascontiguousarray(fitness[:, : self.population]), keys, generation)
        recalled = np.arange(self.population, fitness.shape[1])
        kept[:, self.population - len(recalled) :] = recalled
        return kept


def ranks(fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
    """Each genome's place in its run, 0 for the best. Ties fall at random, and NaN comes last."""
    places = np.empty(fitness.shape, np.int64)
    np.put_along_axis(places, ranking(fitness, keys, generation), np.arange(fitness.shape[1]), axis=1)
    return places
