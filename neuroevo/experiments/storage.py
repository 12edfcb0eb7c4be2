"""The files of an output folder. They hold JSON, YAML and plain arrays, so opening them runs no code."""

import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import yaml

from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.files import replacing
from neuroevo.experiments.measures import FORMAT, summary
from neuroevo.experiments.record import Progress, Record, Stage, TaskFacts
from neuroevo.methods.curves import CURVE, blank_curves

CONFIG = "config.yaml"
RESULTS = "results.json"
CURVES = "curves.npz"
SOLUTIONS = "solutions.npz"
CHECKPOINT = "checkpoint.npz"
BEST = "best.pt"
FIGURE = "curves.png"
FAILURE = "error.txt"
FILES = (CONFIG, RESULTS, CURVES, SOLUTIONS, CHECKPOINT, BEST, FIGURE, FAILURE)

Arrays = Mapping[str, np.ndarray]
_OF_A_FINISHED_STAGE = ("solutions", "scores", "retained")


class DamagedFileError(NeuroevoError):
    pass


def holds_a_job(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (RESULTS, CHECKPOINT)) or _is_our_config(folder / CONFIG)


def _is_our_config(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"format: ")


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    with replacing(folder / CONFIG, durable=True) as file:
        yaml.safe_dump({"format": FORMAT, **settings}, file, encoding="utf-8", sort_keys=False, allow_unicode=True)


def load_settings(folder: Path) -> dict[str, Any]:
    with _reading(folder / CONFIG):
        settings = yaml.safe_load((folder / CONFIG).read_bytes())
        _check_format(folder / CONFIG, settings.pop("format"))
    return settings


def save_results(folder: Path, record: Record) -> None:
    """No file takes its place until all three are written, and results.json does so last."""
    with ExitStack() as drafts:
        results, curves, solutions = (
            drafts.enter_context(replacing(folder / name, durable=True)) for name in (RESULTS, CURVES, SOLUTIONS)
        )
        _write_arrays(curves, record, _curve_arrays(record))
        _write_arrays(solutions, record, _solution_arrays(record))
        results.write(json.dumps(summary(record), allow_nan=False).encode())
        for file in (results, curves, solutions):
            file.flush()


def save_checkpoint(folder: Path, progress: Progress) -> None:
    """A finished job's checkpoint holds only its last state, so `save_results` must come first."""
    record = progress.record
    arrays = [] if record.finished else [*_curve_arrays(record), *_solution_arrays(record)]
    for part, state in (("state", progress.state), ("carried", progress.carried)):
        arrays += [(f"{part}/{name}", array) for name, array in (state or {}).items()]
    with replacing(folder / CHECKPOINT, durable=True) as file:
        _write_arrays(file, record, iter(arrays))


def load_record(folder: Path) -> Record:
    """The finished results, or else what the checkpoint has so far."""
    if (folder / RESULTS).is_file():
        with _arrays(folder / CURVES) as curves, _arrays(folder / SOLUTIONS) as solutions:
            return _record(curves, solutions)
    if not (folder / CHECKPOINT).is_file():
        raise SettingError(f"{folder} holds no results and no checkpoint; name the output folder of one job")
    with _arrays(folder / CHECKPOINT) as arrays:
        return _record(arrays, arrays)


def load_progress(folder: Path) -> Progress:
    with _arrays(folder / CHECKPOINT) as arrays:
        state, carried = (
            {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{part}/")} or None
            for part in ("state", "carried")
        )
        record = load_record(folder) if _header(arrays)["finished"] else _record(arrays, arrays)
    return Progress(record, state, carried)


def tasks_begun(folder: Path) -> int | None:
    """How many tasks the checkpoint holds any play of, or None if it cannot tell."""
    with suppress(NeuroevoError), _arrays(folder / CHECKPOINT) as arrays:
        return max((stage["task"] + 1 for stage in _header(arrays)["stages"]), default=None)
    return None


def _prefix(stage: Stage) -> str:
    return f"task{stage.task + 1}/{stage.condition}"


def _curve_arrays(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    return ((f"{_prefix(stage)}/{name}", stage.played[name]) for stage in record.stages for name in CURVE.names or ())


def _solution_arrays(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    for stage in record.stages:
        for name in _OF_A_FINISHED_STAGE:
            if getattr(stage, name) is not None:
                yield f"{_prefix(stage)}/{name}", getattr(stage, name)


def _write_arrays(file: BinaryIO, record: Record, arrays: Iterator[tuple[str, np.ndarray]]) -> None:
    header = vars(record) | {
        "format": FORMAT,
        "tasks": [dataclasses.asdict(facts) for facts in record.tasks],
        "stages": [
            {key: getattr(stage, key) for key in ("task", "condition", "done", "checks")} for stage in record.stages
        ],
    }
    # As np.savez does, but each curve is made contiguous only for as long as it is being written.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in (("header", np.frombuffer(json.dumps(header).encode(), np.uint8)), *arrays):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, np.ascontiguousarray(array), allow_pickle=False)


def _header(arrays: Arrays) -> dict[str, Any]:
    return json.loads(arrays["header"].tobytes())


def _record(curves: Arrays, solutions: Arrays) -> Record:
    header = _header(curves)
    del header["format"]
    tasks, stages = [TaskFacts(**facts) for facts in header.pop("tasks")], header.pop("stages")
    record = Record(tasks=tasks, **header)
    for fields in stages:
        stage = Stage(curves=blank_curves(record.runs, tasks[fields["task"]].length), **fields)
        for name in CURVE.names or ():
            stage.played[name] = curves[f"{_prefix(stage)}/{name}"]
        for name in _OF_A_FINISHED_STAGE:
            setattr(stage, name, solutions.get(f"{_prefix(stage)}/{name}"))
        record.stages.append(stage)
    return record


@contextmanager
def _arrays(path: Path) -> Iterator[Arrays]:
    with _reading(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        _check_format(path, _header(arrays)["format"])
        yield arrays


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except NeuroevoError:
        raise
    except FileNotFoundError as error:
        raise SettingError(f"{path} is missing; name the output folder of one job, with all its files") from error
    except (zipfile.BadZipFile, yaml.YAMLError, EOFError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedFileError(f"{path} is cut off or damaged; restore it from a copy, or run the job again") from error


def _check_format(path: Path, number: int) -> None:
    if number > FORMAT:
        raise NeuroevoError(f"{path} has format {number}, and this version reads up to {FORMAT}; upgrade neuroevo")
