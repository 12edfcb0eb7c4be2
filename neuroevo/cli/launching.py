"""Hands a sweep's jobs to one of Hydra's launchers, and mends the defaults with which it would lose work."""

import functools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from neuroevo.cli.composing import user_wrote
from neuroevo.cli.workers import Workers, children_deaf_to_ctrl_c, ignore_stop_signals, stoppable_workers
from neuroevo.core.threads import available_cores

BASIC, JOBLIB, LOCAL, SLURM = "BasicLauncher", "JoblibLauncher", "LocalLauncher", "SlurmLauncher"
DEFAULTS = {
    SLURM: {"max_num_timeout": 100},  # with Hydra's 0, no job is requeued at its time limit
    LOCAL: {"timeout_min": 365 * 24 * 60},  # Hydra's hour would run out for jobs that wait for their turn
}

Play = Callable[[Workers | None, DictConfig], None]


def launcher_name(config: DictConfig) -> str:
    """The name of the launcher's class."""
    return config.hydra.launcher._target_.rpartition(".")[2]


def mend_defaults(config: DictConfig) -> None:
    """Changes, in place, only what the user has not set."""
    for key, value in DEFAULTS.get(launcher_name(config), {}).items():
        if not user_wrote(config, re.compile(rf"\b{key}\s*[:=]")):
            config.hydra.launcher[key] = value


def launch(hydra: Hydra, config: DictConfig, batch: Sequence[list[str]], play: Play) -> None:
    """As `Hydra.multirun`, but with the very jobs that were checked: listed again, they might be others."""
    callbacks, name = Callbacks(config), config.hydra.job.config_name
    callbacks.on_multirun_start(config=config, config_name=name)
    with _workers(config, len(batch)) as workers:
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(hydra.config_loader, callbacks),
            task_function=functools.partial(play, workers),
            config=config,
        )
        if launcher_name(config) == JOBLIB:
            launcher.joblib["initializer"] = ignore_stop_signals  # type: ignore[attr-defined]
        launched = 0
        for chunk in BasicSweeper.split_overrides_to_chunks(list(batch), config.hydra.sweeper.max_batch_size):
            for returned in launcher.launch(chunk, initial_job_idx=launched):
                _ = returned.return_value  # raises what the job raised
            launched += len(chunk)
    callbacks.on_multirun_end(config=config, config_name=name)


@contextmanager
def _workers(config: DictConfig, jobs: int) -> Iterator[Workers | None]:
    """None where the jobs play on other machines."""
    name = launcher_name(config)
    if name not in (BASIC, JOBLIB, LOCAL):
        try:
            yield None
        except KeyboardInterrupt:
            print("The jobs that were submitted go on until the scheduler stops them.", file=sys.stderr)
            raise
        return
    with ExitStack() as stack:
        if name == LOCAL:
            stack.enter_context(children_deaf_to_ctrl_c())
        yield stack.enter_context(stoppable_workers(_jobs_at_once(config, jobs)))


def _jobs_at_once(config: DictConfig, jobs: int) -> int:
    """How many jobs share this machine's cores."""
    if launcher_name(config) == JOBLIB:
        asked = config.hydra.launcher.n_jobs
        return max(1, min(jobs, asked if asked > 0 else available_cores() + 1 + asked))
    return min(jobs, available_cores()) if launcher_name(config) == LOCAL else 1
