"""The measures of a stage, one value a run. NaN means that the run never got there, or that it does not apply."""

import json
from typing import Any

import numpy as np

from neuroevo.experiments import levels
from neuroevo.experiments.life import life_measures
from neuroevo.experiments.migrations import FORMAT
from neuroevo.experiments.record import SCRATCH, Record, Stage, TaskFacts

WHOLE_MEASURES = ("first_optimal", "learning_time", "env_steps", "evaluations_to_solve")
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
    found = applicable_measures(record, stage)
    return {name: found.get(name, np.full(record.runs, np.nan)) for name in MEASURES}


def applicable_measures(record: Record, stage: Stage) -> dict[str, np.ndarray]:
    """Those of `measures` that mean something for this stage."""
    if not stage.done:
        return {}
    curves, facts = stage.played, record.tasks[stage.task]
    unassessed = np.full((3, record.runs), np.nan)
    best_fitness, best_return, best_steps = unassessed if stage.scores is None else stage.scores
    values = {
        "first_optimal": levels.first_true(curves["optimal"]) if facts.knows_optimal else None,
        "learning_time": _learning_time(record, stage) if times_learning(record) else None,
        "final_mean": curves["mean_fitness"][:, -1],
        "best_fitness": best_fitness,
        "best_steps": best_steps,
        "best_return": best_return,
        "env_steps": curves["env_steps"].sum(axis=1),
        "evaluations_to_solve": _evaluations_to_solve(curves) if facts.knows_solved else None,
    }
    return {name: each.astype(np.float64) for name, each in values.items() if each is not None}


def times_learning(record: Record) -> bool:
    """Whether a task on which scratch rises has a `learning_time`. A run that stops when solved has no plateau."""
    return record.unit == "generations" and not record.settings["method"].get("stop_when_solved")


def _learning_time(record: Record, stage: Stage) -> np.ndarray | None:
    curves = levels.fitness_curves(record, stage.task).of
    from_zero = record.tasks[stage.task].fitness_from_zero
    threshold = levels.learning_threshold(curves[SCRATCH], from_zero) if SCRATCH in curves else None
    if threshold is None:
        return None
    return levels.time_to_reach(curves[stage.condition], threshold, levels.start_level(curves[SCRATCH]))


def _evaluations_to_solve(curves: np.ndarray) -> np.ndarray:
    unsolved_before = np.c_[np.ones(len(curves), bool), ~curves["solved"][:, :-1]]
    spent = curves["evaluations"].sum(axis=1, where=unsolved_before, dtype=np.int64)
    return np.where(curves["solved"][:, -1], spent, np.nan)


def best_run(stage: Stage) -> int:
    """The run with the fittest solution; of equals, the first."""
    assert stage.scores is not None
    return int(np.argmax(np.nan_to_num(stage.scores[0], nan=-np.inf)))


def summary(record: Record) -> dict[str, Any]:
    """The contents of results.json."""
    tasks = [_task_summary(*task) for task in zip(record.settings["case"]["tasks"], record.tasks, strict=True)]
    for stage in record.stages:
        lists = {name: _listed(values, name) for name, values in measures(record, stage).items()}
        lists["left_out"] = stage.played["left_out"].sum(axis=1, where=stage.played["evaluations"] > 0).tolist()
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
        "life": {name: _listed(values, name) for name, values in life_measures(record).items()},
    }


def _task_summary(changes: dict[str, Any], facts: TaskFacts) -> dict[str, Any]:
    optimum = {name: np.array(getattr(facts, name), np.float64) for name in ("optimal_steps", "optimal_return")}
    in_strict_json = json.loads(json.dumps(changes), parse_constant=str)  # which has no NaN or infinity
    return {"changes": in_strict_json} | {name: _listed(value, name) for name, value in optimum.items()}


def _listed(values: np.ndarray, name: str) -> Any:
    known = np.isfinite(values)
    whole = name in WHOLE_MEASURES or (name.endswith("steps") and not (values[known] % 1).any())
    return np.where(known, np.where(known, values, 0).astype(np.int64 if whole else np.float64), None).tolist()  # type: ignore[call-overload]
