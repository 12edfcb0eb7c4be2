"""What a job shows in TensorBoard. Its sub-folders share their tags, so that their curves overlay."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import best_run
from neuroevo.experiments.record import CONDITIONS, Record, Stage
from neuroevo.reporting.figures.curves import optimum_of
from neuroevo.reporting.figures.pictures import GridPictures, has_layout
from neuroevo.reporting.figures.playback import episode_of
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.statistics.samples import samples
from neuroevo.reporting.tensorboard import events
from neuroevo.reporting.wording import flat_settings

OPTIMUM = "optimum"
TAGS = {
    "best_fitness": "fitness/best",
    "mean_fitness": "fitness/mean",
    "mean_steps": "steps/episode",
    "selected_steps": "steps/selected",
    "diversity": "population/diversity",
}
BANDED = {"best_fitness": "best", "mean_fitness": "mean"}
MAX_STEPS = 20_000
"""A longer life is logged at even strides. TensorBoard itself shows 1,000 points of a curve."""

PICTURED_TASKS = 2  # at each end of the life
PICTURED_STEPS = 500  # of a network's path


class Board:
    """A new board starts from nothing and logs the record from its start, so a resumed job has every step once."""

    def __init__(self, folder: Path, job: Job) -> None:
        self.folder, self.job = folder, job
        for place in (folder, *(folder / name for name in (*CONDITIONS, OPTIMUM))):
            for old in place.glob(events.OUR_FILES):
                old.unlink()
        self._files: dict[str, events.EventFile] = {}
        self._starts = np.cumsum([0, *job.lengths]).tolist()
        self._stride = math.ceil(self._starts[-1] / MAX_STEPS)
        self._position = self._logged = 0  # the stage being logged, and its iterations that are done with
        settings = job.settings
        config = yaml.dump(settings, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)
        charts = {f"{name} fitness": (TAGS[field], *_band_tags(field)) for field, name in BANDED.items()}
        self._file(".").write(
            [
                events.code_block("config", config),
                events.margin_charts("Mean of the runs, with its 95% interval", charts),
                events.hyperparameters(flat_settings(settings)),
            ]
        )

    def update(self, record: Record) -> None:
        """Writes what has been played since the last call."""
        for stage in record.stages[self._position :]:
            self._log(record, stage)
            if not stage.finished:
                self._logged = stage.done
                return
            self._position, self._logged = self._position + 1, 0

    def finish(self, record: Record) -> None:
        """Adds the pictures, and the last task's results for the HParams table."""
        self.update(record)
        finished = [stage for stage in record.stages if stage.finished]
        for stage in finished:
            if not PICTURED_TASKS <= stage.task < len(record.tasks) - PICTURED_TASKS:
                self._file(stage.condition).write(self._pictures(stage))
        for stage in finished[-1:]:
            results = [(f"result/{name}", mean_interval(x.values).mean) for name, x in samples(record, stage).items()]
            self._file(".").write([events.scalars(self._starts[stage.task + 1] - 1, results)])

    def _file(self, name: str) -> events.EventFile:
        if name not in self._files:
            self._files[name] = events.EventFile(self.folder / name)
        return self._files[name]

    def _log(self, record: Record, stage: Stage) -> None:
        first = self._logged + -self._logged % self._stride
        start, facts = self._starts[stage.task], record.tasks[stage.task]
        steps, curves = range(start + first, start + stage.done, self._stride), stage.played[:, first :: self._stride]
        if not steps:
            return
        columns = {tag: curves[field].mean(axis=0, dtype=np.float64) for field, tag in TAGS.items()}
        for name, values in stage.metrics.items():
            columns[f"metrics/{name}"] = mean_interval(values[:, first : stage.done : self._stride]).mean
        for field in BANDED:
            columns |= dict(zip(_band_tags(field), mean_interval(curves[field])[1:], strict=True))
        for field, known in (("optimal", facts.knows_optimal), ("solved", facts.knows_solved)):
            if known:
                columns[f"runs/{field}"] = curves[field].mean(axis=0)
        rows = np.transpose(list(columns.values())).tolist()
        self._file(stage.condition).write(
            events.scalars(step, zip(columns, row, strict=True)) for step, row in zip(steps, rows, strict=True)
        )
        optima = [(tag, value) for field, tag in TAGS.items() if (value := optimum_of(facts, field)) is not None]
        if facts.optimal_fitness is not None:  # a chart with bands leaves out a curve that has none
            optima += [(tag, facts.optimal_fitness) for field in BANDED for tag in _band_tags(field)]
        if optima and stage.condition == record.conditions(stage.task)[0]:
            self._file(OPTIMUM).write(events.scalars(step, optima) for step in steps)

    def _pictures(self, stage: Stage) -> Iterator[events.Event]:
        world = self.job.worlds[stage.task]
        if not has_layout(world):
            return
        assert stage.solutions is not None
        grid, run = GridPictures(world), best_run(stage)
        images = {"path": grid.path(np.asarray(episode_of(self.job, stage, run, PICTURED_STEPS).states))}
        if self.job.controller is None:
            images["values"] = grid.values(stage.solutions[run])
            if policy := grid.policy(stage.solutions[run]):
                images["policy"] = policy
        for name, image in images.items():
            yield events.picture(self._starts[stage.task + 1] - 1, f"solution/{name}", image)


def _band_tags(field: str) -> tuple[str, str]:
    return f"within_95/{BANDED[field]}_low", f"within_95/{BANDED[field]}_high"
