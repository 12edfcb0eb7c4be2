"""`neuroevo replay DIR`."""

from collections.abc import Sequence
from pathlib import Path

from neuroevo.cli import own_code
from neuroevo.cli.overrides import folder_and_options
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import storage
from neuroevo.experiments.resuming import check_worlds, stored_job
from neuroevo.reporting.figures.replay import replay

CHOICES = ("run", "task", "condition")


def run(arguments: Sequence[str]) -> int:
    config_dir, rest = own_code.split_config_dir(arguments)
    folder, options = folder_and_options(rest, dict.fromkeys((*CHOICES, "gif", "trust", "world")))
    changes = {"device": "cpu", **({"world": options["world"]} if options["world"] else {})}
    job = stored_job(folder, changes, own_code.trusted(options["trust"], config_dir))
    record = storage.load_record(folder)
    check_worlds(record, job)
    chosen = {name: options[name] for name in CHOICES}
    suffix = "".join(f"-{name}-{value}" for name, value in chosen.items() if value is not None)
    gif = Path(options["gif"] or folder / f"replay{suffix}.gif")
    print(replay(job, record, gif, **chosen))
    print(f"The episode is in {pasteable(gif)}")
    return 0
