"""The two engines, on worlds and networks made at random, from starts that are drawn from all of float32."""

import numpy as np
import pytest
from floats import SMALLEST, any_floats
from operations import THOROUGHNESS
from random_agents import RandomNetwork, RandomWorld, Rounding

from neuroevo.controllers.actions import output_size
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.engine.noise import Draws
from neuroevo.genomes.codecs import Real

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom", "ignore:There is a performance drop")

AGENTS, EPISODES, OTHER_ROUNDINGS = 4, 128, 40
TOLERANCE = 1e-4


def gaps(scores, expected):
    """Infinite where only one of the two is NaN."""
    with np.errstate(invalid="ignore"):
        distances = np.nan_to_num(np.abs(scores.astype(np.float64) - expected), nan=np.inf, posinf=np.inf)
    return np.where((scores == expected) | (np.isnan(scores) & np.isnan(expected)), 0, distances)


@pytest.mark.parametrize("seed", range(AGENTS * THOROUGHNESS))
def test_the_engines_differ_only_where_rounding_decides(seed, record_property):
    generator, rounding = np.random.default_rng(seed), Rounding()
    world = RandomWorld(generator, rounding)
    network = RandomNetwork(generator, rounding, world.observation_size, output_size(world.actions))
    agent, shape = Agent(network, world), (EPISODES, 1, world.reset_noise)
    awkward = generator.random(shape) < generator.choice([0, 0.1, 1], (EPISODES, 1, 1))
    starts = np.where(awkward, any_floats(generator, shape), generator.normal(0, 3, shape)).astype(np.float32)
    draws = Draws(starts=starts, keys=generator.integers(2**31, size=(EPISODES, 1), dtype=np.int32))
    genomes = generator.normal(0, 0.7, (EPISODES, 1, agent.genes)).astype(np.float32)

    def scores(engine, genomes):
        return np.stack(engine.play(genomes, draws)[:3])[..., 0]

    oracle = make_engine(agent, Real(), "torch")
    fused, expected = scores(make_engine(agent, Real(), "fused"), genomes), scores(oracle, genomes)
    apart = gaps(fused, expected)
    unexplained = apart > TOLERANCE * np.abs(np.nan_to_num(expected, posinf=0, neginf=0)) + 8 * SMALLEST
    record_property("episodes that differ", int(unexplained.any(0).sum()))
    # A difference is no fault if torch's own result moves about as far when each operation errs within its tolerance.
    for rounding.seed in range(OTHER_ROUNDINGS):
        if unexplained.any():
            nudged = genomes * generator.choice(np.float32([1 - 2**-21, 1 + 2**-21]), genomes.shape)
            unexplained &= apart > 4 * gaps(scores(oracle, nudged), expected)
    assert not unexplained.any(), f"{world}\n{network}\n{np.r_[fused, expected].T[unexplained.any(0)][:3]}"
