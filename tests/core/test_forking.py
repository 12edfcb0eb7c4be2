import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing
import torch
import neuroevo

def play():
    torch.ones(1_000_000).exp().sum()
    for settings in ({"engine": "torch", "runs": 30}, {"runs": 20}, {"method": "snes", "runs": 1}):
        neuroevo.evolve(generations=1, case=[{}], threads=2, **settings)

torch.set_num_threads(2)
play()
child = multiprocessing.get_context("fork").Process(target=play, daemon=True)
child.start()
child.join(90)
child.kill()
raise SystemExit(child.exitcode != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_that_is_forked_after_jobs_can_play_jobs():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
