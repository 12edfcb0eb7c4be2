"""Reads a file of weights into a module. Nothing in the file is run."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.core.archives import Archive, check_torch_file, checked_zip
from neuroevo.core.errors import SettingError
from neuroevo.genomes.weights import count_weights, load_weights


def load_weight_file(module: nn.Module, path: Path) -> None:
    """The file holds a `state_dict`, alone or in a checkpoint, or one flat vector; as torch's, `.npz` or `.npy`."""
    saved = read_weights(path)
    weights = {"": saved} if isinstance(saved, Tensor) else _state_dict_in(saved, path)
    if any(each.is_meta or each.layout != torch.strided for each in weights.values()):
        raise SettingError(f"{path} holds sparse or meta tensors; save dense weights with their values")
    first, *others = weights.values()
    if isinstance(saved, Tensor) or (not others and first.ndim == 1 and len(module.state_dict()) > 1):
        _load_vector(module, first, path)
    else:
        _load_named(module, weights, path)


def read_weights(path: Path) -> Any:
    """A tensor, or plain containers of them."""
    try:
        if path.suffix.lower() == ".npy":
            return torch.from_numpy(np.load(path, allow_pickle=False))
        if path.suffix.lower() == ".npz":
            with checked_zip(path) as entries:
                return {name: torch.from_numpy(array) for name, array in Archive(entries).items()}
        with path.open("rb") as file:
            if file.read(2) == b"PK":  # torch's older format is no zip file
                check_torch_file(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise SettingError(f"cannot read {path}: {error.strerror}") from error
    except Exception:  # damage trips the readers in any way
        raise SettingError(
            f"{path} is no file of plain weights: it is damaged, or holds objects such as a whole module; "
            "write it with torch.save(net.state_dict(), path)"
        ) from None


def _load_vector(module: nn.Module, vector: Tensor, path: Path) -> None:
    """It may have all of the parameters, or only those that are evolved."""
    total = sum(parameter.numel() for parameter in module.parameters())
    if vector.squeeze().ndim > 1 or vector.numel() not in (total, count_weights(module)):
        raise SettingError(
            f"{path} holds a tensor of shape {tuple(vector.shape)}, but the network has {total} weights; "
            "use the net and world that it came from"
        )
    if vector.numel() == total:
        nn.utils.vector_to_parameters(vector.flatten().detach().float().clone(), module.parameters())
    else:
        load_weights(module, vector.flatten())


def _state_dict_in(saved: object, path: Path) -> dict[str, Tensor]:
    parts = [saved, *saved.values()] if isinstance(saved, Mapping) else []
    found = [
        part
        for part in parts
        if isinstance(part, Mapping) and part and all(isinstance(value, Tensor) for value in part.values())
    ]
    if len(found) != 1:
        raise SettingError(
            f"{path} holds {len(found)} sets of named weights; write it with torch.save(net.state_dict(), path)"
        )
    return {str(name): value for name, value in found[0].items()}


def _load_named(module: nn.Module, weights: dict[str, Tensor], path: Path) -> None:
    needed = module.state_dict()
    weights = _unwrapped(weights, needed.keys())
    for name in (*needed, *weights):
        has, needs = (
            f"{name} of shape {tuple(x[name].shape)}" if name in x else f"no {name}" for x in (weights, needed)
        )
        if has != needs:
            raise SettingError(
                f"{path} has {has}, but the network has {needs}; use the net and world that it came from"
            )
    module.load_state_dict(weights)


def _unwrapped(weights: dict[str, Tensor], needed: Set[str]) -> dict[str, Tensor]:
    """Without what wrappers put before every name, as DataParallel, torch.compile and Lightning do."""
    inner = weights
    while not inner.keys() & needed:
        prefixes = {"".join(name.partition(".")[:2]) for name in inner}
        if len(prefixes) > 1 or not (prefix := prefixes.pop()).endswith("."):
            return weights
        inner = {name.removeprefix(prefix): value for name, value in inner.items()}
    return inner
