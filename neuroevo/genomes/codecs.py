"""How genes stand for values. A population is one array (..., genes) with an element a gene, never one a bit."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, number, one_of, setting, when, whole


@dataclass(frozen=True)
class Quantised:
    """Genes of `bits` bits, in plain binary or Gray code, for levels spread evenly over [low, high]."""

    bits: int = 8
    low: float = -4.0
    high: float = 4.0
    gray: bool = False

    @property
    def dtype(self) -> type[np.unsignedinteger]:
        """The smallest unsigned integer that holds a gene."""
        return np.uint8 if self.bits <= 8 else np.uint16

    @property
    def values(self) -> int:
        """How many levels there are."""
        return 2**self.bits

    @property
    def spacing(self) -> np.float32:
        """The distance between neighbouring levels."""
        return np.float32((self.high - self.low) / (self.values - 1))

    def decode(self, genes: np.ndarray) -> np.ndarray:
        """The float32 weights that `genes` (..., genes) stand for, in the same shape."""
        levels = genes
        for shift in (1, 2, 4, 8) if self.gray else ():
            levels = levels ^ (levels >> shift)
        return levels.astype(np.float32) * self.spacing + np.float32(self.low)

    def encode(self, weights: np.ndarray) -> np.ndarray:
        """The genes of the levels nearest to `weights` (..., genes). Values outside the range are clipped."""
        levels = np.rint((weights - np.float32(self.low)) / self.spacing).clip(0, self.values - 1).astype(self.dtype)
        return levels ^ (levels >> 1) if self.gray else levels

    def check_range(self, weights: np.ndarray, what: str) -> None:
        """Refuses values that `encode` would clip."""
        margin = self.spacing / 2
        if weights.min() < self.low - margin or weights.max() > self.high + margin:
            raise SettingError(
                f"{what} run from {weights.min():g} to {weights.max():g}, but genome=bits holds only {self.low:g} to "
                f"{self.high:g}; use genome=real, or widen genome.low and genome.high"
            )

    def to_bits(self, genes: np.ndarray) -> np.ndarray:
        """(..., genes) -> bool (..., genes * bits), most significant first: the chromosome as the paper draws it."""
        places = np.arange(self.bits - 1, -1, -1)
        return ((genes[..., None] >> places) & 1).astype(bool).reshape(*genes.shape[:-1], -1)


@dataclass(frozen=True)
class Real:
    """Genes that are the float32 values themselves. The fields only say how first genes are drawn, as in `Genome`."""

    low: float = -1.0
    high: float = 1.0
    draw: str = "uniform"
    spread: float = 0.1
    dtype = np.float32

    def decode(self, genes: np.ndarray) -> np.ndarray:
        """A copy of `genes` (..., genes)."""
        return genes.copy()

    def encode(self, weights: np.ndarray) -> np.ndarray:
        """A C-contiguous float32 copy of `weights` (..., genes)."""
        return np.array(weights, np.float32, order="C")

    def check_range(self, weights: np.ndarray, what: str) -> None:
        """Refuses values that `encode` would make infinite."""
        if not (np.abs(weights) <= np.finfo(np.float32).max).all():
            raise SettingError(f"{what} are not all finite in float32; scale them down")


@dataclass(frozen=True)
class Categorical:
    """Genes that each name one of `values` unordered choices, such as actions."""

    values: int

    @property
    def dtype(self) -> type[np.unsignedinteger]:
        """The smallest unsigned integer that holds a gene."""
        return np.uint8 if self.values <= 256 else np.uint16

    def decode(self, genes: np.ndarray) -> np.ndarray:
        """The int64 choices that `genes` (..., genes) name, in the same shape."""
        return genes.astype(np.int64)

    def encode(self, choices: np.ndarray) -> np.ndarray:
        """The genes of `choices` (..., genes), which are clipped to 0 to `values - 1`."""
        return np.ascontiguousarray(choices.clip(0, self.values - 1), self.dtype)


Codec = Quantised | Real | Categorical
CODEC_SETTINGS = ("kind", "bits", "low", "high", "gray")


_IN_BITS = when("kind", "bits", remedy="genome=bits")
_DRAWN = (
    when("kind", "real", remedy="genome=real"),
    when("start", "random", remedy="a search that starts at random, and not at given weights"),
)


@dataclass(frozen=True, kw_only=True)
class Genome:
    """The `genome` settings."""

    kind: str = setting("bits", one_of("bits", "real"))
    bits: int = setting(8, whole(1, 16), _IN_BITS)
    low: float = setting(-4.0, number())
    high: float = setting(4.0, number())
    gray: bool = setting(False, flag, _IN_BITS)
    start: str = setting("random", one_of("random", "net", "file"))
    draw: str = setting("uniform", one_of("uniform", "normal", "lecun"), *_DRAWN)
    spread: float = setting(
        0.1, number(0), when("draw", "normal", "lecun", remedy="genome.draw=normal or lecun"), *_DRAWN
    )
    evolve_frozen: bool = setting(False, flag)

    def codec(self) -> Quantised | Real:
        """The codec that these settings describe. Raises `SettingError` if the range is empty."""
        if self.low >= self.high:
            raise SettingError(f"genome.low must be below genome.high; got {self.low} and {self.high}")
        if self.kind == "real":
            return Real(self.low, self.high, self.draw, self.spread)
        return Quantised(self.bits, self.low, self.high, self.gray)
