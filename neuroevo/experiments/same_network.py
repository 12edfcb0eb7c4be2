"""Genomes that were evolved in one network mean nothing in another, though it may have as many weights."""

from pathlib import Path

import torch

from neuroevo.core.errors import SettingError
from neuroevo.core.pasting import pasteable
from neuroevo.experiments import catalog, storage
from neuroevo.experiments.fingerprints.parts import NETWORK, computes_otherwise, network_fingerprint
from neuroevo.experiments.job import Job
from neuroevo.experiments.record import Record, same_settings
from neuroevo.genomes.weight_files import read_weights


def check_same_network(folder: Path, earlier: Record, job: Job) -> None:
    """Refuses a network that would act otherwise on the genomes of the job in `folder`."""
    theirs, ours = earlier.settings["net"] or {}, job.settings["net"]
    if catalog.built_in_name(theirs) and catalog.built_in_name(ours):
        for key in (key for key in ours if key in theirs):
            if not same_settings(theirs[key], ours[key]):
                setting = f"net.{key}={theirs[key]}".replace(".name=", "=")
                raise SettingError(f"start_from has {setting}; set the same here")
    elif difference := _other_tensors(folder, job) or _other_code(earlier, job):
        raise SettingError(
            f"the job in {folder} was evolved in a network with {difference}; pass the network that it had, such as "
            "neuroevo.load(DIR).controller(), or make it with the same seed"
        )


def _other_tensors(folder: Path, job: Job) -> str | None:
    """Their names do not count, only their order."""
    assert job.controller is not None
    if not (folder / storage.BEST).is_file():
        raise SettingError(f"{folder} has lost its {storage.BEST}; resume={pasteable(folder)} writes it again")
    theirs, ours = read_weights(folder / storage.BEST), job.controller.state_dict(keep_vars=True)
    if [each.shape for each in theirs.values()] != [each.shape for each in ours.values()]:
        return "layers of other shapes"
    for (name, tensor), stored in zip(ours.items(), theirs.values(), strict=True):
        if not tensor.requires_grad and not torch.allclose(tensor.double(), stored.double(), atol=0, equal_nan=True):
            return f"other values in {name}, which is not evolved here"
    return None


def _other_code(earlier: Record, job: Job) -> str | None:
    differs = computes_otherwise(earlier.fingerprints.get(NETWORK, {}), network_fingerprint(job))
    return "other operations or constants" if differs else None
