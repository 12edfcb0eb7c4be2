"""The fingerprints of a job's own worlds, network, fitness function and method, and their comparison."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from neuroevo.core import cache
from neuroevo.core.errors import say_once
from neuroevo.core.settings import settings_of
from neuroevo.core.world import Discrete, World
from neuroevo.engine.agent import Agent, first_state
from neuroevo.engine.hidden.reach import WORLD_ENTRIES, Reach, network_reach
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.fingerprints.computation import computation_hash
from neuroevo.experiments.fingerprints.source import SCHEME, contents, source_hash
from neuroevo.experiments.job import Job
from neuroevo.experiments.probes import environment_reach, own_agent
from neuroevo.genomes.weights import unflatten
from neuroevo.optimisers.own import ENTRIES
from neuroevo.worlds.gym import GymTable, GymWorld

Fingerprint = dict[str, str]
"""Hashes of one piece of code, the most telling first. Each lies under the name of all else that it depends on."""

METHOD, NETWORK = "method or operators", "network"
ALGORITHMS = ("optimiser", "learner", "planner")
METHOD_ENTRIES = (*ENTRIES, "learn", "optimal_values", "settled")
DECLARED = ("observation_size", "step_limit", "reset_noise", "step_noise", "fitness_from_zero")
OF_ACTIONS = ("count", "code", "size", "low", "high")


def fingerprints(job: Job) -> dict[str, Fingerprint]:
    """Under the name of each part that is the user's, such as "network". A task that repeats another has none."""
    found = {}
    has_own_world = _is_own(job.settings["world"], "world")
    for index in job.distinct_worlds:
        if isinstance(world := job.worlds[index], GymWorld | GymTable) and (hashes := _of_environment(job, world)):
            found[world_part(index)] = hashes
        elif has_own_world:
            found[world_part(index)] = _of_world(job, index)
    if has_own_world and job.controller is not None and (entries := job.agent(0).physics_entries):
        found["world's with_physics"] = _source_hashes(Reach({"world": job.worlds[0]}, entries))
    if job.controller is not None and _is_own(job.settings["net"], "net"):
        found[NETWORK] = network_fingerprint(job)
    if job.fitness is not None:
        agent = own_agent(job, 0)
        reach = Reach({"fitness": job.fitness}, ())
        found["fitness function"] = _fingerprint(
            agent, reach, lambda: [computation_hash(agent.fitness, [agent.sample_outcome])]
        )
    operators = {name: value for name, value in settings_of(job.method).items() if callable(value)}
    algorithm = next((vars(job.method)[part] for part in ALGORITHMS if part in vars(job.method)), job.method)
    if (reach := Reach({"method": getattr(algorithm, "written", algorithm), **operators}, METHOD_ENTRIES)).code:
        found[METHOD] = _source_hashes(reach)
    return found


def network_fingerprint(job: Job) -> Fingerprint:
    agent = job.agent(0)
    return _fingerprint(agent, network_reach(agent.controller), lambda: _network_hashes(agent))


def computes_otherwise(stored: Fingerprint, now: Fingerprint) -> bool:
    """Only where that is certain: code that reads otherwise may still compute the same."""
    return any(stored.get(basis, value) != value for basis, value in now.items() if basis.startswith("computation"))


def world_part(index: int) -> str:
    return f"world (in task {index + 1})"


def changed_parts(stored: Mapping[str, Fingerprint], now: Mapping[str, Fingerprint]) -> Iterator[str]:
    for part, fingerprint in stored.items():
        basis = next((basis for basis in fingerprint if basis in now.get(part, {})), None)
        if basis is None and part in now:
            say_once(f"The job began under another Python, so only a few episodes show that your {part} is the same.")
        elif basis is not None and fingerprint[basis] != now[part][basis]:
            yield part


def _is_own(spec: Mapping[str, Any], group: str) -> bool:
    built_in = set(catalog.targets(group))
    has_objects = any(True for _ in specs.values_under(specs.NOT_REBUILDABLE, spec))
    return has_objects or not built_in.issuperset(specs.values_under("_target_", spec))


def _of_environment(job: Job, world: GymWorld | GymTable) -> Fingerprint:
    with environment_reach(job, world) as reach:
        hashes = _source_hashes(reach) if reach.code else {}
    # A copy of the user's instance holds whatever episode that was in, which only the exact hash would count.
    return hashes if world.recipe.original is None else dict(list(hashes.items())[1:])


