"""The lifelong benchmark beside the same GA and ES in JAX, and how a life's cost grows with its length."""

from functools import partial

from processes import evolve, heading, peer, rounded, row, through_api

ENVIRONMENTS = {"cartpole": "CartPole-v1", "acrobot": "Acrobot-v1", "mountain_car": "MountainCar-v0"}
BLOCKS = 16, 32, 64  # of genomes that the JAX script plays at once; the best depends on the processor's caches
TRIALS, PHASES, GENERATIONS = 2, 2, 100
ROUNDS, ROUNDS_OF_ALL_BLOCKS = 5, 2


def speed() -> None:
    """The sides take turns, and each is met at its fastest. Ours includes its test episodes' time, and JAX's not."""
    columns = "Method", "Command", "Python API", "JAX", "Ratio", "JAX at its best block", "Ratio"
    heading("Steps a second on the lifelong benchmark", "World", *columns)
    for world, environment in ENVIRONMENTS.items():
        for method in ("ga", "es"):
            job = {"preset": f"nisioti_{method}", "world": world, "runs": TRIALS, "generations": GENERATIONS}
            words = [f"{key}={value}" for key, value in job.items()]
            ours = partial(evolve, *words, f"case.count={PHASES}", "case.repeat=1")
            sizes = "--trials", TRIALS, "--phases", PHASES, "--generations", GENERATIONS
            theirs = partial(peer, "continual_jax", "--env", environment, "--method", method, *sizes, "--block")
            command, of_block, block = 0.0, dict.fromkeys(BLOCKS, 0.0), BLOCKS[0]
            for turn in range(ROUNDS):
                command = max(command, ours().speed("env_steps"))
                for each in BLOCKS if turn < ROUNDS_OF_ALL_BLOCKS else [block]:
                    of_block[each] = max(of_block[each], theirs(each).speed("env_steps"))
                block = max(of_block, key=of_block.__getitem__)
            (api,) = through_api(job | {"case": {"name": "offsets", "count": PHASES, "repeat": 1}})
            usual, best = of_block[BLOCKS[-1]], of_block[block]
            speeds = map(rounded, (command, api.speed("env_steps"), usual))
            tuned = f"{rounded(best)} ({block})", f"{command / best:.1f}x"
            row(world, method, *speeds, f"{command / usual:.1f}x", *tuned)


def length() -> None:
    """On the pendulum every episode is as long as any other, so the work is in proportion to the phases."""
    heading("Long lives", "Phases", "Distinct tasks", "Search, s", "Whole command, s", "Peak MB")
    job = (
        "+preset=nisioti_ga",
        "method=memory_ga",
        "world=pendulum",
        "method.population=128",
        "generations=40",
        "runs=2",
    )
    evolve(*job, "case.count=2", "case.repeat=1")  # which compiles
    for count, repeat in ((10, 2), (10, 20), (200, 1)):
        done = evolve(*job, f"case.count={count}", f"case.repeat={repeat}")
        row(count * repeat, count, f"{done.report['seconds']:.1f}", f"{done.wall:.1f}", f"{done.megabytes:.0f}")
