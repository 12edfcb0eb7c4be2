"""What a job is given to start from, and the copy of it that its folder keeps."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from neuroevo.core.errors import SettingError, say_once
from neuroevo.experiments import storage
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weight_files import load_weight_file
from neuroevo.genomes.weights import flatten

WEIGHTS, FROZEN, STATE, ROWS = "weights/", "frozen/", "state/", "rows/"
"""How the names in a folder's copy begin."""


class Start(NamedTuple):
    """`start_from`, and for a job that has a folder already, that folder."""

    source: Path | None
    kept_in: Path | None = None

    @staticmethod
    def of(given: Any) -> Start:
        source, kept_in = given if isinstance(given, Start) else (given, None)
        if not isinstance(source, str | os.PathLike | None):
            raise SettingError(
                "start_from must be an output folder, which Results.save(folder) writes, or a file of weights; "
                "pass a module as net"
            )
        return Start(None if source is None else Path(source).resolve(), kept_in)

    def kept(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays of the folder's copy whose names begin so; none if it has no copy."""
        if self.kept_in is None or not (self.kept_in / storage.START).is_file():
            return {}
        arrays = storage.load_start(self.kept_in)
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    @property
    def has_played(self) -> bool:
        """Whether the folder holds work that began from the source as it was then."""
        names = storage.CHECKPOINT, storage.CURVES
        return self.kept_in is not None and any((self.kept_in / name).exists() for name in names)

    def row_states(self) -> dict[str, np.ndarray]:
        """The states that the rows of the source's tables stand for, if it has stored any."""
        if self.source is None or self.has_played or self.kept(STATE):
            return self.kept(ROWS)
        return storage.load_states(self.source) if (self.source / storage.SOLUTIONS).is_file() else {}

    def kind(self, asked: str | None, net: Any, evolves_networks: bool) -> str:
        """The value of `genome.start`."""
        asked = asked and str(asked).lower()
        if self.kept_in is not None and asked is not None:
            return asked
        if self.source is not None and not self.source.exists():
            raise SettingError(f"start_from={self.source} does not exist; name an output folder or a file of weights")
        from_file = self.source is not None and self.source.is_file()
        if asked is not None and (asked == "file") != from_file:
            raise SettingError(f"genome.start={asked} does not go with this start_from; leave genome.start out")
        from_net = isinstance(net, nn.Module) and evolves_networks
        kind = asked or ("file" if from_file else "net" if from_net else "random")
        if kind != "random" and not evolves_networks:
            raise SettingError("this method learns a table and takes no weights; give start_from a job's whole folder")
        return kind


def load_start(controller: nn.Module, start: Start, kind: str) -> None:
    """Gives the module the weights that the job starts at, unless it is to keep its own."""
    if kept := start.kept(WEIGHTS):
        _restore(controller, kept, set(start.kept(FROZEN)))
    elif start.has_played:
        raise SettingError(f"{start.kept_in} has lost its {storage.START}, the job's first weights; restore that file")
    elif kind == "file":
        assert start.source is not None
        load_weight_file(controller, start.source)


def _restore(controller: nn.Module, weights: dict[str, np.ndarray], frozen: set[str]) -> None:
    try:
        controller.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise SettingError("net has other layers or sizes than the job began with; pass the same network") from error
    for name, parameter in controller.named_parameters():
        parameter.requires_grad_(name not in frozen)


def first_weights(controller: nn.Module, codec: Quantised | Real) -> np.ndarray:
    """float32 (genes,): the module's evolved weights, which the genome must be able to hold."""
    weights = flatten(controller).numpy()
    if not np.isfinite(weights).all():
        raise SettingError("the weights to start from include NaN or infinity; mend them, or set genome.start=random")
    codec.check_range(weights, "the weights to start from")
    if (codec.decode(codec.encode(weights)) != weights).any():
        say_once("genome=bits rounds the weights that the search starts from; genome=real keeps them as they are.")
    return weights


def arrays_to_keep(controller: nn.Module) -> dict[str, np.ndarray]:
    weights = {WEIGHTS + name: value.numpy() for name, value in controller.state_dict().items()}
    frozen = [name for name, parameter in controller.named_parameters() if not parameter.requires_grad]
    return weights | {FROZEN + name: np.array(True) for name in frozen}
