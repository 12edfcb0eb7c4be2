"""Numbers and settings as a reader sees them."""

import json
import math
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from neuroevo.experiments import catalog
from neuroevo.experiments.specs import NOT_REBUILDABLE, short_name
from neuroevo.reporting.statistics.intervals import Estimate

NOTHING = "-"
TARGET_KEYS = ("_target_", NOT_REBUILDABLE)


def number(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return NOTHING
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def plus_minus(estimate: Estimate, *, signed: bool = False, digits: int | None = None) -> str:
    """Unless `digits` says, with as many decimals as the interval warrants."""
    mean, margin = float(estimate.mean), float(estimate.margin)
    sign = "+" if signed and mean > 0 else ""
    if digits is not None and math.isfinite(mean):
        return f"{sign}{mean:z.{digits}f}" + f" ± {margin:.{digits}f}" * math.isfinite(margin)
    if not 0 < margin < math.inf:
        return sign + number(mean)
    if not 1e-5 < margin < 1e12:
        return f"{sign}{mean:.3g} ± {margin:.0e}"
    digits = max(0, -math.floor(math.log10(margin / 3 if margin > 0.003 else margin)))
    return f"{sign}{mean:z,.{digits}f} ± {margin:,.{digits}f}"


def rounded(estimate: Estimate) -> str:
    """The mean alone, as `plus_minus` gives it."""
    return plus_minus(estimate).partition(" ")[0]


def bracketed(estimate: Estimate) -> str:
    ends = f" ({estimate.low:z.2f} to {estimate.high:z.2f})" if math.isfinite(estimate.margin) else ""
    return f"{estimate.mean:z.2f}{ends}" if math.isfinite(estimate.mean) else NOTHING


def interval(estimate: Estimate) -> str:
    """As `bracketed`, with as many decimals as it takes to tell the ends apart."""
    margin = float(estimate.margin)
    if not 0 < margin < math.inf:
        return number(estimate.mean)
    digits = max(0, 1 - math.floor(math.log10(margin)))
    style = f"z,.{digits}f" if 1e-5 < margin < 1e12 else ".3g"
    return f"{estimate.mean:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def percentage(share: Estimate) -> str:
    ends = f" ({_percent(share.low)}-{_percent(share.high)})" if math.isfinite(share.margin) else ""
    return f"{_percent(share.mean)}%{ends}"


def _percent(share: float) -> int:
    """Only all is 100, and only none is 0."""
    return min(max(round(100 * share), int(share > 1e-9)), 100 - int(share < 1 - 1e-9))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun.removesuffix('s') if count == 1 else noun}"


def printable(text: str) -> str:
    """Without control characters, which could steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def task_name(changes: Mapping[str, object]) -> str:
    is_drawn = {key: isinstance(value, Mapping) and "draw" in value for key, value in changes.items()}
    text = ", ".join(f"drawn {key}" if is_drawn[key] else f"{key} {value}" for key, value in changes.items())
    return printable(textwrap.shorten(text, 28, placeholder=" ..."))


def task_span(tasks: Sequence[int]) -> str:
    """For consecutive tasks, counted from 0."""
    return f"tasks {tasks[0] + 1} to {tasks[-1] + 1}" if len(tasks) > 1 else f"task {tasks[0] + 1}"


def case_name(tasks: list[dict[str, object]]) -> str:
    """The built-in case with these tasks, or else the tasks in full, or if that is long their checksum."""
    for name in catalog.names("case"):
        if catalog.spec("case", name).get("tasks") == tasks:
            return name
        if not tasks[0] and {key for task in tasks for key in task} == {catalog.spec("case", name).get("change")}:
            return f"{name} #{_checksum(json.dumps(tasks, sort_keys=True))}"
    text = " > ".join(" ".join(f"{key}:{value}" for key, value in task.items()) or "own" for task in tasks)
    return text if len(text) <= 48 else f"{counted(len(tasks), 'tasks')} #{_checksum(text)}"


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keyed as on the command line: `method` is a name, and `method.mutation` a value. Nulls are left out."""
    flat = _flattened({key: value for key, value in settings.items() if key != "case"}, "")
    return flat | {"case": case_name(settings["case"]["tasks"])}


def _flattened(settings: Mapping[str, object], prefix: str) -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            naming = {*TARGET_KEYS, *["name"] * bool(not prefix and catalog.built_in_name(value))}
            if naming & value.keys():
                flat[prefix + key] = short_name(value)
            flat |= _flattened({name: value[name] for name in value if name not in naming}, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = str(value) if isinstance(value, list) else value
    return flat


def job_title(settings: Mapping[str, Any]) -> str:
    """Such as "ga with elman on corridor"."""
    method, world = (short_name(settings[group]) for group in ("method", "world"))
    net = f" with {short_name(settings['net'])}" if settings["net"] else ""
    return printable(f"{method}{net} on {settings['world'].get('id') or world}")
