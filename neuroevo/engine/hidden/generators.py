"""Random generators that a user's code holds. Seeding them for each episode makes it repeat, as `noise` does."""

import pickle
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from neuroevo.core.streams import seeded_globals

Generator = np.random.BitGenerator | np.random.RandomState | random.Random | torch.Generator

GLOBAL_GENERATORS: dict[str, Generator] = {
    "numpy": np.random.mtrand._rand,  # type: ignore[attr-defined]
    "random": random.random.__self__,  # type: ignore[attr-defined]
    "torch": torch.default_generator,
}
TORCH_DRAWS = (
    *(f"{name}{ending}" for name in ("rand", "randn", "randint") for ending in ("", "_like")),
    *("randperm", "bernoulli", "multinomial", "normal", "poisson", "sample", "rsample", "gumbel_softmax", "dropout"),
    *("uniform_", "normal_", "bernoulli_", "random_", "exponential_"),
)


def as_generator(value: object) -> Generator | None:
    """What holds the state, if `value` is a generator that can be seeded."""
    if isinstance(value, np.random.Generator):
        return value.bit_generator
    return value if isinstance(value, Generator) and not isinstance(value, random.SystemRandom) else None


def is_global(generator: Generator) -> bool:
    return any(generator is each for each in GLOBAL_GENERATORS.values())


@contextmanager
def seeded(generators: Iterable[Generator], seed: int) -> Iterator[None]:
    """As `seeded_globals`, and for these `generators` too, each of which gets a stream of its own."""
    own = [each for each in generators if not is_global(each)]
    states = [_state(each) for each in own]
    try:
        seed_own(own, seed)
        with seeded_globals(seed):
            yield
    finally:
        for generator, state in zip(own, states, strict=True):
            _restore(generator, state)


def seed_own(generators: Iterable[Generator], seed: int) -> None:
    for index, generator in enumerate(generators, 1):
        _seed(generator, (seed + index * 0x9E3779B9) % 2**32)


def state_bytes(generator: Generator) -> bytes:
    state = _state(generator)
    return state.numpy().tobytes() if isinstance(state, torch.Tensor) else pickle.dumps(state)


def _state(generator: Generator) -> Any:
    if isinstance(generator, np.random.BitGenerator):
        return generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _restore(generator: Generator, state: Any) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)


def _seed(generator: Generator, seed: int) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(seed).state  # type: ignore[call-arg]
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(np.random.RandomState(type(generator._bit_generator)(seed)).get_state(legacy=False))
    elif isinstance(generator, random.Random):
        generator.seed(seed)
    else:
        generator.manual_seed(seed)
