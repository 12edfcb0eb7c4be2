"""What an evaluator must do. It is a frozen dataclass of settings, as an optimiser is."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.tasks.task import Block, Task


class Evaluator(Protocol):
    def space(self, task: Task, of_numbers: bool) -> Space:
        """Its genomes. If `of_numbers`, the optimiser cannot search among genes that name choices."""

    def __call__(self, block: Block, generation: Generation, genomes: np.ndarray) -> Scores:
        """The scores of `genomes` (runs, population, genes)."""

    def noisy(self, task: Task) -> bool:
        """Whether a genome's fitness differs from one generation to the next."""

    def solutions(self, task: Task, space: Space, state: State) -> np.ndarray:
        """As `Method.solutions`. `state["best"]` (runs, genes) holds each run's best genome."""

    def genome_bytes(self, task: Task) -> int:
        """About the memory that scoring one genome takes."""

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        """As `Method.idle`, for the settings that these tasks leave without effect."""
