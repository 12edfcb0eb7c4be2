"""Users' GA operators: plain torch functions, called for one run at a time on decoded weights.

selection(fitness (population,), count) -> indices (count,)
crossover(first (children, genes), second (children, genes)) -> (children, genes)
mutation(weights (children, genes)) -> (children, genes)
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import MethodType
from typing import Any

import numpy as np
import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.streams import Purpose, seed_globals
from neuroevo.engine.hidden.generators import Generator, is_global, seed_own, seeded
from neuroevo.engine.hidden.reach import Reach
from neuroevo.engine.hidden.snapshot import generators_in
from neuroevo.genomes.codecs import Categorical, Codec, Quantised
from neuroevo.optimisers.interface import Generation

Operator = Callable[..., torch.Tensor]
FEWEST_CHANGES = 20
"""From which to tell that a mutation's steps are too small for the genome."""


@contextmanager
def seeded_runs(generators: Sequence[Generator], generation: Generation, purpose: Purpose) -> Iterator[Iterator[int]]:
    """Gives each run's index in turn, with these and the global generators seeded for it, for a user's code."""
    own = [each for each in generators if not is_global(each)]

    def runs() -> Iterator[int]:
        for run, seed in enumerate(generation.seeds(purpose)):
            seed_own(own, seed)
            seed_globals(seed)
            yield run

    with seeded(own, 0):
        yield runs()


def _runs_of(operator: Operator, generation: Generation, purpose: Purpose) -> Iterator[int]:
    with seeded_runs(_generators_of(operator.__call__), generation, purpose) as runs:  # type: ignore[operator]
        yield from runs


@functools.lru_cache(maxsize=8)
def _generators_of(call: MethodType) -> list[Generator]:
    """Cached by the operator's `__call__`, which can be hashed though the operator may not."""
    return generators_in(Reach({"operator": call.__self__}, ()))


def _result(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    if not isinstance(value, torch.Tensor) or value.shape != shape:
        got = tuple(value.shape) if isinstance(value, torch.Tensor) else type(value).__name__
        raise SettingError(f"method.{name} must return a tensor of shape {shape}; got {got}")
    return value.detach().numpy()


def select(operator: Operator, fitness: np.ndarray, generation: Generation, parents: np.ndarray) -> None:
    """Fill `parents` (runs, children, 2). The operator sees NaN as minus infinity."""
    for run in _runs_of(operator, generation, Purpose.SELECTION):
        scores, count = torch.from_numpy(np.where(np.isnan(fitness[run]), -np.inf, fitness[run])), parents[run].size
        chosen = _result("selection", operator(scores, count), (count,))
        if chosen.dtype.kind != "i" or chosen.min() < 0 or chosen.max() >= len(scores):
            raise SettingError(f"method.selection must return whole numbers from 0 to {len(scores) - 1}")
        parents[run] = chosen.reshape(-1, 2)


def recombine(
    operator: Operator, genomes: np.ndarray, parents: np.ndarray, rate: float, generation: Generation
) -> np.ndarray:
    codec, children = generation.space.codec, np.take_along_axis(genomes, parents[..., :1], axis=1)
    for run in _runs_of(operator, generation, Purpose.CROSSOVER):
        first, second = (torch.from_numpy(codec.decode(genomes[run, side])) for side in parents[run].T)
        crossed = (torch.rand(len(first)) < rate).numpy()
        weights = _result("crossover_kind", operator(first, second), first.shape)
        children[run, crossed] = _encoded("crossover_kind", weights, codec)[crossed]
    return children


def mutate(operator: Operator, children: np.ndarray, generation: Generation) -> None:
    codec = generation.space.codec
    for run in _runs_of(operator, generation, Purpose.MUTATION):
        weights = torch.from_numpy(codec.decode(children[run]))
        mutants = _result("mutation_kind", operator(weights), weights.shape)
        genes = _encoded("mutation_kind", mutants, codec)
        if isinstance(codec, Quantised):
            _check_not_rounded_away(children[run], mutants, genes, codec)
        children[run] = genes


def _encoded(name: str, weights: np.ndarray, codec: Codec) -> np.ndarray:
    if np.isnan(weights).any():
        raise SettingError(f"method.{name} returned NaN; it must return numbers")
    genes = codec.encode(weights)
    if isinstance(codec, Categorical) and (genes != weights).any():
        raise SettingError(f"the genes are actions, so method.{name} must return whole numbers below {codec.values}")
    return genes


def _check_not_rounded_away(before: np.ndarray, mutants: np.ndarray, after: np.ndarray, codec: Quantised) -> None:
    changed = (mutants != codec.decode(before)) & (codec.low < mutants) & (mutants < codec.high)
    if changed.sum() >= FEWEST_CHANGES and (before == after)[changed].mean() > 0.9:
        raise SettingError(
            f"genome=bits rounds nearly all of method.mutation_kind's changes away, as its levels are "
            f"{codec.spacing:.2g} apart; use genome=real, or raise genome.bits"
        )
