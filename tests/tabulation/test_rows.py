"""Each row of a table can be matched to the state of the user's own world that it stands for."""

import numpy as np
import pytest
import torch

import neuroevo
from neuroevo.experiments import storage
from neuroevo.reporting.figures.replay import replay


class Ring(neuroevo.World):
    """States 0, 1 and 2 pay 1.5, 2 and 3 for stopping. Moving on goes backward, and costs more than that."""

    observation_size, actions, step_limit = 1, neuroevo.Discrete(2), 5

    def __init__(self, start=0, size=3, cost=5.0):
        self.start, self.size, self.cost = start, size, cost

    def reset(self, noise):
        return torch.tensor(self.start)

    def observe(self, state):
        return state.float()[None]

    def step(self, state, action, noise):
        prize = torch.tensor([1.5, 2.0, 3.0, 4.0])[state]
        return (state - action) % self.size, torch.where(action == 0, prize, -self.cost), action == 0


class Named(Ring):
    def reset(self, noise):
        return {"at": torch.tensor(self.start), "flags": (torch.tensor([True, False]),)}

    def observe(self, state):
        return super().observe(state["at"])

    def step(self, state, action, noise):
        at, reward, terminated = super().step(state["at"], action, noise)
        return state | {"at": at}, reward, terminated


def by_state(states, values):
    return dict(zip(states.tolist(), values[:, 0].tolist(), strict=True))


def test_rows_are_matched_to_states_in_python_and_in_the_folder(tmp_path):
    results = neuroevo.evolve(world=Ring, method="value_iteration", output=tmp_path)
    best = torch.load(tmp_path / "best.pt", weights_only=True)
    with np.load(tmp_path / "solutions.npz") as arrays:
        stored = by_state(arrays["states"], arrays["task1/scratch/solutions"][0])
    assert by_state(results.states(), results.solution()) == {0: 1.5, 1: 2, 2: 3}
    assert by_state(best["states"], best["values"]) == stored == {0: 1.5, 1: 2, 2: 3}


def test_a_state_of_several_tensors_keeps_its_form(tmp_path):
    results = neuroevo.evolve(world=Named, method="value_iteration", output=tmp_path)
    best, states = torch.load(tmp_path / "best.pt", weights_only=True), results.states()
    assert by_state(states["at"], results.solution()) == by_state(best["states/at"], best["values"])
    assert states["flags"][0].tolist() == best["states/flags/0"].tolist() == [[True, False]] * 3


def test_replay_names_the_worlds_own_states(tmp_path):
    results = neuroevo.evolve(world=Ring, method="value_iteration", case=[{"cost": 0.25}])
    assert replay(results.job, results.record, tmp_path / "a.gif").endswith("Path: [0] > [2] > [2]")


LEARNER = {"name": "q_learning", "learning_rate": 1, "epsilon": 1}


def test_a_job_that_starts_from_another_keeps_each_value_with_its_state(tmp_path):
    source, child = tmp_path / "source", tmp_path / "child"
    neuroevo.evolve(world=Ring, method=LEARNER, runs=1, episodes=200, output=source)
    settings = {"world": Ring, "method": LEARNER | {"learning_rate": 0}, "case": [{"start": 1}], "runs": 1}
    results = neuroevo.evolve(**settings, episodes=1, start_from=source, output=child)
    (source / "solutions.npz").unlink()
    for each in (results, neuroevo.load(child, world=Ring)):
        assert by_state(each.states(), each.solution()) == {0: 1.5, 1: 2, 2: 3}


def test_rows_without_stored_states_are_not_guessed_at(tmp_path):
    results = neuroevo.evolve(world=Ring, method=LEARNER, runs=1, episodes=5, output=tmp_path)
    storage.save_results(tmp_path, results.record, {})
    assert neuroevo.load(tmp_path, world=Ring).states().tolist() == [0, 2, 1]
    with pytest.raises(neuroevo.SettingError, match="which state each row"):
        neuroevo.evolve(world=Ring, method=LEARNER, case=[{"start": 1}], runs=1, start_from=tmp_path)


def test_a_resumed_job_refuses_a_task_with_states_that_have_no_row(tmp_path):
    neuroevo.evolve(world=Ring, method=LEARNER, case=[{}], runs=1, episodes=5, output=tmp_path)
    with pytest.raises(neuroevo.SettingError, match="now reach 4 states"):
        neuroevo.resume(tmp_path, world=Ring, case=[{}, {"size": 4}])
    assert len(neuroevo.resume(tmp_path, world=Ring, case=[{}, {"start": 2}]).record.tasks) == 2
