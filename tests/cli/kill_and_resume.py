"""For each method, plays a job whole into whole/NAME, and again into killed/NAME with SIGKILLs at random moments.

Each attempt is a fork of this process, which has loaded torch and the kernels once for all.
"""

import os
import random
import signal
import time
from pathlib import Path

import torch

import neuroevo
from neuroevo.api import output
from neuroevo.experiments import catalog, protocol

torch.set_num_threads(1)
output.CHECKPOINT_SECONDS, output.CHECKPOINT_SHARE, protocol.SEGMENT_SECONDS = 0, 1, 0
moments = random.Random(0)

for name in catalog.names("method"):
    settings = {"method": name, "case": "B", "runs": 2, "generations": 5, "episodes": 5, "threads": 1}
    results = neuroevo.evolve(**settings, output=Path("whole", name))
    folder = Path("killed", name)
    output.claim(folder, results.job.settings)
    for _ in range(2):
        checkpoint = folder / "checkpoint.npz"
        earlier = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        if not (child := os.fork()):
            neuroevo.resume(folder, threads=1)
            os._exit(0)
        while not (checkpoint.exists() and checkpoint.stat().st_mtime_ns != earlier):
            if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                break
            time.sleep(0.001)
        time.sleep(moments.uniform(0, 0.03))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    print(name, "finished" if (folder / "results.json").exists() else "unfinished", flush=True)
    neuroevo.resume(folder, threads=1)
