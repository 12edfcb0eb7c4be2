"""What a built-in optimiser is given and must do. It works on many runs at once, in NumPy.

An optimiser is a frozen dataclass of settings. All that it learns is a `State`, so the protocol can divide the runs
among threads, carry them to the next task and checkpoint them, in one way for all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from neuroevo.core.streams import Purpose, subkeys
from neuroevo.engine.base import Scores
from neuroevo.genomes.codecs import Codec

State = dict[str, np.ndarray]
"""Arrays whose first dimension is the run. They may be views, so they are changed in place."""

Metrics = Mapping[str, np.ndarray]
"""Anything worth recording of a generation, each (runs,)."""

ALL_NAN = "every fitness of a generation is NaN, so nothing can be selected; check the fitness function and the world"


class Space(NamedTuple):
    """What is searched."""

    codec: Codec
    genes: int
    start: np.ndarray | None = None  # float32 (genes,): the weights that a fresh search begins at, if not at random
    inputs: np.ndarray | None = None  # `count_inputs`, if the genes are a network's weights


def mean_weights(space: Space, genomes: np.ndarray) -> np.ndarray:
    """float32 (runs, genes), of `genomes` (runs, population, genes)."""
    return (genomes if genomes.dtype == np.float32 else space.codec.decode(genomes)).mean(axis=1, dtype=np.float32)


@dataclass(slots=True)
class Generation:
    space: Space
    keys: np.ndarray  # uint64 (runs,): the only source of randomness
    number: int  # from 0 on each task that the method is told of
    notes: list[Any] = field(default_factory=list)  # what `ask` leaves for `tell`

    def seeds(self, purpose: Purpose) -> list[int]:
        """One for each run, for a generator that is not ours."""
        return subkeys(self.keys, self.number, purpose).tolist()


class BatchedOptimiser(Protocol):
    needs_numbers: bool
    """Whether a gene must be a quantity, as one that names an action is not."""

    inherits: bool
    """Whether it goes on from `scores.genomes`, so that what an individual learns can be passed on."""

    @property
    def threaded(self) -> bool:
        """Whether several threads may use it at once, each for its own runs."""

    def settled(self, space: Space) -> Self:
        """With a value for each setting that follows the space. Raises `SettingError` if they do not go together."""

    def run_bytes(self, space: Space) -> tuple[int, int]:
        """About the memory that one run takes, and the most genomes that it asks for at once."""

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        """`carried` is a private copy of the state at the end of the last task, with its `best` (runs, genes)."""

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        """The genomes (runs, population, genes) to score, in an array that no later generation changes."""

    def tell(self, state: State, generation: Generation, scores: Scores) -> Metrics | None: ...

    def centre(self, space: Space, state: State) -> np.ndarray | None:
        """The weights (runs, genes) around which it searches after `tell`, such as its parents' mean, if it has any."""
