"""EvoTorch's searchers, turned inside out: they are asked and told, and keep nothing of a run between generations.

One searcher serves all runs. A run's `Memory` is lent to it for each call, so a checkpoint holds only arrays. This is
the only module that touches EvoTorch's private attributes.
"""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from neuroevo.optimisers.evotorch import quiet_evotorch as evotorch

Memory = dict[str, Tensor]
"""All that a searcher has learned in one run."""


class _Unscored(evotorch.Problem):
    """Has a generator of its own, and only notes the batch that a searcher wants scored."""

    def __init__(self, genes: int) -> None:
        super().__init__("max", solution_length=genes, initial_bounds=(-1, 1), seed=0, store_solution_stats=False)

    def evaluate(self, batch: Any) -> None:
        self.batch = batch


class Searcher(ABC):
    sampled_from: tuple[str, ...]
    """The part of the memory that `ask` reads."""

    def __init__(self, algorithm: Any, genes: int, **options: Any) -> None:
        self.problem = _Unscored(genes)
        # EvoTorch's constructors advance the global generator, and use torch and NumPy in ways that draw warnings.
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            self.algorithm = algorithm(self.problem, **options)

    @abstractmethod
    def ask(self, memory: Memory) -> tuple[Tensor, Any]:
        """Genomes (population, genes) drawn with the problem's generator, and a note to hand to `tell`."""


class DistributionSearcher(Searcher):
    @abstractmethod
    def tell(self, memory: Memory, note: Any, fitness: Tensor) -> Memory:
        """The next memory. `fitness` holds no NaN."""

    @abstractmethod
    def memory(self) -> Memory:
        """What the algorithm holds now. Every such memory has a "mu", the centre of the distribution."""

    def __init__(self, algorithm: Any, genes: int, **options: Any) -> None:
        super().__init__(algorithm, genes, center_init=torch.zeros(genes), **options)
        self.fresh = {name: value.numpy().copy() for name, value in self.memory().items()}


class _ToldCMAES(evotorch.CMAES):
    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        return super().sample_distribution()

    def learn(self, sample: tuple[Tensor, Tensor, Tensor], fitness: Tensor) -> None:
        self._sample, self._fitness = sample, fitness
        self._step()
        self._steps_count += 1

    def sample_distribution(self) -> tuple[Tensor, Tensor, Tensor]:
        return self._sample

    def get_population_weights(self, xs: Tensor) -> Tensor:
        return torch.empty_like(self.weights).index_copy_(0, self._fitness.argsort(descending=True), self.weights)

    def update_C(self, zs: Tensor, ys: Tensor, assigned_weights: Tensor, h_sig: Tensor) -> None:
        """EvoTorch's update, with a matrix product where it builds a (population, genes, genes) tensor."""
        if self.separable:
            return super().update_C(zs, ys, assigned_weights, h_sig)
        weights = torch.where(assigned_weights > 0, assigned_weights, assigned_weights / zs.square().mean(-1))
        c_1, c_c, c_mu = float(self.c_1), float(self.c_c), float(self.c_mu)
        kept = 1 - c_1 * (1 - (1 - float(h_sig)) * c_c * (2 - c_c)) - c_mu * float(self.weights.sum())
        self.C: Tensor = torch.addmm(self.C, ys.T * weights, ys, beta=kept, alpha=c_mu)
        self.C.addr_(self.p_c, self.p_c, alpha=c_1)


class Covariance(DistributionSearcher):
    """CMA-ES."""

    ATTRIBUTES = {"mu": "m", "sigma": "sigma", "C": "C", "A": "A", "p_sigma": "p_sigma", "p_c": "p_c"}
    sampled_from = ("mu", "sigma", "A")

    def __init__(self, genes: int, **options: Any) -> None:
        super().__init__(_ToldCMAES, genes, **options)
        self.fresh |= dict.fromkeys(("p_sigma", "p_c"), 0 * self.fresh["mu"])  # EvoTorch starts them as scalars

    def memory(self) -> Memory:
        memory = {name: getattr(self.algorithm, attribute) for name, attribute in self.ATTRIBUTES.items()}
        return {name: torch.as_tensor(x) for name, x in (memory | {"age": self.algorithm.step_count}).items()}

    def _recall(self, memory: Memory) -> None:
        vars(self.algorithm).update({self.ATTRIBUTES[name]: x for name, x in memory.items() if name != "age"})

    def ask(self, memory: Memory) -> tuple[Tensor, Any]:
        self._recall(memory)
        sample = self.algorithm.draw()
        return sample[2], sample

    def tell(self, memory: Memory, note: Any, fitness: Tensor) -> Memory:
        self._recall(memory)
        self.algorithm._steps_count = int(memory["age"])
        self.algorithm.learn(note, fitness)
        return self.memory()


class Gaussian(DistributionSearcher):
    """SNES, XNES, PGPE and CEM, which share a class in EvoTorch."""

    sampled_from = ("mu", "sigma")

    def memory(self) -> Memory:
        parameters, optimiser = self.algorithm._distribution.parameters, self.algorithm._optimizer
        memory = {name: value for name, value in parameters.items() if isinstance(value, Tensor)}
        return memory if optimiser is None else memory | {"velocity": optimiser._velocity}

    def ask(self, memory: Memory) -> tuple[Tensor, Any]:
        distribution = self.algorithm._distribution
        distribution.parameters.update(memory)
        genomes = torch.empty(self.algorithm._popsize, distribution.solution_length)
        return distribution.sample(out=genomes, generator=self.problem.generator), genomes

    def tell(self, memory: Memory, note: Any, fitness: Tensor) -> Memory:
        algorithm, distribution = self.algorithm, self.algorithm._distribution
        if "velocity" in memory:
            algorithm._optimizer._velocity = memory.pop("velocity")
        distribution.parameters.update(memory)
        ranking = algorithm._ranking_method
        gradients = distribution.compute_gradients(note, fitness, objective_sense="max", ranking_method=ranking)
        algorithm._update_distribution(gradients)
        return self.memory()


class _LeanExpGaussian(evotorch.ExpGaussian):
    def _compute_gradients(self, samples: Tensor, weights: Tensor, ranking_used: str) -> Memory:
        """EvoTorch's gradients, with a matrix product where it builds a (population, genes, genes) tensor."""
        local, weights = self.to_local_coordinates(samples), weights - weights.mean()
        weighted = local.T * weights
        return {"d": weighted.sum(1), "M": weighted @ local}  # the weights sum to 0, so the identity drops out


class LeanXNES(evotorch.XNES):
    DISTRIBUTION_TYPE = _LeanExpGaussian


class Synapses(Searcher):
    """CoSyNE. It scores a population and its children together, and keeps the best of them."""

    sampled_from = ("genomes", "fitness")

    def __init__(self, genes: int, **options: Any) -> None:
        super().__init__(evotorch.Cosyne, genes, **options)
        self.algorithm._first_generation = False

    def ask(self, memory: Memory) -> tuple[Tensor, Any]:
        population = self.algorithm.population
        population.set_values(memory["genomes"])
        population.set_evals(memory["fitness"])
        self.algorithm._step()
        return self.problem.batch.access_values(), None


def distribution_searcher(algorithm: str, genes: int, **options: Any) -> DistributionSearcher:
    """`algorithm` is the name of EvoTorch's class."""
    if algorithm == "CMAES":
        return Covariance(genes, **options)
    return Gaussian(LeanXNES if algorithm == "XNES" else getattr(evotorch, algorithm), genes, **options)
