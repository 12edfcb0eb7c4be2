"""A job: all that the user chose, checked and with the defaults filled in, before any work is done."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from neuroevo.core import threads as thread_pool
from neuroevo.core.errors import IdleSettingError, SettingError, say_once
from neuroevo.core.precision import float32_by_default
from neuroevo.core.settings import flag, idle_settings, one_of, settings_of, whole
from neuroevo.core.world import Exam, World
from neuroevo.engine.agent import Agent, Fitness
from neuroevo.engine.base import Engine
from neuroevo.engine.choice import ENGINES, check_device, make_engine
from neuroevo.engine.hidden.recording import may_record
from neuroevo.engine.physics import check_scale_is_used
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import world_factory
from neuroevo.experiments.cases import Case
from neuroevo.experiments.changes import NO_CHANGE, NOISE
from neuroevo.experiments.choices import CaseChoice, MethodChoice, Named, NetChoice, WorldChoice
from neuroevo.experiments.controllers import build_controller, player_of
from neuroevo.experiments.memory import check_memory
from neuroevo.experiments.methods import Choice, asked_of_genome, genome_for
from neuroevo.experiments.record import BOTH, CONDITIONS, LENGTH_KEYS, SCRATCH, dotted, first_equal_tasks
from neuroevo.experiments.set_ups import SetUp
from neuroevo.experiments.task_list import task_list
from neuroevo.experiments.warm_start import Start, first_weights, load_start
from neuroevo.experiments.watching import OnGeneration
from neuroevo.optimisers.interface import State
from neuroevo.tabulation.tabulate import TabulatedWorld
from neuroevo.tasks.task import Task
from neuroevo.worlds.gym import close_environments

TEST_EPISODES, NOISY_TRIALS = 10, 5
USUAL: dict[str, Any] = {"world": "corridor", "method": "ga", "case": None, "conditions": BOTH, "task_signal": True}
task_length = whole(1, 100_000_000)


class Job:
    """The arguments are those of `neuroevo.evolve`, and the keys of conf/config.yaml.

    Making one resolves every setting, which `settings` then shows. Nothing is compiled until `task` is called.
    """

    on_generation: OnGeneration | None = None

    @float32_by_default()
    def __init__(
        self,
        *,
        world: WorldChoice | None = None,
        method: MethodChoice | None = None,
        net: NetChoice = None,
        genome: Named | None = None,
        case: CaseChoice = None,
        fitness: Fitness | Mapping[str, Any] | None = None,
        runs: int | None = None,
        seed: int = 0,
        generations: int | None = None,
        episodes: int | None = None,
        conditions: str | None = None,
        task_signal: bool | None = None,
        preset: Named | None = None,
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
        set_up = SetUp.of(preset)
        usual = {**USUAL, **set_up.choices, **set_up.values}
        conditions = usual["conditions"] if conditions is None else conditions
        self.conditions = one_of(BOTH, *CONDITIONS)("conditions", conditions)
        self.task_signal = flag("task_signal", usual["task_signal"] if task_signal is None else task_signal)
        self.fitness = None if fitness is None else specs.as_factory("fitness", _as_function("fitness", fitness))
        self._fitness_records = self.fitness is not None and may_record(self.fitness)
        choice = Choice.of(usual["method"] if method is None else method)
        self._set_world_factory(usual["world"] if world is None else world, set_up)
        if variant := set_up.variant(choice.name, self.world_factory):
            say_once(f"On this world the preset plays {variant}, the published variant of {choice.name}.")
            choice = choice.as_variant(variant)
        chosen_case = Case.of(usual["case"] if case is None else case)
        listed = task_list(self.world_factory, chosen_case, choice, self.fitness, self.start, self.seed)
        self.tasks, self.worlds, self.models, self.changes, self.has_own_code = listed
        choice = choice._replace(preferred={**self._suiting_the_life(), **set_up.values})
        defaults = choice.defaults(self.worlds[0])
        self.method, self._method_spec = choice.method(self.worlds[0])
        self.runs = whole(1)("runs", defaults["runs"] if runs is None else runs)
        lengths = {"generations": generations, "episodes": episodes}
        self._set_lengths(lengths, defaults)
        asked = asked_of_genome(genome)
        start = self.start.kind(asked.get("start"), net, choice.evolves_networks)
        self.genome = genome_for(asked | {"start": start}, choice, defaults, given_weights=start != "random")
        self.codec = self.genome.codec()
        self._net_spec: Any = None
        self.controller: nn.Module | None = None
        self.first_weights: np.ndarray | None = None  # float32 (genes,), where a fresh search begins at given ones
        self.first_state: State = {}  # what `start_from` holds, once `seeding` has read it
        if choice.evolves_networks:
            self._set_controller(defaults["net"] if net is None else net, defaults)
        self._engines: dict[int, tuple[Engine, list[tuple[Exam, Engine]]]] = {}
        if not self.task_signal and self.method.needs_signal:
            raise SettingError(
                f"method={choice.name} must be told of each new task; set task_signal=true, or use a method that "
                "need not be, such as q_learning, dyna_q or memory_ga"
            )
        self.method = self.method.settled(self.outline(0))
        machine = {"engine": self.engine != "auto" or None, "device": self.device != "cpu" or None}
        chosen = {
            "method": choice.given,
            "genome": asked,
            "net": net,
            "start_from": self.start_from,
            **lengths,
            **machine,
        }
        self.given = {key for key, value in dotted(chosen) if value is not None}
        self._idle = self._idle_settings()
        if self.start.kept_in is None:  # a stored job goes on as it was
            self._check_effective()

    def _set_world_factory(self, world: WorldChoice, set_up: SetUp) -> None:
        self.world_factory, self._world_spec = world_factory(world)
        if settings := set_up.world_settings(self.world_factory):
            self.world_factory = functools.partial(self.world_factory, **settings)
            self._world_spec |= settings

    @property
    def lifelong(self) -> bool:
        """Whether it plays a life of tasks that differ by changes that any world can have, or come without warning."""
        return (
            len(self.tasks) > 1 and self.conditions != SCRATCH and (bool(self.changes.layout) or not self.task_signal)
        )

    def _suiting_the_life(self) -> dict[str, Any]:
        """Defaults that follow from the tasks, unless the world has its own."""
        world, values = self.worlds[0], {"test_episodes": TEST_EPISODES} if self.lifelong else {}
        if NOISE in self.changes.layout:
            values["trials"] = max(NOISY_TRIALS, world.default_trials)
        return {name: value for name, value in values.items() if name not in world.defaults}

    @property
    def distinct_worlds(self) -> list[int]:
        """The first task of each. Tasks that differ only by their changes share a world."""
        return sorted({id(world): index for index, world in reversed(list(enumerate(self.worlds)))}.values())

    def _idle_settings(self) -> dict[str, str]:
        """The keys of the settings and groups that can have no effect, each with what would make it count."""
        idle = self.method.idle([self.outline(index) for index in self.distinct_worlds])
        idle |= {f"genome.{name}": remedy for name, remedy in idle_settings(self.genome).items()}
        for unit in set(LENGTH_KEYS) - {self.method.unit}:
            idle[unit] = f"a method that counts {unit}; {self.method.name} counts {self.method.unit}"
        if self.controller is None:
            of_networks = "net", "engine", "device", "genome.start", "genome.evolve_frozen"
            idle |= dict.fromkeys(of_networks, "a method that evolves a network, such as method=ga")
        elif catalog.built_in_name(self._net_spec):
            idle |= dict.fromkeys(("net.inputs", "net.outputs"), "a network of your own: the world gives the sizes")
        if self.seeded and self.conditions == SCRATCH:
            idle["start_from"] = "a continual condition, which is what goes on from a folder"
        return idle

    def _check_effective(self) -> None:
        for key, remedy in self._idle.items():
            chosen = any(f"{name}.".startswith(f"{key}.") for name in self.given)
            if key in LENGTH_KEYS:  # a length in both units is one for whichever method plays
                chosen = any(set(keys) & set(LENGTH_KEYS) == {key} for keys in (self.given, *self.tasks))
            if chosen:
                raise IdleSettingError(
                    f"{key} would have no effect on {self.method.name} here; it counts only with {remedy}", key
                )

    def watch(self, on_generation: OnGeneration | None) -> None:
        """The function is no setting, so it is not stored."""
        if on_generation is not None and not hasattr(self.method, "optimiser"):
            raise SettingError(f"on_generation needs a method that scores genomes, which {self.method.name} does not")
        self.on_generation = on_generation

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

    def _set_controller(self, net: NetChoice, defaults: Mapping[str, Any]) -> None:
        controller, self._net_spec = build_controller(net, self.worlds[0], defaults, self.seed)
        if self.genome.evolve_frozen:
            controller.requires_grad_(True)
        if self.genome.start != "random":
            load_start(controller, self.start, self.genome.start)
        self.controller, player = controller, player_of(controller)
        of_world = {
            id(world): Agent(player, world, self.fitness, self.changes.layout)
            for world in {id(x): x for x in self.worlds}.values()
        }
        self._agents = [of_world[id(world)] for world in self.worlds]
        self.has_own_code |= not specs.is_ours(type(controller))
        self.agent(0).try_out()
        if self.agent(0).physics_entries and not specs.is_ours(type(self.worlds[0])):
            check_scale_is_used(self.agent(0))
        if self.genome.start != "random":
            self.first_weights = first_weights(controller, self.codec)

    def _set_lengths(self, given: Mapping[str, int | None], defaults: Mapping[str, Any]) -> None:
        unit = self.method.unit
        checked = {key: task_length(key, value) for key, value in given.items() if value is not None}
        self.length = checked.get(unit, defaults[unit])
        self.lengths = [task_length(f"a task's {unit}", task.get(unit, self.length)) for task in self.tasks]

    @property
    def first_played(self) -> list[int]:
        """For each task, the index of the first that equals it, however the two are written."""
        unchanged = NO_CHANGE | specs.defaults_of(self.world_factory)
        return first_equal_tasks(specs.describe(self.tasks), specs.describe(unchanged))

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
        length, judge = self.lengths[index], fitness or world.fitness
        of_network = agent, self.first_weights, self.changes.words(index, self.runs)
        return Task(
            world, length, judge, self._fitness_records, self.codec, self.models[index], *of_network, self.task_signal
        )

    def task(self, index: int) -> Task:
        world, task = self.worlds[index], self.outline(index)
        if task.agent is None:
            return task
        if id(world) not in self._engines:
            engine = functools.partial(make_engine, codec=self.codec, engine=self.engine, device=self.device)
            examinee = functools.partial(Agent, task.agent.controller, layout=self.changes.layout)
            exams = [(exam, engine(examinee(exam.world))) for exam in world.exams()]
            self._engines[id(world)] = engine(task.agent, trials=self.method.evaluator.trials), exams  # type: ignore[attr-defined]
        engine_of_task, exams = self._engines[id(world)]
        return dataclasses.replace(task, engine=engine_of_task, exams=exams)

    @property
    def settings(self) -> dict[str, Any]:
        """Plain data from which `Job(**settings)` makes this job again, whatever the defaults have become."""
        lengths = dict.fromkeys(LENGTH_KEYS) | (
            {self.method.unit: self.length} if self.method.unit in LENGTH_KEYS else {}
        )
        tasks = specs.describe(self.tasks, exact=not catalog.built_in_name(self._world_spec))
        settings = {
            "method": self._method_spec | self._counting("method", self.method),
            "net": self._net_spec,
            "genome": self._counting("genome", self.genome) or None,
            "world": _with_full_path(self._world_spec, self._made_in),
            "case": {"tasks": [_with_full_path(task, self._made_in) for task in tasks]},
            "fitness": self.fitness,
            "runs": self.runs,
            "seed": self.seed,
            **lengths,
            "engine": self.engine,
            "device": self.device,
            "start_from": self.start_from,
            "task_signal": self.task_signal,
            "conditions": self.conditions,  # last, so that a file without it is known to be cut off
        }
        return json.loads(json.dumps(specs.describe(settings), default=os.fspath))

    def _counting(self, group: str, part: object) -> dict[str, Any]:
        """Without the idle settings, but for those that a folder of format 1 holds."""
        keys = {f"{group}.{name}": name for name in settings_of(part)}
        kept = [name for key, name in keys.items() if key in self.given or not {key, group} & self._idle.keys()]
        return {name: settings_of(part)[name] for name in kept}


def _with_full_path(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """So that the job can be resumed and replayed from any folder."""
    path = settings.get("path")
    names_a_file = isinstance(path, str) and (folder / path).is_file()
    return settings | {"path": (folder / str(path)).resolve()} if names_a_file else settings


def _as_function(name: str, given: Any) -> Any:
    if not callable(given) and not (isinstance(given, Mapping) and "_target_" in given):
        raise SettingError(f"{name} must be a function, given as {name}._target_=my_module.my_function; got {given!r}")
    return given
