"""`on_generation`: the user's function that sees each generation of all runs."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.engine.base import Scores
from neuroevo.experiments.record import Stage
from neuroevo.genomes.codecs import Codec
from neuroevo.tasks.task import Block


class GenerationInfo:
    """One generation of all runs, after it has been scored. A run that has stopped, as solved, has NaN throughout.

    `task` is the index of the task in the case, `condition` is "scratch" or "continual", and `generation` counts from
    0 on each task.
    """

    def __init__(self, stage: Stage, generation: int, codec: Codec, of_blocks: Sequence[Scores | None]) -> None:
        self.task, self.condition, self.generation = stage.task, stage.condition, generation
        self._codec, self._of_blocks, self.stopped = codec, of_blocks, False

    @functools.cached_property
    def fitness(self) -> Tensor:
        """(runs, population)."""
        return self._joined(lambda scores: scores.fitness)

    @functools.cached_property
    def genomes(self) -> Tensor:
        """(runs, population, genes): weights, values or actions, as they were scored."""
        return self._joined(lambda scores: self._codec.decode(scores.genomes))

    def stop(self) -> None:
        """Ends this task in this condition, for all runs. The curves repeat this generation, and the job goes on."""
        self.stopped = True

    def _joined(self, of: Callable[[Scores], np.ndarray]) -> Tensor:
        parts = [None if scores is None else of(scores) for scores in self._of_blocks]
        shape = next(part.shape for part in parts if part is not None)
        filled = [np.full(shape, np.nan, np.float32) if part is None else part for part in parts]
        return torch.from_numpy(np.concatenate(filled))


OnGeneration = Callable[[GenerationInfo], Mapping[str, ArrayLike | Tensor] | None]


def show(on_generation: OnGeneration, info: GenerationInfo, playing: Sequence[Block], runs: int) -> None:
    """Calls the function, and records what it returns for the blocks that are still `playing`."""
    metrics = on_generation(info)
    if not isinstance(metrics, Mapping | None):
        raise SettingError(f"on_generation must return a dict of metrics, or nothing; got {type(metrics).__name__}")
    for name, value in (metrics or {}).items():
        if (values := torch.as_tensor(value).detach().double().numpy()).shape != (runs,):
            raise SettingError(f"on_generation must give one {name} for each of {runs} runs; got shape {values.shape}")
        for block in playing:
            if name in block.metrics and not np.isnan(block.metrics[name][block.runs, info.generation]).all():
                raise SettingError(
                    f"the optimiser has a metric {name} too; let on_generation give its own another name"
                )
            block.note(info.generation, {name: values[block.runs]})