def _of_world(job: Job, index: int) -> Fingerprint:
    factory, world = job.world_factory, job.own_world(index)
    agent = own_agent(job, index)
    as_written = agent if agent.world is world else Agent(agent.controller, world, job.fitness)
    roots: dict[str, Any] = {"world": world}
    if specs.is_ours(type(world)):  # the user's code has only made it
        makers = [factory.func, *factory.args, *factory.keywords.values()]
        roots["makers"] = [each for each in makers if inspect.isfunction(each) or inspect.isclass(each)]
        roots["makers"] = [each for each in roots["makers"] if not specs.is_ours(each)]
    reach = Reach(
        roots,
        {*WORLD_ENTRIES, "exams", "is_noisy_over", *(() if job.fitness else ("fitness",))},
    )
    fingerprint = _fingerprint(agent, reach, lambda: _world_hashes(as_written, judges=job.fitness is None))
    return {basis: cache.key(value, _declared(world)) for basis, value in fingerprint.items()}


def _declared(world: World) -> str:
    actions = [getattr(world.actions, name, None) for name in OF_ACTIONS]
    return repr([np.asarray(value).tolist() for value in (*actions, *(getattr(world, name) for name in DECLARED))])


def _fingerprint(agent: Agent, reach: Reach, computations: Callable[[], list[Any]]) -> Fingerprint:
    if agent.hidden.cause:
        return _source_hashes(reach)
    try:
        return {f"computation {_machine()} {_release()}": cache.key(computations())} | _source_hashes(reach)
    except Exception:  # it branches, or cannot run on made-up inputs; its own faults show when it is played
        return _source_hashes(reach)


def _source_hashes(reach: Reach) -> Fingerprint:
    basis = f"source {SCHEME} {sys.implementation.cache_tag}"
    return {f"{basis} {_machine()}": source_hash(reach, exact=True), basis: source_hash(reach, exact=False)}


def _world_hashes(agent: Agent, *, judges: bool, with_exams: bool = True) -> list[Any]:
    world = agent.world
    start_noise, step_noise = (torch.full((size,), 0.5) for size in (world.reset_noise, world.step_noise))
    state = first_state(world)
    action = torch.tensor(0) if isinstance(world.actions, Discrete) else torch.zeros(world.actions.size)
    hashes: list[Any] = [
        computation_hash(world.reset, [start_noise]),
        computation_hash(world.observe, [state]),
        computation_hash(world.step, [state, action, step_noise]),
        computation_hash(world.solved, [agent.sample_outcome]),
        computation_hash(world.fitness, [agent.sample_outcome]) if judges else None,
        [bool(world.is_noisy_over(episodes)) for episodes in (1, 2)],
    ]
    for exam in world.exams() if with_exams else ():
        examined = Agent(agent.controller, exam.world)
        of_its_world = _declared(exam.world), _world_hashes(examined, judges=True, with_exams=False)
        hashes += [exam.episodes, exam.pass_mark, contents(exam.starts, exact=True), of_its_world]
    return hashes


def _network_hashes(agent: Agent) -> list[str]:
    weights = unflatten(agent.controller, torch.full((agent.genes,), 0.1))

    def named(function: Callable[..., Any]) -> Callable[..., Any]:
        """The names of the parameters do not count, only their order."""
        return lambda values, *rest: function(dict(zip(weights, values, strict=True)), *rest)

    values, observation = list(weights.values()), torch.zeros(agent.world.observation_size)
    return [
        repr([tuple(value.shape) for value in values]),
        computation_hash(named(agent.initial_memory), [values]),
        computation_hash(named(agent.act), [values, observation, agent.initial_memory(weights)]),
    ]


@functools.cache
def _machine() -> str:
    """Arrays that a constructor computes may differ in their last bits between processors and libraries."""
    from llvmlite import binding

    return cache.key(binding.get_host_cpu_name(), str(torch.__version__), np.__version__)[:8]


@functools.cache
def _release() -> str:
    """A computation may pass through our own code, as that of a subclass of a built-in world does."""
    return cache.key([cache.source_key(str(path)) for path in sorted(Path(__file__).parents[2].rglob("*.py"))])[:8]
