"""For each method, plays a job whole into whole/NAME, and again into killed/NAME with SIGKILLs at random moments.

Each attempt is a fork of this process, which has loaded torch and the kernels once for all.
"""

import itertools
import os
import random
import signal
import threading
from pathlib import Path

import torch
from PIL import Image

import neuroevo
from neuroevo.api import output
from neuroevo.experiments import catalog, protocol

torch.set_num_threads(1)
output.CHECKPOINT_SECONDS, output.CHECKPOINT_SHARE, protocol.SEGMENT_SECONDS = 0, 1, 0
output.save_learning_curves = lambda _, path: Image.new("1", (1, 1)).save(path)  # which would take most of the time
moments = random.Random(0)


def play_until_killed(folder, job, segment, delay):
    """The kill lands `delay` seconds after that segment, wherever the process then is, within two more."""
    killer, played = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)), itertools.count(1)

    def watch(record):
        if (count := next(played)) == segment:
            killer.start()
        elif count == segment + 2:
            killer.join()

    output.play_into(folder, job, watch)


for name in catalog.names("method"):
    settings = {"method": name, "case": "B", "runs": 2, "threads": 1, "generations": 5, "episodes": 5}
    job, folder = neuroevo.evolve(**settings, output=Path("whole", name)).job, Path("killed", name)
    output.claim(folder, job.settings)
    for _ in range(2):
        moment = moments.randint(1, 5), moments.uniform(0, 0.005)
        if not (child := os.fork()):
            play_until_killed(folder, job, *moment)
            os._exit(0)
        os.waitpid(child, 0)
    print(name, "finished" if (folder / "results.json").exists() else "unfinished", flush=True)
    neuroevo.resume(folder, threads=1)
