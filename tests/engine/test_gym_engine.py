import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv
from playing import measured, played

from neuroevo.controllers.actions import output_size
from neuroevo.controllers.networks import MLP, Elman
from neuroevo.core.errors import SettingError
from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import make_engine
from neuroevo.engine.gym_batches import SingleEnvironments, VectorEnvironment
from neuroevo.engine.noise import draw_episodes
from neuroevo.genomes.codecs import Real
from neuroevo.genomes.weights import unflatten
from neuroevo.worlds.gym import gym_world

CODEC = Real()


class Countdown(gymnasium.Env):
    """Pays the action, and is truncated after a random number of steps. Stepping on after that is an error."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}
    observation_space, action_space = spaces.Discrete(9, start=1), spaces.Discrete(2, start=5)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = int(self.np_random.integers(2, 10))
        return self.left, {}

    def step(self, action):
        assert self.left > 1 and action in self.action_space
        self.left -= 1
        return self.left, action, False, self.left == 1, {}

    def render(self):
        return np.full((2, 2, 3), self.left, np.uint8)


class WindyPoles(CartPoleVectorEnv):
    def step(self, action):
        self.state[1] += self.np_random.normal(size=self.num_envs)
        return super().step(action)


class Branching(MLP):
    def forward(self, observation, memory):
        return super().forward(observation if observation.sum() > 0 else -observation, memory)


@pytest.fixture(autouse=True)
def own_environments(monkeypatch):
    make = gymnasium.envs.registration.EnvSpec
    for spec in make("Countdown-v0", Countdown), make("Windy-v0", CartPoleEnv, vector_entry_point=WindyPoles):
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)


def engine_for(name, net=Elman, **settings):
    world = gym_world(id=name, step_limit=40)
    return make_engine(Agent(net(world.observation_size, output_size(world.actions), 4), world), CODEC, **settings)


def contest(engine, runs, population, episodes):
    genomes = np.random.default_rng(0).normal(size=(runs, population, engine.agent.genes)).astype(np.float32)
    return genomes, draw_episodes(run_keys(0, runs), 0, Purpose.EPISODES, episodes, 0)


@torch.no_grad()
def plain_episode(agent, weights, seed):
    """Gymnasium's own loop: (return, steps)."""
    environment, named = agent.world.recipe.make(), unflatten(agent.controller, torch.from_numpy(weights))
    (observation, _), memory, rewards, over = (
        environment.reset(seed=seed),
        agent.initial_memory(dict(agent.controller.named_parameters())),
        [],
        False,
    )
    while not over:
        seen = torch.tensor(spaces.flatten(environment.observation_space, observation), dtype=torch.float32)
        action, memory = agent.act(named, seen, memory)
        action = action.numpy() if action.ndim else int(action) + environment.action_space.start
        observation, reward, terminated, truncated, _ = environment.step(action)
        rewards, over = [*rewards, reward], terminated or truncated
    return sum(rewards), len(rewards)


@pytest.mark.parametrize(
    ("name", "net"),
    [
        ("CartPole-v1", Elman),
        ("Pendulum-v1", MLP),
        ("Blackjack-v1", MLP),
        ("Countdown-v0", Elman),
        ("CartPole-v1", Branching),
    ],
)
def test_scores_match_a_plain_gymnasium_loop(name, net):
    engine = engine_for(name, net)
    genomes, draws = contest(engine, 2, 3, 2)
    scores = engine.play(genomes, draws)
    for run, genome in np.ndindex(2, 3):
        expected = np.mean(
            [plain_episode(engine.agent, genomes[run, genome], seed) for seed in draws.keys[run].tolist()], 0
        )
        assert (scores.fitness[run, genome], scores.steps[run, genome]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Countdown-v0"])
def test_a_score_does_not_depend_on_its_batch(name):
    engine = engine_for(name)
    genomes, draws = contest(engine, 3, 50, 2)
    together = engine.play(genomes, draws).fitness
    apart = engine.play(genomes[2:, :-8:-1], type(draws)(draws.starts[2:], draws.keys[2:])).fitness
    assert len(np.unique(together)) > 5
    np.testing.assert_array_equal(apart[0], together[2, :-8:-1])


def test_the_vector_form_is_used_only_where_lanes_keep_to_their_seeds():
    assert isinstance(engine_for("CartPole-v1").batch, VectorEnvironment)
    assert isinstance(engine_for("Windy-v0").batch, SingleEnvironments)


def test_environments_are_kept_between_generations():
    engine = engine_for("Countdown-v0")
    engine.play(*contest(engine, 1, 5, 1))
    before = list(engine.batch.environments)
    engine.play(*contest(engine, 1, 5, 1))
    assert engine.batch.environments == before and len(before) == 5


def test_a_replay_has_each_moments_picture_and_the_scored_result():
    engine = engine_for("Countdown-v0")
    genomes, _ = contest(engine, 1, 1, 1)
    moments = list(engine.episode(genomes[0, 0], 7))
    pictures = [int(engine.world.render(moment.state)[0, 0, 0]) for moment in moments]
    assert pictures == list(range(len(moments), 0, -1))
    scores = engine.play(genomes, draw_episodes(np.array([7], np.uint64), 0, Purpose.ASSESSMENT, 1, 0))
    assert moments[-1].total_reward == scores.total_reward[0, 0] > 0


def test_a_replay_works_without_the_package_that_draws(monkeypatch):
    def render(self):
        raise gymnasium.error.DependencyNotInstalled("pygame")

    monkeypatch.setattr(Countdown, "render", render)
    engine = engine_for("Countdown-v0")
    moments = list(engine.episode(contest(engine, 1, 1, 1)[0][0, 0], 7))
    assert len(moments) > 1 and engine.world.render(moments[0].state) is None


def test_the_fused_engine_is_refused():
    with pytest.raises(SettingError, match="use engine=auto"):
        engine_for("Pendulum-v1", engine="fused")


def test_the_ga_learns_to_balance():
    record = played(world={"name": "gym", "id": "CartPole-v1", "step_limit": 100}, runs=3, generations=8)
    assert record.engine == "gym" and (measured(record)["best_return"] > 90).all()
    assert (record.stages[0].curves["mean_fitness"][:, 0] < 30).all()
