"""Which of a user's own states each row of a table stands for. Rows are numbered as the states are first met."""

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Progress
from neuroevo.tabulation.tabulate import TabulatedWorld


def row_states(job: Job) -> dict[str, np.ndarray]:
    """`TabulatedWorld.named_states`, or nothing if the job has no table or its states are the rows' numbers."""
    world = job.worlds[0]
    return world.named_states() if isinstance(world, TabulatedWorld) else {}


def check_rows(job: Job, progress: Progress) -> None:
    """Refuses added tasks that reach new states, for which what has been learned has no rows."""
    world, state = job.worlds[0], progress.state or progress.carried
    if not isinstance(world, TabulatedWorld) or not state:
        return
    wanted = job.method.begin(job.outline(0), np.empty(0, np.uint64), None)
    if any(wanted[name].shape[1:] != state[name].shape[1:] for name in wanted.keys() & {"values", "best"}):
        raise SettingError(
            f"the tasks now reach {world.table.states:,} states, which are not those that the job's tables have rows "
            "for; start a new job that lists all the tasks"
        )
