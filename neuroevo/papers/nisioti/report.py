"""Plays the benchmark's cells, and writes report.html and measures.json."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neuroevo.core.files import replacing
from neuroevo.experiments.life import life_curve
from neuroevo.experiments.record import Record
from neuroevo.papers.nisioti import published
from neuroevo.papers.nisioti.cells import (
    ABLATIONS,
    ES,
    FULL,
    GA,
    MEMORY_GA,
    METHODS,
    OFFSETS,
    REVERSAL,
    UNCHANGING,
    WORLDS,
    Cell,
    Sizes,
    cells,
    played,
)
from neuroevo.papers.nisioti.measures import PUBLISHED_MEASURES, Lives, against_rerun, as_published, loss, rescaled
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.figures.life import draw_curve, draw_matrix, mark_changes
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.statistics.intervals import effect, mean_interval
from neuroevo.reporting.wording import plus_minus

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHANGING = OFFSETS, REVERSAL


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str


def write_report(
    folder: Path, sizes: Sizes, seed: int, threads: int | None, announce: Callable[[str], None]
) -> tuple[list[Section], str]:
    """Returns the tables, and the sentences that sum them up."""
    records, listed = {}, cells(sizes)
    for number, cell in enumerate(listed, 1):
        announce(f"{number}/{len(listed)} {cell.method} on {cell.world}, {cell.case}")
        records[cell] = played(cell, folder, sizes, seed, threads)
    lives = {cell: as_published(record) for cell, record in records.items()}
    with replacing(folder / "measures.json") as file:
        known = {
            cell.name: {k: x.tolist() for k, x in life.items() if np.isfinite(x).all()} for cell, life in lives.items()
        }
        file.write(json.dumps(known, indent=1).encode() + b"\n")
    sections = [_benchmark(lives), _published(lives), _losses(lives), _ablation(lives, sizes)]
    sections += [_agreement(lives)] if sizes == FULL else []
    page, answer = Page("Lifelong learning on classic control"), _answer(lives, sizes)
    page.paragraph(
        f"The benchmark of Nisioti et al. (arXiv 2610.01583): {sizes.phases} phases of {sizes.generations} "
        f"generations, without a task signal. Each generation scores {sizes.population} networks on three episodes. "
        "On mountain_car, ga is the benchmark's variant, focusing_ga."
    )
    page.answer(answer)
    for section in sections:
        page.heading(section.title)
        page.table(section.header, section.rows)
        page.note(section.note)
    page.heading("The lives")
    for solution, name in (("best", "best genome"), ("centre", "centre")):
        page.figure(_lives(records, solution), f"The {name} on fresh episodes. A line marks each change.")
    page.figure(_matrices(records), "The centre that ends each phase, on every offset. A dot marks the phase's own.")
    steps = sum(record.total("env_steps") for record in records.values())
    page.note(f"Seed {seed}, {steps:,} environment steps. ± and bands are 95% intervals across trials.")
    page.save(folder / "report.html")
    return sections, answer


def _mean(values: np.ndarray) -> str:
    return plus_minus(mean_interval(values))


def _benchmark(lives: Lives) -> Section:
    names = "learning_accuracy", "forgetting", "zero_shot", "cumulative_centre", "cumulative_best"
    names += "forward_transfer", "recovery_time", "dormant_share"  # type: ignore[assignment]
    compared = [Cell(world, case, method) for case in CHANGING for world in WORLDS for method in METHODS]
    return Section(
        "The benchmark's measures",
        ["world", "case", "method", "trials", "LA", "F", "ZT", "Cum", "Cum of best", "FT", "recovery", "dormant"],
        [[*cell, str(len(lives[cell][names[0]])), *(_mean(lives[cell][x]) for x in names)] for cell in compared],
        "Learning accuracy, forgetting, zero-shot transfer, the cumulative score, forward transfer, the generations to "
        "recover after a change, and the share of dormant units. All are the centre's, as in the benchmark, but for "
        "the cumulative score of each generation's best genome. F asks one network about earlier tasks, so it does not "
        "see what an archive holds.",
    )


def _published(lives: Lives) -> Section:
    rows = [
        ["cartpole", OFFSETS, method, label, _mean(lives[Cell("cartpole", OFFSETS, method)][name]), str(figure)]
        for method in (GA, ES)
        for label, name, figure in zip(
            ("LA", "F", "Cum"), PUBLISHED_MEASURES, published.ON_CARTPOLE[method.upper()], strict=True
        )
    ]
    for (world, case), figures in published.RESCALED.items():
        for method in METHODS:
            figure = f"{figures[method]:.2f}" if method in figures else ""
            rows.append(
                [world, case, method, "rescaled LA - F", _mean(rescaled(lives, Cell(world, case, method))), figure]
            )
    others = "; ".join(f"{name} {', '.join(map(str, x))}" for name, x in list(published.ON_CARTPOLE.items())[2:])
    return Section(
        "Beside the published figures, which are second hand",
        ["world", "case", "method", "measure", "ours", "published (second hand)"],
        rows,
        f"They come from {published.SOURCE}. Its gradient learners have these LA, F and Cum on cartpole with offsets: "
        f"{others}. Our scale ends at the best of our three methods, and theirs at the best of their seven.",
    )


def _against_rivals(lives: Lives) -> Iterator[tuple[Cell, float, float]]:
    """Each changing cell of `memory_ga`, what it loses, and the less of what the GA and ES lose."""
    for cell in (Cell(world, case, MEMORY_GA) for case in CHANGING for world in WORLDS):
        yield cell, loss(lives, cell).mean, min(loss(lives, cell._replace(method=each)).mean for each in (GA, ES))


def _losses(lives: Lives) -> Section:
    rows = []
    for cell, ours, least in _against_rivals(lives):
        for each in (cell._replace(method=method) for method in METHODS):
            scores = (_mean(lives[x]["cumulative_best"]) for x in (each._replace(case=UNCHANGING), each))
            share = f"{ours / least:z.2f}" if each == cell and least > 0 else ""
            rows.append([*each, *scores, plus_minus(loss(lives, each)), share])
    return Section(
        "What change costs the best genome",
        ["world", "case", "method", "unchanging", "changing", "loss", "share"],
        rows,
        "Cumulative scores on fresh episodes, with the same evaluations. The unchanging world is played for as long. "
        "The share is memory_ga's loss over the smaller of the other two.",
    )


def _ablation(lives: Lives, sizes: Sizes) -> Section:
    rows = []
    for whole in (Cell(world, OFFSETS, MEMORY_GA) for world in sizes.ablated_worlds):
        for name, changes in {MEMORY_GA: dict[str, float](), **ABLATIONS}.items():
            life = lives[whole._replace(method=name)]
            difference = effect(lives[whole]["cumulative_best"], life["cumulative_best"]).difference
            settings = " ".join(f"{key}={value}" for key, value in changes.items())
            scores = _mean(life["cumulative_best"]), plus_minus(difference, signed=True) * bool(changes)
            rows.append([whole.world, name, settings, *scores, _mean(life["cumulative_centre"])])
    return Section(
        "What each part of memory_ga adds, with offsets",
        ["world", "variant", "settings", "Cum of best", "difference", "Cum of centre"],
        rows,
        "Each variant but the last gives up one part for what the benchmark's GA has in its place.",
    )


def _agreement(lives: Lives) -> Section:
    rows = []
    for (world, method), figures in published.RERUN.items():
        life = lives[Cell(world, OFFSETS, method)]
        differences = (against_rerun(life[name], *each) for name, each in zip(PUBLISHED_MEASURES, figures, strict=True))
        cells = [f"{mean} ({plus_minus(x, signed=True)})" for (mean, _), x in zip(figures, differences, strict=True)]
        rows.append([world, method, *cells])
    return Section(
        "Against an independent implementation, with offsets",
        ["world", "method", "LA", "F", "Cum"],
        rows,
        "Ten trials of the same GA and ES in JAX, with other offsets. In brackets, ours less theirs. Of these 18 "
        "intervals, about one should miss 0 by chance.",
    )


def _answer(lives: Lives, sizes: Sizes) -> str:
    life, contests = lives[Cell("cartpole", OFFSETS, MEMORY_GA)], list(_against_rivals(lives))
    name, figures = max(published.ON_CARTPOLE.items(), key=lambda item: item[1][-1])
    missed = [f"{cell.world} with {cell.case}" for cell, ours, least in contests if ours > least / 2]
    return (
        f"On cartpole with offsets, memory_ga has a cumulative score of {_mean(life['cumulative_best'])} by its best "
        f"genome and {_mean(life['cumulative_centre'])} by its centre; the best published is {name}'s {figures[-1]}. "
        f"Against an unchanging world it loses at most half of what the better of the GA and ES loses in "
        f"{len(contests) - len(missed)} of {len(contests)} cells{': not in ' * bool(missed)}{', '.join(missed)}."
    ) + " This is a short run, far below the published size, so its figures do not compare with those." * (
        sizes != FULL
    )


def _lives(records: Mapping[Cell, Record], solution: str) -> Figure:
    figure, grid = drawing.panels(len(WORLDS), len(CHANGING), size=(4.6, 1.9))
    for (row, column), axes in np.ndenumerate(grid):
        for method, colour in zip(METHODS, drawing.PALETTE, strict=False):
            record = records[Cell(WORLDS[row], CHANGING[column], method)]
            draw_curve(axes, life_curve(record, solution), colour, method)
        mark_changes(axes, record)
        drawing.name_axes(axes, "generation", "fitness", f"{WORLDS[row]}, {CHANGING[column]}")
    drawing.legend(figure, grid[0, 0].lines, METHODS)
    return figure


def _matrices(records: Mapping[Cell, Record]) -> Figure:
    figure, grid = drawing.panels(len(WORLDS), len(METHODS), size=(2.9, 1.9), top=0.4)
    for (row, column), axes in np.ndenumerate(grid):
        record = records[Cell(WORLDS[row], OFFSETS, METHODS[column])]
        if (matrix := record.matrix()) is not None:
            draw_matrix(axes, record, matrix, f"{METHODS[column]} on {WORLDS[row]}")
    for images in ([image for axes in row for image in axes.images] for row in grid):
        limits = [limit for image in images for limit in image.get_clim()]
        for image in images:  # one scale for a world's methods
            image.set_clim(min(limits), max(limits))
    return figure
