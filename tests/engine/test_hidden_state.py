"""What a user's code draws, keeps or reads outside its arguments gives the true result, or a refusal with its line."""

import collections
import datetime
import functools
import inspect
import itertools
import linecache
import logging
import marshal
import random
import re
import time
import types

import numpy as np
import pytest
import torch
from agents import draws_for
from torch import nn

import neuroevo
from neuroevo import Discrete, SettingError, World
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.experiments.job import Job
from neuroevo.genomes.codecs import Real
from neuroevo.tasks.assessment import assess

GENERATOR = np.random.default_rng(0)
LEGACY = np.random.RandomState(0)
PYTHONS = random.Random(0)
TORCHS = torch.Generator()
NESTED = {"sources": [types.SimpleNamespace(draw=np.random.default_rng(0).random)]}
TICKS, CALLS, LOG, CACHE = itertools.count(), 0, [], {}
QUEUE, TOTAL, ARRAY = collections.deque(range(100)), torch.zeros(()), np.zeros(1000)
BONUS = np.arange(3.0)


class Gamble(World):
    """Each of three steps pays 1, and 100 less if `fails()` in the method that is named by `where`."""

    observation_size, actions, step_limit = 1, Discrete(2), 3

    def __init__(self, fails, where="step", dtype=torch.float32):
        self.fails, self.where, self.dtype = fails, where, dtype

    def loss(self, where):
        return 100 * int(self.fails()) if where == self.where else 0

    def reset(self, noise):
        return torch.tensor([self.loss("reset")], dtype=self.dtype)

    def observe(self, state):
        return torch.ones(1) - self.loss("observe")

    def step(self, state, action, noise):
        return 0 * state, 1.0 - self.loss("step") - state[0] - 100 * action, False

    def fitness(self, outcome):
        return outcome.total_reward - self.loss("fitness")


class Gambler(nn.Linear):
    """With the weights `CAREFUL`, takes the costly action only on a negative observation, or if `fails()`."""

    def __init__(self, fails=bool):
        super().__init__(1, 2)
        self.fails = fails

    def forward(self, observation):
        return super().forward(observation - 100 * int(self.fails()))


CAREFUL = np.array([[[1, -1, 0, 0]]], np.float32)


def agent_failing(fails, where):
    return Agent(Gambler(fails if where == "forward" else bool), Gamble(fails, where))


def naming(function):
    """A pattern for any line of the function."""
    lines, first = inspect.getsourcelines(function)
    return rf"{re.escape(__file__)}:({'|'.join(map(str, range(first, first + len(lines))))})\b"


def with_closure():
    generator = np.random.default_rng()
    return lambda: generator.random() < 0.25


def imports_its_own():
    from random import random

    return random() < 0.25


DRAWS = {
    "a module's generator": lambda: GENERATOR.random() < 0.25,
    "a legacy generator": lambda: LEGACY.rand() < 0.25,
    "random.Random": lambda: PYTHONS.random() < 0.25,
    "torch.Generator": lambda: torch.rand((), generator=TORCHS) < 0.25,
    "a bound method in containers": lambda: NESTED["sources"][0].draw() < 0.25,
    "a default argument": lambda generator=np.random.default_rng(1): generator.random() < 0.25,  # noqa: B008
    "a closure's unseeded generator": with_closure(),
    "a local import": imports_its_own,
}
PLACES = {"reset": 1, "step": 3, "observe": 3, "fitness": 1, "forward": 3}  # and the draws in an episode


@pytest.mark.parametrize(
    ("draw", "where", "engine"),
    [(draw, "step", "auto") for draw in DRAWS] + [("a module's generator", where, "torch") for where in PLACES],
)
def test_each_episode_has_draws_of_its_own_which_repeat(draw, where, engine, caplog):
    agent = agent_failing(DRAWS[draw], where)
    play = functools.partial(make_engine(agent, Real(), engine).play, CAREFUL.repeat(60, 0), draws_for(agent, 60))
    fitness = play().fitness
    assert len(np.unique(fitness)) > 1
    assert fitness.mean() == pytest.approx(3 - 25 * PLACES[where], abs=17 * PLACES[where] ** 0.5)  # 3 standard errors
    assert (play().fitness == fitness).all()
    assert re.search(naming(DRAWS[draw]), caplog.text)


@pytest.mark.parametrize("where", PLACES)
def test_a_rare_draw_is_never_compiled(where):
    def fails():
        return GENERATOR.random() < 1e-9

    with pytest.raises(SettingError, match=naming(fails)):
        make_engine(agent_failing(fails, where), Real(), "fused")


