"""The forms in which a job takes its parts. A mapping has a built-in `name` or a `_target_`, and settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gymnasium import Env
    from torch.nn import Module

    from neuroevo.core.world import World
    from neuroevo.optimisers.own import Optimiser

type Named = str | Mapping[str, Any]
type WorldChoice = Named | World | Env | Callable[..., World | Env]
type NetChoice = Named | Module | Callable[..., Module] | None
type MethodChoice = Named | Optimiser | Callable[..., Optimiser]
type CaseChoice = Named | Sequence[Mapping[str, Any]] | None
