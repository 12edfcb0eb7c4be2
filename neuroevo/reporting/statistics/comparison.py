"""Jobs scored on common scales, and ranked within each problem and over all of them."""

import dataclasses
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroevo.experiments.record import LENGTH_KEYS, SCRATCH
from neuroevo.reporting.statistics.collection import Entry
from neuroevo.reporting.statistics.differences import is_of_the_problem, label, telling_keys
from neuroevo.reporting.statistics.intervals import Effect, Estimate, effect, mean_interval
from neuroevo.reporting.statistics.samples import shared_names
from neuroevo.reporting.statistics.scale import Scale, needs_steps
from neuroevo.reporting.wording import job_title, printable

Scores = dict[str, np.ndarray]
"""One value a run: area, final, best and, where they apply, solved, forgetting and the `scratch` area."""


@dataclass(eq=False)
class Standing:
    """A row of the ranking."""

    entry: Entry
    name: str
    scores: Scores  # of the continual condition on the tasks after the first, or else of the only task
    gain: Effect | None = None
    rank: int | None = None

    def estimate(self, measure: str) -> Estimate:
        if measure == "transfer" and self.gain:
            return self.gain.difference
        return mean_interval(self.scores.get(measure, np.array([math.nan])))


class Section(NamedTuple):
    title: str
    standings: list[Standing]


class Comparison:
    """A problem is a world with its tasks and fitness. Only jobs of the same problem compete directly."""

    def __init__(self, entries: list[Entry], rank_by: str) -> None:
        self.entries, self.rank_by = entries, rank_by
        self.keys = telling_keys(entries)
        families = _grouped(entries, _kinship)
        self.scales = {entry: scales for kin in families for entry, scales in _scales(kin)}
        self.task_scores = {entry: _task_scores(entry, self.scales[entry]) for entry in entries}
        seeded = any(entry.seeded for entry in entries)  # a file of weights changes how a problem is solved, not which
        problem_keys = [key for key in self.keys if is_of_the_problem(key) and (seeded or key != "start_from")]
        self.problem_noun = "cases" if problem_keys == ["case"] else "problems"
        problems = _grouped(entries, _problem)
        self.contested = len(problems) < len(entries)
        if self.contested:
            self.keys = [key for key in self.keys if key not in problem_keys]
        self.problems = [Section(label(jobs[0], problem_keys), self._standings(jobs)) for jobs in problems]
        self.standings = {standing.entry: standing for problem in self.problems for standing in problem.standings}
        self.overall = _overall(self.problems) if self.contested else []
        self.sections = self.problems if self.contested else [Section("", list(self.standings.values()))]
        if self.overall:
            self.sections = [Section("all", self.overall), *self.sections]
        compared = [row for section in self.sections for row in section.standings if "scratch" in row.scores]
        self.comparisons = len(compared)
        for standing in compared:
            standing.gain = effect(standing.scores["scratch"], standing.scores["area"], self.comparisons)
        # Without an optimum or a rival, a job's scale is its own, and says nothing beside another's.
        lone = [kin[0] for kin in families if len(kin) == 1 < len(entries) and not self.contested]
        self.unrivalled = {entry for entry in lone if any(task.optimal_fitness is None for task in entry.tasks)}
        for section in self.sections:
            _rank(section.standings, rank_by, self.unrivalled)

    def _standings(self, entries: list[Entry]) -> list[Standing]:
        names = [label(entry, self.keys) or job_title(entry.settings) for entry in entries]
        repeated = {name for name, count in Counter(names).items() if count > 1}
        return [
            Standing(entry, name + f" [{printable(entry.folders)}]" * (name in repeated), self._scores(entry))
            for entry, name in zip(entries, names, strict=True)
        ]

    def _scores(self, entry: Entry) -> Scores:
        stages, tasks = self.task_scores[entry], entry.judged_tasks
        if not tasks:
            return {}
        scores = _mean([stages[task, entry.conditions(task)[-1]] for task in tasks])
        if len(entry.conditions(tasks[0])) > 1:
            scores["scratch"] = np.mean([stages[task, SCRATCH]["area"] for task in tasks], axis=0)
        if forgotten := [stage["forgetting"] for stage in stages.values() if "forgetting" in stage]:
            scores["forgetting"] = np.mean(forgotten, axis=0)
        return scores

    def by_steps(self, entry: Entry) -> bool:
        return any(scale.by_steps for scale in self.scales[entry].values())


