import io
import resource
import signal

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG, parse_session_start_info_plugin_data

from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.reporting.tensorboard import board as tensorboard
from neuroevo.reporting.tensorboard.board import Board


def logged(folder, **settings):
    job = Job(case="C", runs=4, threads=1, **settings)
    progress, board = new_progress(job), Board(folder, job)
    for _ in play(job, progress):
        board.update(progress.record)
    board.finish(progress.record)
    return job, progress.record


def read(folder):
    return EventAccumulator(str(folder), {"scalars": 0, "images": 0}, purge_orphaned_data=False).Reload()


def steps(folder, tag="fitness/mean"):
    return [event.step for event in read(folder).Scalars(tag)]


def test_the_conditions_share_tags_on_the_axis_of_the_whole_life(tmp_path):
    _, record = logged(tmp_path, generations=7)
    scratch, continual = read(tmp_path / "scratch"), read(tmp_path / "continual")
    assert scratch.Tags()["scalars"] == continual.Tags()["scalars"]
    assert steps(tmp_path / "scratch") == list(range(14)) and steps(tmp_path / "continual") == list(range(7, 14))
    for tag, field in (("fitness/best", "best_fitness"), ("population/diversity", "diversity")):
        values = [event.value for event in continual.Scalars(tag)]
        assert values == pytest.approx(record.stages[2].curves[field].mean(axis=0))
    optimum = [event.value for event in read(tmp_path / "optimum").Scalars("fitness/best")]
    assert optimum == pytest.approx([0.8**3] * 7 + [0.8**5] * 7)


def test_steps_are_readable_at_once_and_logged_once_across_a_restart(tmp_path):
    job = Job(case="C", runs=4, generations=9, threads=1)
    progress, board = new_progress(job), Board(tmp_path, job)
    (tmp_path / "events.out.tfevents.1.mine").touch()
    next(play(job, progress))
    board.update(progress.record)
    assert steps(tmp_path / "scratch") == [0]
    board = Board(tmp_path, job)
    for _ in play(job, progress):
        board.update(progress.record)
        board.update(progress.record)
    assert steps(tmp_path / "scratch") == list(range(18))
    assert (tmp_path / "events.out.tfevents.1.mine").exists()


def test_a_very_long_life_is_logged_at_even_strides(tmp_path, monkeypatch):
    monkeypatch.setattr(tensorboard, "MAX_STEPS", 20)
    logged(tmp_path, method="q_learning", episodes=100)
    assert steps(tmp_path / "scratch") == list(range(0, 200, 10))


def test_bands_hyperparameters_config_and_pictures_are_there(tmp_path):
    logged(tmp_path, method={"name": "q_learning", "epsilon": 0.25}, episodes=20)
    job, continual = read(tmp_path), read(tmp_path / "continual")
    layout = Layout.FromString(job.Tensors("custom_scalars__config__")[0].tensor_proto.string_val[0])
    series = layout.category[0].chart[0].margin.series[0]
    low, mean, high = (continual.Scalars(tag)[4].value for tag in (series.lower, series.value, series.upper))
    assert low < mean < high
    row = parse_session_start_info_plugin_data(job.PluginTagToContent("hparams")[SESSION_START_INFO_TAG]).hparams
    assert (row["method.epsilon"].number_value, row["case"].string_value) == (0.25, "C")
    assert b"epsilon: 0.25" in job.Tensors("config")[0].tensor_proto.string_val[0]
    for name in ("path", "values", "policy"):
        picture = Image.open(io.BytesIO(continual.Images(f"solution/{name}")[0].encoded_image_string))
        assert picture.width == 4 * picture.height


def test_a_write_that_fails_is_the_callers_error(tmp_path):
    job, record = logged(tmp_path, generations=20)
    board, limits = Board(tmp_path, job), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            board.update(record)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
