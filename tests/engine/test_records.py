"""Code that only takes notes, of outcomes or of activations, is accepted and is shown nothing false."""

import dataclasses
import functools

import gymnasium
import pytest
import torch
from torch import nn

import neuroevo
from neuroevo import Discrete, SettingError, World

SMALL = {"runs": 1, "generations": 2, "method": {"name": "ga", "population": 4}}


class Toll(World):
    """Each episode has 20 steps, and costs from 20 to 40."""

    observation_size, actions, step_limit = 1, Discrete(2), 20

    def reset(self, noise):
        return torch.zeros(1, dtype=torch.int64)

    def observe(self, state):
        return state + 1.0

    def step(self, state, action, noise):
        return state, -1.0 - action, False


class GymToll(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.observation_space.high, {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.high, -1.0 - action, self.steps == 20, False, {}


@pytest.mark.parametrize(
    "settings",
    [
        SMALL | {"world": Toll},
        SMALL | {"world": GymToll},
        {"world": Toll, "method": "q_learning", "runs": 1, "episodes": 2},
    ],
)
@pytest.mark.parametrize("keeps", ["the best", "each tensor"])
def test_a_fitness_that_keeps_outcomes_sees_only_those_of_whole_episodes(settings, keeps, tmp_path, monkeypatch):
    monkeypatch.setattr("neuroevo.tasks.assessment.FRESH_EPISODES", 2)
    seen = [-40.0]

    def tracking(outcome):
        seen[0] = max(seen[0], float(outcome.total_reward))
        return outcome.total_reward

    def listing(outcome):
        seen.append(outcome.total_reward)
        return outcome.total_reward

    neuroevo.evolve(**settings, fitness=tracking if keeps == "the best" else listing, output=tmp_path)
    assert -40 < max(map(float, seen)) <= -20


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second, self.hidden = nn.Linear(1, 3), nn.Linear(3, 2), torch.zeros(3)

    def forward(self, observation):
        return self.second(self.first(observation))


class Showing(Plain):
    def forward(self, observation):
        self.hidden = self.first(observation)
        return self.second(self.hidden)


def hooked(hook):
    network, notes = Plain(), {}
    network.first.register_forward_hook(hook(notes))
    return network


def noting(notes, layer, inputs, output):
    notes.setdefault("first", []).append(output.detach())


NOTE_TAKERS = {
    "an attribute": (Showing, "fused"),
    "a hook": (lambda: hooked(lambda notes: lambda _, __, output: notes.__setitem__("h", output.detach())), "fused"),
    "a hook with a history": (lambda: hooked(lambda notes: functools.partial(noting, notes)), "torch"),
}


@pytest.mark.parametrize("engine", ["auto", "torch"])
@pytest.mark.parametrize("kind", NOTE_TAKERS)
def test_a_network_may_keep_activations_that_no_later_call_reads(kind, engine, tmp_path):
    make, fastest = NOTE_TAKERS[kind]
    plain = neuroevo.evolve(world=Toll, net=Plain(), engine=engine, **SMALL)
    results = neuroevo.evolve(world=Toll, net=make(), engine=engine, output=tmp_path, **SMALL)
    assert results.engine == (fastest if engine == "auto" else engine)
    assert results.controller()(torch.ones(1)).equal(plain.controller()(torch.ones(1)))


class ReadsFirst(Plain):
    def forward(self, observation):
        self.hidden = self.first(observation) + self.hidden
        return self.second(self.hidden)


class WritesSometimes(Plain):
    def forward(self, observation):
        if observation[0] < 5:
            self.hidden = self.first(observation)
        return self.second(self.hidden)


class ReadsElsewhere(Plain):
    def forward(self, observation):
        output = self.recalled()
        self.hidden = self.first(observation)
        return output + self.second(self.hidden)

    def recalled(self):
        return self.second(self.hidden)


@pytest.mark.parametrize("network", [ReadsFirst, WritesSometimes, ReadsElsewhere])
def test_an_attribute_that_a_later_call_may_read_is_refused(network):
    with pytest.raises(SettingError, match="changes its own `hidden`"):
        neuroevo.evolve(world=Toll, net=network(), **SMALL)


def test_a_hook_that_feeds_its_notes_back_is_refused():
    def hook(notes):
        def delayed(layer, inputs, output):
            notes["old"], notes["new"] = notes.get("new", output), output
            return notes["old"]

        return delayed

    with pytest.raises(SettingError, match="keeps"):
        neuroevo.evolve(world=Toll, net=hooked(hook), **SMALL)


@pytest.mark.parametrize("method", ["ga", "q_learning"])
def test_a_dataclass_as_the_state_is_refused_with_a_remedy(method):
    class Boxed(Toll):
        def reset(self, noise):
            return dataclasses.make_dataclass("Box", ["x"])(super().reset(noise))

    with pytest.raises(SettingError, match=r"dataclass Box.*NamedTuple"):
        neuroevo.evolve(world=Boxed, method=method)


def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    class Typed(Plain):
        def forward(self, observation: Unimported) -> Unimported:  # noqa: F821
            return super().forward(observation)

    class TypedToll(GymToll):
        def reset(self, *, seed: Unimported = None, options=None):  # noqa: F821
            return super().reset(seed=seed)

    def world(toll: Unimported = 1):  # noqa: F821
        return TypedToll()

    results = neuroevo.evolve(world=world, net=Typed(), case=[{"toll": 2}], output=tmp_path, **SMALL)
    assert results.record.finished
