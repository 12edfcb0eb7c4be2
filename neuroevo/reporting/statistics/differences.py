"""Which settings tell jobs apart, and the names that they give."""

from collections import defaultdict
from collections.abc import Sequence

from neuroevo.reporting.statistics.collection import Entry
from neuroevo.reporting.wording import printable

NAMED_GROUPS = ("method", "net", "world", "case")


def is_of_the_problem(key: str) -> bool:
    """Whether a setting belongs to what is to be learned, not to how."""
    return key.partition(".")[0] in ("world", "case", "fitness", "start_from")


def telling_keys(entries: Sequence[Entry]) -> list[str]:
    """The settings that differ, less those that only follow from the choice of a method, a network or a world."""
    return [key for key in _all_keys(entries) if _tells_apart(entries, key)]


def differing_keys(entries: Sequence[Entry]) -> list[str]:
    return [key for key in _all_keys(entries) if _tells_apart(entries, key) or _is_set_differently(entries, key)]


def _tells_apart(entries: Sequence[Entry], key: str) -> bool:
    if key in NAMED_GROUPS:
        return _is_set_differently(entries, key)
    owners = ("world",) if is_of_the_problem(key) else ("world", "net" if key.startswith("net.") else "method")
    values = defaultdict(set)
    for entry in entries:
        values[tuple(entry.flat.get(owner) for owner in owners)].add(entry.flat.get(key))
    return any(len(found) > 1 for found in values.values())


def _all_keys(entries: Sequence[Entry]) -> list[str]:
    keys = dict.fromkeys(key for entry in entries for key in entry.flat)
    return sorted(keys, key=lambda key: key not in NAMED_GROUPS)


def _is_set_differently(entries: Sequence[Entry], key: str) -> bool:
    return len({entry.flat[key] for entry in entries if key in entry.flat}) > 1


def short_key(key: str, keys: Sequence[str]) -> str:
    """`mutation` for `method.mutation`, unless another of the keys ends the same."""
    ending = key.rpartition(".")[2]
    return printable(ending if sum(other.rpartition(".")[2] == ending for other in keys) == 1 else key)


def shown(value: object) -> str:
    return "" if value is None else printable(str(value).lower() if isinstance(value, bool) else str(value))


def label(entry: Entry, keys: Sequence[str]) -> str:
    """Such as "elman mutation=0.01"."""
    names = {key: "" if key in ("method", "net", "world") else f"{short_key(key, keys)}=" for key in keys}
    keys = [key for key in keys if (key, entry.flat.get(key)) != ("case", "own") or len(keys) == 1]
    return " ".join(names[key] + shown(entry.flat[key]) for key in keys if key in entry.flat)
