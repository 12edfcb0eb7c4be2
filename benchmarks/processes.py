"""Runs our commands and the baselines as whole processes, and times them."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parent / "scripts"
JAX_PYTHON = os.environ.get("JAX_PYTHON", str(HERE.parent / ".venv-jax" / "bin" / "python"))


@dataclass
class Launch:
    wall: float  # seconds, of the whole process
    megabytes: float  # at its peak
    report: dict  # its results.json, or the JSON that it printed

    def speed(self, *counts: str) -> float:
        return sum(self.report[count] for count in counts) / self.report["seconds"]


def launch(*command: object, cold: bool = False, folder: str | None = None) -> Launch:
    """Runs in `folder`, or in an empty one. A `cold` launch has an empty compile cache."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        environment = os.environ | ({"NEUROEVO_CACHE": f"{scratch}/cache"} if cold else {})
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder or scratch, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        output.seek(0)
        lines = output.read().splitlines()
        if status:
            raise RuntimeError(f"{command} failed:\n" + "\n".join(lines[-10:]))
        written = [path.read_text() for path in Path(scratch).glob("outputs/*/results.json")]
        reports = written + [line for line in lines if line.startswith("{")]
        return Launch(wall, usage.ru_maxrss / 1024, json.loads(reports[0]) if reports else {})


def script(name: str, *arguments: object, **options: object) -> Launch:
    return launch(sys.executable, SCRIPTS / f"{name}.py", *arguments, **options)


def evolve(*overrides: str, cold: bool = False) -> Launch:
    return script("evolve", *overrides, cold=cold)


def through_api(*jobs: dict) -> list[Launch]:
    """`neuroevo.evolve(**job)` for each job, in one process that has loaded the kernels already."""
    reports = launch(sys.executable, HERE / "api_jobs.py", json.dumps(jobs)).report["jobs"]
    return [Launch(report["wall"], 0, report) for report in reports]


def peer(name: str, *arguments: object) -> Launch:
    python = JAX_PYTHON if name.endswith(("jax", "evosax")) else sys.executable
    return launch(python, HERE / "peers" / f"{name}.py", *arguments)


def median(make: functools.partial, repeats: int = 3) -> Launch:
    """The launch of middling `seconds`, or of middling wall time if it reports none."""
    launches = sorted((make() for _ in range(repeats)), key=lambda each: each.report.get("seconds", each.wall))
    return launches[repeats // 2]


def fastest(make: functools.partial, repeats: int = 5) -> Launch:
    """JAX's time varies threefold from launch to launch, and it should be met at its best."""
    return min((make() for _ in range(repeats)), key=lambda each: each.report["seconds"])


def overrides(job: dict, prefix: str = "") -> list[str]:
    """The arguments of `neuroevo.evolve` as the command's."""
    words = []
    for key, value in job.items():
        if isinstance(value, dict):
            words += overrides(value, f"{key}.")
        elif key == "case" and isinstance(value, list):
            tasks = (",".join(f"{name}:{json.dumps(setting)}" for name, setting in task.items()) for task in value)
            words.append("case.tasks=[" + ",".join(f"{{{task}}}" for task in tasks) + "]")
        else:
            words.append(f"{prefix[:-1]}={value}" if key == "name" else f"{prefix}{key}={value}")
    return words


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def rounded(value: float) -> str:
    """Three digits, with k, M or G."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
