"""The jobs of the study. Each has a folder of its own, so a study that is stopped goes on where it was."""

from pathlib import Path
from typing import Any, NamedTuple

from neuroevo.api.output import claim, play_into
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record

WORLDS = ("cartpole", "acrobot", "mountain_car")
OFFSETS, REVERSAL, UNCHANGING = CASES = ("offsets", "reversal", "unchanging")
GA, ES, MEMORY_GA = METHODS = ("ga", "es", "memory_ga")
ABLATIONS: dict[str, dict[str, float]] = {
    "no_archive": {"archive": 0},
    "one_scale": {"min_sigma": 0.5, "max_sigma": 0.5},
    "weak_selection": {"parents": 0.5},
    "stronger_selection": {"parents": 0.125},
}
"""All but the last give `memory_ga` back one part of the benchmark's GA."""


class Sizes(NamedTuple):
    """The defaults are the benchmark's, with fewer `other_trials` in the cells that are set beside no other figure."""

    trials: int = 10
    other_trials: int = 5
    population: int = 512
    generations: int = 200
    phases: int = 20
    ablated_worlds: tuple[str, ...] = WORLDS


FULL = Sizes()
QUICK = Sizes(trials=4, other_trials=4, population=64, generations=30, phases=6, ablated_worlds=WORLDS[:1])


class Cell(NamedTuple):
    world: str
    case: str
    method: str  # or an ablation

    @property
    def name(self) -> str:
        return "-".join(self)

    def settings(self, sizes: Sizes) -> dict[str, Any]:
        """The centre is every method's solution, as in the benchmark. The best genome has a curve all the same."""
        is_published = self.method in (GA, ES)
        meets_a_figure = self.case == OFFSETS and (is_published or (self.world, self.method) == ("cartpole", MEMORY_GA))
        method = {"name": self.method if is_published else MEMORY_GA, **ABLATIONS.get(self.method, {})}
        distinct = {OFFSETS: sizes.phases // 2, REVERSAL: 2, UNCHANGING: 1}[self.case]
        case = {"tasks": [{}]} if self.case == UNCHANGING else {"name": self.case, "count": distinct}
        return {
            "preset": f"nisioti_{ES if self.method == ES else GA}",
            "world": self.world,
            "method": method | {"population": sizes.population, "solution": "centre"},
            "case": case | {"repeat": sizes.phases // distinct},
            "generations": sizes.generations,
            "runs": sizes.trials if meets_a_figure else sizes.other_trials,
        }


def cells(sizes: Sizes) -> list[Cell]:
    compared = [Cell(world, case, method) for case in CASES for world in WORLDS for method in METHODS]
    return compared + [Cell(world, OFFSETS, ablation) for world in sizes.ablated_worlds for ablation in ABLATIONS]


def played(cell: Cell, folder: Path, sizes: Sizes, seed: int, threads: int | None) -> Record:
    """A sub-folder that holds another job, as of another seed or size, is refused."""
    job, place = Job(**cell.settings(sizes), seed=seed, threads=threads), folder / cell.name
    if not storage.holds_a_job(place):
        claim(place, job.settings)
    return play_into(place, job).record
