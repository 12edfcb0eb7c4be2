import contextlib

import numpy as np
import pytest
import torch
from scipy import sparse

import neuroevo
from neuroevo.worlds.arrays import ArrayWorld

P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]])
R = np.array([[0, 0], [0, 1], [4, 2]])
ON_ARRIVAL = np.broadcast_to(R.T[..., None], P.shape)


def values(method="value_iteration", discount=0.9, **world):
    results = neuroevo.evolve(world={"name": "arrays", **world}, method={"name": method, "discount": discount})
    return results.solution().amax(dim=1).tolist()


@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
def test_the_forest_has_its_known_values(method):
    assert values(method, P=P, R=R) == pytest.approx([26.244, 29.484, 33.484], abs=1e-5)


@pytest.mark.parametrize(
    ("chances", "rewards"),
    [
        (P.tolist(), R.tolist()),
        (torch.tensor(P), torch.tensor(R)),
        (P, ON_ARRIVAL),
        (tuple(map(sparse.csr_matrix, P)), [sparse.coo_array(each) for each in ON_ARRIVAL]),
        (np.array([sparse.csr_matrix(each) for each in P], object), sparse.csr_matrix(R)),
    ],
)
def test_each_way_to_write_the_arrays_gives_the_same_values(chances, rewards):
    assert values(P=chances, R=rewards) == values(P=P, R=R)


@pytest.mark.parametrize("shape", [(7,), (7, 3), (3, 7, 7)])
def test_the_values_of_a_random_table_satisfy_bellmans_equation(shape):
    generator = np.random.default_rng(0)
    chances = generator.random((3, 7, 7)) * (generator.random((3, 7, 7)) < 0.4) + 0.1 * np.eye(7)
    chances, rewards = chances / chances.sum(axis=2, keepdims=True), generator.normal(size=shape)
    found = np.array(values(P=chances, R=rewards))
    paid = (chances * rewards).sum(axis=2) if len(shape) == 3 else rewards.T
    assert found == pytest.approx((paid + 0.9 * chances @ found).max(axis=0), abs=1e-5)


def test_terminal_and_absorbing_states_end_the_episode():
    onward = np.eye(3)[[1, 2, 2]]
    chain = {"P": [onward, np.eye(3)], "R": [[-1, -2], [-1, -2], [0, 0]], "start": 0}
    assert ArrayWorld(**chain).optimum[:2] == (-2, 2)
    assert values(discount=1, terminal=[1], **chain) == [-1, 0, 0]


def test_a_file_is_played_and_replayed_by_the_command(command):
    np.savez("forest.npz", P=P, R=R)
    command("evolve", "world=arrays", "world.path=forest.npz", "method=value_iteration", "hydra.run.dir=job")
    best = np.zeros(3)
    for _ in range(100):
        best = (R.T + P @ best).max(axis=0)
    assert f"Score: fitness {best.mean():.6g}" in command("replay", "job")
    np.savez("forest.npz", P=P, R=2 * R)
    assert "changed" in command("replay", "job", status=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"R": None}, "needs world.P and world.R"),
        ({"P": P[0]}, r"must be \(actions, states, states\)"),
        ({"P": P.swapaxes(0, 1)}, r"P.swapaxes\(0, 1\)"),
        ({"P": P.swapaxes(1, 2)}, r"P\[0\]\[0\] adds up to 0.3"),
        ({"P": P + np.array([-1, 0, 1])}, "at least 0"),
        ({"P": [[[1, 0], [1]]]}, "rows of equal length"),
        ({"R": R.T}, r"\(3, 2\).* got \(2, 3\)"),
        ({"R": np.where(R == 1, -np.inf, R)}, "-inf for action 1 in state 1"),
        ({"start": 3}, "world.start must be a whole number from 0 to 2"),
        ({"P": None, "R": None, "path": __file__}, "np.savez"),
    ],
)
def test_a_fault_in_the_arrays_is_named(settings, message):
    with pytest.raises(neuroevo.SettingError, match=message):
        ArrayWorld(**{"P": P, "R": R} | settings)


def test_a_damaged_file_is_refused_or_still_right(tmp_path):
    path, digests = tmp_path / "forest.npz", set()
    np.savez_compressed(path, P=P, R=R)
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        with contextlib.suppress(neuroevo.SettingError):
            digests.add(ArrayWorld(path=str(path)).digest)
    assert digests == {ArrayWorld(P=P, R=R).digest}
