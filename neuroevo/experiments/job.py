"""A job: all that the user chose, checked and with the defaults filled in, before any work is done."""

import copy
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from neuroevo.controllers.actions import output_size
from neuroevo.core import threads as thread_pool
from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.settings import filled, one_of, whole
from neuroevo.core.world import MAX_STEP_LIMIT, World
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import ENGINES, check_device, make_engine
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.cases import LENGTH_KEYS, Case
from neuroevo.experiments.memory import check_memory, check_weights
from neuroevo.genomes.codecs import Genome
from neuroevo.methods.base import Method, Task

GENERAL_DEFAULTS = {"runs": 30, "generations": 100, "episodes": 500, "plans": 1, "net": "mlp"}
task_length = whole(1, 100_000_000)


class Job:
    """The arguments are those of `neuroevo.evolve`, and the keys of conf/config.yaml."""

    def __init__(
        self,
        *,
        world: Any = "corridor",
        method: Any = "ga",
        net: Any = None,
        genome: Any = None,
        case: Any = None,
        fitness: Any = None,
        runs: int | None = None,
        seed: int = 0,
        generations: int | None = None,
        episodes: int | None = None,
        engine: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        start_from: str | os.PathLike[str] | None = None,
    ) -> None:
        self.seed = whole(0, 2**63 - 1)("seed", seed)
        self.engine, self.device = one_of(*ENGINES)("engine", engine), str(device).lower()
        self.start_from = None if start_from is None else Path(start_from).resolve()
        self.threads = thread_pool.available_cores() if threads is None else whole(1, 4096)("threads", threads)
        self.fitness = None if fitness is None else specs.as_factory("fitness", _as_function("fitness", fitness))
        self._build_worlds(world, Case.of(case))
        unfilled = (
            method if isinstance(method, Method) else specs.as_factory("method", method, nested_are_functions=True)()
        )
        self._check_pairing(unfilled)
        defaults = suited_defaults(self.worlds[0], unfilled)
        self.method: Method = filled(unfilled, "method", defaults)
        self.genome = filled(genome_settings(genome), "genome", defaults)
        self.codec = self.genome.codec()
        self.runs = whole(1)("runs", defaults["runs"] if runs is None else runs)
        self._set_lengths({"generations": generations, "episodes": episodes}, defaults)
        self._net_spec: Any = None
        self.controller: nn.Module | None = None
        if self.method.evolves_networks:
            self._build_controller(defaults["net"] if net is None else net, defaults)
        elif net is not None and (not isinstance(net, Mapping) or any(value is not None for value in net.values())):
            say_once(f"method={self.method.name} evolves no network, so `net` has no effect on it.")
        self._tasks: dict[tuple[int, int], Task] = {}
        self.method.check(self.outline(0))

    def check_machine(self) -> None:
        """Refuses a job that this machine has not the device or the memory for."""
        check_device(self.engine, self.device)
        check_memory(self.method, self.outline(0), self.runs, self.lengths, self.threads)

    def _build_worlds(self, world: Any, case: Case) -> None:
        """Equal tasks share one world."""
        if isinstance(world, World) and not hasattr(world, "__dataclass_fields__"):
            factory, self._world_spec = _fixed_world(world), specs.describe(world)
        else:
            factory = specs.as_factory("world", world)
            self._world_spec = _spec_of("world", world, factory)
        self.changes = case.listed(_checked_world(factory()) if case.tasks is None else None, self.seed)
        built: dict[str, World] = {}
        self.worlds: list[World] = []
        for number, task in enumerate(self.changes, 1):
            changes = {key: value for key, value in task.items() if key not in LENGTH_KEYS}
            identity = repr(sorted(changes.items()))
            try:
                if identity not in built:
                    specs.check_keywords("world", factory, changes)
                    built[identity] = _checked_world(factory(**changes))
            except SettingError as error:
                raise SettingError(f"task {number}: {error}" if changes else str(error)) from error
            self.worlds.append(built[identity])

    def _check_pairing(self, method: Method) -> None:
        if not isinstance(method, Method):
            raise SettingError(f"method must be a neuroevo Method; got {type(method).__name__}")
        first = self.worlds[0]
        for number, world in enumerate(self.worlds, 1):
            if objection := method.objection(world):
                classes = {name: specs.locate("method", target) for target, name in catalog.targets("method").items()}
                able = [name for name, other in classes.items() if not other.objection(world)]  # type: ignore[attr-defined]
                raise SettingError(f"method={method.name} {objection}; on this world use one of {', '.join(able)}")
            ours, theirs = method.shape(first), method.shape(world)
            if ours != theirs:
                raise SettingError(
                    f"task {number} has {theirs} but task 1 has {ours}, so nothing could be carried between them; "
                    "run them as separate jobs"
                )

    def _set_lengths(self, given: Mapping[str, int | None], defaults: Mapping[str, Any]) -> None:
        unit = self.method.unit
        self._given_lengths = {key: None if value is None else task_length(key, value) for key, value in given.items()}
        self.length = self._given_lengths.get(unit) or defaults[unit]
        self.lengths = [task_length(f"a task's {unit}", task.get(unit, self.length)) for task in self.changes]
        for other in LENGTH_KEYS:
            if other != unit and (given[other] is not None or any(other in task for task in self.changes)):
                say_once(f"method={self.method.name} counts {unit}, so `{other}` has no effect on it.")

    def _build_controller(self, net: Any, defaults: Mapping[str, Any]) -> None:
        world = self.worlds[0]
        if isinstance(net, nn.Module):
            self._net_spec, controller = specs.describe(net), copy.deepcopy(net)
        else:
            if isinstance(net, Mapping) and not {"name", "_target_"} & net.keys():
                net = {"name": defaults["net"], **net}
            factory = specs.as_factory("net", net)
            if specs.describe(factory).get("_target_") in catalog.targets("net"):
                suited = {key: value for key, value in defaults.items() if specs.accepts(factory, key)}
                factory = functools.partial(factory, **suited | factory.keywords)
            self._net_spec = _spec_of("net", net, factory)
            sizes = {"inputs": world.observation_size, "outputs": output_size(world.actions)}
            factory = functools.partial(factory, **{k: v for k, v in sizes.items() if specs.accepts(factory, k)})
            if self._net_spec.get("_target_") in catalog.targets("net"):
                with torch.device("meta"):
                    check_weights(factory())
            with torch.random.fork_rng(devices=[]):  # a module may keep random buffers
                torch.default_generator.manual_seed(self.seed)
                controller = factory()
            if not isinstance(controller, nn.Module):
                raise SettingError(f"net must give a torch.nn.Module; got {type(controller).__name__}")
        self.controller = controller.eval().requires_grad_(False).cpu()
        self.agent(0).try_out()

    def agent(self, index: int) -> Agent:
        assert self.controller is not None
        return Agent(self.controller, self.worlds[index], self.fitness)

    def outline(self, index: int) -> Task:
        """The task without its engines, which take time to make."""
        world, agent = self.worlds[index], self.agent(index) if self.controller is not None else None
        return Task(world, self.lengths[index], self.fitness or world.fitness, self.codec, agent)

    def task(self, index: int) -> Task:
        world, task = self.worlds[index], self.outline(index)
        if task.agent is None:
            return task
        if (id(world), task.length) not in self._tasks:
            engine = functools.partial(make_engine, codec=self.codec, engine=self.engine, device=self.device)
            exams = [(exam, engine(Agent(task.agent.controller, exam.world))) for exam in world.exams()]
            self._tasks[id(world), task.length] = task.equipped(engine(task.agent), exams)
        return self._tasks[id(world), task.length]

    @property
    def settings(self) -> dict[str, Any]:
        """Plain data from which `Job(**settings)` makes this job again, whatever the defaults have become."""
        lengths = dict.fromkeys(LENGTH_KEYS) | (
            {self.method.unit: self.length} if self.method.unit in LENGTH_KEYS else {}
        )
        settings = {
            "method": self.method,
            "net": self._net_spec,
            "genome": vars(self.genome),
            "world": _with_full_path(self._world_spec),
            "case": {"tasks": [_with_full_path(task) for task in self.changes]},
            "fitness": self.fitness,
            "runs": self.runs,
            "seed": self.seed,
            **lengths,
            "engine": self.engine,
            "device": self.device,
            "start_from": self.start_from,
        }
        return json.loads(json.dumps(specs.describe(settings), default=os.fspath))