def _grouped[Item](items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[json.dumps(key(item), sort_keys=True)].append(item)
    return list(groups.values())


def _kinship(entry: Entry) -> tuple[object, ...]:
    """What jobs must share for their fitness to mean the same."""
    tasks = [{key: task[key] for key in task if key not in LENGTH_KEYS} for task in entry.settings["case"]["tasks"]]
    facts = [(task.optimal_steps, task.optimal_return, task.digest) for task in entry.tasks]
    names = [entry.flat.get(key) for key in ("world", "world.id", "world.path")]
    return names, entry.settings["fitness"], tasks, facts, entry.seeded


def _problem(entry: Entry) -> tuple[object, ...]:
    return entry.settings["world"], _kinship(entry)


def _scales(kin: list[Entry]) -> list[tuple[Entry, dict[int, Scale]]]:
    by_steps = needs_steps(kin)
    tasks = [task for task in range(len(kin[0].tasks)) if any(entry.finished_stages(task) for entry in kin)]
    scales = {task: Scale.shared_by(kin, task, by_steps) for task in tasks}
    return [(entry, scales) for entry in kin]


def _task_scores(entry: Entry, scales: dict[int, Scale]) -> dict[tuple[int, str], Scores]:
    found = {}
    for task, scale in scales.items():
        optimum = entry.tasks[task].optimal_fitness
        for condition, stage in entry.finished_stages(task).items():
            best = stage.samples["best_fitness"].values
            curves = scale.curves(stage, optimum)
            scores = {
                "area": scale.area(curves, stage.env_steps),
                "final": scale.end(curves),
                "best": scale.score(best, optimum),
            }
            if stage.success is not None:
                scores["solved"] = scale.area(stage.success, stage.env_steps)
            if "forgetting" in stage.samples:
                with np.errstate(invalid="ignore"):
                    later = best - stage.samples["forgetting"].values
                scores["forgetting"] = scores["best"] - scale.score(later, optimum)
            found[task, condition] = scores
    return found


def _mean(parts: Sequence[Scores]) -> Scores:
    """Within each run: under one seed, run k of two jobs draws the same numbers, so they are not independent."""
    runs = min(len(part["area"]) for part in parts)
    return {name: np.mean([part[name][:runs] for part in parts], axis=0) for name in shared_names(parts)}


def _overall(problems: list[Section]) -> list[Standing]:
    """The settings that have finished every problem, if there are several of both."""
    finished = [row for problem in problems for row in problem.standings if row.entry.finished]
    complete = [rows for rows in _grouped(finished, lambda row: row.name) if len(rows) == len(problems)]
    if len(problems) < 2 or len(complete) < 2:
        return []
    return [dataclasses.replace(rows[0], scores=_mean([row.scores for row in rows])) for rows in complete]


def _rank(standings: list[Standing], measure: str, unrivalled: set[Entry]) -> None:
    """Sorts in place. Equals share a rank; an unfinished job, or one without the measure, gets none."""
    merits = {
        row: float(row.estimate(measure).mean) if row.entry.finished and row.entry not in unrivalled else math.nan
        for row in standings
    }
    standings.sort(key=lambda row: math.inf if math.isnan(merits[row]) else -merits[row])
    ranks: dict[float, int] = {}
    for place, standing in enumerate(standings, 1):
        if not math.isnan(merits[standing]):
            standing.rank = ranks.setdefault(round(merits[standing], 6), place)
