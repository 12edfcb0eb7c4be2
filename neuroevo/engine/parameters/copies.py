"""Copies a network so that all that led to its parameters leads to the copy's: lists, closures and views too."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from types import CellType, FunctionType
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.core.errors import SettingError
from neuroevo.engine.aliasing import storage_of
from neuroevo.engine.hidden.reach import Place, Reach, network_reach
from neuroevo.engine.parameters.holding import laid_out_like


def copied(module: nn.Module, device: torch.device | str = "cpu") -> nn.Module:
    """In torch's default dtype. Refuses a network that gets at a parameter in a way that no copy could follow."""
    reach = network_reach(module)
    _check_followable(module, reach)
    tensors = _CopyingTensors(module, device)
    memo: dict[int, Any] = {
        id(parameter): nn.Parameter(tensors.copy(parameter), parameter.requires_grad)
        for parameter in module.parameters()
    }
    closures = _closures(reach)
    memo |= {key: _with_own_cells(function) for key, function in closures.items()}
    with torch.no_grad(), tensors, _functions_from_the_memo():
        twin = copy.deepcopy(module, memo)
    for key in closures:
        _rebind(memo[key], memo, tensors)
    for original, parameter in zip(module.parameters(), twin.parameters(), strict=True):
        parameter.requires_grad_(original.requires_grad)  # a scripted module copies itself, and forgets this
    _check_parted(module, twin)
    return twin.to(device, torch.get_default_dtype())


@contextmanager
def _functions_from_the_memo() -> Iterator[None]:
    """`deepcopy` otherwise returns a function itself, without a look at the memo."""
    with (
        mock.patch.object(copy, "_atomic_types", vars(copy)["_atomic_types"] - {FunctionType}),
        mock.patch.dict(vars(copy)["_deepcopy_dispatch"], {FunctionType: lambda function, memo: function}),
    ):
        yield


class _CopyingTensors(TorchFunctionMode):
    """`deepcopy` would part a view from its parameter, and refuses a tensor that was computed from one."""

    def __init__(self, module: nn.Module, device: torch.device | str) -> None:
        super().__init__()
        self._storages: dict[int, Tensor] = {}
        for parameter in module.parameters():
            if storage_of(parameter) not in self._storages:
                whole = parameter.detach().new_empty(0).set_(parameter.untyped_storage())
                dtype = torch.get_default_dtype() if whole.is_floating_point() else whole.dtype
                self._storages[storage_of(parameter)] = whole.to(device, dtype, copy=True)

    def is_view(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.layout == torch.strided and storage_of(value) in self._storages

    def copy(self, view: Tensor) -> Tensor:
        return laid_out_like(view, self._storages[storage_of(view)])

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and self.is_view(args[0]):
            return self.copy(args[0])
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def _closures(reach: Reach) -> dict[int, FunctionType]:
    """The user's functions that the network holds, by their ids."""
    held = [place.value for place in reach.places if not place.is_global]
    return {id(each): each for each in held if isinstance(each, FunctionType) and reach.is_own(each)}


def _with_own_cells(function: FunctionType) -> FunctionType:
    cells = tuple(CellType() for _ in function.__closure__ or ())
    twin = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__, cells)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    vars(twin).update(vars(function))
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        if original != CellType():
            cell.cell_contents = original.cell_contents
    return twin


def _rebind(function: FunctionType, memo: dict[int, Any], tensors: _CopyingTensors) -> None:
    def of_one(value: Any) -> object:
        return memo[id(value)] if id(value) in memo else tensors.copy(value) if tensors.is_view(value) else value

    def counterpart(value: object) -> Any:
        has_parts_to_change = any(of_one(leaf) is not leaf for leaf in tree_leaves(value))
        return tree_map(of_one, value) if has_parts_to_change and id(value) not in memo else of_one(value)

    for cell in function.__closure__ or ():
        if cell != CellType():
            cell.cell_contents = counterpart(cell.cell_contents)
    function.__defaults__, function.__kwdefaults__ = map(counterpart, (function.__defaults__, function.__kwdefaults__))


def _check_followable(module: nn.Module, reach: Reach) -> None:
    storages = {storage_of(parameter) for parameter in module.parameters()}
    evolved = [each.detach().numpy() for each in module.parameters() if each.requires_grad and _fits_numpy(each)]
    for place in reach.places:
        value = place.value
        if isinstance(value, np.ndarray) and any(np.may_share_memory(value, each) for each in evolved):
            raise _refusal(reach, place, "is a parameter seen through NumPy", "call numpy() in forward()")
        if not isinstance(value, Tensor) or not value.requires_grad or storage_of(value) in storages:
            continue
        if value.is_leaf and not place.is_global:
            remedy = "hold it in an attribute, an nn.ModuleList or an nn.ParameterList, or call requires_grad_(False)"
            raise _refusal(reach, place, "is not among the network's parameters()", remedy)
        if not value.is_leaf and not place.is_global and not reach.is_changed(place.name):
            remedy = "compute it in forward(), or detach() it if it is to stay as it is"
            raise _refusal(reach, place, "was computed from parameters once", remedy)


def _fits_numpy(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype != torch.bfloat16


def _check_parted(module: nn.Module, twin: nn.Module) -> None:
    originals = {storage_of(each) for each in module.parameters() if each.requires_grad and each.numel()}
    reach = network_reach(twin)
    for place in reach.places:
        value = place.value
        if isinstance(value, Tensor) and value.layout == torch.strided and storage_of(value) in originals:
            raise _refusal(reach, place, "leads to a parameter from outside the network", "reach it through self")


def _refusal(reach: Reach, place: Place, fault: str, remedy: str) -> SettingError:
    return SettingError(f"`{place.name}` at {reach.line_of(place.name)} {fault}, so it would not be evolved; {remedy}")
