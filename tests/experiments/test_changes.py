"""Changes that apply to any world."""

import numpy as np
import pytest
import torch
from playing import measured, played

import neuroevo
from neuroevo import Continuous, Discrete, SettingError, World, changed_copy
from neuroevo.engine.fused import engine as fused
from neuroevo.experiments.job import Job


class Mirror(World):
    """It shows three numbers, and pays the action times `gain`. It knows nothing of changes."""

    observation_size, step_limit = 3, 1

    def __init__(self, actions="continuous"):
        self.gain = 1.0
        self.actions = {
            "continuous": Continuous(1, -1e30, 1e30),
            "bounded": Continuous(1, 2.0, 6.0),
            "discrete": Discrete(3),
            "binary": Discrete(3, "binary"),
        }[actions]

    def reset(self, noise):
        return torch.tensor([1.0, 2.0, 4.0])

    def step(self, state, action, noise):
        return state, self.gain * action.sum(), True


class ScalableMirror(Mirror):
    def with_physics(self, scale):
        return changed_copy(self, gain=scale * self.gain)


def linear(*rows):
    network = torch.nn.Linear(len(rows[0]), len(rows), bias=False)
    network.weight.data = torch.tensor(rows, dtype=torch.float32)
    return network


DIGITS = linear([100, 10, 1])


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize(
    ("task", "network", "expected"),
    [
        ({"observation_offset": [1, 0, -1]}, DIGITS, 223),
        ({"observation_offset": 1}, DIGITS, 235),
        ({"observation_order": [2, 0, 1]}, DIGITS, 412),
        ({"observation_order": [2, 0, 1], "observation_offset": [1, 0, 0], "reverse_actions": True}, DIGITS, -512),
        ({"physics_scale": 2.5}, DIGITS, 310),
        ({"reverse_actions": True, "actions": "bounded"}, DIGITS, 2),
        ({"reverse_actions": True, "actions": "discrete"}, linear([1, 0, 0], [0, 0, 0], [0, 0, 0]), 2),
        ({"reverse_actions": True, "actions": "binary"}, linear([-1, 0, 0], [-1, 0, 0]), 2),
        ({"reverse_actions": True, "actions": "binary"}, linear([1, 0, 0], [1, 0, 0]), 0),  # the spare code
    ],
)
def test_a_change_does_what_its_name_says(task, network, expected, engine):
    assert neuroevo.evaluate(network, world=ScalableMirror, task=task, engine=engine, episodes=1).fitness == expected


def test_noise_is_normal_and_independent_and_the_same_in_both_engines():
    settings = {"world": Mirror, "task": {"observation_noise": [0.03, 0.4, 0]}, "episodes": 4000}
    fast, plain = (neuroevo.evaluate(DIGITS, engine=x, **settings).episode_fitness for x in ("fused", "torch"))
    np.testing.assert_allclose(fast, plain, atol=1e-3)
    assert (fast.mean(), fast.std()) == pytest.approx((124, 5), abs=0.25)
    assert (abs(fast - 124) < 5).mean() == pytest.approx(0.683, abs=0.025)


def test_a_gymnasium_world_changes_as_its_twin_in_torch_does():
    pumping, gym = linear([0, -1], [0, 0], [0, 1]), {"name": "gym", "id": "MountainCar-v0", "step_limit": 130}

    def arrives(world, **task):
        return neuroevo.evaluate(pumping, world=world, task=task, episodes=2).steps < 130

    for world in (gym, {"name": "mountain_car", "step_limit": 130}):
        assert arrives(world, observation_noise=1e-5)
        assert not arrives(world, reverse_actions=True)
        assert not arrives(world, observation_offset=[0, 1])
        assert not arrives(world, observation_noise=10)


def test_each_run_draws_its_own_and_they_depend_on_the_seed_alone():
    def drawn(case, runs=2000, **settings):
        job = Job(world="mountain_car", case=case, runs=runs, **settings)
        return np.stack([job.changes.words(task, runs) for task in range(20)])

    offsets, scales = drawn("offsets"), 1 + drawn("physics")
    assert not offsets[0].any() and (scales[0] == 1).all()
    np.testing.assert_array_equal(offsets[:10], offsets[10:])
    np.testing.assert_allclose(np.cov(np.hstack(offsets[1:10]).T), 0.01 * np.eye(18), atol=0.001)
    np.testing.assert_allclose(
        np.quantile(np.log(scales[1:10]), [0, 0.25, 1]), np.log(1.5) * np.r_[-1, -0.5, 1], atol=0.01
    )
    np.testing.assert_array_equal(drawn("offsets", 3, method="es", net="linear"), offsets[:, :3])
    assert (drawn("offsets", 3, seed=1) != offsets[:, :3])[1:10].all()


