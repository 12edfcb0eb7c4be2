"""The state of all that a user's code can reach, to tell later what has changed."""

import array
import zlib

import numpy as np
import torch

from neuroevo.engine.hidden.generators import GLOBAL_GENERATORS, TORCH_DRAWS, Generator, as_generator, state_bytes
from neuroevo.engine.hidden.reach import LARGE_BYTES, Place, Reach, plain_bytes


def generators_in(reach: Reach) -> list[Generator]:
    return list(_generators(reach.walk()))


def _generators(places: list[Place]) -> dict[Generator, Place]:
    return {generator: place for place in reversed(places) if (generator := as_generator(place.value)) is not None}


class Snapshot:
    def __init__(self, reach: Reach, large_as_in: Snapshot | None = None) -> None:
        """Large plain data that the code does not assign to is taken from `large_as_in`, and not read again."""
        self.reach, places = reach, reach.walk()
        self.generators = _generators(places)
        self._draws = {each: state_bytes(each) for each in (*self.generators, *GLOBAL_GENERATORS.values())}
        self._places = {place.path: place for place in places if not place.in_library}
        known = large_as_in._large_states() if large_as_in else {}
        self._states: dict[tuple, object] = {
            path: known.get(path) or self._state(place) for path, place in self._places.items()
        }

    def _large_states(self) -> dict[tuple, object]:
        large = [place for place in self._places.values() if self.reach.is_large(place.value)]
        return {place.path: self._states[place.path] for place in large if not self.reach.is_changed(place.name)}

    def draw_since(self, earlier: Snapshot) -> str | None:
        """The line that has drawn a random number, if one has."""
        for generator, state in self._draws.items():
            if earlier._draws.get(generator, state) != state:
                place = self.generators.get(generator)
                return self.reach.line_of(place.name) if place else self.reach.line_of(*TORCH_DRAWS, "rvs")
        return None

    def changes_since(self, earlier: Snapshot, *, that_are_read: bool = False) -> list[Place]:
        """The places whose value is new, gone or different. Generators that have merely been drawn from are not."""
        places = earlier._places | self._places
        changed = [place for path, place in places.items() if self._states.get(path) != earlier._states.get(path)]
        return [place for place in changed if not (that_are_read and self.reach.cannot_leak(place))]

    def has_replaced(self, place: Place, earlier: Snapshot) -> bool:
        """Whether one tensor has taken the place of another."""
        old, new = (getattr(each._places.get(place.path), "value", None) for each in (earlier, self))
        return isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor) and old is not new

    def _state(self, place: Place) -> object:
        value = place.value
        if (plain := plain_bytes(value)) is not None:
            return zlib.crc32(plain)
        if isinstance(value, torch.Tensor):
            is_batched = torch._C._functorch.is_functorch_wrapped_tensor(value)
            readable = not is_batched and value.is_cpu and value.layout == torch.strided and value.dtype.itemsize != 2
            contents = self._checksum(place, value.numpy(force=True)) if readable else None
            return id(value), 0 if value.is_inference() else value._version, contents
        if isinstance(value, np.ndarray | np.generic | bytearray | array.array):
            return id(value), self._checksum(place, np.asarray(value))
        # A container's items have places of their own, and it may be a copy that the walk has made.
        return (type(value),) if isinstance(value, list | tuple | dict) else id(value)

    def _checksum(self, place: Place, values: np.ndarray) -> int | None:
        """A large array is read only if the code assigns to it."""
        worth_reading = values.nbytes <= LARGE_BYTES or self.reach.is_changed(place.name)
        return zlib.crc32(values.tobytes()) if worth_reading else None
