"""A job goes on with code that does the same, wherever it now lies, and with no other."""

import importlib
import sys

import pytest

import neuroevo
from neuroevo import SettingError
from neuroevo.engine.hidden.reach import Reach
from neuroevo.experiments import storage
from neuroevo.experiments.fingerprints import parts
from neuroevo.experiments.fingerprints.source import SCHEME, source_hash
from neuroevo.experiments.job import Job

SOURCE = '''
import time
import gymnasium
import numpy as np
import torch
from torch import nn
import neuroevo
from neuroevo.optimisers.ga import GA
from neuroevo.worlds.cartpole import CartPole

BONUS, BEGAN = 10.0, time.time()
PRIZES = np.zeros(5000, np.float32)
PRIZES[4000] = 1
GENERATOR, CACHE = np.random.default_rng(0), {}

class Far(neuroevo.World):
    """Its goal is further than a short episode gets."""
    observation_size, actions, step_limit = 1, neuroevo.Continuous(1), 40

    def __init__(self, goal=30):
        self.goal, self.cost = goal, 0.25

    def reset(self, noise):
        return torch.zeros(1)

    def step(self, state, action, noise):
        moved = state + action  # a comment
        return moved, self.reward(moved[0]), moved[0] > self.goal

    def reward(self, place):
        prize = torch.from_numpy(PRIZES)[place.abs().long()]
        return torch.where(place > 30, BONUS - self.cost, prize)

    def render(self, state):
        return np.zeros((8, 8, 3), np.uint8)

class Branching(Far):
    def reward(self, place):
        """Reads a value."""
        if place > 30:
            print(time.time() - BEGAN)
            return CACHE.setdefault(int(place), BONUS - self.cost)
        return float(PRIZES[int(abs(place))])

class Lucky(Far):
    def reward(self, place):
        return BONUS if GENERATOR.random() < 1e-6 else 0.0

class Rungs(neuroevo.World):
    observation_size, actions, step_limit = 1, neuroevo.Discrete(2), 30

    def reset(self, noise):
        return torch.zeros(1, dtype=torch.int64)

    def observe(self, state):
        return state / 20

    def step(self, state, action, noise):
        return state + action, BONUS * (state[0] == 20), state[0] == 20

class Lever(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.pulls = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.pulls += action
        return np.ones(1, np.float32), BONUS * (self.pulls == 90), False, False, {}

gymnasium.registry.pop("Lever-v0", None)
gymnasium.register("Lever-v0", Lever, max_episode_steps=100)

class Pole(CartPole):
    def fitness(self, outcome):
        return outcome.total_reward + BONUS * (outcome.steps > 400)

def pole():
    return CartPole(track=BONUS)

class Net(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)
        self.register_buffer("limit", torch.tensor(99.0))

    def forward(self, observation):
        return super().forward(observation.clamp(max=self.limit))

def scripted():
    return torch.jit.script(nn.Sequential(nn.Hardtanh(-99.0, 99.0), nn.Linear(1, 1)))

def fitness(outcome):
    return outcome.total_reward + 5 * (outcome.steps > 35)

def mutate(weights):
    return weights + 0.5 * torch.randn_like(weights)

class Search(GA):
    def advance(self, block, span):
        super().advance(block, span)
        block.state["champion_fitness"] -= 0.125
'''


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Imports `SOURCE`, with some replacements, as the module `mine` from a new folder each time."""

    def module(*edits):
        folder, source = tmp_path / f"code{len(list(tmp_path.iterdir()))}", SOURCE
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        folder.mkdir()
        (folder / "mine.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        sys.modules.pop("mine", None)
        return importlib.import_module("mine")

    monkeypatch.setattr("neuroevo.tasks.assessment.FRESH_EPISODES", 2)  # these are played one at a time
    yield module
    sys.modules.pop("mine", None)


def own(name):
    return {"_target_": f"mine.{name}"}


def begin(folder, **settings):
    method = {"name": "ga", "population": 4}
    length = {"episodes": 1} if settings.get("method") == "q_learning" else {"generations": 1}
    neuroevo.evolve(**{"world": own("Far"), "method": method, "runs": 1, "output": folder} | length | settings)
    return {name: 2 for name in length}  # noqa: C420


MORE = "= 10.0", "= 1000.0"
RELABELLED = [("# a comment", "\n\n        # another"), ("Reads a value", "Branches"), ("place", "x"), ("8, 8", "9, 9")]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("settings", "edit", "part"),
    [
        ({}, MORE, "world"),
        ({"world": own("Branching")}, MORE, "world"),
        ({"world": own("Rungs"), "method": "q_learning"}, MORE, "world"),
        ({"net": own("Net")}, ("tensor(99.0)", "tensor(98.0)"), "network"),
        ({"method": {"name": "ga", "population": 4, "mutation_kind": own("mutate")}}, ("0.5 *", "0.6 *"), "operators"),
    ],
)
def test_resume_refuses_an_edit_in_effect_and_accepts_any_other(settings, edit, part, written, tmp_path):
    written()
    longer = begin(tmp_path / "job", **settings)
    before = {path: path.read_bytes() for path in (tmp_path / "job").glob("*.*")}
    written(edit)
    with pytest.raises(SettingError, match=f"{part}.* has changed"):
        neuroevo.resume(tmp_path / "job", trust="mine", **longer)
    assert {path: path.read_bytes() for path in before} == before
    written(*RELABELLED)
    assert neuroevo.resume(tmp_path / "job", trust="mine", **longer).record.tasks[0].length == 2


@pytest.mark.parametrize(
    ("edit", "cause", "has_network"),
    [
        (MORE, "world.* has changed", True),
        (("state + action", "state + 2 * action"), "behaves differently", True),
        (("tensor(99.0)", "tensor(98.0)"), "network has changed", False),
        (("Continuous(1), 40", "Continuous(1), -1"), "step_limit", False),
    ],
)
def test_stored_results_open_whatever_has_become_of_their_code(edit, cause, has_network, written, tmp_path, caplog):
    written()
    begin(tmp_path / "job", net=own("Net"))
    before = neuroevo.load(tmp_path / "job", trust="mine")
    written(edit)
    after = neuroevo.load(tmp_path / "job", trust="mine")
    assert "nothing can be played again" in caplog.text
    assert repr(after) == repr(before)
    assert after.solution().equal(before.solution())
    with pytest.raises(SettingError, match=cause):
        after.matrix()
    if has_network:
        assert after.controller().weight.equal(before.controller().weight)
    else:
        with pytest.raises(SettingError, match=cause):
            after.controller()


def changed(written, settings, *edits, between=lambda: None):
    written()
    stored = parts.fingerprints(Job(**{"world": own("Far")} | settings))
    between()
    written(*edits)
    return list(parts.changed_parts(stored, parts.fingerprints(Job(**{"world": own("Far")} | settings))))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("settings", "edit"),
    [
        *(
            ({"world": own(world)}, edit)
            for world in ("Far", "Branching")
            for edit in [("[4000] = 1", "[4000] = 2"), ("0.25", "0.5"), ("> 30", ">= 30"), ("(1), 40", "(1), 41")]
        ),
        *(({"world": own(world)}, MORE) for world in ("Lucky", "Pole", "pole", "Lever")),
        ({"world": {"name": "gym", "id": "Lever-v0"}}, MORE),
        ({"net": own("scripted")}, (", 99.0", ", 98.0")),
        ({"fitness": own("fitness")}, ("> 35", "> 36")),
        ({"method": own("Search")}, ("0.125", "0.5")),
    ],
)
def test_an_edit_that_no_short_episode_meets_is_noticed(settings, edit, written):
    assert len(changed(written, settings, edit)) == 1
    assert not changed(written, settings, *RELABELLED)


def lever_with(made, stepped="pass"):
    return [
        ("import time\n", "import os, tempfile, time, uuid\n"),
        ("    def reset(self, *, seed", f"    def __init__(self):\n        {made}\n\n    def reset(self, *, seed"),
        ("self.pulls += action", f"self.pulls += action\n        {stepped}"),
    ]


@pytest.mark.parametrize(
    ("made", "stepped", "counts"),
    [
        ("self.created = time.time()", "pass", False),
        ("self.job = os.environ['JOB']", "pass", False),
        ("self.job = os.environ['JOB']", "print(self.job)", False),
        ("self.pid, self.began = os.getpid(), int(time.time_ns())", "info = self.pid, self.began", False),
        ("tag = uuid.uuid4().hex; self.log = os.path.join('logs', f'{tag}.txt')", "info = {'log': self.log}", False),
        ("self.began = BEGAN", "info = time.time() - self.began", False),
        ("self.job = os.environ['JOB']", "self.pulls += len(self.job)", True),
        ("self.began, self.job = time.time(), os.environ['JOB']", "self.pulls += len(self.job)", True),
    ],
)
def test_when_and_where_an_environment_was_made_is_no_edit(made, stepped, counts, written, monkeypatch):
    found = []
    for job in (1, 22):
        monkeypatch.setenv("JOB", str(job))
        monkeypatch.setattr("os.getpid", lambda job=job: job)
        written(*lever_with(made, stepped))
        found.append(parts.fingerprints(Job(world={"name": "gym", "id": "Lever-v0"})))
    assert bool(list(parts.changed_parts(*found))) == counts


def test_traced_code_may_be_rearranged(written):
    rearranged = (
        ("BONUS", "PAY"),
        ("self.cost, prize", "0.25, self.same(prize)"),
        ("    def render", SAME + "    def render"),
    )
    assert not changed(written, {}, *rearranged)


SAME = "    def same(self, value):\n        unused = value * 2\n        return value\n\n"


@pytest.mark.parametrize("tool", ["_release", "_machine"])
@pytest.mark.parametrize("world", ["Far", "Pole"])
def test_another_release_or_machine_tells_edits_from_comments(world, tool, written, monkeypatch):
    versions = iter(range(2))

    def upgrade():
        monkeypatch.setattr(parts, tool, lambda version=next(versions): str(version))  # noqa: B008

    assert not changed(written, {"world": own(world)}, *RELABELLED, between=upgrade)
    assert changed(written, {"world": own(world)}, MORE, between=upgrade)


def test_stored_hashes_keep_their_meaning(written):
    reach = Reach({"world": written().Branching()}, {"reset", "step"})
    assert (SCHEME, source_hash(reach, exact=True)) == (2, "907aa7c5fb1a2a179411f19d06ad3c97")


@pytest.mark.parametrize("world", ["Branching", "Lucky"])
def test_what_playing_has_left_in_caches_and_generators_is_no_edit(world, written, tmp_path):
    mine = written()
    longer = begin(tmp_path / "job", world=own(world))
    mine.CACHE[35] = mine.GENERATOR.random()
    assert neuroevo.resume(tmp_path / "job", trust="mine", **longer).record.finished


def test_a_folder_with_probes_alone_is_checked_by_them_and_then_gets_fingerprints(written, tmp_path, monkeypatch):
    written()
    with monkeypatch.context() as patch:
        patch.setattr("neuroevo.experiments.protocol.fingerprints", lambda job: {})
        longer = begin(tmp_path / "job")
    written(("state + action", "state + 2 * action"))
    with pytest.raises(SettingError, match="behaves differently"):
        neuroevo.resume(tmp_path / "job", trust="mine", **longer)
    written()
    neuroevo.resume(tmp_path / "job", trust="mine", **longer)
    assert storage.load_record(tmp_path / "job").fingerprints
