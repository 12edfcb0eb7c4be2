"""From a world and a case to each task's world, its table and its changes, checked against the method."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from neuroevo.controllers.actions import output_size
from neuroevo.core.errors import SettingError, say_once
from neuroevo.core.world import World
from neuroevo.engine.agent import Fitness
from neuroevo.engine.physics import scaled_world
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import build_world, build_worlds, check_defaults
from neuroevo.experiments.cases import Case
from neuroevo.experiments.changes import PHYSICS, REVERSAL, TaskChanges, split_task
from neuroevo.experiments.methods import Choice
from neuroevo.experiments.warm_start import Start
from neuroevo.tabulation.exploration import MAX_STATES
from neuroevo.tabulation.hidden_state import check_verdicts
from neuroevo.tabulation.tabulate import TabulatedWorld, tabulated_together
from neuroevo.worlds.gym import GymTable
from neuroevo.worlds.tabular import TabularWorld

MAX_STATES_FOR_AN_OPTIMUM = 3000  # so that finding out that a world is too large takes little time


class TaskList(NamedTuple):
    """The first three have an entry for each task."""

    tasks: list[dict[str, Any]]  # as they are stored
    worlds: list[World]  # as the method plays them; tasks that differ only by their changes share one
    models: Sequence[TabularWorld | None]  # the worlds as tables, where they have one
    changes: TaskChanges
    has_own_code: bool


def task_list(
    factory: functools.partial, case: Case, method: Choice, fitness: Fitness | None, start: Start, seed: int
) -> TaskList:
    """A tabular method plays a finite world's table. For networks the table only gives the exact optimum."""
    if case.change and specs.accepts(factory, case.change):
        raise SettingError(f"this case sets {case.change}, which the world has as a setting of its own; rename that")
    plain = build_world(factory, {}, seed) if case.tasks is None else None
    tasks = case.listed(plain, seed)
    settings, of_tasks = zip(*(split_task(task, factory) for task in tasks), strict=True)
    worlds = build_worlds(factory, settings, plain, seed)
    changes = TaskChanges(of_tasks, worlds[0].observation_size, seed)
    if has_own_code := fitness is not None or not specs.is_ours(type(worlds[0])):
        check_defaults(worlds[0])
    if method.evolves_networks:
        _check_pairing(worlds, method)
        if PHYSICS in changes.layout:  # which no table holds
            scaled_world(worlds[0])  # which refuses a world that cannot be scaled
            return TaskList(tasks, worlds, [None] * len(worlds), changes, has_own_code)
        models = tabulated_together(worlds, MAX_STATES_FOR_AN_OPTIMUM, needed=False, first=None)
        return TaskList(tasks, worlds, models or [None] * len(worlds), changes, has_own_code)
    if models := tabulated_together(worlds, MAX_STATES, needed=True, first=start.row_states()):
        for world in {id(world): world for world in worlds}.values() if has_own_code else ():
            check_verdicts(world, fitness)
        worlds = [model.without_exams if isinstance(model, GymTable) else model for model in models]
        if isinstance(worlds[0], TabulatedWorld) and worlds[0].hides_state():
            say_once(f"method={method.name} sees this world's whole state, of which a network observes only part.")
    _check_pairing(worlds, method)
    for key in changes.layout.keys() - {REVERSAL}:
        raise SettingError(
            f"method={method.name} learns a table of the world's own states, on which {key} has no effect; "
            "use a method that evolves a network, such as ga or memory_ga"
        )
    tables = _with_reversals(cast(list[TabularWorld], worlds), [bool(task.get(REVERSAL)) for task in of_tasks])
    return TaskList(tasks, list(tables), tables, changes, has_own_code)


def _with_reversals(worlds: Sequence[TabularWorld], reversals: Sequence[bool]) -> list[TabularWorld]:
    pairs = list(zip(worlds, reversals, strict=True))
    to_reverse = {id(world): world for world, is_reversed in pairs if is_reversed}
    mirrors = {key: world.with_reversed_actions() for key, world in to_reverse.items()}
    return [mirrors[id(world)] if is_reversed else world for world, is_reversed in pairs]


def _check_pairing(worlds: Sequence[World], method: Choice) -> None:
    for number, world in enumerate(worlds, 1):
        if not method.evolves_networks and not isinstance(world, TabularWorld):
            need = "a finite world: discrete actions, a small integer state, and no randomness but `noise`"
            if wrapper := getattr(world, "table_hidden_by", None):
                need = f"numbered states and actions, which the wrapper {wrapper} changes; leave that out"
            able = [x for x in catalog.names("method") if catalog.spec("method", x).get("evaluator") == "episodes"]
            other = ", or method.evaluator=episodes" * bool(method.evaluator)
            raise SettingError(f"method={method.name} needs {need}; on this world use one of {', '.join(able)}{other}")
        ours, theirs = (_sizes(each, method.evolves_networks) for each in (worlds[0], world))
        if ours != theirs:
            raise SettingError(
                f"task {number} has {theirs} but task 1 has {ours}, so nothing could be carried between them; "
                "run them as separate jobs"
            )


def _sizes(world: World, for_a_network: bool) -> str:
    """In words, what two tasks must share for a state to be carried between them."""
    if for_a_network or not isinstance(world, TabularWorld):
        return f"{world.observation_size} observations and {output_size(world.actions)} network outputs"
    return f"{world.table.states} states and {world.table.actions} actions"
