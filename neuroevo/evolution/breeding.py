"""One generation of the genetic algorithm (Kassahun & Sommer, Figure 2.7): select, cross over, mutate."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo.core.alias import alias_tables
from neuroevo.core.errors import SettingError
from neuroevo.core.settings import number, one_of, positive, probability, suited, whole
from neuroevo.evolution import own_operators, selection
from neuroevo.evolution.crossover import CUT_POINTS, recombine
from neuroevo.evolution.mutation import MUTATIONS, mutate
from neuroevo.genomes.codecs import Categorical, Codec, Quantised, Real

SELECTIONS = ("truncation", "comma", "plus", "tournament", "linear_ranking", "exponential_ranking", "proportional")
MAX_POPULATION = 2**22  # `selection.ranking` packs an index and random bits into 32
NATURAL_MUTATION = {Quantised: "bit_flip", Real: "gaussian", Categorical: "per_gene"}


@dataclass(frozen=True, kw_only=True)
class Breeding:
    """The settings of the genetic operators. conf/method/ga.yaml says what each means."""

    population: int = suited(100, whole(2, MAX_POPULATION))
    selection: Any = suited("truncation", one_of(*SELECTIONS, or_function=True))
    parents: float = suited(0.2, probability)
    elites: int | None = suited(None, whole(0))
    tournament_size: int = suited(2, whole(1))
    best_share: float = suited(2.0, number(1, 2))
    ranking_bias: float = suited(0.9, number(1e-6, 1 - 1e-6))
    crossover: float = suited(0.2, probability)
    crossover_kind: Any = suited("one_point", one_of(*CUT_POINTS, or_function=True))
    mutation: float | None = suited(None, probability)
    mutation_kind: Any = suited(None, one_of(*MUTATIONS, or_function=True))
    sigma: float = suited(0.3, positive)

    @functools.cached_property
    def parent_count(self) -> int:
        return max(1, int(self.parents * self.population + 1e-9))

    @functools.cached_property
    def elite_count(self) -> int:
        """(mu, lambda) keeps no parent and (mu + lambda) all of them, to be scored again beside their children."""
        if self.selection in ("comma", "plus"):
            return self.parent_count if self.selection == "plus" else 0
        return 1 if self.elites is None else self.elites

    @property
    def has_own_operators(self) -> bool:
        return any(map(callable, (self.selection, self.crossover_kind, self.mutation_kind)))

    def check_operators(self, codec: Codec) -> None:
        if self.selection in ("comma", "plus") and self.elites not in (None, self.elite_count):
            raise SettingError(f"method.selection={self.selection} fixes the elites; use truncation with method.elites")
        if self.elite_count >= self.population:
            raise SettingError(
                f"all {self.population} genomes would be kept unchanged; lower method.elites or method.parents"
            )
        needs = {"bit_flip": (Quantised, "genome=bits"), "gaussian": (Real, "genome=real")}.get(self.mutation_kind)
        if needs and not isinstance(codec, needs[0]):
            genes = {Quantised: "strings of bits", Real: "real numbers", Categorical: "actions"}[type(codec)]
            remedy = "use per_gene" if isinstance(codec, Categorical) else f"use per_gene, or {needs[1]}"
            raise SettingError(
                f"method.mutation_kind={self.mutation_kind} cannot change genes that are {genes}; {remedy}"
            )

    def mutation_rate(self, codec: Codec, genes: int) -> float:
        """Unless it is set, the rate that changes a gene in ten, and no fewer than one gene a child."""
        if self.mutation is not None:
            return self.mutation
        flips_bits = isinstance(codec, Quantised) and self.mutation_kind in (None, "bit_flip")
        return max(0.1, min(1 / genes, 0.5)) / (codec.bits if flips_bits else 1)  # type: ignore[union-attr]

    def breed(
        self, codec: Codec, genomes: np.ndarray, fitness: np.ndarray, keys: np.ndarray, generation: int
    ) -> np.ndarray:
        """The next population (runs, population, genes), with the elites first."""
        parents, elites = self._choose_parents(fitness, keys, generation), self.elite_count
        if callable(self.crossover_kind):
            children = own_operators.recombine(
                self.crossover_kind, genomes, parents, codec, self.crossover, keys, generation
            )
            children[:, :elites] = np.take_along_axis(genomes, parents[:, :elites, :1], axis=1)
        else:
            points = CUT_POINTS[self.crossover_kind]
            children = recombine(
                genomes, parents, codec, points=points, rate=self.crossover, keys=keys, generation=generation
            )
        self._mutate(codec, children, elites, keys, generation)
        return children

    def mutants_of(self, codec: Codec, weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """A first population (runs, population, genes): the `weights` (genes,) themselves, and mutants of them."""
        genomes = np.tile(codec.encode(weights), (len(keys), self.population, 1))
        self._mutate(codec, genomes, 1, keys, 0)
        return genomes

    def _mutate(self, codec: Codec, genomes: np.ndarray, spared: int, keys: np.ndarray, generation: int) -> None:
        if callable(self.mutation_kind):
            return own_operators.mutate(self.mutation_kind, genomes[:, spared:], codec, keys, generation)
        kind = self.mutation_kind or NATURAL_MUTATION[type(codec)]
        rate = self.mutation_rate(codec, genomes.shape[2])
        mutate(genomes, codec, kind=kind, rate=rate, sigma=self.sigma, spared=spared, keys=keys, generation=generation)

    def _choose_parents(self, fitness: np.ndarray, keys: np.ndarray, generation: int) -> np.ndarray:
        order = selection.ranking(fitness, keys, generation)
        if self.selection == "proportional":
            tables = alias_tables(selection.proportional(np.take_along_axis(fitness, order, axis=1)))
        else:
            tables = self._rank_table
        parents = np.empty((len(keys), self.population, 2), np.uint32)
        selection.draw_parents(order, tables, self.elite_count, keys, generation, parents)
        if callable(self.selection):
            own_operators.select(self.selection, fitness, keys, generation, parents[:, self.elite_count :])
        return parents

    @functools.cached_property
    def _rank_table(self) -> np.ndarray:
        match self.selection:
            case "tournament":
                chances = selection.tournament(self.population, self.tournament_size)
            case "linear_ranking":
                chances = selection.linear_ranking(self.population, self.best_share)
            case "exponential_ranking":
                chances = selection.exponential_ranking(self.population, self.ranking_bias)
            case _:
                chances = selection.truncation(self.population, self.parent_count)
        return alias_tables(chances[None])
