"""Beigi et al.'s memory-based evolution, for networks and for tasks that change without warning.

Their archive takes a genome when it is told that a task has ended. This one is never told: it takes the best genome
at intervals, and some of what it holds competes in every generation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import positive, probability, setting, unless_zero, whole
from neuroevo.core.streams import Purpose, uniforms
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Space, State, mean_weights
from neuroevo.optimisers.operators.gaussian import check_real, mutants
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import MAX_POPULATION, ranking

MAX_ARCHIVE = 2000  # a full one compares every pair


@dataclass(frozen=True, kw_only=True)
class MemoryGA:
    """Its state is the parents' `genomes`, best first, its `age`, and a `memory` whose first `stored` are in use."""

    population: int = setting(100, whole(4, MAX_POPULATION))
    parents: float = setting(0.25, probability)
    archive: int = setting(200, whole(0, MAX_ARCHIVE))
    recalled: float = setting(0.125, probability, unless_zero("archive"))
    store_every: int = setting(25, whole(1), unless_zero("archive"))
    min_sigma: float = setting(0.01, positive)
    max_sigma: float = setting(1.0, positive)

    needs_numbers, inherits, threaded = True, True, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        """It makes no use of a task signal."""
        if carried:
            return {name: carried[name] for name in ("genomes", "memory", "stored", "age")}
        genomes = Mutation("gaussian", 1.0, self.min_sigma).first_population(space, keys, self._count(self.parents))
        memory = np.zeros((len(keys), self.archive, space.genes), np.float32)
        return {"genomes": genomes, "memory": memory} | {x: np.zeros(len(keys), np.int64) for x in ("stored", "age")}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        """The parents, the recalled genomes and then children, which fill the places that the archive cannot."""
        runs, parents = state["genomes"].shape[:2]
        keys, number, children = generation.keys, generation.number, self.population - parents
        chosen, sigmas = np.empty((runs, self.population), np.int64), np.zeros((runs, self.population))
        chosen[:, :parents] = np.arange(parents)
        chosen[:, parents:] = parents * uniforms(keys, number, Purpose.SELECTION, children)
        scale = uniforms(keys, number, Purpose.SAMPLING, children)
        sigmas[:, parents:] = self.min_sigma * (self.max_sigma / self.min_sigma) ** scale
        genomes = mutants(state["genomes"], chosen, sigmas, generation)
        run, place, entry = self._recall(state)
        genomes[run, parents + place] = state["memory"][run, entry]
        return genomes

    def _recall(self, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each genome that is recalled: its run, its place and its entry. Entries take turns."""
        room = self._count(self.recalled)
        run, place = np.nonzero(np.arange(room) < state["stored"][:, None])
        return run, place, (state["age"][run] * room + place) % state["stored"][run]

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        """Ties fall at random, so that the parents spread; but the first place goes to the longest proven."""
        runs, parents = state["genomes"].shape[:2]
        order, rows = ranking(scores.fitness, generation), np.arange(runs)
        best = (scores.fitness == scores.fitness[rows, order[:, 0], None]).argmax(axis=1)
        order[rows, (order == best[:, None]).argmax(axis=1)] = order[:, 0]
        order[:, 0] = best
        state["genomes"][...] = scores.genomes[rows[:, None], order[:, :parents]]
        state["age"] += 1
        for run in np.flatnonzero(state["age"] % self.store_every == 0) if self.archive else ():
            state["stored"][run] = store(state["memory"][run], state["stored"][run], state["genomes"][run, 0])

    def centre(self, space: Space, state: State) -> np.ndarray:
        return mean_weights(space, state["genomes"])

    def _count(self, share: float) -> int:
        return max(1, int(share * self.population + 1e-9))

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return 4 * (self.population + self._count(self.parents) + self.archive) * space.genes, self.population

    def settled(self, space: Space) -> Self:
        check_real(space, "memory_ga")
        if self.min_sigma > self.max_sigma:
            raise SettingError(f"method.min_sigma is above method.max_sigma; got {self.min_sigma} and {self.max_sigma}")
        if self.archive and not self.recalled:
            raise SettingError("with method.recalled=0 nothing would come back from the archive; set method.archive=0")
        if self._count(self.parents) + self._count(self.recalled) * bool(self.archive) >= self.population:
            raise SettingError("the population has no room for children; lower method.parents or method.recalled")
        return self


def store(memory: np.ndarray, stored: int, genome: np.ndarray) -> int:
    """Adds a genome to one run's `memory` (archive, genes), oldest first, and returns how many it then holds.

    One that it has already is not added. A full memory gives up the older of its two most similar genomes, the new one
    included, so a long task crowds out its own earlier solutions before those of other tasks.
    """
    if (memory[:stored] == genome).all(axis=1).any():
        return stored
    if stored == len(memory):
        from scipy.spatial.distance import pdist

        distances = pdist(np.vstack([memory, genome]), "sqeuclidean")
        older = np.triu_indices(stored + 1, k=1)[0][distances.argmin()]
        memory[older:-1], stored = memory[older + 1 :], stored - 1
    memory[stored] = genome
    return stored + 1
