"""The jobs under a folder, read as plain data: nothing that they name is imported."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.experiments import storage
from neuroevo.experiments.levels import failed_share
from neuroevo.experiments.life import life_measures, stage_curve
from neuroevo.experiments.record import Record, Stage, TaskFacts, conditions_of
from neuroevo.reporting.statistics.job_verdict import Verdict, verdict
from neuroevo.reporting.statistics.samples import PLANS, Samples, played_stages, pooled, samples, success_flag
from neuroevo.reporting.wording import flat_settings, printable

NO_RESULTS = "It has no results and no checkpoint: it has not started, or stopped in its first seconds."


class Played(NamedTuple):
    """All that a comparison needs of a stage. It is a fraction of the record, so that a large sweep fits in memory."""

    samples: Samples
    finished: bool
    fitness: np.ndarray  # float32 (runs, iterations): the mean, or the solution's on test episodes
    failed: np.ndarray  # float32 (runs, iterations): the share of NaN and minus infinity, which that leaves out
    env_steps: np.ndarray  # float32 (runs, iterations)
    success: np.ndarray | None  # bool (runs, iterations)


class Member(NamedTuple):
    folder: str  # relative to the report's
    seed: int
    runs: int
    verdict: Verdict | None  # that of its own table, once it has finished
    life: dict[str, np.ndarray]  # `life_measures`, if it is lifelong and has finished


@dataclass(eq=False)
class Entry:
    """One job, or the runs of several that differ only by seed."""

    members: list[Member]
    settings: dict[str, Any]
    flat: dict[str, Any]  # `flat_settings`, without the seed
    unit: str
    effort: int  # the evaluations of the first iteration
    tasks: list[TaskFacts]
    seeded: bool
    finished: bool
    stages: dict[tuple[int, str], Played]  # by task and condition

    @property
    def runs(self) -> int:
        return sum(member.runs for member in self.members)

    @property
    def folders(self) -> str:
        return " | ".join(member.folder for member in self.members)

    def conditions(self, task: int) -> tuple[str, ...]:
        return conditions_of(task, self.seeded, self.settings["conditions"])

    def finished_stages(self, task: int) -> dict[str, Played]:
        """The task's stages by condition, once all of them are finished."""
        last = self.stages.get((task, self.conditions(task)[-1]))
        return {name: self.stages[task, name] for name in self.conditions(task)} if last and last.finished else {}

    @property
    def judged_tasks(self) -> list[int]:
        """The finished tasks that a ranking counts: those that follow another, if the job has any."""
        first = len(self.tasks) > 1 and not self.seeded
        return [task for task in range(first, len(self.tasks)) if self.finished_stages(task)]


class Failure(NamedTuple):
    folder: str
    reason: str


def collect(root: Path) -> tuple[list[Entry], list[Failure]]:
    if not root.is_dir():
        raise SettingError(f"{root} is not a folder; name the output folder of a job or a sweep, or one above them")
    entries, failures = [], []
    for folder in _job_folders(root):
        name, reason = folder.relative_to(root).as_posix(), None
        try:
            if (folder / storage.FAILURE).is_file():
                reason = _first_line(folder / storage.FAILURE)
            if (folder / storage.RESULTS).is_file() or (folder / storage.CHECKPOINT).is_file():
                entries.append(_entry(name, storage.load_record(folder)))
                reason = None if entries[-1].finished else reason  # a failure from before it finished is stale
            else:
                reason = reason or NO_RESULTS
        except (NeuroevoError, OSError) as error:
            reason = reason or str(error).replace(f"{folder}{os.sep}", "")
        except LookupError, TypeError, ValueError, AttributeError:
            reason = reason or "Its settings are damaged; restore it from a copy, or run the job again."
        if reason:
            failures.append(Failure(name, printable(reason)))
    if not entries and not failures:
        raise SettingError(f"{root} holds no job; name the output folder of a job or a sweep, or one above them")
    for key in ("world.path", "start_from"):
        _shorten_paths(entries, key)
    return _pooled_by_seed(entries), failures


