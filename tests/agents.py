"""Genomes and episodes for playing an agent on an engine."""

import numpy as np

from neuroevo.core.streams import run_keys
from neuroevo.engine.choice import make_engine
from neuroevo.engine.noise import draw_episodes


def draws_for(agent, runs, episodes=1):
    return draw_episodes(run_keys(0, runs), 0, 0, episodes, agent.world.reset_noise)


def random_genomes(agent, codec, runs, population):
    return codec.encode(np.random.default_rng(0).uniform(-2, 2, (runs, population, agent.genes)))


def both_engines(agent, codec, genomes, episodes=1):
    draws = draws_for(agent, len(genomes), episodes)
    return [make_engine(agent, codec, name).play(genomes, draws) for name in ("fused", "torch")]
