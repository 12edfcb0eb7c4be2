"""The pictures of hanging links, and of a car in a valley."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from neuroevo.worlds.cart_picture import POLE_COLOURS

SIDE = 400  # pixels
GOAL_COLOUR = "#2a9d4a"


def draw_links(links: Sequence[tuple[float, float]], goal_height: float | None = None) -> np.ndarray:
    """A chain that hangs from a pivot. A link is its length, and its angle anticlockwise from straight down."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (SIDE, SIDE), "white")
    pen, scale = ImageDraw.Draw(image), 0.45 * SIDE / sum(length for length, _ in links)
    x = y = SIDE / 2
    if goal_height is not None:
        pen.line([(0, y - scale * goal_height), (SIDE, y - scale * goal_height)], GOAL_COLOUR, 2)
    for (length, angle), colour in zip(links, POLE_COLOURS, strict=False):
        tip = x + scale * length * math.sin(angle), y + scale * length * math.cos(angle)
        pen.line([(x, y), tip], colour, 10)
        pen.circle((x, y), 7, "#333333")
        x, y = tip
    return np.array(image)


def draw_valley(
    position: float, goal: float, ends: tuple[float, float], height: Callable[[float], float]
) -> np.ndarray:
    """`height` gives the ground at a position, from -1 to 1."""
    from PIL import Image, ImageDraw

    def point(place: float, lift: float = 0) -> tuple[float, float]:
        across = (place - ends[0]) / (ends[1] - ends[0])
        return 20 + across * (1.5 * SIDE - 40), SIDE * (0.55 - 0.35 * height(place)) - lift

    image = Image.new("RGB", (3 * SIDE // 2, SIDE), "white")
    pen = ImageDraw.Draw(image)
    pen.line([point(place) for place in np.linspace(*ends, 100)], "grey", 3)
    x, top = point(goal, 45)
    pen.line([point(goal), (x, top)], "#333333", 2)
    pen.polygon([(x, top), (x + 24, top + 8), (x, top + 16)], GOAL_COLOUR)
    pen.circle(point(position, 13), 12, POLE_COLOURS[0])
    return np.array(image)
