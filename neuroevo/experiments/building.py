"""Makes a job's worlds from what the user gave: a name, a spec, a class or an instance."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import whole
from neuroevo.core.streams import seeded_globals
from neuroevo.core.world import MAX_STEP_LIMIT, World
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.record import LENGTH_KEYS
from neuroevo.worlds.gym import environment_world, is_environment

Spec = dict[str, Any]


def world_factory(given: Any) -> tuple[functools.partial, Spec]:
    """What makes the world from a task's changes, and the spec to store."""
    if is_environment(given):
        return functools.partial(_unchanged_environment, given), _environment_spec(given)
    if not isinstance(given, World) or hasattr(given, "__dataclass_fields__"):
        factory = specs.as_factory("world", given)
        return factory, spec_of("world", given, factory)

    def unchanged(**changes: Any) -> World:
        if changes:
            name = type(given).__name__
            raise SettingError(f"tasks change a world's settings, so pass the class {name}, not an instance")
        return given

    return functools.partial(unchanged), specs.describe(given)


def _unchanged_environment(environment: Any, /, **changes: Any) -> World:
    if changes:
        raise SettingError(
            "tasks change the keywords that make an environment, so pass its class or a function that makes it, "
            "such as lambda **options: gymnasium.make(NAME, **options), not an instance"
        )
    return environment_world(environment)


def _environment_spec(environment: Any) -> Spec:
    from neuroevo.worlds.gym.identity import fingerprint
    from neuroevo.worlds.gym.layers import name_of
    from neuroevo.worlds.gym.recipes import check_kind

    check_kind(environment)
    return {specs.NOT_REBUILDABLE: name_of(environment), "contents": fingerprint(environment)}


def build_world(factory: functools.partial, changes: Mapping[str, Any], seed: int) -> World:
    specs.check_keywords("world", factory, changes)
    specs.check_complete("world", factory, changes)
    with seeded_globals(seed):
        world = factory(**changes)
        if is_environment(world):
            world = environment_world(world, functools.partial(factory, **changes))
    if not isinstance(world, World):
        raise SettingError(
            f"world must be a subclass of neuroevo.World, or a gymnasium.Env; got {type(world).__name__}"
        )
    for size in ("observation_size", "actions", "step_limit"):
        if not hasattr(world, size):
            raise SettingError(f"{type(world).__name__} must declare its `{size}`")
    whole(1, MAX_STEP_LIMIT)("world.step_limit", world.step_limit)
    return world


def build_worlds(
    factory: functools.partial, tasks: Sequence[Mapping[str, Any]], plain: World | None, seed: int
) -> list[World]:
    """A world for each task; equal tasks share one. `plain` is the world without changes, if it has been built."""
    _check_effective(factory, tasks)
    built, worlds = {} if plain is None else {"[]": plain}, []
    for number, task in enumerate(tasks, 1):
        changes = {key: value for key, value in task.items() if key not in LENGTH_KEYS}
        identity = repr(sorted(specs.describe(changes, exact=True).items()))
        try:
            if identity not in built:
                built[identity] = build_world(factory, specs.restored(changes), seed)
        except SettingError as error:
            raise SettingError(f"task {number}: {error}" if changes else str(error)) from error
        worlds.append(built[identity])
    return worlds


def _check_effective(factory: functools.partial, tasks: Sequence[Mapping[str, Any]]) -> None:
    for name, value in factory.keywords.items():
        if all(name in task for task in tasks) and specs.differs_from_default(factory.func, name, value):
            raise SettingError(
                f"world.{name} would have no effect, since every task sets its own; "
                f"change it in the tasks, as in 'case.tasks=[{{{name}:{specs.describe(value)}}}]'"
            )


def check_defaults(world: World) -> None:
    """A misspelt key among a user's `World.defaults` would be ignored. Those of their own methods cannot be told."""
    groups, methods = ("method", "net", "genome"), ("", *catalog.names("method"))
    known = {key for group in groups for name in catalog.names(group) for key in catalog.spec(group, name)}
    known |= {*LENGTH_KEYS, "runs", "net", "random_tasks", "offset_scale", "physics_range"}
    for key in world.defaults:
        scope, _, name = key.rpartition(".")
        if scope in methods and name not in known:
            raise SettingError(f"in {type(world).__name__}.defaults, {specs.unknown_setting(name, sorted(known))}")


def spec_of(group: str, given: Any, factory: functools.partial) -> Spec:
    """A user's own spec is kept as it was written, since the objects nested in it have been built by now."""
    if not (name := catalog.name_of(group, factory.func)):
        return specs.describe(given if isinstance(given, Mapping) else factory, exact=True)
    return catalog.named(group, name, specs.describe(factory))
