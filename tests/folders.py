"""Reads output folders, and stops the jobs that write them, as a user would."""

import json
import signal
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from neuroevo.api import output
from neuroevo.experiments import protocol

ROOT = Path(__file__).resolve().parents[1]
EVOLVE = ROOT / "scripts" / "evolve.py"


def results(folder):
    return json.loads((Path(folder) / "results.json").read_text())


def contents(folder):
    """All that a job found, without its timing."""
    found = results(folder) | {"seconds": None}
    for name in ("curves.npz", "solutions.npz"):
        with np.load(Path(folder) / name) as arrays:
            found |= {key: arrays[key].tobytes() for key in arrays if key != "header"}
    return found


def logged(folder):
    """Every scalar in the folder's TensorBoard files, as (run, tag, step, value), repeats included."""
    return sorted(
        (path.parent.name, value.tag, event.step, value.simple_value)
        for path in Path(folder).glob("*/events.out.tfevents.*")
        for event in LegacyEventFileLoader(str(path)).Load()
        for value in event.summary.value
        if value.HasField("simple_value")
    )


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stop_after(monkeypatch, iterations, *numbers):
    """Sends this process the signals, or Ctrl-C, after that many iterations. Gives a list with an item for each."""
    played = []

    def counting_play(job, progress):
        for stage in protocol.play(job, progress):
            played.append(stage.done)
            for number in (numbers or [signal.SIGINT]) if len(played) == iterations else ():
                signal.raise_signal(number)
            yield stage

    monkeypatch.setattr(protocol, "SEGMENT_SECONDS", 0)
    monkeypatch.setattr(output, "play", counting_play)
    return played