def _shorten_paths(entries: list[Entry], key: str) -> None:
    """Drops the folder that they share, which would crowd out the names that differ."""
    paths = {entry: path for entry in entries if (path := Path(str(entry.flat.get(key)))).is_absolute()}
    shared = os.path.commonpath([path.parent for path in paths.values()]) if paths else ""
    for entry, path in paths.items():
        entry.flat[key] = path.relative_to(shared).as_posix()


def _job_folders(root: Path) -> Iterator[Path]:
    """Follows links, since they are the easy way to gather results, but visits no folder twice."""
    seen = set()
    for place, children, files in os.walk(root, followlinks=True):
        folder = Path(place)
        if folder.resolve() in seen:
            children.clear()
            continue
        seen.add(folder.resolve())
        children[:] = sorted((name for name in children if not name.startswith(".")), key=_in_job_order)
        if storage.FAILURE in files or storage.holds_a_job(folder):
            yield folder


def _in_job_order(name: str) -> tuple[int, str]:
    return len(name) - len(name.lstrip("0123456789")), name


def _first_line(path: Path) -> str:
    lines = path.read_text("utf-8", "replace").strip().splitlines()
    return lines[0][:400] if lines else "It failed without a message."


def _entry(folder: str, record: Record) -> Entry:
    flat, flag = flat_settings(record.settings), success_flag(record)
    if record.start_digest and "start_from" not in flat:  # nothing else tells two modules' weights apart
        flat["net.weights"] = record.start_digest[:8]
    life = life_measures(record) if record.finished and record.lifelong else {}
    member = Member(folder, flat.pop("seed"), record.runs, verdict(record) if record.finished else None, life)
    stages = {(stage.task, stage.condition): _played(record, stage, flag) for stage in played_stages(record)}
    effort = int(record.stages[0].curves["evaluations"][0, 0]) if stages else 0
    settings = record.settings | {"start_digest": record.start_digest}
    return Entry([member], settings, flat, record.unit, effort, record.tasks, record.seeded, record.finished, stages)


def _played(record: Record, stage: Stage, flag: str | None) -> Played:
    curves, failed = stage.played, failed_share(stage)
    fitness = stage.scores[0][:, None] if record.unit == PLANS and stage.scores is not None else curves["mean_fitness"]
    if record.settings["method"].get("test_episodes"):  # then the solution's curve counts, and not the population's
        fitness, failed = stage_curve(record, stage), np.zeros(failed.shape, np.float32)
    return Played(
        samples(record, stage),
        stage.finished,
        fitness.astype(np.float32),
        failed if failed.any() else np.broadcast_to(np.float32(0), failed.shape),
        curves["env_steps"].astype(np.float32),
        curves[flag].copy() if flag else None,
    )


def _pooled_by_seed(entries: list[Entry]) -> list[Entry]:
    """A seed that comes again opens another pool: its runs are the same ones, and would narrow the intervals."""
    pools: dict[tuple[str, int] | Entry, list[Entry]] = defaultdict(list)
    repeats: Counter[tuple[str, int]] = Counter()
    for entry in entries:
        settings = json.dumps([entry.settings | {"seed": None}, [vars(task) for task in entry.tasks]], sort_keys=True)
        if entry.finished:
            repeats[settings, entry.members[0].seed] += 1
        pools[(settings, repeats[settings, entry.members[0].seed]) if entry.finished else entry].append(entry)
    return [_joined(pool) for pool in pools.values()]


def _joined(pool: list[Entry]) -> Entry:
    first = pool[0]
    for key in first.stages if len(pool) > 1 else ():
        found, _, *curves, success = zip(*(entry.stages[key] for entry in pool), strict=True)
        flags = None if success[0] is None else np.concatenate(success)
        fitness, failed, env_steps = map(np.concatenate, curves)
        first.stages[key] = Played(pooled(found), True, fitness, failed, env_steps, flags)
    first.members = [member for entry in pool for member in entry.members]
    return first