class RareBranch(Gamble):
    def step(self, state, action, noise):
        return state + 1, 1.0 - (self.loss("step") if state[0] == 9 else 0), False

    step_limit = 10


@pytest.mark.parametrize("world", [Gamble, RareBranch])
def test_a_job_reports_the_mean_over_the_draws_and_leaves_the_generator_alone(world):
    before = GENERATOR.bit_generator.state
    job = Job(world=world(DRAWS["a module's generator"]), net=Gambler, genome="real")
    assessment = assess(job.task(0), CAREFUL[0], np.zeros(1, np.uint64))
    assert assessment.fitness[0] == pytest.approx(-72 if world is Gamble else -15, abs=22 if world is Gamble else 13)
    assert job.method.evaluator.noisy(job.task(0))
    assert GENERATOR.bit_generator.state == before


def counts_globally():
    global CALLS
    CALLS += 1
    return CALLS % 100 == 0


def counting_closure():
    calls = 0

    def fails():
        nonlocal calls
        calls += 1
        return calls % 100 == 0

    return fails


def counts_in_its_class():
    Gamble.calls = getattr(Gamble, "calls", 0) + 1
    return Gamble.calls % 100 == 0


def rotates():
    QUEUE.rotate()
    return QUEUE[0] == 50


def counts_deep_in_an_array():
    ARRAY[900] += 1
    return ARRAY[900] % 100 == 0


STATES = {
    "a global": counts_globally,
    "a closure": counting_closure(),
    "a class": counts_in_its_class,
    "an iterator": lambda: next(TICKS) % 100 == 0,
    "a deque": rotates,
    "an array": counts_deep_in_an_array,
    "a tensor": lambda: TOTAL.add_(1) % 100 == 0,
    "the clock": lambda: time.perf_counter_ns() // 1000 % 20 == 0,
    "the date": lambda: datetime.datetime.now().microsecond % 20 == 0,
    "a new legacy generator": lambda seed=None: np.random.RandomState(seed).rand() < 0.05,
    "a new generator": lambda: np.random.default_rng().random() < 0.05,
}


