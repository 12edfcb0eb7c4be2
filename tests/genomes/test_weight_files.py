"""Files of weights as other programs write them, and damaged ones."""

import contextlib

import numpy as np
import pytest
import torch
from torch import nn

from neuroevo.core.errors import SettingError
from neuroevo.genomes.weight_files import load_weight_file

NAMED = {"weight": torch.tensor([[1.0, 2.0]]), "bias": torch.tensor([3.0])}


def loaded(path):
    module = nn.Linear(2, 1)
    load_weight_file(module, path)
    return tuple(nn.utils.parameters_to_vector(module.parameters()).tolist())


def save(weights, path):
    np.savez_compressed(path, **weights) if path.suffix == ".npz" else torch.save(weights, path)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("lightning.ckpt", {"epoch": 3, "state_dict": {f"model.{name}": each for name, each in NAMED.items()}}),
        ("compiled.pt", {f"_orig_mod.module.{name}": each for name, each in NAMED.items()}),
        ("row.pt", torch.tensor([[1.0, 2.0, 3.0]])),
        ("vector.npz", {"arr_0": np.array([1.0, 2.0, 3.0])}),
    ],
)
def test_each_way_to_save_the_weights_gives_them_back(name, weights, tmp_path):
    save(weights, tmp_path / name)
    assert loaded(tmp_path / name) == (1, 2, 3)


@pytest.mark.parametrize("name", ["weights.pt", "weights.npz"])
def test_a_damaged_file_is_refused_or_still_right(name, tmp_path):
    path, found = tmp_path / name, set()
    save(NAMED, path)
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        with contextlib.suppress(SettingError):
            found.add(loaded(path))
    assert found == {(1, 2, 3)}
