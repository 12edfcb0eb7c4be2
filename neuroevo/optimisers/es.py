"""The evolution strategy of Salimans et al. (2017), which climbs the fitness smoothed by normal noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neuroevo.core.settings import one_of, positive, setting, whole
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.optimisers.operators.mirrored import along_directions, check_mirrored, finite, mirrored_samples
from neuroevo.optimisers.operators.mutation import first_centre
from neuroevo.optimisers.operators.selection import MAX_POPULATION

ADAM_DECAYS, ADAM_FLOOR = (0.9, 0.999), 1e-8


@dataclass(frozen=True, kw_only=True)
class ES:
    """Its state is the `centre` (runs, genes), with Adam's moments if it has them. A new task keeps only the centre."""

    population: int = setting(100, whole(2, MAX_POPULATION))
    sigma: float = setting(0.1, positive)
    centre_rate: float = setting(0.05, positive)
    shaping: str = setting("standardised", one_of("standardised", "ranked"))
    update: str = setting("sgd", one_of("sgd", "adam"))

    needs_numbers, inherits, threaded = True, False, True

    def begin(self, space: Space, keys: np.ndarray, carried: State | None) -> State:
        state = {"centre": carried["centre"] if carried else first_centre(space, keys)}
        if self.update == "adam":
            state |= {"moments": np.zeros((len(keys), 2, space.genes)), "updates": np.zeros((len(keys), 1))}
        return state

    def ask(self, state: State, generation: Generation) -> np.ndarray:
        return mirrored_samples(state["centre"], self.sigma, self.population, generation)

    def tell(self, state: State, generation: Generation, scores: Scores) -> None:
        shaped = centred_ranks(scores.fitness) if self.shaping == "ranked" else standardised(finite(scores.fitness))
        forward, backward = np.split(shaped, 2, axis=1)
        gradient = along_directions(forward - backward, generation) / (self.population * self.sigma)
        state["centre"] += self.centre_rate * (_adam(state, gradient) if self.update == "adam" else gradient)

    def centre(self, space: Space, state: State) -> np.ndarray:
        return state["centre"]

    def run_bytes(self, space: Space) -> tuple[int, int]:
        return (6 * self.population + 20) * space.genes, self.population

    def settled(self, space: Space) -> Self:
        check_mirrored(space, "es", self.population)
        return self


def standardised(scores: np.ndarray) -> np.ndarray:
    """Of (runs, population): mean 0 and deviation 1 within each run, or all 0 where they are equal."""
    deviation = scores.std(axis=1, keepdims=True)
    return (scores - scores.mean(axis=1, keepdims=True)) / np.where(deviation > 0, deviation, 1)


def centred_ranks(scores: np.ndarray) -> np.ndarray:
    """From -0.5 to 0.5, with NaN last. Equal scores share their mean rank, so a flat landscape gives no gradient."""
    scores = np.fmax(scores, -np.inf) if scores.dtype.kind == "f" else scores
    order = scores.argsort(axis=1)
    ordered, places = np.take_along_axis(scores, order, axis=1), np.arange(scores.shape[1])
    differs = np.ones((len(scores), len(places) + 1), np.bool_)  # from the one before
    differs[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(differs[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(differs[:, 1:], places, places[-1])[:, ::-1], axis=1)[:, ::-1]
    ranks = np.empty(scores.shape)
    np.put_along_axis(ranks, order, (first + last) / 2, axis=1)
    return ranks / places[-1] - 0.5


def _adam(state: State, gradient: np.ndarray) -> np.ndarray:
    """Kingma & Ba's step, before `centre_rate`."""
    state["updates"] += 1
    unbiased = []
    for power, decay in enumerate(ADAM_DECAYS, 1):
        moment = state["moments"][:, power - 1]
        moment += (1 - decay) * (gradient**power - moment)
        unbiased.append(moment / (1 - decay ** state["updates"]))
    return unbiased[0] / (np.sqrt(unbiased[1]) + ADAM_FLOOR)
