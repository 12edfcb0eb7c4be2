"""Times `neuroevo.evolve` on each job of a JSON list, and prints one JSON line."""

import json
import sys
import time

import neuroevo

REPEAT_BELOW_SECONDS = 0.1


def timed(job: dict) -> dict:
    began = time.perf_counter()
    record = neuroevo.evolve(**job).record
    counts = {name: record.total(name) for name in ("evaluations", "env_steps", "backups")}
    return {"wall": time.perf_counter() - began, "seconds": record.seconds, **counts}


def steady(job: dict) -> dict:
    """A short job is too noisy to time once, so it gets the median of five."""
    first = timed(job)
    if first["seconds"] > REPEAT_BELOW_SECONDS:
        return first
    return sorted((timed(job) for _ in range(5)), key=lambda report: report["seconds"])[2]


print(json.dumps({"jobs": [steady(job) for job in json.loads(sys.argv[1])]}))
