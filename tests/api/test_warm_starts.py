import copy
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from folders import contents
from little_worlds import Lock, linear, two_layers
from torch import nn

import neuroevo
from neuroevo import SettingError
from neuroevo.controllers.networks import Elman

SMALL = {"world": Lock, "runs": 2, "generations": 4}
NEARLY_RIGHT = -0.1


def trained(frozen=True):
    """Its guess at the lock is 0.1 off, by way of a weight far outside the range of bits."""
    net = two_layers(1, 6).requires_grad_(False)
    net[0].weight[:], net[0].bias[:] = torch.tensor([[20.0], [0.3], [-0.2], [0.1]]), 0
    net[2].weight[:], net[2].bias[:] = 0, 0
    net[2].weight[:, 0] = (Lock.CODE + torch.tensor([0.1, 0, 0, 0, 0, 0])).atanh()
    net.requires_grad_(True)[0].requires_grad_(not frozen)
    return net


def first_best(results, task=0, condition="scratch"):
    return results.curves(task, condition)["best_fitness"][:, 0]


@pytest.mark.parametrize("method", ["ga", "cmaes", "snes", "xnes", "pgpe", "cem", "cosyne"])
def test_generation_0_scores_the_modules_weights_and_its_frozen_layer_stays(method):
    net = trained()
    results = neuroevo.evolve(net=net, method=method, **SMALL)
    assert (first_best(results) > NEARLY_RIGHT - 1e-5).all()
    assert (results.measures()["best_fitness"] > NEARLY_RIGHT - 1e-5).all()
    assert results.solution().shape == (4 * 6 + 6,)
    assert torch.equal(results.controller()[0].weight, net[0].weight)


@pytest.mark.parametrize("engine", ["fused", "torch"])
def test_the_search_improves_on_the_start_and_saves_the_whole_network(engine, tmp_path):
    net = trained()
    method = {"name": "ga", "sigma": 0.03}
    results = neuroevo.evolve(net=net, method=method, engine=engine, **SMALL | {"generations": 20}, output=tmp_path)
    assert results.measures()["best_fitness"].min() > NEARLY_RIGHT / 2
    saved = two_layers(1, 6)
    saved.load_state_dict(torch.load(tmp_path / "best.pt", weights_only=True))
    assert torch.equal(saved[0].weight, net[0].weight)
    fitness = -(saved(torch.ones(1)).tanh() - Lock.CODE).norm().item()
    assert fitness == pytest.approx(results.measures()["best_fitness"].max(), abs=1e-5)


def test_scratch_begins_each_task_at_the_given_weights():
    results = neuroevo.evolve(net=trained(), case=[{}, {"floor": 5.0}], **SMALL)
    assert (first_best(results, 1) > 5 + NEARLY_RIGHT - 1e-5).all()
    assert "Every fresh start is at the given weights" in repr(results)


def test_a_function_or_the_setting_gives_a_random_start():
    made = neuroevo.evolve(net=lambda: trained(frozen=False), **SMALL)
    asked = neuroevo.evolve(net=trained(frozen=False), genome={"start": "random"}, **SMALL)
    assert (first_best(made) < 3 * NEARLY_RIGHT).all()
    assert torch.equal(made.solution(), asked.solution())


def test_a_function_keeps_what_it_freezes():
    results = neuroevo.evolve(net=trained, **SMALL)
    assert torch.equal(results.controller()[0].weight, trained()[0].weight)


def save_as(kind, net, folder):
    weights = net.state_dict()
    flat = nn.utils.parameters_to_vector(net.parameters()).detach()
    path = folder / {"npz": "weights.npz", "npy": "weights.NPY"}.get(kind, "weights.pt")
    saved = {
        "state_dict": weights,
        "double": copy.deepcopy(net).double().state_dict(),
        "checkpoint": {"epoch": 3, "model": weights, "optimiser": torch.optim.Adam(net.parameters()).state_dict()},
        "wrapped": {f"module.{name}": value for name, value in weights.items()},
        "flat": flat,
    }
    with path.open("wb") as file:
        if kind == "npz":
            np.savez(file, **weights)
        elif kind == "npy":
            np.save(file, flat.numpy())
        else:
            torch.save(saved[kind], file)
    return path


@pytest.mark.parametrize("kind", ["state_dict", "double", "checkpoint", "wrapped", "flat", "npz", "npy"])
def test_a_file_of_weights_does_what_the_module_does(kind, tmp_path):
    net = trained(frozen=False)
    from_file = neuroevo.evolve(net=two_layers, start_from=save_as(kind, net, tmp_path), **SMALL)
    assert (first_best(from_file) > NEARLY_RIGHT - 1e-5).all()
    assert torch.equal(from_file.solution(), neuroevo.evolve(net=net, **SMALL).solution())


def test_the_command_starts_from_a_jobs_best_network_and_resumes_without_the_file(command):
    job = "net=elman", "runs=3", "case.tasks=[{}]"
    command("evolve", *job, "generations=30", "hydra.run.dir=old")
    for folder, generations in (("short", 2), ("whole", 5)):
        command("evolve", *job, f"generations={generations}", "start_from=old/best.pt", f"hydra.run.dir={folder}")
    reached = neuroevo.load("old").measures()["best_fitness"].max()
    np.testing.assert_allclose(first_best(neuroevo.load("short")), reached)
    shutil.rmtree("old")
    command("evolve", "resume=short", "generations=5")
    assert contents("short") == contents("whole")


