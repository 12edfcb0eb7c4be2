"""The genetic algorithm (Kassahun & Sommer, Figure 2.7): select, cross over, mutate."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neuroevo.core.alias import alias_tables
from neuroevo.core.errors import SettingError
from neuroevo.core.settings import number, one_of, positive, probability, setting, unless_zero, when, whole
from neuroevo.engine.base import Scores
from neuroevo.genomes.codecs import Categorical, Quantised, Real
from neuroevo.optimisers.interface import Generation, Space, State, mean_weights
from neuroevo.optimisers.operators import own, selection
from neuroevo.optimisers.operators.crossover import CUT_POINTS, recombine
from neuroevo.optimisers.operators.mutation import MUTATIONS, Mutation

TRUNCATIONS = ("truncation", "comma", "plus")
RANKED = (*TRUNCATIONS, "tournament", "linear_ranking", "exponential_ranking")
SELECTIONS = (*RANKED, "proportional")
NATURAL_MUTATION = {Quantised: "bit_flip", Real: "gaussian", Categorical: "per_gene"}
_GAUSSIAN = when("mutation_kind", "gaussian", remedy="gaussian mutation, as on genome=real")


@dataclass(frozen=True, kw_only=True)
class GA:
    """Its state is the `genomes` (runs, population, genes) that were scored last, and their `fitness`."""

    population: int = setting(100, whole(2, selection.MAX_POPULATION))
    selection: str | own.Operator = setting("truncation", one_of(*SELECTIONS, or_function=True))
    parents: float = setting(0.2, probability, when("selection", *TRUNCATIONS))
    elites: int = setting(None, whole(0))
    tournament_size: int = setting(2, whole(1), when("selection", "tournament"))
    best_share: float = setting(2.0, number(1, 2), when("selection", "linear_ranking"))
    ranking_bias: float = setting(0.9, number(1e-6, 1 - 1e-6), when("selection", "exponential_ranking"))
    ties: str = setting("random", one_of("random", "children"), when("selection", *RANKED))
    crossover: float = setting(0.2, probability)
    crossover_kind: str | own.Operator = setting(
        "one_point", one_of(*CUT_POINTS, or_function=True), unless_zero("crossover")
    )
    mutation: float = setting(None, probability, when("mutation_kind", *MUTATIONS))
    mutation_kind: str | own.Operator = setting(None, one_of(*MUTATIONS, or_function=True))
    sigma: float = setting(0.3, positive, unless_zero("mutation"), _GAUSSIAN)

    needs_numbers, inherits = False, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        """Only genomes are carried, never their scores: generation 0 scores them on the new task."""
        genomes = carried["genomes"] if carried else self._mutation.first_population(space, keys, self.population)
        return {"genomes": genomes, "fitness": np.full(genomes.shape[:2], np.nan, np.float32)}

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        """The elites come first."""
        if generation.number == 0:
            return state["genomes"].copy()
        parents = self._select(state["fitness"], generation)
        children = recombine(state["genomes"], parents, self.crossover_kind, self.crossover, generation)
        if callable(self.crossover_kind):  # which may change an elite, though it is both of its own parents
            children[:, : self.elites] = np.take_along_axis(state["genomes"], parents[:, : self.elites, :1], axis=1)
        self._mutation.apply(children, generation, spared=self.elites)
        return children

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        state["genomes"][...], state["fitness"][...] = scores.genomes, scores.fitness

    def centre(self, space: Space, state: State) -> np.ndarray:
        """The mean of the genomes that truncation lets breed, or else of all."""
        genomes = state["genomes"]
        if self.selection in TRUNCATIONS:
            parents = selection.ranking_from(state["fitness"], self.elites)[:, : self._parent_count]
            genomes = genomes[np.arange(len(genomes))[:, None], parents]
        return mean_weights(space, genomes)

    def _select(self, fitness: np.ndarray, generation: Generation) -> np.ndarray:
        """Indices (runs, population, 2): each child's parents."""
        at_random, chances = self.ties == "random", self._chances_by_rank
        order = selection.ranking(fitness, generation) if at_random else selection.ranking_from(fitness, self.elites)
        if self.selection == "proportional":
            chances = alias_tables(selection.proportional(np.take_along_axis(fitness, order, axis=1)))
        parents = np.empty((len(fitness), self.population, 2), np.uint32)
        selection.draw_parents(
            np.ascontiguousarray(order), chances, self.elites, generation.keys, generation.number, parents
        )
        if callable(self.selection):
            own.select(self.selection, fitness, generation, parents[:, self.elites :])
        return parents

    @functools.cached_property
    def _chances_by_rank(self) -> np.ndarray:
        match self.selection:
            case "tournament":
                chances = selection.tournament(self.population, self.tournament_size)
            case "linear_ranking":
                chances = selection.linear_ranking(self.population, self.best_share)
            case "exponential_ranking":
                chances = selection.exponential_ranking(self.population, self.ranking_bias)
            case _:
                chances = selection.truncation(self.population, self._parent_count)
        return alias_tables(chances[None])

    @property
    def _parent_count(self) -> int:
        return max(1, int(self.parents * self.population + 1e-9))

    @functools.cached_property
    def _mutation(self) -> Mutation:
        return Mutation(self.mutation_kind, self.mutation, self.sigma)

    @property
    def threaded(self) -> bool:
        """The user's operators share torch's generator."""
        return not any(map(callable, (self.selection, self.crossover_kind, self.mutation_kind)))

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return self.population * (space.genes * np.dtype(space.codec.dtype).itemsize + 4), self.population

    def settled(self, space: Space) -> Self:
        """Unless it is set, mutation changes a gene in ten, and no fewer than one gene a child."""
        codec, kind = space.codec, self.mutation_kind or NATURAL_MUTATION[type(space.codec)]
        if kind in ("bit_flip", "gaussian") and kind != NATURAL_MUTATION[type(codec)]:
            genes = {Quantised: "strings of bits", Real: "real numbers", Categorical: "actions"}[type(codec)]
            other = "" if isinstance(codec, Categorical) else f", or genome={'bits' if kind == 'bit_flip' else 'real'}"
            raise SettingError(f"method.mutation_kind={kind} cannot change genes that are {genes}; use per_gene{other}")
        sites = codec.bits if isinstance(codec, Quantised) and kind == "bit_flip" else 1
        rate = max(0.1, min(1 / space.genes, 0.5)) / sites if self.mutation is None else self.mutation
        return replace(self, elites=self._settled_elites(), mutation=rate, mutation_kind=kind)

    def _settled_elites(self) -> int:
        """(mu, lambda) keeps no parent and (mu + lambda) all of them, to be scored again beside their children."""
        elites = 1 if self.elites is None else self.elites
        if self.selection in ("comma", "plus"):
            elites = self._parent_count if self.selection == "plus" else 0
        if self.elites not in (None, elites):
            raise SettingError(f"method.selection={self.selection} fixes the elites; use truncation with method.elites")
        if elites >= self.population:
            raise SettingError(
                f"all {self.population} genomes would be kept unchanged; lower method.elites or method.parents"
            )
        return elites
