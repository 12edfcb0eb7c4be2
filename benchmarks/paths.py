"""Every method, network and world, at 1 run and at 1,000, at a small size and at a tenfold one."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from processes import Launch, evolve, fastest, heading, overrides, peer, rounded, row, through_api

from neuroevo.experiments import catalog

CELLS = [(1, 1), (1, 10), (1000, 1), (1000, 10)]  # runs, scale
CORRIDOR = {"world": "corridor", "case": [{"start": 1, "goal": 11}]}
MAZE = {"world": "sutton_maze", "case": [{}]}
SEARCHERS = "cmaes", "snes", "xnes", "pgpe", "cem", "cosyne"
ON_NETWORKS = "ga", "es", "ars", "focusing_ga", "memory_ga"
POLICY_SEARCHES = "policy_ga", "garl", "memory_ep"
PLANNERS = "value_iteration", "policy_iteration"
TORCH_EPISODES = 5000  # a generation; the torch engine gets no faster with more

maps = tempfile.TemporaryDirectory()


@functools.cache
def cached_peer(name: str, *arguments: object) -> Launch:
    return fastest(functools.partial(peer, name, *arguments), 5 if name.endswith("jax") else 1)


@dataclass
class Route:
    """One path through the product."""

    name: str
    job: Callable[[int, int], dict]  # from the runs and the scale
    counts: tuple[str, ...]
    baseline: str
    rival: Callable[[int, int], Launch] | None = None  # None is the same job on the torch engine


@functools.cache
def random_map(side: int) -> str:
    """A fifth of the cells are walls, but never those of the top row and the last column."""
    cells = np.where(np.random.default_rng(side).random((side, side)) < 0.2, "#", ".")
    cells[0], cells[:, -1], cells[0, 0], cells[-1, -1] = ".", ".", "S", "G"
    path = Path(maps.name, f"{side}.txt")
    path.write_text("\n".join(map("".join, cells)))
    return str(path)


def generations(runs: int, scale: int) -> int:
    """Fewer for more work, so that no cell takes long."""
    return {1: 50, 10: 20}[scale] if runs == 1 else {1: 4, 10: 2}[scale]


def method_route(name: str) -> Route:
    def sized(runs: int, scale: int, **job: object) -> dict:
        method = {"name": name, "population": (52 if name in (*SEARCHERS, *ON_NETWORKS[1:], "garl") else 51) * scale}
        return {"method": method, "runs": runs, "generations": generations(runs, scale), **job}

    def planning(runs: int, scale: int) -> dict:
        """All runs of a planner are the same, so it always has one."""
        return {"method": name, "world": {"name": "map", "path": random_map({1: 41, 10: 130}[scale])}, "runs": 1}

    def learning(runs: int, scale: int) -> dict:
        return {"method": name, "runs": runs, "episodes": (1000 if runs == 1 else 50) * scale, **MAZE}

    def plain_evotorch(runs: int, scale: int) -> Launch:
        return cached_peer("searcher_evotorch", name, 52 * scale, 20)

    def mdptoolbox(runs: int, scale: int) -> Launch:
        return cached_peer("planning_mdptoolbox", planning(runs, scale)["world"]["path"])

    on_networks = functools.partial(sized, net="elman", **CORRIDOR)
    if name in ON_NETWORKS:
        return Route(f"method={name}", on_networks, ("env_steps",), "torch engine")
    if name in SEARCHERS:
        return Route(f"method={name}", on_networks, ("evaluations",), "EvoTorch", plain_evotorch)
    if name in PLANNERS:
        return Route(f"method={name}", planning, ("evaluations",), "pymdptoolbox", mdptoolbox)
    if name in POLICY_SEARCHES:  # they skip the laps of a policy that loops, so their steps would flatter them
        jax_ga = lambda runs, scale: cached_peer("ga_jax", min(runs, 100))  # noqa: E731
        return Route(f"method={name}", functools.partial(sized, **CORRIDOR), ("evaluations",), "JAX GA", jax_ga)
    job = functools.partial(sized, **CORRIDOR) if "population" in catalog.spec("method", name) else learning
    rival = lambda runs, scale: cached_peer("q_learning_jax", runs)  # noqa: E731
    return Route(f"method={name}", job, ("env_steps", "backups"), "JAX Q-learning", rival)


def net_route(name: str) -> Route:
    def job(runs: int, scale: int) -> dict:
        net, method = (
            {"name": name} | ({} if name == "linear" else {"hidden": 7 * scale}),
            {"name": "ga", "population": 51 if runs * scale < 9999 else 11},
        )
        return {"net": net, "method": method, "runs": runs, "generations": generations(runs, scale), **CORRIDOR}

    return Route(f"net={name}", job, ("env_steps",), "torch engine")


def world_route(name: str) -> Route:
    short = {"step_limit": 100} if name == "pit_maze" else {}
    coin = {"P": [[[0.5, 0.5], [0.5, 0.5]], [[1, 0], [0, 1]]], "R": [[0, 1], [2, 0]]}
    settings = {"map": {"path": random_map(13)}, "gym": {"id": "Pendulum-v1"}, "arrays": coin}.get(name, short)
    if name == "double_pole":  # with velocities, one good genome would hold the torch engine for 100,000 steps
        settings = {"velocities": False}

    def job(runs: int, scale: int) -> dict:
        sizes = {"runs": runs, "generations": 10 if runs == 1 else 2}
        if name == "gym":  # stepped in Python, at microseconds a step
            sizes = {"runs": min(runs, 2), "generations": 10 // scale}
        method = {"name": "ga", "population": 51 * scale, "trials": 1, "stop_when_solved": False}
        return {"world": {"name": name, **settings}, "net": {"hidden": 7}, "method": method, "case": [{}], **sizes}

    if name == "gym":
        rival = lambda runs, scale: cached_peer("gym_evotorch", settings["id"], 51, 7, 2)  # noqa: E731
        return Route("world=gym", job, ("env_steps",), "GymNE", rival)
    return Route(f"world={name}", job, ("env_steps",), "torch engine")


def routes() -> Iterator[Route]:
    yield from map(method_route, catalog.names("method"))
    yield from (net_route(name) for name in catalog.names("net") if name != "auto")
    yield from map(world_route, catalog.names("world"))


def on_torch(job: dict) -> dict:
    runs = max(1, min(job["runs"], TORCH_EPISODES // job["method"]["population"]))
    return job | {"engine": "torch", "runs": runs, "generations": min(job["generations"], 5)}


def paths(only: str = "") -> None:
    cells = [f"{runs:,} run{'s' * (runs > 1)}, {'tenfold' if scale > 1 else 'small'}" for runs, scale in CELLS]
    launches = "First launch, s", "Warm launch, s", "Largest, s", "Largest, MB"
    heading("Every path", "Path", "Baseline", *cells, *launches)
    for route in routes():
        if only in route.name:
            jobs = [route.job(*cell) for cell in CELLS]
            timed = through_api(*jobs, *([] if route.rival else map(on_torch, jobs)))
            ours, theirs = timed[: len(jobs)], timed[len(jobs) :] or [route.rival(*cell) for cell in CELLS]
            speeds = [each.speed(*route.counts) for each in ours]
            ratios = [speed / rival.speed(route.counts[0]) for speed, rival in zip(speeds, theirs, strict=True)]
            first, warm = (evolve(*overrides(jobs[0]), cold=cold) for cold in (True, False))
            largest = evolve(*overrides(jobs[-1]))
            times = (f"{float(f'{ratio:.3g}'):,g}x" for ratio in ratios)
            figures = [f"{rounded(speed)} ({ratio})" for speed, ratio in zip(speeds, times, strict=True)]
            walls = (f"{each.wall:.1f}" for each in (first, warm, largest))
            row(f"`{route.name}`", route.baseline, *figures, *walls, f"{largest.megabytes:.0f}")