def pickled_module():
    file = io.BytesIO()
    torch.save(two_layers(1, 6), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (linear(1, 6).state_dict(), "has no 0.weight, but the network has 0.weight of shape"),
        (two_layers(2, 6).state_dict(), r"0.weight of shape \(4, 2\), but the network has 0.weight of shape \(4, 1\)"),
        (torch.zeros(5), "the network has 38 weights"),
        (torch.full((38,), torch.nan), "include NaN"),
        ({"actor": two_layers(1, 6).state_dict(), "critic": linear(1, 1).state_dict()}, "2 sets of named weights"),
        (pickled_module(), "no file of plain weights"),
        (pickled_module()[:200], "no file of plain weights"),
        (torch.zeros(38).to_sparse(), "sparse or meta"),
        (b"", "no file of plain weights"),
        (b"0.5, 0.25\n", "no file of plain weights"),
    ],
    ids=["names", "shapes", "length", "nan", "two", "module", "cut", "sparse", "empty", "text"],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(saved, message, tmp_path):
    path = tmp_path / "weights.pt"
    path.write_bytes(saved) if isinstance(saved, bytes) else torch.save(saved, path)
    with pytest.raises(SettingError, match=message):
        neuroevo.evolve(net=two_layers, start_from=path, **SMALL, output=tmp_path / "job")
    assert not (tmp_path / "job").exists()


def test_bits_do_not_clip_the_start():
    with pytest.raises(SettingError, match="to 20, but genome=bits holds only -4 to 4"):
        neuroevo.evolve(net=trained(frozen=False), genome="bits", **SMALL)


def test_a_network_with_nothing_to_evolve_is_refused_unless_it_is_thawed():
    net = trained().requires_grad_(False)
    with pytest.raises(SettingError, match="every parameter of Sequential is frozen"):
        neuroevo.evolve(net=net, **SMALL)
    assert neuroevo.evolve(net=net, genome={"evolve_frozen": True}, **SMALL).solution().shape == (38,)


def test_an_untrained_module_still_learns():
    torch.manual_seed(0)
    results = neuroevo.evolve(net=Elman(4, 2, 6), case=[{}], runs=10)
    assert (results.measures()["best_steps"] == results.table()[0]["optimal_steps"]).mean() >= 0.9


def test_a_job_keeps_its_start_when_the_job_that_it_came_from_goes_on(command):
    command("evolve", "runs=3", "generations=5", "case.tasks=[{}]", "hydra.run.dir=parent")
    command("evolve", "runs=3", "generations=5", "start_from=parent", "hydra.run.dir=child")
    before = contents("child")
    command("evolve", "resume=parent", "generations=12")
    Path("child/checkpoint.npz").write_bytes(b"damaged")
    command("evolve", "resume=child")
    assert contents("child") == before
    for name in ("checkpoint.npz", "curves.npz", "solutions.npz", "results.json"):
        Path("child", name).unlink(missing_ok=True)
    command("evolve", "resume=child")
    assert contents("child") == before


def on_the_code(hidden=32):
    """A network that opens `Lock` exactly."""
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(1, hidden), nn.Tanh(), nn.Linear(hidden, 6))
    net[2].weight.data.zero_()
    net[2].bias.data = Lock.CODE.atanh()
    return net


class NoisyLock(Lock):
    reset_noise = 1

    def reset(self, noise):
        return 2 * noise - 1


def test_the_table_says_when_a_search_ends_below_the_given_weights():
    results = neuroevo.evolve(world=NoisyLock, net=on_the_code(), method="snes", runs=3, generations=5)
    np.testing.assert_allclose(results.record.stages[0].given, 0, atol=1e-5)
    assert (results.measures()["best_fitness"] < -0.05).all()
    assert "That is worse" in " ".join(repr(results).split())


def test_a_search_learns_if_its_best_rises_while_mutation_holds_the_mean_down():
    net = on_the_code()
    net[2].bias.data += 0.15
    results = neuroevo.evolve(world=Lock, net=net, case=[{}, {"floor": 1.0}], runs=10, generations=40)
    mean, verdict = results.curves(condition="scratch")["mean_fitness"].mean(0), results.verdict()
    assert mean[-1] < mean[0]
    assert (results.measures(condition="scratch")["best_fitness"] > results.record.stages[1].given).all()
    assert "scratch" in verdict.learners
    assert (verdict.sooner.measure, verdict.higher.measure) == ("average_best_fitness", "best_fitness")
    assert "That is worse" not in " ".join(repr(results).split())


def reservoir(frozen=0):
    net = nn.Sequential(nn.Linear(1, 6), nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 6))
    net[frozen].requires_grad_(False)
    return net


class Features(nn.Linear):
    def __init__(self):
        super().__init__(8, 6)
        self.frequencies = torch.randn(8)  # in no state_dict

    def forward(self, observation):
        return super().forward((self.frequencies * observation).sin())


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ({"net": reservoir}, {"net": reservoir, "seed": 1}, "other values in 0.weight"),
        ({"net": lambda: reservoir(1)}, {"net": lambda: reservoir(3)}, "other values in 3.weight"),
        ({"net": Features}, {"net": Features, "seed": 1}, "other operations or constants"),
        ({"net": {"activation": "tanh"}}, {"net": {"activation": "relu"}}, "net.activation=tanh"),
    ],
)
def test_a_folders_genomes_go_only_into_the_network_that_they_were_evolved_in(before, after, cause, tmp_path):
    small = {"world": Lock, "genome": "real", "runs": 2, "generations": 3}
    earlier = neuroevo.evolve(**before, **small, output=tmp_path)
    with pytest.raises(SettingError, match=cause):
        neuroevo.evolve(**after, **small, start_from=tmp_path)
    for same in (before, {"net": earlier.controller(), "seed": 1}):
        carried = neuroevo.evolve(**same, **small, start_from=tmp_path).curves()["best_fitness"][:, 0]
        np.testing.assert_allclose(carried, earlier.measures()["best_fitness"], rtol=1e-5)
