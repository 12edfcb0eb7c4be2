"""The table that closes a job, and its numbers as rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from neuroevo.experiments.record import CONDITIONS, SCRATCH, Record, TaskFacts
from neuroevo.reporting.figures import optimum_of
from neuroevo.reporting.samples import PLANS, Samples, averaged, compared_tasks, played_stages, samples, summary_cells
from neuroevo.reporting.statistics import effect, mean_interval, share_interval
from neuroevo.reporting.wording import (
    bracketed,
    counted,
    job_title,
    number,
    percentage,
    plus_minus,
    rounded,
    task_name,
    task_span,
)

FEWEST_RUNS = 3
"""For a verdict. Two runs of whole numbers agree by chance too often."""

LABELS = {
    "learning_time": "learning time",
    "first_optimal": "first optimal",
    "evaluations_to_solve": "evaluations to solve",
    "average_fitness": "average fitness",
    "final_mean": "final mean fitness",
    "best_fitness": "best: fitness",
    "best_steps": "best: steps",
    "best_return": "best: return",
    "env_steps": "environment steps",
    "backups": "backups",
}


def summary_rows(record: Record) -> list[dict[str, Any]]:
    """A row for each task, counted from 1, and condition, with each measure's mean and 95% interval."""
    return [
        {"task": stage.task + 1, "condition": stage.condition, "runs": record.runs, "iterations": stage.done}
        | optimum_cells(record.tasks[stage.task])
        | summary_cells(samples(record, stage))
        for stage in played_stages(record)
    ]


def optimum_cells(facts: TaskFacts) -> dict[str, float | None]:
    return {name: getattr(facts, name) for name in ("optimal_steps", "optimal_return", "optimal_fitness")}


def closing_table(record: Record) -> RenderableType:
    """The tasks that both conditions have finished, averaged within each run; or else the first task."""
    found = {(stage.task, stage.condition): samples(record, stage) for stage in played_stages(record)}
    if not found:
        return Text("Nothing has been played yet.")
    later = compared_tasks(record)
    tasks, conditions = (later, CONDITIONS) if later else ([0], (SCRATCH,))
    columns = [averaged([found[task, condition] for task in tasks]) for condition in conditions]
    facts = [record.tasks[task] for task in tasks]
    header = ["", *(conditions if later else ["mean"]), *["difference"] * bool(later), "optimum"]
    rows = list(_rows(columns, facts))
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    answer = _verdict(record, found, later) if later else _outcome(columns[0], facts[0])
    return Group(
        Text(_title(record, tasks), style="bold"),
        text_table(header, rows),
        Text(_key(record, columns), style="dim"),
        *map(Text, _forgetting(found)),
        Text(answer, style="bold"),
    )


