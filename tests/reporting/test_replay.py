import io
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from PIL import Image

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Discrete, World
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.reporting.figures.pictures import GOAL, WALL, GridPictures
from neuroevo.reporting.figures.playback import episode_of
from neuroevo.reporting.figures.replay import MAX_FRAMES, replay
from neuroevo.worlds.corridor import Corridor
from neuroevo.worlds.mazes import SuttonMaze


def finished(**settings):
    job = Job(threads=1, **settings)
    progress = new_progress(job)
    for _ in play(job, progress):
        pass
    return job, progress.record


def opened(path):
    return Image.open(io.BytesIO(path.read_bytes()))


@dataclass(kw_only=True, eq=False)
class Painted(Corridor):
    def render(self, state):
        return np.full((2, 2, 3), 16 * state.item(), np.uint8)


class Drift(World):
    observation_size, actions, step_limit = 1, Discrete(2), 250

    def reset(self, noise):
        return torch.zeros(1)

    def step(self, state, action, noise):
        return state + action, 1.0, False


@pytest.mark.parametrize("settings", [{"generations": 2}, {"method": "q_learning", "episodes": 3}])
def test_each_runs_episode_scores_what_was_reported(settings):
    job, record = finished(case="B", runs=6, **settings)
    for stage in record.stages:
        episodes = [episode_of(job, stage, run, 100) for run in range(6)]
        assert [[each.total_reward for each in episodes], [each.steps for each in episodes]] == stage.scores[
            1:
        ].tolist()


def test_the_text_has_the_path_and_the_gif_a_frame_for_each_state(tmp_path):
    job, record = finished(method="q_learning", case="A", runs=3)
    text = replay(job, record, tmp_path / "a.gif")
    assert "task 2, continual" in text and "return 1 in 3 steps, terminated" in text
    assert text.endswith(("Path: 5 > 13 > 12 > 15", "Path: 5 > 13 > 14 > 15"))
    assert opened(tmp_path / "a.gif").n_frames == 4
    assert replay(job, record, tmp_path / "b.gif", run=2, task=1).startswith("Run 2, task 1, scratch")


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"run": 3}, "run must"), ({"run": -1}, "run must"), ({"task": 0}, "task must"), ({"task": 3}, "task must"),
     ({"condition": "other"}, "scratch"), ({"task": 1, "condition": "continual"}, "only from scratch")],
)  # fmt: skip
def test_what_does_not_exist_is_refused(tmp_path, choice, message):
    with pytest.raises(SettingError, match=message):
        replay(*finished(method="q_learning", runs=3, episodes=2), tmp_path / "a.gif", **choice)
    assert not list(tmp_path.iterdir())


def test_an_unfinished_task_is_refused(tmp_path):
    job = Job(method="q_learning", runs=2)
    progress = new_progress(job)
    next(play(job, progress))
    with pytest.raises(SettingError, match="resume it first"):
        replay(job, progress.record, tmp_path / "a.gif")


def test_a_worlds_own_render_comes_first(tmp_path):
    replay(*finished(world=Painted, method="q_learning", case="A", runs=1), tmp_path / "a.gif")
    assert opened(tmp_path / "a.gif").convert("RGB").getpixel((9, 9)) == (80, 80, 80)  # state 5


def test_a_long_episode_of_a_world_without_pictures_is_charted_in_few_frames(tmp_path):
    job, record = finished(world=Drift, method={"name": "ga", "population": 4}, runs=1, generations=1, engine="torch")
    assert "250 steps, truncated" in replay(job, record, tmp_path / "a.gif")
    assert opened(tmp_path / "a.gif").n_frames == MAX_FRAMES


def test_a_maze_is_drawn_with_its_walls_and_goal_in_place():
    grid = GridPictures(SuttonMaze())
    picture = grid.path([18])
    assert picture.getpixel((8.5 * grid.cell, 0.5 * grid.cell)) == GOAL
    assert picture.getpixel((2.5 * grid.cell, 1.5 * grid.cell)) == WALL
