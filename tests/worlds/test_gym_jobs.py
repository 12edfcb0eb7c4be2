"""Jobs that are given an environment or a function; closing environments; and folders of format 1."""

import json
import shutil
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from environments import Toy, rich_lake, toy
from folders import results
from gymnasium.utils import EzPickle

import neuroevo
from neuroevo.core.errors import SettingError
from neuroevo.experiments.job import Job

SMALL = {"runs": 1, "generations": 2, "method": {"name": "ga", "population": 8, "trials": 1}}


def fitness_curve(world, **settings):
    return neuroevo.evolve(world=world, **SMALL | settings).curves()["mean_fitness"].tolist()


def test_an_environment_or_a_function_plays_as_its_name_does():
    def make():
        return gymnasium.make("CartPole-v1", max_episode_steps=20)

    by_name = fitness_curve({"name": "gym", "id": "CartPole-v1", "step_limit": 20})
    assert fitness_curve(make()) == fitness_curve(make) == by_name


def test_a_change_to_an_environment_counts():
    environment = gymnasium.make("CartPole-v1", max_episode_steps=20)
    assert Job(world=environment).task(0).engine.batch.most_lanes > 256
    environment.unwrapped.x_threshold = 1.0  # too far out for a short walk to meet
    assert Job(world=environment).task(0).engine.batch.most_lanes == 256


def test_tasks_change_the_keywords_of_a_function():
    def lake(**options):
        return gymnasium.make("FrozenLake-v1", **options)

    record = neuroevo.evolve(world=lake, method="value_iteration", case=[{}, {"is_slippery": False}]).record
    assert [task.optimal_return for task in record.tasks] == [0.74419, 1]
    with pytest.raises(SettingError, match="pass its class or a function"):
        Job(world=lake(), case=[{}, {"is_slippery": False}])


def test_a_job_with_an_importable_function_resumes_and_replays(command):
    neuroevo.evolve(world=rich_lake, method="value_iteration", runs=1, output="job")
    assert neuroevo.load("job", trust="environments").measures()["best_return"] == pytest.approx(91.322, abs=1e-3)
    assert "Optimum: return 91.32" in command("replay", "job", "trust=environments")


def test_a_job_with_an_environment_goes_on_when_given_its_like(command):
    used = Toy()
    used.reset()
    neuroevo.evolve(world=used, output="job", **SMALL)
    assert "pass it to neuroevo.load" in command("replay", "job", status=2)
    for other in toy(length=4)(), toy(pay=lambda self, action: action + 1000)():
        with pytest.raises(SettingError, match="in a job that has begun"):
            neuroevo.resume("job", world=other)
    assert neuroevo.resume("job", world=Toy(), generations=3).curves()["mean_fitness"].tolist() == fitness_curve(
        Toy, generations=3
    )


class Rebuilt(Toy, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)


def changed(environment, **attributes):
    vars(environment).update(attributes)
    return environment


def tied(core):
    return gymnasium.wrappers.TransformReward(core, lambda reward: reward + core.steps)


@pytest.mark.parametrize(
    "make", [lambda: changed(Toy(), lock=threading.Lock()), lambda: changed(Rebuilt(), length=5), lambda: tied(Toy())]
)
def test_an_environment_whose_copies_would_differ_must_come_from_a_function(make):
    with pytest.raises(SettingError, match=r"cannot be copied.*pass a function"):
        Job(world=make())
    assert Job(world=make).worlds[0].actions.count == 2


def test_a_vector_environment_is_refused():
    with pytest.raises(SettingError, match="pass a single one"):
        Job(world=gymnasium.make_vec("CartPole-v1", 2))


@pytest.fixture
def still_open(monkeypatch):
    """The environments of the name Counted-v0 that have not been closed."""
    environments = set()

    def make(length=3):
        environment = toy(length=length, close=lambda self: environments.discard(self))()
        environments.add(environment)
        return environment

    monkeypatch.setitem(gymnasium.registry, "Counted-v0", gymnasium.envs.registration.EnvSpec("Counted-v0", make))
    return environments


COUNTED = {"name": "gym", "id": "Counted-v0"}


def test_all_environments_are_closed_after_each_use(still_open, command):
    case = [{}, {"options": {"length": 2}}]
    found = neuroevo.evolve(world=COUNTED, case=case, **SMALL)
    assert not still_open
    assert np.isfinite(found.matrix()).all() and not still_open
    found.save("job")
    command("replay", "job")
    assert not still_open


@pytest.mark.parametrize(("error", "output"), [(RuntimeError, None), (KeyboardInterrupt, "job")])
def test_all_environments_are_closed_when_a_job_fails_or_is_interrupted(
    still_open, command, monkeypatch, error, output
):
    def pay(self, action):
        if len(still_open) >= 8:
            raise error
        return 0.0

    monkeypatch.setattr(Toy, "pay", pay)
    with pytest.raises(error) as raised:  # whose traceback keeps the job alive
        neuroevo.evolve(world=COUNTED, output=output, **SMALL)
    assert raised.traceback and not still_open


def test_the_users_own_environment_is_neither_played_nor_closed():
    closed = []
    environment = toy(close=lambda self: closed.append(self))()
    for world in environment, lambda: environment:
        fitness_curve(world)
    assert closed and environment not in closed and not vars(environment)


@pytest.mark.parametrize("name", ["lamp", "rich_lake"])
def test_a_folder_of_format_1_goes_on_as_it_ran(name, command):
    """Each was played for 2 generations, and `unbroken.json` holds what the same release found in 4."""
    folder = shutil.copytree(Path(__file__).parent / "gym_format1" / name, "job")
    stored = max(results(folder)["tasks"][0]["scratch"]["best_return"])
    assert f"return {stored:.7g}" in command("replay", folder, "trust=environments")
    found = neuroevo.resume(folder, trust="environments", generations=4)
    for measure, values in json.loads(Path(folder, "unbroken.json").read_text()).items():
        np.testing.assert_array_equal(found.measures()[measure], np.array(values, float))
