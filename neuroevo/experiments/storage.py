"""The files of an output folder. They hold JSON, YAML and plain arrays, so opening them runs no code."""

import dataclasses
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import yaml

from neuroevo.core.archives import Archive, checked_zip, write_archive
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.files import replacing
from neuroevo.experiments.measures import summary
from neuroevo.experiments.migrations import FORMAT, stored_curves, upgrade_record, upgraded_settings, upgraded_state
from neuroevo.experiments.record import Progress, Record, Stage, TaskFacts
from neuroevo.tasks.curves import OF_A_FINISHED_STAGE, TAKEN_NAMES, blank_curves

CONFIG = "config.yaml"
RESULTS = "results.json"
CURVES = "curves.npz"
SOLUTIONS = "solutions.npz"
CHECKPOINT = "checkpoint.npz"
START = "start.npz"
BEST = "best.pt"
FIGURE = "curves.png"
FAILURE = "error.txt"
FILES = (CONFIG, RESULTS, CURVES, SOLUTIONS, CHECKPOINT, START, BEST, FIGURE, FAILURE)

OPTIONAL_SETTINGS = ("net", "genome", "fitness", "generations", "episodes", "start_from")
Arrays = Mapping[str, np.ndarray]
OWN = "own"  # the part of a state that holds a dict for each run
_SIGNS_OF_DAMAGE = (zipfile.BadZipFile, yaml.YAMLError, EOFError, ValueError, LookupError, TypeError, AttributeError)


class DamagedFileError(NeuroevoError):
    pass


def job_folders(root: Path) -> Iterator[Path]:
    """`root` if it holds a job, or else those of its sweep."""
    if holds_a_job(root):
        yield root
        return
    for folder in sorted(root.glob("[!.]*")):
        if folder.is_dir() and not folder.is_symlink():
            yield from job_folders(folder)


def holds_a_job(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (RESULTS, CHECKPOINT)) or _is_our_config(folder / CONFIG)


def _is_our_config(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"format: ")


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    with replacing(folder / CONFIG, durable=True) as file:
        file.write(settings_text(settings))


def settings_text(settings: Mapping[str, Any]) -> bytes:
    """The contents of config.yaml, which leaves out what the job does not have."""
    used = {key: value for key, value in settings.items() if value is not None}
    return yaml.safe_dump({"format": FORMAT, **used}, encoding="utf-8", sort_keys=False, allow_unicode=True)


def load_settings(folder: Path) -> dict[str, Any]:
    with _reading(folder / CONFIG):
        settings = yaml.safe_load((folder / CONFIG).read_bytes())
        _check_format(folder / CONFIG, stored_format := settings.pop("format"))
        return dict.fromkeys(OPTIONAL_SETTINGS) | upgraded_settings(settings, stored_format)


def save_start(folder: Path, arrays: Arrays) -> None:
    """Keeps the weights or the state that a job was given to start from, since their source may change."""
    with replacing(folder / START, durable=True) as file:
        _write_archive(file, {"format": FORMAT}, arrays.items())


def load_start(folder: Path) -> dict[str, np.ndarray]:
    with _arrays(folder / START) as arrays:
        return {name: arrays[name] for name in arrays if name != "header"}


def load_states(folder: Path) -> dict[str, np.ndarray]:
    """The states that the rows of a finished job's tables stand for, if it has stored any."""
    with _arrays(folder / SOLUTIONS) as arrays:
        return {name: arrays[name] for name in arrays if name.startswith("states")}


def save_results(folder: Path, record: Record, states: Arrays) -> None:
    """No file takes its place until all three are written, and results.json does so last."""
    with ExitStack() as drafts:
        results, curves, solutions = (
            drafts.enter_context(replacing(folder / name, durable=True)) for name in (RESULTS, CURVES, SOLUTIONS)
        )
        _write_arrays(curves, record, _curve_arrays(record))
        _write_arrays(solutions, record, iter([*_solution_arrays(record), *states.items()]))
        results.write(_summary_text(record))
        for file in (results, curves, solutions):
            file.flush()


def save_summary(folder: Path, record: Record) -> None:
    """Writes results.json alone."""
    with replacing(folder / RESULTS, durable=True) as file:
        file.write(_summary_text(record))


def _summary_text(record: Record) -> bytes:
    return json.dumps(summary(record), allow_nan=False).encode()


def save_checkpoint(folder: Path, progress: Progress) -> None:
    """A finished job's checkpoint holds only its last state, so `save_results` must come first."""
    record = progress.record
    arrays = [] if record.finished else [*_curve_arrays(record), *_solution_arrays(record)]
    for part, state in (("state", progress.state), ("carried", progress.carried)):
        arrays += [(f"{part}/{name}", array) for name, array in flat(state or {})]
    with replacing(folder / CHECKPOINT, durable=True) as file:
        _write_arrays(file, record, iter(arrays))


def load_record(folder: Path) -> Record:
    """The job as it stands. While it is being extended, that is its checkpoint, not its earlier results."""
    outline = load_outline(folder / CHECKPOINT)
    if (outline and outline.finished) or (not outline and (folder / RESULTS).is_file()):
        return load_results(folder)
    if not (folder / CHECKPOINT).is_file():
        raise SettingError(f"{folder} holds no results and no checkpoint; name the output folder of one job")
    with _arrays(folder / CHECKPOINT) as arrays:
        return _with_solutions(_with_curves(arrays), arrays)


def load_results(folder: Path) -> Record:
    """The job as it was when it last finished."""
    with _arrays(folder / CURVES) as curves:
        record = _with_curves(curves)
    with _arrays(folder / SOLUTIONS) as solutions:
        if _header(solutions)["stages"] != [_stage_header(stage) for stage in record.stages]:
            raise DamagedFileError(f"{folder / SOLUTIONS} does not belong with {CURVES}; restore both from one copy")
        return _with_solutions(record, solutions)


