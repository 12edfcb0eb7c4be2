"""Lets a network act a few times, to refuse one whose actions would not follow from each genome's own weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from neuroevo.core.errors import SettingError
from neuroevo.engine.hidden.audit import READS_A_VALUE
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.hidden.reach import GLOBAL, HOOK, Reach, network_reach
from neuroevo.engine.hidden.snapshot import Snapshot, generators_in
from neuroevo.engine.parameters.holding import Weights
from neuroevo.genomes.weights import evolved_parameters

AS_MEMORY = "give it initial_memory(), and forward(observation, memory) -> (output, memory)"
IN_FORWARD = "compute it from the parameters in each call of forward()"


def check_follows_weights(module: nn.Module, act: Callable[[Weights], object]) -> None:
    """`act` makes the first step of an episode."""
    reach, name = network_reach(module), type(module).__name__
    with torch.no_grad(), seeded(generators_in(reach), 0):
        first = _Following(reach, module, {}).through(act)
        before = Snapshot(reach)  # the first call may fill a cache
        second = _Following(reach, module, first.derived).through(act)
        changes = Snapshot(reach).changes_since(before, that_are_read=True)
    changes = [place for place in changes if not place.keys(GLOBAL, HOOK)]  # often records, so the audit judges those
    if changes:
        raise SettingError(
            f"{name} changes its own `{changes[0].name}` as it acts, at {reach.line_of(changes[0].name)}, "
            f"which would leak between episodes; {AS_MEMORY}"
        )
    if stale := second.stale or next((line for key, line in first.used.items() if key not in second.used), None):
        raise SettingError(f"{name} keeps something of one genome's weights for the next, at {stale}; {IN_FORWARD}")
    is_scripted = any(isinstance(layer, torch.jit.ScriptModule) for layer in module.modules())
    if not (first.used or first.branches or is_scripted):
        raise SettingError(
            f"{name}.forward at {reach.line_of()} uses none of its evolved parameters, so all genomes would score "
            f"alike; if it uses a copy of them, {IN_FORWARD}"
        )


class _Following(TorchFunctionMode):
    """Follows new weights through one call, and notices the use of what an `earlier` call derived from its own."""

    def __init__(self, reach: Reach, module: nn.Module, earlier: dict[int, Tensor]) -> None:
        super().__init__()
        self.reach, self.earlier = reach, earlier
        self.weights = {name: torch.full_like(each, 0.1) for name, each in evolved_parameters(module).items()}
        self.names = {id(tensor): name for name, tensor in self.weights.items()}
        self.derived = {id(tensor): tensor for tensor in self.weights.values()}
        self.used: dict[str, str] = {}  # the line where each parameter is first used
        self.stale: str | None = None
        self.branches = False

    def through(self, act: Callable[[Weights], object]) -> _Following:
        with self:
            act(self.weights)
        return self

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **kwargs or {}), getattr(func, "__name__", "")
        self.branches |= name in READS_A_VALUE
        made = [leaf for leaf in tree_leaves(args[0] if name == "__setitem__" else result) if isinstance(leaf, Tensor)]
        takes_only_the_shape = name.endswith("_like") or name.startswith("new_") or not (made or name in READS_A_VALUE)
        given = [] if takes_only_the_shape else [id(leaf) for leaf in tree_leaves((args, kwargs))]
        if any(key in self.earlier for key in given):
            self.stale = self.stale or self._line()
        if any(key in self.derived for key in given):
            self.derived |= {id(tensor): tensor for tensor in made}
            self.used = {self.names[key]: self._line() for key in given if key in self.names} | self.used
        return result

    def _line(self) -> str:
        return self.reach.current_line() or self.reach.line_of()
