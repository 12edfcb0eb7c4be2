import gc
import logging
import sys

import pytest
from PIL import Image

from neuroevo.cli.main import run
from neuroevo.core.errors import notices, say_once


def pytest_collection_finish():
    """Or every collection of garbage would walk through all of torch."""
    gc.freeze()


@pytest.fixture(autouse=True)
def fresh_notices(monkeypatch):
    """The commands reroute notices and extend sys.path, and a notice is given once a process."""
    say_once.cache_clear()
    monkeypatch.setattr(notices, "handlers", [logging.NullHandler()])
    monkeypatch.setattr(notices, "propagate", True)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `neuroevo ...` in this process, in an empty folder. Gives its output, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run_command(*arguments, status=0):
        capsys.readouterr()
        exit_status = run([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert exit_status == status, captured.err
        return captured.err if status else captured.out

    return run_command


@pytest.fixture
def no_drawing(monkeypatch):
    """Leaves out a sweep's report, whose figures take longer than its small jobs."""
    monkeypatch.setattr("neuroevo.cli.sweeps.write_report", lambda folder, rank_by: "")


@pytest.fixture(autouse=True)
def blank_figure(request, monkeypatch):
    """A job's curves.png takes longer than a small job, so only tests that are marked `draws` get the real one."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(
            "neuroevo.api.output.save_learning_curves", lambda _, path: Image.new("1", (1, 1)).save(path)
        )