def load_outline(path: Path) -> Record | None:
    """The record in an .npz file without its curves and solutions, or None if the file is missing or damaged."""
    with suppress(SettingError, DamagedFileError), _arrays(path) as arrays:
        return _outline(arrays)
    return None


def contradicts(folder: Path, record: Record) -> bool:
    """Whether the folder's finished results differ from `record`, as far as both go and one file can be read."""
    with suppress(SettingError, DamagedFileError), _arrays(folder / CURVES) as curves:
        pairs = zip(_with_curves(curves).stages, record.stages, strict=False)
        shared = ((old.curves[:, : new.done], new.curves[:, : old.done]) for old, new in pairs)
        return not all(np.array_equal(old["mean_fitness"], new["mean_fitness"], equal_nan=True) for old, new in shared)
    with suppress(SettingError, DamagedFileError), _arrays(folder / SOLUTIONS) as solutions:
        return not all(
            np.array_equal(solutions[f"{_prefix(old)}/solutions"], np.asarray(new.solutions), equal_nan=True)
            for old, new in zip(_outline(solutions).stages, record.stages, strict=False)
            if new.finished and old.done == new.done
        )
    return False


def load_progress(folder: Path) -> Progress:
    with _arrays(folder / CHECKPOINT) as arrays:
        state, carried = (
            nested({key.removeprefix(part): arrays[key] for key in arrays if key.startswith(part)}) or None
            for part in ("state/", "carried/")
        )
        record = load_results(folder) if _header(arrays)["finished"] else _with_solutions(_with_curves(arrays), arrays)
    return Progress(record, state, carried)


def flat(state: Arrays) -> Iterator[tuple[str, np.ndarray]]:
    """A method's state as plain arrays."""
    for name, array in state.items():
        yield name, np.arange(len(array)) if name == OWN else array
    for run, own in enumerate(state.get(OWN, ())):
        yield from ((f"{OWN}/{run}/{name}", array) for name, array in own.items())


def nested(arrays: Arrays) -> dict[str, np.ndarray]:
    """The inverse of `flat`."""
    state = upgraded_state({name: array for name, array in arrays.items() if "/" not in name})
    if OWN in state:
        state[OWN] = np.array([{} for _ in state[OWN]], object)
    for key in (key for key in arrays if "/" in key):
        _, run, name = key.split("/", 2)
        state[OWN][int(run)][name] = arrays[key]
    return state


def _prefix(stage: Stage) -> str:
    return f"task{stage.task + 1}/{stage.condition}"


def _curve_arrays(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    return ((f"{_prefix(stage)}/{name}", values) for stage in record.stages for name, values in stage.columns.items())


def _solution_arrays(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    for stage in record.stages:
        for name in OF_A_FINISHED_STAGE:
            if getattr(stage, name) is not None:
                yield f"{_prefix(stage)}/{name}", getattr(stage, name)


def _write_arrays(file: BinaryIO, record: Record, arrays: Iterator[tuple[str, np.ndarray]]) -> None:
    header = vars(record) | {
        "format": FORMAT,
        "tasks": [dataclasses.asdict(facts) for facts in record.tasks],
        "stages": [_stage_header(stage) for stage in record.stages],
    }
    _write_archive(file, header, arrays)


def _stage_header(stage: Stage) -> dict[str, Any]:
    return {key: getattr(stage, key) for key in ("task", "condition", "done", "checks")}


def _write_archive(file: BinaryIO, header: Mapping[str, Any], arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    write_archive(file, [("header", np.frombuffer(json.dumps(header).encode(), np.uint8)), *arrays])


def _header(arrays: Arrays) -> dict[str, Any]:
    return json.loads(arrays["header"].tobytes())


def _outline(arrays: Arrays) -> Record:
    header = _header(arrays)
    settings = upgraded_settings(header.pop("settings"), header.pop("format"))
    tasks = [TaskFacts(**facts) for facts in header.pop("tasks")]
    stages = [Stage(curves=blank_curves(0, 0), **fields) for fields in header.pop("stages")]
    return Record(settings=settings, tasks=tasks, stages=stages, **header)


def _with_curves(arrays: Arrays) -> Record:
    record, names = _outline(arrays), stored_curves(_header(arrays)["format"])
    metrics = defaultdict[str, list[str]](list)
    for prefix, _, name in (key.rpartition("/") for key in arrays):
        metrics[prefix] += [name] * (name not in TAKEN_NAMES)
    for stage in record.stages:
        columns = {name: arrays[f"{_prefix(stage)}/{name}"] for name in (*names, *metrics[_prefix(stage)])}
        stage.lay_out(record.runs, record.tasks[stage.task].length, columns)
    return record


def _with_solutions(record: Record, arrays: Arrays) -> Record:
    for stage in record.stages:
        for name in OF_A_FINISHED_STAGE:
            setattr(stage, name, arrays.get(f"{_prefix(stage)}/{name}"))
    upgrade_record(record, _header(arrays)["format"])
    return record


@contextmanager
def _arrays(path: Path) -> Iterator[Arrays]:
    with _reading(path), checked_zip(path) as entries:
        arrays = Archive(entries)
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
    except _SIGNS_OF_DAMAGE as error:
        remedy = "resume the job to mend it" if path.name in (CHECKPOINT, CURVES, SOLUTIONS) else "run the job again"
        raise DamagedFileError(f"{path} is cut off or damaged; restore it from a copy, or {remedy}") from error


def _check_format(path: Path, number: int) -> None:
    if number > FORMAT:
        raise NeuroevoError(f"{path} has format {number}, and this version reads up to {FORMAT}; upgrade neuroevo")
