"""A job: all that the user chose, checked and with the defaults filled in, before any work is done."""

import copy
import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import nn

from neuroevo.core import threads as thread_pool
from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.settings import filled, one_of, whole
from neuroevo.core.world import World
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import ENGINES, check_device, make_engine
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import build_world, build_worlds, check_defaults, world_factory
from neuroevo.experiments.cases import LENGTH_KEYS, Case
from neuroevo.experiments.controllers import build_controller
from neuroevo.experiments.memory import check_memory
from neuroevo.genomes.codecs import Genome
from neuroevo.methods.base import Method, Task
from neuroevo.tabulation.exploration import MAX_STATES
from neuroevo.tabulation.tabulate import TabulatedWorld, tabulated_together
from neuroevo.worlds.tabular import TabularWorld

GENERAL_DEFAULTS = {"runs": 30, "generations": 100, "episodes": 500, "plans": 1, "net": "mlp"}
MAX_STATES_FOR_AN_OPTIMUM = 3000  # so that finding out that a world is too large takes little time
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
        if not isinstance(start_from, str | os.PathLike | None):
            raise SettingError("start_from must be an output folder; Results.save(folder) writes one")
        self.start_from = None if start_from is None else Path(start_from).resolve()
        self.threads = thread_pool.available_cores() if threads is None else whole(1, 4096)("threads", threads)
        self.fitness = None if fitness is None else specs.as_factory("fitness", _as_function("fitness", fitness))
        chosen, (factory, self._world_spec) = Case.of(case), world_factory(world)
        plain = build_world(factory, {}, self.seed) if chosen.tasks is None else None
        self.changes = chosen.listed(plain, self.seed)
        self.worlds = build_worlds(factory, self.changes, plain, self.seed)
        unfilled = (
            method if isinstance(method, Method) else specs.as_factory("method", method, nested_are_functions=True)()
        )
        if not isinstance(unfilled, Method):
            raise SettingError(f"method must be a neuroevo Method; got {type(unfilled).__name__}")
        self.has_own_code = self.fitness is not None or not specs.is_ours(type(self.worlds[0]))
        if self.has_own_code:
            check_defaults(self.worlds[0], unfilled)
        self._tabulate(unfilled)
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
            chosen_net = defaults["net"] if net is None else net
            self.controller, self._net_spec = build_controller(chosen_net, self.worlds[0], defaults, self.seed)
            self.has_own_code |= not specs.is_ours(type(self.controller))
            self._player = copy.deepcopy(self.controller)  # tracing may leave its tensors in a layer's caches
            self.agent(0).try_out()
        elif net is not None and (not isinstance(net, Mapping) or any(value is not None for value in net.values())):
            say_once(f"method={self.method.name} evolves no network, so `net` has no effect on it.")
        self._tasks: dict[tuple[int, int], Task] = {}
        self.method.check(self.outline(0))

    def check_machine(self) -> None:
        """Refuses a job that this machine has not the device or the memory for."""
        check_device(self.engine, self.device)
        check_memory(self.method, self.outline(0), self.runs, self.lengths, self.threads)

    def _tabulate(self, method: Method) -> None:
        """A tabular method plays a finite world's table. For networks the table only gives the exact optimum."""
        limit = MAX_STATES_FOR_AN_OPTIMUM if method.evolves_networks else MAX_STATES
        models = tabulated_together(self.worlds, limit)
        self.models: Sequence[TabularWorld | None] = models or [None] * len(self.worlds)
        if not method.evolves_networks and models:
            self.worlds = list(models)
            if isinstance(first := self.worlds[0], TabulatedWorld) and first.hides_state():
                say_once(f"method={method.name} sees this world's whole state, of which a network observes only part.")

    def _check_pairing(self, method: Method) -> None:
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
        checked = {key: task_length(key, value) for key, value in given.items() if value is not None}
        self.length = checked.get(unit, defaults[unit])
        self.lengths = [task_length(f"a task's {unit}", task.get(unit, self.length)) for task in self.changes]
        for other in LENGTH_KEYS:
            if other != unit and (given[other] is not None or any(other in task for task in self.changes)):
                say_once(f"method={self.method.name} counts {unit}, so `{other}` has no effect on it.")

    def agent(self, index: int) -> Agent:
        return Agent(self._player, self.worlds[index], self.fitness)

    def outline(self, index: int) -> Task:
        """The task without its engines, which take time to make."""
        world, agent = self.worlds[index], self.agent(index) if self.controller is not None else None
        fitness = world.translated(self.fitness) if self.fitness and isinstance(world, TabulatedWorld) else self.fitness
        return Task(world, self.lengths[index], fitness or world.fitness, self.codec, self.models[index], agent)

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
        tasks = specs.describe(self.changes, exact=not self._world_spec.get("_target_", "").startswith("neuroevo."))
        settings = {
            "method": self.method,
            "net": self._net_spec,
            "genome": vars(self.genome),
            "world": _with_full_path(self._world_spec),
            "case": {"tasks": [_with_full_path(task) for task in tasks]},
            "fitness": self.fitness,
            "runs": self.runs,
            "seed": self.seed,
            **lengths,
            "engine": self.engine,
            "device": self.device,
            "start_from": self.start_from,
        }
        return json.loads(json.dumps(specs.describe(settings), default=os.fspath))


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
