"""An optimiser of your own: differential evolution (Storn & Price, DE/rand/1/bin), with a metric of its own.

python scripts/evolve.py --config-dir examples/conf method=de world=cartpole runs=5
"""

import torch
from torch import Tensor

import neuroevo

BOUND = 4.0  # without one, a population on a plateau spreads without end


class DifferentialEvolution(neuroevo.Optimiser):
    """Parents are scored again beside their trial vectors, so neither noise nor a new task leaves a stale score."""

    def __init__(self, population: int = 30, weight: float = 0.5, crossover: float = 0.9) -> None:
        self.population, self.weight, self.crossover = population, weight, crossover

    def begin(self, start: Tensor) -> dict[str, Tensor]:
        return {"parents": start + torch.randn(self.population, len(start))}

    def ask(self, state: dict[str, Tensor]) -> Tensor:
        parents = state["parents"]
        base, plus, minus = parents[torch.multinomial(1 - torch.eye(self.population), 3).T]
        crossed = torch.rand(parents.shape) < self.crossover
        crossed[torch.arange(self.population), torch.randint(parents.shape[1], (self.population,))] = True
        mutants = (base + self.weight * (plus - minus)).clamp(-BOUND, BOUND)
        return torch.cat([parents, torch.where(crossed, mutants, parents)])

    def tell(self, state: dict[str, Tensor], genomes: Tensor, scores: neuroevo.Scores) -> dict[str, Tensor]:
        parents, trials = genomes.chunk(2)
        of_parents, of_trials = scores.fitness.chunk(2)
        return {"parents": torch.where((of_trials >= of_parents)[:, None], trials, parents)}

    def metrics(self, state: dict[str, Tensor], genomes: Tensor, scores: neuroevo.Scores) -> dict[str, Tensor]:
        return {"spread": state["parents"].std(dim=0).mean()}
