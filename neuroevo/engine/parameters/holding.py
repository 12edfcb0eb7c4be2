"""Puts a genome's weights in the place of a module's parameters."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from neuroevo.core.errors import SettingError
from neuroevo.engine.aliasing import storage_of
from neuroevo.engine.hidden.reach import Reach, network_reach
from neuroevo.engine.states import Tree
from neuroevo.genomes.weights import evolved_parameters

Weights = dict[str, Tensor]


class _View(NamedTuple):
    """Which of the numbers of some parameters, laid end to end, a tensor shows."""

    names: list[str]
    places: Tensor


class Holder:
    def __init__(self, module: nn.Module) -> None:
        self._evolved = evolved_parameters(module)
        self._names = {id(parameter): name for name, parameter in self._evolved.items()}
        self._slots: list[tuple[Any, str, str]] = [
            (layer._parameters, key, self._names[id(parameter)])
            for layer in module.modules()
            for key, parameter in layer._parameters.items()
            if id(parameter) in self._names
        ]
        self.is_scripted = any(isinstance(layer, torch.jit.ScriptModule) for layer in module.modules())
        self._sharers: dict[int, list[str]] = {}
        for name, parameter in self._evolved.items():
            self._sharers.setdefault(storage_of(parameter), []).append(name)
        self._aliases = self._aliases_in(network_reach(module))

    @contextmanager
    def holding(self, weights: Weights) -> Iterator[None]:
        """Changes the module meanwhile, so only one thread may be here at a time."""
        with ExitStack() as stack:
            stack.callback(self._fill_slots, self._evolved)
            self._fill_slots(weights)
            if self.is_scripted:  # its optimiser would specialise on the tensors of the first calls
                stack.enter_context(torch.jit.optimized_execution(False))
            if self._aliases:
                stack.enter_context(_Substituting(self, weights))
            yield

    def substituted(self, tree: Tree, weights: Weights) -> Tree:
        """`tree` with the `weights` for each parameter that came from a list or a closure, and each view of one."""

        def substitute(tensor: Tensor) -> Tensor:
            if id(tensor) not in self._aliases:
                return tensor
            if (view := self._aliases[id(tensor)][1]) is None:
                return weights[self._names[id(tensor)]]
            return torch.cat([weights[name].reshape(-1) for name in view.names])[view.places]

        return tree_map_only(Tensor, substitute, tree) if self._aliases else tree

    def _fill_slots(self, weights: Mapping[str, Tensor]) -> None:
        for store, key, name in self._slots:
            store[key] = weights[name]

    def _aliases_in(self, reach: Reach) -> dict[int, tuple[Tensor, _View | None]]:
        numbering = {storage: self._numbering(names) for storage, names in self._sharers.items() if len(names) > 1}
        aliases: dict[int, tuple[Tensor, _View | None]] = {}
        for place in reach.places:
            tensor = place.value
            if not isinstance(tensor, Tensor) or tensor.layout != torch.strided or not tensor.numel():
                continue
            if id(tensor) in self._names:
                if not place.is_registered:
                    aliases[id(tensor)] = tensor, None
            elif names := self._sharers.get(storage_of(tensor)):
                numbers = numbering[storage_of(tensor)] if len(names) > 1 else self._numbering(names)
                index = laid_out_like(tensor, numbers).clone()
                if (index < 0).all():
                    continue
                if (index < 0).any() or place.is_registered:
                    raise SettingError(_shares_memory(place.name, names[0]))
                aliases[id(tensor)] = tensor, _View(names, index)
        return aliases

    def _numbering(self, names: list[str]) -> Tensor:
        """For each element of the parameters' storage, its place among their numbers, or -1."""
        first = self._evolved[names[0]]
        numbers = torch.full((first.untyped_storage().nbytes() // first.element_size(),), -1, device=first.device)
        count = 0
        for name in names:
            own = laid_out_like(self._evolved[name], numbers)
            if (own >= 0).any():
                raise SettingError(_shares_memory(name, "another parameter"))
            own.copy_(torch.arange(count, count + own.numel()).reshape(own.shape))
            count += own.numel()
        return numbers


def laid_out_like(tensor: Tensor, storage: Tensor) -> Tensor:
    """The view of the vector `storage` that `tensor` is of its own."""
    return storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _shares_memory(name: str, other: str) -> str:
    return (
        f"the network's `{name}` shares memory with {other}, so the two could not be evolved as one; "
        "keep one parameter and take the view in forward(), as in self.weight.T, or clone() the other"
    )


class _Substituting(TorchFunctionMode):
    def __init__(self, holder: Holder, weights: Weights) -> None:
        super().__init__()
        self.holder, self.weights = holder, weights

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = self.holder.substituted((args, kwargs or {}), self.weights)
        return func(*args, **kwargs)
