"""The main job and its neighbours beside their peers, through the command, with logging and checkpoints on."""

import tempfile
from functools import partial

from processes import evolve, fastest, heading, median, peer, rounded, row, script, through_api

MAIN_JOB = "net=elman", "case=C"
ONE_TASK = "net=elman", "case.tasks=[{start:1,goal:11}]"
MAZE = "method=q_learning", "world=sutton_maze", "episodes=1000"
CARTPOLE = "world=cartpole", "net=mlp", "method.population=1024", "generations=50", "runs=1"
NINE_JOBS = "-m", "net=mlp,jordan,elman", "case=A,B,C", "runs=30"
WIDTHS = 6, 7, 12, 16, 24, 32, 48, 64, 100, 128, 192, 256


def peers() -> None:
    heading("Beside the peers", "Work", "Peer", "Counted", "Ours a second", "Peer a second", "Ratio")
    contests = [
        ("Elman GA, 1,000 runs", (*ONE_TASK, "runs=1000"), ("ga_jax", 1000), "evaluations"),
        ("Elman GA, 1,000 runs", (*ONE_TASK, "runs=1000"), ("ga_evotorch", 30), "evaluations"),
        ("Elman GA, 1 run", (*ONE_TASK, "runs=1"), ("ga_jax", 1), "evaluations"),
        ("Q-learning, 1,000 runs", (*MAZE, "runs=1000"), ("q_learning_jax", 1000), "env_steps"),
        ("Q-learning, 1 run", (*MAZE, "runs=1"), ("q_learning_jax", 1), "env_steps"),
        *(
            (f"CartPole, {n} hidden", (*CARTPOLE, f"net.hidden={n}"), ("cartpole_evosax", 1024, n), "env_steps")
            for n in (16, 64, 256)
        ),
    ]
    for work, ours, theirs, count in contests:
        repeats = 5 if theirs[0].endswith("jax") else 2
        launches = partial(evolve, *ours), partial(peer, *theirs)
        speeds = [fastest(make, repeats).speed(count) for make in launches]
        name = f"`{theirs[0]}.py {' '.join(map(str, theirs[1:]))}`"
        row(work, name, count.replace("env_", ""), *map(rounded, speeds), f"{speeds[0] / speeds[1]:.1f}x")


def whole_processes() -> None:
    heading("Whole processes", "Command", "Seconds", "Share of `ga_evotorch.py 90`", "Peak MB")
    yardstick = peer("ga_evotorch", 90)
    with tempfile.TemporaryDirectory() as folder:
        launches = {
            "`ga_evotorch.py 90`": lambda: yardstick,
            "`evolve --help`": partial(evolve, "--help"),
            "The main job, first launch": partial(evolve, *MAIN_JOB, cold=True),
            "The main job": partial(median, partial(evolve, *MAIN_JOB)),
            "... with `runs=3000`": partial(evolve, *MAIN_JOB, "runs=3000"),
            "... with `generations=1000`": partial(evolve, *MAIN_JOB, "generations=1000"),
            "... with `method.population=500`": partial(evolve, *MAIN_JOB, "method.population=500"),
            "... with `runs=10000`, which writes checkpoints": partial(evolve, *MAIN_JOB, "runs=10000"),
            "Nine jobs of 30 runs, with their report": partial(evolve, *NINE_JOBS, f"hydra.sweep.dir={folder}"),
            "`report` on them": partial(script, "report", folder),
            "`replay` of one": partial(script, "replay", f"{folder}/net=elman,case=C"),
        }
        for name, make in launches.items():
            done = make()
            row(name, f"{done.wall:.2f}", f"{done.wall / yardstick.wall:.2f}", f"{done.megabytes:.0f}")


def papers() -> None:
    heading("The papers", "Command", "Seconds", "Peak MB")
    for name, arguments, cold in (
        ("`reproduce quick=true`, first launch", ["quick=true"], True),
        ("`reproduce`", [], False),
    ):
        done = script("reproduce", *arguments, cold=cold)
        row(name, f"{done.wall:.0f}", f"{done.megabytes:.0f}")


def widths() -> None:
    """Multiply-adds are counted as the network's weights, each used once a step."""
    heading("Picoseconds for each multiply-add, by hidden units", "Network and world", *map(str, WIDTHS))
    shapes = {
        ("mlp", "cartpole"): lambda n: 7 * n + 2,
        ("elman", "cartpole"): lambda n: n * n + 7 * n + 2,
        ("elman", "corridor"): lambda n: n * n + 6 * n,
        ("lstm", "cartpole"): lambda n: 4 * n * n + 26 * n + 2,
    }
    for (net, world), weights in shapes.items():
        method = {"name": "ga", "population": 128}
        jobs = [
            {
                "net": {"name": net, "hidden": n},
                "world": world,
                "case": [{}],
                "method": method,
                "runs": 2,
                "generations": 8,
            }
            for n in WIDTHS
        ]
        speeds = [each.speed("env_steps") * weights(n) for n, each in zip(WIDTHS, through_api(*jobs), strict=True)]
        row(f"{net} on {world}", *(f"{1e12 / speed:.0f}" for speed in speeds))
    widest = "net=lstm", "net.hidden=256", "world=double_pole", "method.population=4", "runs=1", "generations=1"
    first, warm = evolve(*widest, cold=True), median(partial(evolve, *widest))
    print(f"\nThe widest, `{' '.join(widest[:3])}`, compiles for {first.wall - warm.wall:.1f} s.")