@pytest.mark.parametrize("case", ["offsets", "physics"])
def test_each_run_is_searched_and_assessed_on_its_own_draw(case):
    method = {"name": "ga", "population": 4, "common_noise": case == "offsets"}
    settings = {"world": ScalableMirror, "net": "linear", "method": method, "runs": 4, "generations": 2, "threads": 2}
    results = neuroevo.evolve(case={"name": case, "count": 3, "repeat": 1}, **settings)
    for run in range(4):
        task = results.task(run=run)
        fitness = neuroevo.evaluate(results.controller(run=run), world=ScalableMirror, task=task, episodes=1).fitness
        curves = results.curves()[run]
        found = results.matrix()[run, -1, -1], curves["best_fitness"].max(), curves["test_best"][-1]
        assert found == pytest.approx([fitness] * 3, rel=1e-5, abs=1e-5)
    assert results.task(run=0) != results.task(run=1)


def test_tasks_that_differ_by_changes_share_one_trace(monkeypatch):
    traces, trace = [], fused.trace_agent
    monkeypatch.setattr(fused, "trace_agent", lambda *arguments: traces.append(1) or trace(*arguments))
    tasks = [{}, {"observation_order": [1, 0, 2]}, {"observation_order": [2, 1, 0]}, {"observation_offset": 2}]
    assert played(world=Mirror, net="linear", case=tasks, runs=1, generations=1).engine == "fused"
    assert len(traces) == 1


def test_a_learner_of_a_table_meets_reversed_actions():
    record = played(method="q_learning", case={"name": "reversal", "repeat": 1}, runs=3, episodes=300)
    assert (measured(record, "continual")["best_steps"] == record.tasks[1].optimal_steps).all()
    assert (record.life()[1].zero_shot < record.life()[1].scores[0]).all()


def test_a_worlds_own_setting_of_such_a_name_stays_its_own():
    def own(observation_offset=0.0):
        return changed_copy(Mirror(), gain=1 + observation_offset)

    assert neuroevo.evaluate(DIGITS, world=own, task={"observation_offset": 1}, episodes=1).fitness == 248
    with pytest.raises(SettingError, match="setting of its own"):
        Job(world=own, case="offsets")


@pytest.mark.parametrize(
    ("with_physics", "message"),
    [
        (lambda self, scale: changed_copy(self, gian=scale * self.gain), "none named gian"),
        (lambda self, scale: changed_copy(self, reset_noise=0), "all tasks would be the same"),
        (lambda self, scale: None, "must return a world"),
    ],
)
def test_physics_that_would_scale_nothing_is_refused(with_physics, message):
    with pytest.raises(SettingError, match=message):
        Job(world=type("Faulty", (Mirror,), {"with_physics": with_physics}), case="physics")


def test_an_own_worlds_job_can_be_given_new_kinds_of_change(tmp_path):
    first = [{}, {"reverse_actions": True}]
    tasks = [*first, {"observation_noise": 0.1, "physics_scale": 2}]
    settings = {"world": ScalableMirror, "net": "linear", "method": {"name": "es", "trials": 2}, "generations": 2}
    neuroevo.evolve(case=first, runs=2, output=tmp_path, **settings)
    resumed = neuroevo.resume(tmp_path, world=ScalableMirror, case=tasks)
    assert torch.equal(resumed.solution(run=1), neuroevo.evolve(case=tasks, runs=2, **settings).solution(run=1))


def test_evaluate_refuses_a_task_that_each_run_draws():
    with pytest.raises(SettingError, match=r"results\.task"):
        neuroevo.evaluate(DIGITS, world=Mirror, task={"observation_offset": {"scale": 1, "draw": 1}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"case": [{"observation_offset": [1, 2]}]}, "has 2 numbers, but the world has 3"),
        ({"case": [{}, {"observation_noise": -1}]}, "task 2: observation_noise must be a number"),
        ({"case": [{"observation_order": [0, 0, 1]}]}, "each of 0 to 2 once"),
        ({"case": [{"reverse_actions": "no"}]}, "true or false"),
        ({"case": [{"observation_offset": {"sd": 1}}]}, "drawn for each run as"),
        ({"case": [{"observation_ofset": 1}]}, "did you mean observation_offset"),
        ({"case": "physics"}, "no with_physics"),
        ({"case": {"name": "reversal", "count": 3}}, "two tasks"),
        ({"case": {"name": "offsets", "scale": [1, 2]}}, "case.scale has 2 numbers"),
        ({"case": {"name": "offsets", "tasks": [{}]}}, "leave out case.tasks"),
        ({"case": {"name": "C", "scale": 2}}, "counts only with"),
        ({"case": "offsets", "world": "corridor", "method": "q_learning"}, "observation_offset has no effect"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        Job(**{"world": Mirror} | settings)