@pytest.mark.parametrize(
    ("state", "where", "settings"),
    [(state, "step", {}) for state in STATES]
    + [("a global", where, {"engine": "torch"}) for where in PLACES]
    + [("a global", where, {"method": "q_learning"}) for where in ("reset", "step", "fitness")],
)
def test_state_that_outlasts_an_episode_is_refused_with_its_line(state, where, settings, tmp_path):
    world = Gamble(STATES[state], where, torch.int64 if "method" in settings else torch.float32)
    net = {"net": Gambler(STATES[state]), "genome": {"start": "random"}} if where == "forward" else {}
    with pytest.raises(SettingError, match=naming(STATES[state])):
        neuroevo.evolve(world=world, runs=1, generations=1, output=tmp_path, **net, **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("where", ["reset", "step", "fitness"])
@pytest.mark.parametrize("fails", [lambda: GENERATOR.random() < 1e-9, lambda: time.time() < 0])
def test_no_table_is_made_of_what_might_go_otherwise(fails, where):
    world = Gamble(fails, where, torch.int64)
    with pytest.raises(SettingError, match=naming(fails)):
        Job(world=world, method="value_iteration")
    assert (Job(world=world).outline(0).model is None) == (where != "fitness")


def test_no_table_is_made_of_a_draw_in_a_rare_branch():
    with pytest.raises(SettingError, match="draws random numbers"):
        Job(world=RareBranch(lambda: GENERATOR.random() < 1e-9, dtype=torch.int64), method="value_iteration")


class Key(RareBranch):
    """Remembers in an attribute that it has passed the ninth state."""

    def reset(self, noise):
        self.has_key = False
        return super().reset(noise)

    def step(self, state, action, noise):
        if state[0] == 9:
            self.has_key = True
        return state + action, float(self.has_key), False


def test_no_table_is_made_of_state_in_an_attribute():
    with pytest.raises(SettingError, match="keeps state in `has_key`"):
        Job(world=Key(bool, dtype=torch.int64), method="value_iteration")


def caches():
    if "answer" not in CACHE:
        CACHE["answer"] = np.linalg.norm(BONUS) < 0
    return CACHE["answer"]


def logs():
    logging.getLogger("gamble").warning("a step")
    return False


HARMLESS = {
    "a constant": lambda: BONUS[0],
    "NumPy on constants": lambda: np.sin(BONUS).sum() < 0,
    "a cache": caches,
    "functools.cache": functools.cache(lambda: GENERATOR.random() < 0),
    "a generator that starts afresh": lambda: np.random.default_rng(0).random() < 0.5,
    "a legacy one that does": lambda: np.random.RandomState(0).rand() < 0.5,
    "one with a named seed": lambda seed=3: np.random.RandomState(seed=seed).rand() < 0,
    "a draw that is switched off": lambda: BONUS[0] and GENERATOR.random(),
    "logging": logs,
}


@pytest.mark.parametrize("harmless", HARMLESS)
def test_harmless_code_is_compiled_and_has_a_table(harmless):
    CACHE.clear()
    job = Job(world=Gamble(HARMLESS[harmless], dtype=torch.int64))
    assert job.task(0).engine.name == "fused"
    assert job.task(0).model.optimum.total_reward == 3
    assert not job.method.evaluator.noisy(job.task(0))


class Memoising(RareBranch):
    def step(self, state, action, noise):
        return state + action, CACHE.setdefault(int(state[0]), float(state[0])), False


@pytest.mark.parametrize(
    ("world", "optimum"),
    [(Memoising(bool, dtype=torch.int64), 45), (Gamble(lambda: bool(LOG.append(1)), dtype=torch.int64), 3)],
)
def test_a_cache_by_state_or_a_log_leaves_the_table_true(world, optimum):
    CACHE.clear()
    linecache.clearcache()  # so that looking up a line opens this file, which is not the world's doing
    assert Job(world=world, method="value_iteration").outline(0).model.optimum.total_reward == optimum


class Chatty(RareBranch):
    calls, began = 0, time.time()

    def step(self, state, action, noise):
        began = time.perf_counter()
        self.calls += 1
        if self.calls % 1000 == 0:
            print(f"{self.calls} steps after {time.time() - self.began} seconds")
        took = time.perf_counter() - began
        logging.getLogger("gamble").debug("a step took %f seconds", took)
        return state + action, float(action), False


class Watched(nn.Linear):
    def forward(self, observation):
        self.last_output = output = super().forward(observation)
        return output


def test_logging_the_time_a_count_or_an_activation_is_no_hidden_state():
    job = Job(world=Chatty(bool, dtype=torch.int64), net=Watched(1, 2))
    assert job.task(0).model.optimum.total_reward == 10
    assert job.task(0).engine.play(-CAREFUL, draws_for(job.agent(0), 1)).fitness == 10


def test_a_lambda_in_a_printed_call_is_no_logging():
    with pytest.raises(SettingError, match="reads the clock"):
        print(Job(world=Gamble(lambda: time.time() < 0, dtype=torch.int64), method="value_iteration"))


def test_a_draw_in_the_fitness_of_a_gymnasium_job_is_each_episodes_own():
    job = Job(world={"name": "gym", "id": "CartPole-v1", "step_limit": 2}, fitness=lambda outcome: GENERATOR.random())
    agent, engine = job.agent(0), job.task(0).engine
    genomes = np.zeros((20, 1, agent.genes), job.codec.dtype)
    fitness = engine.play(genomes, draws_for(agent, 20)).fitness
    assert len(np.unique(fitness)) == 20
    assert (engine.play(genomes, draws_for(agent, 20)).fitness == fitness).all()


def test_a_count_of_calls_sees_every_one():
    agent = agent_failing(lambda: bool(LOG.append(1)), "fitness")
    engine = make_engine(agent, Real())
    LOG.clear()
    assert (engine.play(CAREFUL.repeat(7, 0), draws_for(agent, 7)).fitness == 3).all()
    assert len(LOG) == 7


def test_a_variable_that_an_operator_changes_is_not_left_as_compiled():
    progress = {"generation": 0}

    def mutate(weights):
        progress["generation"] += 1
        return weights

    def fitness(outcome):
        return outcome.steps * progress["generation"]

    with pytest.raises(SettingError, match=naming(fitness)):
        neuroevo.evolve(fitness=fitness, method={"name": "ga", "mutation_kind": mutate}, runs=1, generations=3)


def test_large_data_is_read_only_a_few_times_and_a_change_to_it_is_still_seen(monkeypatch):
    rows, reads, dumps = [{"x": 0.0} for _ in range(80_000)], [], marshal.dumps
    monkeypatch.setattr(marshal, "dumps", lambda value, *rest: reads.append(value is rows) or dumps(value, *rest))
    engine = make_engine(Agent(nn.Linear(1, 2), Gamble(lambda: rows[7]["x"])), Real())
    assert sum(reads) <= 5
    assert engine.outdated_by() is None
    rows[7]["x"] = 1.0
    assert "`rows`" in engine.outdated_by()
