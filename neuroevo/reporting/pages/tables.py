"""The table that closes a job, and its numbers as rows."""

import html
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from neuroevo.experiments import levels
from neuroevo.experiments.life import life_measures
from neuroevo.experiments.measures import times_learning
from neuroevo.experiments.record import Record, TaskFacts
from neuroevo.reporting.figures.curves import optimum_of
from neuroevo.reporting.pages.life import key_to_the_life, life_rows
from neuroevo.reporting.pages.page import html_table
from neuroevo.reporting.statistics.intervals import effect, mean_interval, share_interval
from neuroevo.reporting.statistics.job_verdict import verdict
from neuroevo.reporting.statistics.samples import (
    LABELS,
    PLANS,
    Samples,
    averaged,
    labels,
    later_tasks,
    played_stages,
    samples,
    summary_cells,
)
from neuroevo.reporting.wording import counted, job_title, number, percentage, plus_minus, task_name, task_span

UNTIMED = dict.fromkeys(f"learning_time{ending}" for ending in ("", "_low", "_high", "_reached"))


def summary_rows(record: Record) -> list[dict[str, Any]]:
    """A row for each task, counted from 1, and condition, with each measure's mean and 95% interval."""
    return [
        {"task": stage.task + 1, "condition": stage.condition, "runs": record.runs, "iterations": stage.done}
        | optimum_cells(record.tasks[stage.task])
        | (UNTIMED if times_learning(record) else {})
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
    later = later_tasks(record)
    tasks, conditions = (later, record.conditions(later[0])) if later else ([0], record.conditions(0)[:1])
    columns = [averaged([found[task, condition] for task in tasks]) for condition in conditions]
    facts = [record.tasks[task] for task in tasks]
    header = ["", *(conditions if later else ["mean"]), *["difference"] * (len(conditions) > 1), "optimum"]
    rows = list(_rows(columns, facts))
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    lone = f"Only {conditions[0]} was played, so there is no verdict; that takes conditions=both."
    answer = str(verdict(record) or (lone if later else _outcome(record, columns[0])))
    life = _life(record) if record.finished and record.lifelong else []
    return Group(
        Text(_title(record, tasks), style="bold"),
        text_table(header, rows),
        Text(_key(record, columns), style="dim"),
        *map(
            Text,
            [*_what_is_left_out(record, tasks, columns), *_forgetting({} if life else found), *_notes(record.settings)],
        ),
        *map(Text, _gain_over_given_weights(record, tasks)),
        *life,
        Text(answer, style="bold"),
    )


def _life(record: Record) -> list[RenderableType]:
    distinct = len({facts.first_played for facts in record.tasks})
    signal = "" if record.settings["task_signal"] else ", without a task signal"
    title = f"\nThe whole life: {counted(len(record.tasks), 'phases')} of {counted(distinct, 'distinct tasks')}{signal}"
    table = text_table(["", "mean"], list(life_rows(life_measures(record)).items()))
    return [Text(title, style="bold"), table, Text(key_to_the_life(record.settings, record.unit), style="dim")]


def closing_html(record: Record) -> str:
    """`closing_table` for a notebook."""
    parts = []
    for part in getattr(table := closing_table(record), "renderables", [table]):
        if isinstance(part, Table):
            header, *rows = zip(*([column.header, *column.cells] for column in part.columns), strict=True)
            parts.append(html_table(header, rows))
        else:
            text = html.escape(str(part)).replace("\n", "<br>")
            parts.append(f"<p><b>{text}</b></p>" if part.style == "bold" else f"<p>{text}</p>")
    return "".join(parts)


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
        name = task_name(record.settings["case"]["tasks"][task])
        return f"task {task + 1}" + f" ({name})" * bool(name)

    lengths = {record.tasks[task].length for task in tasks}
    length = f" of {counted(lengths.pop(), record.unit)}" if len(lengths) == 1 and record.unit != PLANS else ""
    title = f"{job_title(record.settings)}: {counted(record.runs, 'runs')}{length}" + ", unfinished" * (
        not record.finished
    )
    title += "\nEvery fresh start is at the given weights" * record.warm
    if len(tasks) > 1:
        return f"{title}\nMean of {task_span(tasks)}"
    if tasks[0]:
        return f"{title}\nOn {named(1)}, after {named(0)}"
    return title + f"\nOn {named(0)}, where continual begins with start_from" * record.seeded


def _rows(columns: list[Samples], facts: list[TaskFacts]) -> Iterator[list[str]]:
    compared = len(columns) > 1
    for name, label in labels(columns[0]).items():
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
    key += ["The end: the last tenth."] * ("end_fitness" in columns[0])
    centre = ", which is its centre" * (record.settings["method"].get("solution") == "centre")
    return " ".join([*key, f"Best: each run's solution{centre}."])


def _what_is_left_out(record: Record, tasks: list[int], columns: list[Samples]) -> Iterator[str]:
    """No mean passes over a NaN or an infinity in silence."""
    stopped = [stage for stage in record.stages if stage.finished and not stage.played["evaluations"][:, -1].all()]
    if stopped and not record.settings["method"].get("stop_when_solved"):
        yield f"on_generation stopped {counted(len(stopped), 'stages')} early; from there on, their curves are level."
    failures = [value for task in tasks if (value := levels.fitness_curves(record, task).failure) is not None]
    if failures:
        counts = {condition: np.zeros(2) for condition in record.conditions(tasks[0])[: len(columns)]}
        for stage in (stage for task in tasks for stage in record.stages_of(task) if stage.condition in counts):
            evaluations = stage.played["evaluations"].astype(np.float64)
            counts[stage.condition] += (levels.failed_share(stage) * evaluations).sum(), evaluations.sum()
        shares = " and ".join(f"{bad:,.0f} of {total:,.0f} in {name}" for name, (bad, total) in counts.items())
        level = number(failures[0]) if len(tasks) == 1 else "a fitness"
        yield (
            f"Evaluations that gave NaN or minus infinity: {shares}. The stored mean fitness leaves them out; "
            f"this table and the figure count them as {level}, below every finite mean."
        )
    for name, label in LABELS.items():
        unknown = [int((~np.isfinite(each[name].values)).sum()) for each in columns if name in each]
        if any(unknown) and record.finished:
            runs = " and ".join(f"{count:,}" for count in unknown)
            yield f'"{label}" leaves out {runs} of {counted(record.runs, "runs")}, in which it is not finite.'


def _notes(settings: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each stored setting that changes what the table's numbers mean."""
    world, method = settings["world"], settings["method"]
    if any({**world, **task}.get("near_misses") is True for task in settings["case"]["tasks"]):
        yield "Hint: world.near_misses is on, so fitness holds the true distance to the goal."
    if method.get("objective") == "discounted":
        yield (
            f"The plan and its values are the best at discount {method['discount']:g} with no step limit. "
            "The return and the optimum above are undiscounted, within the step limit."
        )


def _outcome(record: Record, found: Samples) -> str:
    """Of a job without a continual condition."""
    optimal_return = record.tasks[0].optimal_return
    optimum = "" if optimal_return is None else f"; the optimum is {number(optimal_return)}"
    outcome = f"The solutions earn a return of {plus_minus(mean_interval(found['best_return'].values))}{optimum}."
    for name, deed in (("evaluations_to_solve", "solved the task"), ("first_optimal", "found optimal behaviour")):
        if name in found and (reached := found[name].reached) is not None:
            outcome = f"{reached.sum():,} of {counted(len(reached), 'runs')} {deed}."
    curve = levels.fitness_curves(record, 0).of[first := record.conditions(0)[0]]
    if not record.finished or curve.shape[1] == 1 or levels.rises(curve):
        return outcome
    if record.unit == "generations" and levels.rises(levels.best_curves(record, 0)[first]):
        return f"{outcome} The best fitness rises, though the population's mean does not."
    return f"{outcome} The mean fitness does not clearly rise, so the curve shows no learning."


def _gain_over_given_weights(record: Record, tasks: list[int]) -> Iterator[str]:
    stages = [stage for stage in record.stages if stage.task in tasks]
    pairs = [(stage.given, stage.scores[0]) for stage in stages if stage.given is not None and stage.scores is not None]
    if pairs:
        with np.errstate(invalid="ignore"):
            given, found = np.mean(pairs, axis=0)
            gain = mean_interval(found - given)
        worse = " That is worse: keep your weights, or search nearer to them with a lower method.step_size or sigma."
        yield (
            f"The given weights have a fitness of {plus_minus(mean_interval(given))}, and the search from them "
            f"gains {plus_minus(gain, signed=True)}.{worse * bool(gain.mean < 0)}"
        )


def _forgetting(found: dict[tuple[int, str], Samples]) -> Iterator[str]:
    if left := {task: stage for (task, _), stage in found.items() if "forgetting" in stage}:
        mean = averaged(list(left.values()))
        lost, had = mean_interval(mean["forgetting"].values), plus_minus(mean_interval(mean["best_fitness"].values))
        change = f"fallen by {plus_minus(lost)}"
        if lost.mean < 0:
            change = f"risen by {plus_minus(mean_interval(-mean['forgetting'].values))}"
        where = f"task {min(left) + 1}" if len(left) == 1 else "the tasks that were left"
        unknown = int((~np.isfinite(mean["forgetting"].values)).sum())
        rest = f" That leaves out {counted(unknown, 'runs')} in which it is not finite." * bool(unknown)
        yield f"Forgetting: on {where} the best's fitness of {had} has {change}.{rest}"
