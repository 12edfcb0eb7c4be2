"""The measures of a stage, one value a run. NaN means that the run never got there, or that it does not apply."""

from typing import Any

import numpy as np

from neuroevo.experiments.record import SCRATCH, Record, Stage

PLATEAU_GENERATIONS = 20
PLATEAU_SHARE = 0.8
FORMAT = 1
WHOLE_MEASURES = ("first_optimal", "learning_time", "env_steps", "evaluations_to_solve")


def first_true(flags: np.ndarray) -> np.ndarray:
    """For (runs, iterations): each run's first true iteration, counted from 0."""
    return np.where(flags.any(axis=1), flags.argmax(axis=1), np.nan)


def learning_threshold(scratch: Stage, from_zero: bool) -> float:
    """80% of the scratch plateau, or of the rise to it. It pools the runs, and serves both conditions."""
    means = scratch.played["mean_fitness"].mean(axis=0, dtype=np.float64)
    floor = 0.0 if from_zero else means[0]
    return floor + PLATEAU_SHARE * (means[-PLATEAU_GENERATIONS:].mean() - floor)


def applicable(record: Record, task: int) -> list[str]:
    """The measures that mean something for this task."""
    facts = record.tasks[task]
    applies = {
        "first_optimal": facts.knows_optimal,
        # A run that stops once it has solved the task reaches no plateau.
        "learning_time": record.unit == "generations" and not record.settings["method"].get("stop_when_solved"),
        "evaluations_to_solve": facts.knows_solved,
    }
    return [name for name in MEASURES if applies.get(name, True)]


MEASURES = (
    "first_optimal",
    "learning_time",
    "final_mean",
    "best_fitness",
    "best_steps",
    "best_return",
    "env_steps",
    "evaluations_to_solve",
)


def measures(record: Record, stage: Stage) -> dict[str, np.ndarray]:
    """Each of `MEASURES` as float64 (runs,). A stage that is still being played gives its values so far."""
    curves, scratch = stage.played, record.stage(stage.task, SCRATCH)
    nothing = np.full(record.runs, np.nan)
    if not stage.done or scratch is None:
        return dict.fromkeys(MEASURES, nothing)
    threshold = learning_threshold(scratch, record.tasks[stage.task].fitness_from_zero)
    unsolved_before = np.c_[np.ones(record.runs, bool), ~curves["solved"][:, :-1]]
    best_fitness, best_return, best_steps = (nothing,) * 3 if stage.scores is None else stage.scores
    values = {
        "first_optimal": first_true(curves["optimal"]),
        "learning_time": first_true(curves["mean_fitness"] >= threshold),
        "final_mean": curves["mean_fitness"][:, -1],
        "best_fitness": best_fitness,
        "best_steps": best_steps,
        "best_return": best_return,
        "env_steps": curves["env_steps"].sum(axis=1),
        "evaluations_to_solve": np.where(
            curves["solved"][:, -1], curves["evaluations"].sum(axis=1, where=unsolved_before, dtype=np.int64), np.nan
        ),
    }
    applies = applicable(record, stage.task)
    return {name: values[name].astype(np.float64) if name in applies else nothing for name in MEASURES}


def best_run(stage: Stage) -> int:
    """The run with the fittest solution; of equals, the first."""
    assert stage.scores is not None
    return int(np.argmax(np.nan_to_num(stage.scores[0], nan=-np.inf)))


def summary(record: Record) -> dict[str, Any]:
    """The contents of results.json."""
    tasks: list[dict[str, Any]] = [
        {"changes": changes, "optimal_steps": _plain(facts.optimal_steps), "optimal_return": facts.optimal_return}
        for changes, facts in zip(record.settings["case"]["tasks"], record.tasks, strict=True)
    ]
    for stage in record.stages:
        lists = {name: _listed(values, name) for name, values in measures(record, stage).items()}
        tasks[stage.task][stage.condition] = lists
        if stage.retained is not None:
            names = "fitness", "return", "steps"
            tasks[stage.task]["retained"] = {
                name: _listed(x, name) for name, x in zip(names, stage.retained, strict=True)
            }
    last = record.stages[-1]
    return {
        "format": FORMAT,
        "engine": record.engine,
        "seconds": record.seconds,
        "evaluations": record.total("evaluations"),
        "checks": record.total("checks") + sum(stage.checks for stage in record.stages) + record.retention_checks,
        "env_steps": record.total("env_steps"),
        "backups": record.total("backups"),
        "unit": record.unit,
        "best": {"task": last.task + 1, "condition": last.condition, "run": best_run(last)},
        "tasks": tasks,
    }


def _plain(value: float | None) -> float | None:
    return int(value) if value is not None and value == int(value) else value


def _listed(values: np.ndarray, name: str) -> list[Any]:
    known = np.isfinite(values)
    whole = name in WHOLE_MEASURES or (name.endswith("steps") and not (values[known] % 1).any())
    return np.where(known, np.where(known, values, 0).astype(np.int64 if whole else np.float64), None).tolist()  # type: ignore[call-overload]
