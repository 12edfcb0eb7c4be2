"""Every method reaches a known optimum, and no longer does once it is broken."""

import numpy as np
import pytest
import torch
from playing import lasting, played

import neuroevo
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.job import Job
from neuroevo.worlds.table import make_table
from neuroevo.worlds.tabular import TabularWorld

METHODS = catalog.names("method")
EVOLVING = [name for name in METHODS if "evaluator" in catalog.spec("method", name)]
OPTIMISERS = [
    "ga",
    "garl",
    "memory_ep",
    "cmaes",
    "snes",
    "xnes",
    "pgpe",
    "cem",
    "cosyne",
    "es",
    "ars",
    "focusing_ga",
    "memory_ga",
]
SECRET = np.random.default_rng(0).integers(2, size=20)


class Lock(TabularWorld):
    """Each step guesses one bit of the secret, and a wrong guess costs 1. One policy in a million earns 0."""

    def __init__(self):
        states = np.arange(len(SECRET))
        successors, rewards = np.tile(np.minimum(states + 1, states[-1]), (2, 1)).T, -np.eye(2)[1 - SECRET]
        endings = np.tile(states == states[-1], (2, 1)).T
        super().__init__(make_table(successors, rewards, endings, 0), step_limit=len(SECRET))


def linear(inputs, outputs):
    return torch.nn.Linear(inputs, outputs, bias=False)


def reaches_the_optimum(name, **method):
    """In most runs: a sound search may settle early in one, and a broken one may be lucky in one."""
    evaluator = method.get("evaluator") or catalog.spec("method", name).get("evaluator")
    if "objective" in catalog.spec("method", name):  # which would otherwise turn to backward induction on a failure
        method["objective"] = "discounted"
    if name in ("es", "ars") and evaluator == "episodes":  # whose fixed step must reach past a fresh network's weights
        method["sigma"] = 0.5
    settings = lasting(name, 150 if name in EVOLVING else 2000) | ({"net": linear} if evaluator == "episodes" else {})
    returns = played(method={"name": name, **method}, world=Lock, runs=3, threads=1, **settings).stages[0].scores[1]
    return np.median(returns) == 0


@pytest.mark.parametrize("name", METHODS)
def test_a_method_reaches_the_optimum(name):
    assert reaches_the_optimum(name)


@pytest.mark.parametrize("evaluator", ["episodes", "table", "life"])
@pytest.mark.parametrize("name", OPTIMISERS)
def test_any_optimiser_reaches_it_with_any_evaluator(name, evaluator):
    assert reaches_the_optimum(name, evaluator=evaluator, **{"life": 1} if evaluator == "life" else {})


@pytest.mark.parametrize("name", sorted(set(EVOLVING) - {"lamarck", "darwin"}))  # whose lives can find it alone
@pytest.mark.parametrize("fault", ["selection is reversed", "the update is skipped"])
def test_a_broken_optimiser_does_not(name, fault, monkeypatch):
    optimiser = specs.locate("method", catalog.spec("method", name)["_target_"])
    tell = optimiser.tell

    def broken(self, state, generation, scores):
        if "reversed" in fault:
            return tell(self, state, generation, scores._replace(fitness=-scores.fitness))
        if name == "cosyne" and generation.number == 0:  # which cannot breed genomes that have no score
            return tell(self, state, generation, scores)

    monkeypatch.setattr(optimiser, "tell", broken)
    assert not reaches_the_optimum(name)


@pytest.mark.parametrize("name", sorted(set(METHODS) - set(EVOLVING) | {"lamarck", "darwin"}))
@pytest.mark.parametrize("fault", ["rewards are negated", "the update is skipped"])
def test_a_broken_learner_does_not(name, fault, monkeypatch):
    loop = type(Job(method=name).method)
    advance = loop.advance

    def broken(self, block, span):
        rewards = block.task.table.rewards
        if "skipped" in fault:
            return advance(self, block._replace(state={key: x.copy() for key, x in block.state.items()}), span)
        rewards *= -1  # only while it learns: its solution is assessed on the true table
        advance(self, block, span)
        rewards *= -1

    monkeypatch.setattr(loop, "advance", broken)
    assert not reaches_the_optimum(name)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_any_optimiser_searches_a_plain_function_and_goes_on_from_its_state(name):
    def advance(search, generations):
        for _ in range(generations):
            search.tell(1e9 - (search.ask().double() - 1).square().sum(dim=-1))

    search, later = (neuroevo.Search(4, method=name, population=20, runs=2) for _ in range(2))
    advance(search, 150)
    assert (search.best - 1).abs().max() < 0.75
    later.load_state_dict(search.state_dict())
    advance(search, 3), advance(later, 3)
    assert torch.equal(search.ask(), later.ask())
