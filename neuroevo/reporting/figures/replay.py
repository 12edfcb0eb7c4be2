"""Plays a stored solution once more, and shows the episode as text and as a GIF."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch.utils._pytree import tree_leaves

from neuroevo.core.errors import SettingError
from neuroevo.core.files import replacing
from neuroevo.core.settings import one_of, whole
from neuroevo.core.world import State, World
from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import best_run
from neuroevo.experiments.record import CONDITIONS, CONTINUAL, SCRATCH, Record, Stage
from neuroevo.reporting.figures.drawing import PALETTE
from neuroevo.reporting.figures.pictures import FLOOR, INK, LINE, LONGEST_SIDE, GridPictures, has_layout
from neuroevo.reporting.figures.playback import Episode, episode_of
from neuroevo.reporting.wording import counted, number
from neuroevo.tabulation.tabulate import TabulatedWorld
from neuroevo.worlds.tabular import TabularWorld

MAX_NETWORK_STEPS = 2_000
MAX_FRAMES = 200
LISTED_STATES = 60
SMALLEST_SIDE, CAPTION = 240, 24  # pixels
CHARTED, CHART_WIDTH, CHART_ROW = 8, 520, 56  # numbers of a state, and pixels


def replay(
    job: Job,
    record: Record,
    gif: Path,
    *,
    run: int | None = None,
    task: int | None = None,
    condition: str | None = None,
) -> str:
    """Writes the GIF and returns the score and the path. `task` counts from 1, and `run` from 0.

    By default it plays the best run of the last finished task, in the continual condition.
    """
    stage = _chosen_stage(record, task, condition)
    run = best_run(stage) if run is None else whole(0, record.runs - 1)("run", run)
    with closing(job):
        world, episode = job.worlds[stage.task], episode_of(job, stage, run, MAX_NETWORK_STEPS)
        if isinstance(world, TabulatedWorld):  # whose numbers mean nothing to the world's author
            own = {row: world.original_state(row) for row in np.unique(episode.states).tolist()}
            world, episode = world.original, episode._replace(states=[own[int(row)] for row in episode.states])
        _save_gif(gif, episode, _painter(world, episode))
    assert stage.scores is not None
    fitness, total_reward, steps = (f"{score:.7g}" for score in stage.scores[:, run])
    facts, ending = record.tasks[stage.task], "terminated"
    if not episode.terminated:
        ending = (
            "truncated at the step limit" if episode.steps == world.step_limit else "still going when the replay stops"
        )
    lines = [
        f"Run {run}, task {stage.task + 1}, {stage.condition}",
        f"Score: fitness {fitness}, return {total_reward}, steps {steps}"
        + " (means over episodes)" * world.is_noisy_over(1),
        f"This episode: return {episode.total_reward:.7g} in {counted(episode.steps, 'steps')}, {ending}",
        f"Path: {_path(world, episode)}",
    ]
    if facts.optimal_return is not None:
        lines.insert(2, f"Optimum: return {facts.optimal_return:.7g}, steps {facts.optimal_steps:.7g}")
    return "\n".join(lines)


def _chosen_stage(record: Record, task: int | None, condition: str | None) -> Stage:
    condition = None if condition is None else one_of(*CONDITIONS)("condition", condition)
    task = None if task is None else whole(1, len(record.tasks))("task", task)
    if condition == CONTINUAL and 1 in (task, len(record.tasks)) and not record.seeded:
        raise SettingError(f"task 1 is played only from scratch; leave out condition, or set condition={SCRATCH}")
    finished = [stage for stage in record.stages if stage.finished]
    fitting = [s for s in finished if task in (None, s.task + 1) and condition in (None, s.condition)]
    if not fitting:
        last = f"; the last finished one is task {finished[-1].task + 1}, {finished[-1].condition}" if finished else ""
        raise SettingError(f"the job has no solution there, as it has not finished that task{last}; resume it first")
    return fitting[-1]


def _numbers(state: State) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in tree_leaves(state)], dtype=np.float64)


def _is_whole(state: State) -> bool:
    return all(np.asarray(leaf).dtype.kind != "f" for leaf in tree_leaves(state))


def _path(world: World, episode: Episode) -> str:
    """A long path keeps its two ends."""

    def named(state: State) -> str:
        if not isinstance(world, TabularWorld):
            numbers = _numbers(state)
            texts = map("{:.0f}".format if _is_whole(state) else number, numbers[:CHARTED])
            return f"[{', '.join(texts)}{', ...' * (len(numbers) > CHARTED)}]"
        if world.layout is None or len(world.layout.cells) > world.layout.walls.size:
            return str(int(state))
        return "({},{})".format(*world.layout.cells[int(state)])

    states, kept = episode.states, LISTED_STATES // 2 if _is_whole(episode.states[0]) else 2
    if len(states) <= 2 * kept + 1:
        return " > ".join(map(named, states))
    return " > ".join([*map(named, states[:kept]), f"({len(states) - 2 * kept:,} more)", *map(named, states[-kept:])])


def _painter(world: World, episode: Episode) -> Callable[[int], Image.Image]:
    """What draws the episode at a step."""

    def render(step: int) -> np.ndarray | None:
        state = episode.states[step]
        return world.render(torch.tensor(state) if isinstance(state, np.generic) else state)

    if render(0) is not None:
        return lambda step: _rendered(world, render(step))
    if has_layout(world):
        grid, states = GridPictures(world), np.asarray(episode.states)
        return lambda step: grid.path(states[: step + 1])
    shown = np.unique(np.linspace(0, episode.steps, 4 * CHART_WIDTH).astype(np.int64))
    values = np.nan_to_num([_numbers(episode.states[step])[:CHARTED] for step in shown])
    return lambda step: _chart(values, shown / max(episode.steps, 1), int(np.searchsorted(shown, step, "right")))


def _rendered(world: World, given: object) -> Image.Image:
    pixels = np.asarray(given)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise SettingError(
            f"{type(world).__name__}.render must give uint8 (height, width, 3); got {pixels.dtype} {pixels.shape}"
        )
    image, zoom = Image.fromarray(pixels), math.ceil(SMALLEST_SIDE / max(pixels.shape[:2]))
    image = ImageOps.scale(image, zoom, Image.Resampling.NEAREST)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return image


def _chart(values: np.ndarray, across: np.ndarray, count: int) -> Image.Image:
    """Each number of the state in a strip of its own, over the first `count` of `values` (steps, numbers)."""
    image = Image.new("RGB", (CHART_WIDTH, CHART_ROW * values.shape[1]), FLOOR)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for index, series in enumerate(values.T):
        top, heights = index * CHART_ROW, (series[:count] - series.min()) / (np.ptp(series) or 1)
        points = np.c_[130 + across[:count] * (CHART_WIDTH - 140), top + CHART_ROW - 8 - heights * (CHART_ROW - 16)]
        pen.line(np.r_[points[:1], points].ravel().tolist(), PALETTE[index], 2)
        pen.circle(tuple(points[-1]), 3, PALETTE[index])
        pen.text((6, top + CHART_ROW / 2), f"state[{index}] = {number(series[count - 1])}", INK, font, anchor="lm")
        pen.line([0, top + CHART_ROW - 1, CHART_WIDTH, top + CHART_ROW - 1], LINE)
    return image


def _save_gif(path: Path, episode: Episode, paint: Callable[[int], Image.Image]) -> None:
    """A long episode is shown at even strides, with its first and last state."""
    frames, font = [], ImageFont.load_default(14)
    for step in np.unique(np.linspace(0, episode.steps, MAX_FRAMES).round().astype(np.int64)).tolist():
        picture = paint(step)
        frame = Image.new("RGB", (max(picture.width, SMALLEST_SIDE), picture.height + CAPTION), "white")
        frame.paste(picture)
        caption = f"step {step:,} of {episode.steps:,}"
        ImageDraw.Draw(frame).text((6, picture.height + CAPTION / 2), caption, INK, font, anchor="lm")
        frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
    pause = min(500, max(40, 6000 // len(frames)))  # milliseconds
    with replacing(path) as file:
        durations = [pause] * (len(frames) - 1) + [1500]
        frames[0].save(file, "gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)