def text_table(header: Sequence[str], *sections: Sequence[Sequence[str]], names: int = 1) -> Table:
    """Nothing in it is read as markup. The first `names` columns are set to the left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(
            Text(title), justify="left" if index < names else "right", overflow="fold", no_wrap=index >= names
        )
    for index, rows in enumerate(sections):
        if index:
            table.add_row()
        for row in rows:
            table.add_row(*map(Text, row))
    return table


def _title(record: Record, tasks: list[int]) -> str:
    def named(task: int) -> str:
        name = task_name(record.settings["case"]["tasks"][task], 28)
        return f"task {task + 1}" + f" ({name})" * bool(name)

    lengths = {record.tasks[task].length for task in tasks}
    length = f" of {counted(lengths.pop(), record.unit)}" if len(lengths) == 1 and record.unit != PLANS else ""
    title = f"{job_title(record.settings)}: {counted(record.runs, 'runs')}{length}" + ", unfinished" * (
        not record.finished
    )
    if len(tasks) > 1:
        return f"{title}\nMean of {task_span(tasks)}"
    if tasks[0]:
        return f"{title}\nOn {named(1)}, after {named(0)}"
    return title + f"\nOn {named(0)}, where continual begins with start_from" * record.seeded


def _rows(columns: list[Samples], facts: list[TaskFacts]) -> Iterator[list[str]]:
    compared = len(columns) > 1
    for name, label in LABELS.items():
        if not all(name in column and np.isfinite(column[name].values).any() for column in columns):
            continue
        values, flags = zip(*(column[name] for column in columns), strict=True)
        if name.startswith("best_"):  # exact expectations differ in their last bits
            values = tuple(each.astype(np.float32) for each in values)
        difference = [plus_minus(effect(values[0], values[1]).difference, signed=True)] if compared else []
        optimum = np.array([optimum_of(task, name) for task in facts], np.float64).mean()
        means = [plus_minus(mean_interval(each)) for each in values]
        yield [label, *means, *difference, number(optimum) if np.isfinite(optimum) else ""]
        if flags[0] is not None and np.min(flags) < 1:
            share = share_interval if len(facts) == 1 else mean_interval
            yield ["  got there", *(percentage(share(each)) for each in flags), *[""] * len(columns)]


def _key(record: Record, columns: list[Samples]) -> str:
    key = ["± is a 95% interval across runs." if record.runs > 1 else "One run gives no intervals."]
    if timed := [LABELS[name] for name in ("learning_time", "first_optimal") if name in columns[0]]:
        key.append(f"{' and '.join(timed).capitalize()}: in {record.unit}.")
    if any(sample.reached is not None and sample.reached.min() < 1 for c in columns for sample in c.values()):
        key.append("A run that never got there counts as the whole task.")
    return " ".join([*key, "Best: each run's solution."])


def headline_measure(record: Record) -> str:
    """The one measure that answers whether continual is faster. It follows from the job, never from its results."""
    if record.unit == PLANS:
        return "backups"
    if record.unit == "episodes":
        fewer_is_better = all(
            facts.fitness_from_zero or facts.optimal_return == -(facts.optimal_steps or np.nan)
            for facts in record.tasks
        )
        return "env_steps" if fewer_is_better else "average_fitness"
    by_solving = all(facts.knows_solved and facts.optimal_steps is None for facts in record.tasks)
    return "evaluations_to_solve" if by_solving else "learning_time"


def _verdict(record: Record, found: dict[tuple[int, str], Samples], tasks: list[int]) -> str:
    name = headline_measure(record)
    pairs = np.array([[found[task, condition][name].values for condition in CONDITIONS] for task in tasks])
    scratch, continual = pairs.mean(axis=0)
    difference, size = effect(scratch, continual)
    unit = f" {record.unit}" if name == "learning_time" else ""
    figures = f"{LABELS[name]} {rounded(mean_interval(continual))} against {rounded(mean_interval(scratch))}{unit}"
    if record.runs < FEWEST_RUNS and record.unit != PLANS:
        return f"Continual against scratch: {figures}. It takes more runs to tell which is faster."
    good = 1 if name == "average_fitness" else -1
    if difference.excludes_zero or (record.unit == PLANS and difference.mean):
        claim = f"Continual is {'faster' if good * difference.mean > 0 else 'slower'} than scratch"
    else:
        claim = f"Continual and scratch do not {'clearly ' * (record.unit != PLANS)}differ"
    figures += f", a difference of {bracketed(difference)}" * (record.unit != PLANS)
    verdict = f"{claim}: {figures}" + (f", effect size {size.mean:.2f}." if np.isfinite(size.mean) else ".")
    if len(tasks) > 1 and record.runs > 1:
        each = [effect(pair[0], pair[1], len(tasks)).difference for pair in pairs]
        signs = [np.sign(good * task.mean) for task in each if task.excludes_zero]
        verdict += (
            f" Task by task, it is faster on {signs.count(1)} and slower on {signs.count(-1)} of {len(tasks)}, "
            "corrected for that many comparisons."
        )
    return verdict


def _outcome(found: Samples, facts: TaskFacts) -> str:
    for name, deed in (("first_optimal", "found optimal behaviour"), ("evaluations_to_solve", "solved the task")):
        if name in found and (reached := found[name].reached) is not None:
            return f"{reached.sum():,} of {counted(len(reached), 'runs')} {deed}."
    optimum = "" if facts.optimal_return is None else f"; the optimum is {number(facts.optimal_return)}"
    return f"The solutions earn a return of {plus_minus(mean_interval(found['best_return'].values))}{optimum}."


def _forgetting(found: dict[tuple[int, str], Samples]) -> Iterator[str]:
    if earlier := [stage for stage in found.values() if "forgetting" in stage]:
        mean = averaged(earlier)
        lost, had = (plus_minus(mean_interval(mean[name].values)) for name in ("forgetting", "best_fitness"))
        where = "task 1" if len(earlier) == 1 else "earlier tasks"
        yield f"Forgetting: on {where} the best's fitness of {had} has fallen by {lost}."
