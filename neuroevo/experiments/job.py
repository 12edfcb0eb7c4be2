"""A job: all that the user chose, checked and with the defaults filled in, before any work is done."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from neuroevo.core import threads as thread_pool
from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.precision import float32_by_default
from neuroevo.core.settings import filled, one_of, whole
from neuroevo.core.signatures import signature
from neuroevo.core.world import World
from neuroevo.engine.agent import Agent
from neuroevo.engine.choice import ENGINES, check_device, make_engine
from neuroevo.engine.hidden.recording import may_record
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import build_world, build_worlds, check_defaults, world_factory
from neuroevo.experiments.cases import Case
from neuroevo.experiments.controllers import build_controller, player_of
from neuroevo.experiments.memory import check_memory
from neuroevo.experiments.record import LENGTH_KEYS, first_equal_tasks
from neuroevo.experiments.warm_start import Start, first_weights, load_start
from neuroevo.genomes.codecs import Genome
from neuroevo.methods.base import Method, State, Task
from neuroevo.methods.tables import TabularMethod
from neuroevo.tabulation.exploration import MAX_STATES
from neuroevo.tabulation.hidden_state import check_verdicts
from neuroevo.tabulation.tabulate import TabulatedWorld, tabulated_together
from neuroevo.worlds.gym import GymTable, close_environments
from neuroevo.worlds.tabular import TabularWorld

GENERAL_DEFAULTS = {"runs": 30, "generations": 100, "episodes": 500, "plans": 1, "net": "mlp"}
MAX_STATES_FOR_AN_OPTIMUM = 3000  # so that finding out that a world is too large takes little time
task_length = whole(1, 100_000_000)


class Job:
    """The arguments are those of `neuroevo.evolve`, and the keys of conf/config.yaml."""

    @float32_by_default()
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
        start_from: str | os.PathLike[str] | Start | None = None,
    ) -> None:
        self.seed = whole(0, 2**63 - 1)("seed", seed)
        self.engine, self.device = one_of(*ENGINES)("engine", engine), str(device).lower()
        self.start = Start.of(start_from)
        self._made_in = Path.cwd()  # where relative paths start, though the process may move before it saves
        self.threads = thread_pool.available_cores() if threads is None else whole(1, 4096)("threads", threads)
        self.fitness = None if fitness is None else specs.as_factory("fitness", _as_function("fitness", fitness))
        self._fitness_records = self.fitness is not None and may_record(self.fitness)
        chosen, (factory, self._world_spec) = Case.of(case), world_factory(world)
        self.world_factory = factory
        self._world_settings = specs.describe(_settings_of(factory))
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
        self._set_genome(genome_settings(genome), net, defaults)
        self.runs = whole(1)("runs", defaults["runs"] if runs is None else runs)
        self._set_lengths({"generations": generations, "episodes": episodes}, defaults)
        self._net_spec: Any = None
        self.controller: nn.Module | None = None
        self.first_weights: np.ndarray | None = None  # float32 (genes,), where a fresh search begins at given ones
        self.first_state: State = {}  # what `start_from` holds, once `seeding` has read it
        if self.method.evolves_networks:
            self._set_controller(defaults["net"] if net is None else net, defaults)
        elif net is not None and (not isinstance(net, Mapping) or any(value is not None for value in net.values())):
            say_once(f"method={self.method.name} evolves no network, so `net` has no effect on it.")
        self._tasks: dict[tuple[int, int], Task] = {}
        self.method.check(self.outline(0))

    def check_machine(self) -> None:
        """Refuses a job that this machine has not the device or the memory for."""
        check_device(self.engine, self.device)
        check_memory(self.method, self.outline(0), self.runs, self.lengths, self.threads)

    def close(self) -> None:
        """Closes the Gymnasium environments that playing has opened. Playing on opens new ones."""
        close_environments(self.worlds)

    @property
    def start_from(self) -> Path | None:
        return self.start.source

    @property
    def seeded(self) -> bool:
        """Whether the first task has a continual stage, which goes on from another job."""
        return self.start_from is not None and self.genome.start != "file"

    def _set_genome(self, asked: Genome, net: Any, defaults: Mapping[str, Any]) -> None:
        asked_start = None if asked.start is None else str(asked.start).lower()
        start = self.start.kind(asked_start, net, self.method.evolves_networks)
        implied = asked.implied_kind(getattr(self.method, "mutation_kind", None), given_weights=start != "random")
        self.genome = filled(asked, "genome", {**defaults, **implied, "start": start})
        self.codec = self.genome.codec()

    def _set_controller(self, net: Any, defaults: Mapping[str, Any]) -> None:
        controller, self._net_spec = build_controller(net, self.worlds[0], defaults, self.seed)
        if self.genome.evolve_frozen:
            controller.requires_grad_(True)
        if self.genome.start != "random":
            load_start(controller, self.start, self.genome.start)
        self.controller, player = controller, player_of(controller)
        of_world = {id(world): Agent(player, world, self.fitness) for world in self.worlds}
        self._agents = [of_world[id(world)] for world in self.worlds]
        self.has_own_code |= not specs.is_ours(type(controller))
        self.agent(0).try_out()
        if self.genome.start != "random":
            self.first_weights = first_weights(controller, self.codec)

    def _tabulate(self, method: Method) -> None:
        """A tabular method plays a finite world's table. For networks the table only gives the exact optimum."""
        limit = MAX_STATES_FOR_AN_OPTIMUM if method.evolves_networks else MAX_STATES
        needed = isinstance(method, TabularMethod)
        first = self.start.row_states() if needed else None
        models = tabulated_together(self.worlds, limit, needed=needed, first=first)
        self.models: Sequence[TabularWorld | None] = models or [None] * len(self.worlds)
        if not method.evolves_networks and models:
            for world in {id(world): world for world in self.worlds}.values() if self.has_own_code else ():
                check_verdicts(world, self.fitness)
            self.worlds = [model.without_exams if isinstance(model, GymTable) else model for model in models]
            if isinstance(world := self.worlds[0], TabulatedWorld) and world.hides_state():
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

    @property
    def first_played(self) -> list[int]:
        """For each task, the index of the first that equals it, however the two are written."""
        return first_equal_tasks(specs.describe(self.changes), self._world_settings)

    def agent(self, index: int) -> Agent:
        return self._agents[index]

    def own_world(self, index: int) -> World:
        """The task's world as it was given, though the method plays its table."""
        world = self.worlds[index]
        return world.original if isinstance(world, TabulatedWorld) else world

    def outline(self, index: int) -> Task:
        """The task without its engines, which take time to make."""
        world, agent = self.worlds[index], self.agent(index) if self.controller is not None else None
        fitness = world.translated(self.fitness) if self.fitness and isinstance(world, TabulatedWorld) else self.fitness
        length, model = self.lengths[index], self.models[index]
        return Task(
            world,
            length,
            fitness or world.fitness,
            self.codec,
            model,
            agent,
            start=self.first_weights,
            fitness_records=self._fitness_records,
        )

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
            "world": _with_full_path(self._world_spec, self._made_in),
            "case": {"tasks": [_with_full_path(task, self._made_in) for task in tasks]},
            "fitness": self.fitness,
            "runs": self.runs,
            "seed": self.seed,
            **lengths,
            "engine": self.engine,
            "device": self.device,
            "start_from": self.start_from,
        }
        return json.loads(json.dumps(specs.describe(settings), default=os.fspath))


def _settings_of(factory: functools.partial) -> dict[str, Any]:
    parameters = signature(factory).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _with_full_path(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """So that the job can be resumed and replayed from any folder."""
    path = settings.get("path")
    names_a_file = isinstance(path, str) and (folder / path).is_file()
    return settings | {"path": (folder / str(path)).resolve()} if names_a_file else settings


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