def _spec_of(group: str, given: Any, factory: functools.partial) -> dict[str, Any]:
    """A user's own spec is kept as it was written, since the objects nested in it have been built by now."""
    if isinstance(given, Mapping) and "_target_" in given and given["_target_"] not in catalog.targets(group):
        return {key: value for key, value in given.items() if value is not None}
    return specs.describe(factory)


def _with_full_path(settings: dict[str, Any]) -> dict[str, Any]:
    """So that the job can be resumed and replayed from any folder."""
    path = settings.get("path")
    return settings | {"path": Path(path).resolve()} if isinstance(path, str) and Path(path).is_file() else settings


def suited_defaults(world: World, method: Method) -> dict[str, Any]:
    """From weakest to strongest: the general defaults, the world's, the method's, and the world's for this method."""
    for_method = {
        key.partition(".")[2]: value for key, value in world.defaults.items() if key.startswith(f"{method.name}.")
    }
    return {**GENERAL_DEFAULTS, "trials": world.default_trials, **world.defaults, **method.defaults, **for_method}


def genome_settings(given: Any) -> Genome:
    if given is None or isinstance(given, Genome):
        return given or Genome()
    settings = {"name": given} if isinstance(given, str) else dict(given)
    if "name" in settings:
        settings = catalog.spec("genome", settings.pop("name")) | settings
    specs.check_keywords("genome", Genome, settings)
    return Genome(**settings)


def _as_function(name: str, given: Any) -> Any:
    if not callable(given) and not (isinstance(given, Mapping) and "_target_" in given):
        raise SettingError(f"{name} must be a function, given as {name}._target_=my_module.my_function; got {given!r}")
    return given


def _fixed_world(world: World) -> functools.partial:
    def unchanged(**changes: Any) -> World:
        if changes:
            raise SettingError(
                f"tasks change a world's settings, so pass the class {type(world).__name__}, not an instance"
            )
        return world

    return functools.partial(unchanged)


def _checked_world(world: Any) -> World:
    if not isinstance(world, World):
        raise SettingError(f"world must be a subclass of neuroevo.World; got {type(world).__name__}")
    for size in ("observation_size", "actions", "step_limit"):
        if not hasattr(world, size):
            raise SettingError(f"{type(world).__name__} must declare its `{size}`")
    whole(1, MAX_STEP_LIMIT)("world.step_limit", world.step_limit)
    return world
