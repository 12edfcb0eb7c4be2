"""The randomness of episodes. All genomes of a run's generation get the same."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.kernels import kernel
from neuroevo.core.streams import below, open_stream

NOISE_BITS = 23
HASH_ROUNDS = ((16, 0x7FEB352D), (15, 0x846CA68B - 2**32))
"""The shifts and multipliers of Wellons's lowbias32 hash, as signed 32-bit numbers."""


class Draws(NamedTuple):
    starts: np.ndarray  # float32 (runs, episodes, reset_noise): what `reset` gets; then any words of `Changes`
    keys: np.ndarray  # int32 (runs, episodes): where the noise of `step` comes from


def draw_episodes(keys: np.ndarray, generation: int, purpose: int, episodes: int, reset_noise: int) -> Draws:
    draws = Draws(np.empty((len(keys), episodes, reset_noise), np.float32), np.empty((len(keys), episodes), np.int32))
    _fill(keys, generation, int(purpose), *draws)
    return draws


@kernel
def _fill(keys: np.ndarray, generation: int, purpose: int, starts: np.ndarray, episode_keys: np.ndarray) -> None:
    runs, episodes, size = starts.shape
    for run in range(runs):
        stream = open_stream(keys[run], generation, purpose, 0)
        for episode in range(episodes):
            episode_keys[run, episode] = below(stream, 2**31)
            for i in range(size):
                noise = (below(stream, 2**NOISE_BITS) + 0.5) / 2**NOISE_BITS
                if i == 0:  # stratified, and kept off the edges so that rounding cannot cross into a neighbour
                    noise = min((episode + min(max(noise, 1e-5), 1 - 1e-5)) / episodes, 1 - 2.0**-24)
                starts[run, episode, i] = noise


def _hash(words: Tensor) -> Tensor:
    for shift, multiplier in HASH_ROUNDS:
        words = (words ^ ((words >> shift) & (2 ** (32 - shift) - 1))) * multiplier
    return words ^ ((words >> 16) & 0xFFFF)


def step_noise(keys: Tensor, step: int, size: int) -> Tensor:
    """float32 (*keys.shape, size), uniform in (0, 1). `Lanes.noise` is the fused engine's twin."""
    if not size:
        return torch.zeros((*keys.shape, 0), device=keys.device)
    counters = torch.arange(step * size, (step + 1) * size, device=keys.device).int()
    bits = _hash(keys.int()[..., None] ^ _hash(counters)) & (2**NOISE_BITS - 1)
    return (bits.float() + 0.5) / 2**NOISE_BITS
