"""The picture of a cart with poles on it."""

import math
from collections.abc import Sequence

import numpy as np

WIDTH, HEIGHT, RAIL = 600, 300, 230  # pixels
POLE_COLOURS = ("#c8843c", "#3c78c8")


def draw_cart(position: float, track: float, poles: Sequence[tuple[float, float]]) -> np.ndarray:
    """`track` is how far the cart may go each way. A pole is its half-length and its angle from upright."""
    from PIL import Image, ImageDraw

    scale = min(0.45 * WIDTH / track, 0.9 * RAIL / (2 * max(length for length, _ in poles)))
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    left, right, x = (WIDTH / 2 + scale * place for place in (-track, track, position))
    pen.line([(left, RAIL), (left, RAIL + 12), (right, RAIL + 12), (right, RAIL)], "grey", 2)
    pen.rectangle([x - 25, RAIL - 10, x + 25, RAIL + 10], "#333333")
    for index, (length, angle) in enumerate(poles):
        hinge, reach = x + 24 * index - 12 * (len(poles) - 1), 2 * length * scale
        tip = hinge + reach * math.sin(angle), RAIL - 10 - reach * math.cos(angle)
        pen.line([(hinge, RAIL - 10), tip], POLE_COLOURS[index], 6)
    return np.array(image)
