"""What a reader of a job's table must know about its settings."""

from collections.abc import Iterator, Mapping
from typing import Any


def notes(settings: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each stored setting that changes what the table's numbers mean."""
    world, method = settings["world"], settings["method"]
    if any({**world, **task}.get("near_misses") is True for task in settings["case"]["tasks"]):
        yield "Hint: world.near_misses is on, so fitness holds the true distance to the goal."
    if method.get("objective") == "discounted":
        yield (
            f"The plan and its values are the best at discount {method['discount']:g} with no step limit. "
            "The return and the optimum above are undiscounted, within the step limit."
        )
