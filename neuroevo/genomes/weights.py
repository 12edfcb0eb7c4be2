"""A module's evolved parameters as one flat vector, in the order of `named_parameters()`."""

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.core.errors import SettingError


def evolved_parameters(module: nn.Module) -> dict[str, nn.Parameter]:
    """Those that are not frozen. A module that is only played has gradients off throughout, and all of its count."""
    parameters = dict(module.named_parameters())
    return {name: parameter for name, parameter in parameters.items() if parameter.requires_grad} or parameters


def count_weights(module: nn.Module) -> int:
    """How many numbers are evolved, which is the length of a genome."""
    return sum(parameter.numel() for parameter in evolved_parameters(module).values())


def count_inputs(module: nn.Module) -> np.ndarray:
    """(genes,): for a weight of a matrix or filter, the inputs of its unit. Infinite for the rest, such as biases."""
    parameters = evolved_parameters(module).values()
    inputs = [each.shape[1:].numel() if each.ndim > 1 else np.inf for each in parameters]
    return np.repeat(inputs, [each.numel() for each in parameters])


def flatten(module: nn.Module) -> Tensor:
    """A copy of the evolved parameters, (genes,)."""
    return torch.cat([parameter.detach().reshape(-1) for parameter in evolved_parameters(module).values()])


def unflatten(module: nn.Module, weights: Tensor) -> dict[str, Tensor]:
    """Views of `weights` (..., genes) under the module's parameter names."""
    shapes = {name: parameter.shape for name, parameter in evolved_parameters(module).items()}
    check_length(weights.shape[-1], sum(shape.numel() for shape in shapes.values()))
    pieces = weights.split([shape.numel() for shape in shapes.values()], dim=-1)
    return {
        name: piece.reshape((*weights.shape[:-1], *shape))
        for (name, shape), piece in zip(shapes.items(), pieces, strict=True)
    }


@torch.no_grad()
def load_weights(module: nn.Module, weights: Tensor) -> nn.Module:
    """Copies `weights` (genes,) into the module's evolved parameters, in place, and returns the module."""
    parameters = evolved_parameters(module)
    for name, values in unflatten(module, weights).items():
        parameters[name].copy_(values)
    return module


def check_length(given: int, needed: int) -> None:
    """Refuses a genome of `given` genes for a network that needs another number."""
    if given != needed:
        raise SettingError(f"a genome has {given} genes, but {needed} are needed; use the net and world it came from")
