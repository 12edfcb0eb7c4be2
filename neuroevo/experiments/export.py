"""A solution as something that torch can load."""

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.engine.parameters.copies import copied
from neuroevo.experiments.job import Job
from neuroevo.experiments.table_rows import row_states
from neuroevo.genomes.weights import load_weights


def controller_with(job: Job, weights: np.ndarray) -> nn.Module:
    """A copy of the job's network that holds `weights` (genes,)."""
    assert job.controller is not None
    return load_weights(copied(job.controller), torch.from_numpy(weights))


def exported(job: Job, solution: np.ndarray) -> dict[str, Tensor]:
    """The contents of best.pt: a network's `state_dict`, or a table's `values`, greedy `policy` and any `states`."""
    if job.controller is not None:
        return dict(controller_with(job, solution).state_dict())
    values = torch.tensor(solution)
    states = {name: torch.from_numpy(array) for name, array in row_states(job).items()}
    return {"values": values, "policy": values.argmax(dim=-1), **states}
