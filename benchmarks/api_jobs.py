"""Times `neuroevo.evolve` on each job of a JSON list, and prints one JSON line."""

import json
import sys
import time

import neuroevo

REPEATS = 5


def timed(job: dict) -> dict:
    began = time.perf_counter()
    record = neuroevo.evolve(**job).record
    counts = {name: record.total(name) for name in ("evaluations", "env_steps", "backups")}
    return {"wall": time.perf_counter() - began, "seconds": record.seconds, **counts}


def steady(job: dict) -> dict:
    """A short job is too noisy to time once, so it gets the median of as many as fit in a second, up to five."""
    reports = [timed(job)]
    while len(reports) < REPEATS and sum(report["seconds"] for report in reports) < 1:
        reports += [timed(job), timed(job)]
    return sorted(reports, key=lambda report: report["seconds"])[len(reports) // 2]


print(json.dumps({"jobs": [steady(job) for job in json.loads(sys.argv[1])]}))
