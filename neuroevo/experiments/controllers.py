"""Makes a job's controller from what the user gave: a name, a spec, a class or an instance."""

import functools
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from neuroevo.controllers.actions import output_size
from neuroevo.core.errors import SettingError
from neuroevo.core.streams import seeded_globals
from neuroevo.core.world import World
from neuroevo.engine.parameters.copies import copied
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import Spec, spec_of
from neuroevo.experiments.memory import check_weights


def build_controller(given: Any, world: World, defaults: Mapping[str, Any], seed: int) -> tuple[nn.Module, Spec]:
    """The world supplies `inputs` and `outputs` to any network that takes them, and `defaults` to built-in ones."""
    if isinstance(given, nn.Module):
        return _for_play(given), specs.describe(given)
    if isinstance(given, Mapping) and not {"name", "_target_"} & given.keys():
        given = {"name": defaults["net"], **given}
    factory = specs.as_factory("net", given)
    if built_in := catalog.name_of("net", factory.func):
        keywords = specs.plain_defaults(factory.func) | specs.accepted(factory, defaults) | factory.keywords
        factory = functools.partial(factory, **keywords)
    spec = spec_of("net", given, factory)
    sizes = specs.accepted(factory, {"inputs": world.observation_size, "outputs": output_size(world.actions)})
    specs.check_complete("net", factory, sizes)
    if built_in:
        with torch.device("meta"):
            check_weights(factory(**sizes))
    with seeded_globals(seed):  # a module may keep random buffers
        controller = factory(**sizes)
    if not isinstance(controller, nn.Module):
        raise SettingError(f"net must give a torch.nn.Module; got {type(controller).__name__}")
    return _for_play(controller), spec


def _for_play(controller: nn.Module) -> nn.Module:
    if any(map(nn.parameter.is_lazy, controller.parameters())):
        raise SettingError("the network has a lazy layer, whose size is not known yet; use nn.Linear(inputs, ...)")
    return copied(controller).eval()


def player_of(controller: nn.Module) -> nn.Module:
    """A copy for the engines, which may leave their tensors in its layers' caches."""
    parameters = list(controller.parameters())
    if parameters and not any(parameter.requires_grad for parameter in parameters):
        raise SettingError(
            f"every parameter of {type(controller).__name__} is frozen, so there is nothing to evolve; "
            "call requires_grad_(True) on those that may change, or set genome.evolve_frozen=true"
        )
    return copied(controller)
