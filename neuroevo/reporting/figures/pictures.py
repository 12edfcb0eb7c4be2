"""Pictures of a tabular world that has a `layout`: a path through it, and a table's values and policy."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from neuroevo.worlds.tabular import TabularWorld

LONGEST_SIDE, LARGEST_CELL = 640, 120  # pixels
SMALLEST_FOR_BARRIERS, SMALLEST_FOR_LINES, SMALLEST_FOR_TEXT = 3, 9, 48  # pixels a cell
FLOOR, WALL, LINE, INK = (250, 250, 250), (60, 66, 80), (205, 209, 217), (25, 30, 40)
GOAL, HOLE, PIT, PATH, HIGH = (90, 200, 150), (215, 110, 110), (240, 225, 175), (213, 94, 0), (95, 165, 225)
COMPASS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # x and y of north, east, south and west
SIDES = np.array([(0, 0, 1, 0), (0, 1, 1, 1), (0, 0, 0, 1), (1, 0, 1, 1)])  # of a cell, in the order of `barriers`
ARROWS = {"up": 0, "north": 0, "right": 1, "east": 1, "down": 2, "south": 2, "left": 3, "west": 3}


def has_layout(world: object) -> TypeGuard[TabularWorld]:
    return isinstance(world, TabularWorld) and world.layout is not None


def _at_first_step(values: np.ndarray) -> np.ndarray:
    return values[0] if values.ndim == 3 else values


class GridPictures:
    """A state with a heading takes the wedge of its cell on that side."""

    def __init__(self, world: TabularWorld) -> None:
        assert world.layout is not None
        self.layout, self.table = world.layout, world.table
        self.rows, self.columns = self.layout.cells.T
        cell = min(LARGEST_CELL, LONGEST_SIDE / max(self.layout.walls.shape))
        self.cell = int(cell) if cell >= 1 else cell
        self._floor = self._floor_colours()
        self._background = self._painted(self._floor)

    def path(self, states: Sequence[int] | np.ndarray) -> Image.Image:
        """From a ring at the first state to a dot at the last."""
        image, spots = self._background.copy(), self._spots(np.asarray(states))
        pen, radius = ImageDraw.Draw(image), max(4, self.cell / 9)
        pen.line(spots.ravel().tolist() * (1 + (len(spots) == 1)), PATH, max(2, int(self.cell / 16)))
        pen.circle(tuple(spots[0]), radius, FLOOR, PATH, max(2, int(radius / 3)))
        pen.circle(tuple(spots[-1]), radius, PATH)
        return image

    def values(self, values: np.ndarray) -> Image.Image:
        """Each state's best value. The shade follows its rank, since discounting leaves most values near 0."""
        best = _at_first_step(values).max(axis=1)
        ranks = np.unique(best, return_inverse=True)[1]
        shades = np.add(FLOOR, np.outer(ranks / max(int(ranks.max()), 1), np.subtract(HIGH, FLOOR))).astype(np.uint8)
        shown = self._shown(best)
        shown = shown[np.isfinite(best[shown])]  # minus infinity stands for "never tried"
        colours = self._floor.copy()
        colours[shown] = shades[shown]
        image = self._painted(colours, shown)
        if self.cell >= SMALLEST_FOR_TEXT:
            self._write(image, shown, [f"{value:.2g}" if abs(value) < 10 else f"{value:.0f}" for value in best[shown]])
        return image

    def policy(self, values: np.ndarray) -> Image.Image | None:
        """The greedy action, wherever the actions' values differ. None if the cells are too small to show it."""
        if self.cell < SMALLEST_FOR_LINES:
            return None
        values = _at_first_step(values)
        image, shown = self._background.copy(), self._shown(values.max(axis=1))
        shown = shown[values[shown].max(axis=1) > values[shown].min(axis=1)]
        names = np.array(self.layout.action_names)[values[shown].argmax(axis=1)]
        arrows = np.isin(names, list(ARROWS)) & (self.layout.headings is None)
        for spot, name in zip(self._spots(shown[arrows]), names[arrows], strict=True):
            ahead = COMPASS[ARROWS[name]] * self.cell / 4
            corners = spot + np.array([ahead, -ahead * 0.6 + ahead[::-1] * 0.6, -ahead * 0.6 - ahead[::-1] * 0.6])
            ImageDraw.Draw(image).polygon(corners.ravel().tolist(), INK)
        self._write(image, shown[~arrows], names[~arrows].tolist())
        return image

    def _floor_colours(self) -> np.ndarray:
        """uint8 (states, 3). Of the states that end an episode, those that pay most are goals and the rest holes."""
        table, colours = self.table, np.full((self.table.states, 3), FLOOR, np.uint8)
        if table.successors.shape[2] == 2:  # an action may work, or leave the agent stuck
            stays = (table.successors == np.arange(table.states)[:, None, None]) & (table.probabilities > 0)
            colours[stays.any(axis=2).all(axis=1)] = PIT
        ends = table.endings & (table.probabilities > 0)
        states, rewards = table.successors[ends], table.rewards[ends]
        colours[states] = HOLE
        colours[states[rewards == rewards.max(initial=-np.inf)]] = GOAL
        return colours

    def _shown(self, merit: np.ndarray) -> np.ndarray:
        """The states to label: where several share a cell without headings, the one of the highest merit."""
        ending = (self._floor == GOAL).all(axis=1) | (self._floor == HOLE).all(axis=1)
        states = np.flatnonzero(~self.layout.walls[self.rows, self.columns] & ~ending)
        if self.layout.headings is not None or len(merit) <= self.layout.walls.size:
            return states
        states = states[np.argsort(-merit[states], kind="stable")]
        return states[np.unique(self.layout.cells[states], axis=0, return_index=True)[1]]

    def _painted(self, colours: np.ndarray, on_top: np.ndarray | None = None) -> Image.Image:
        walls = self.layout.walls
        cells = np.full((*walls.shape, 3), FLOOR, np.uint8)
        marked = np.flatnonzero((colours != FLOOR).any(axis=1)) if on_top is None else on_top
        for states in (slice(None), marked):
            cells[self.rows[states], self.columns[states]] = colours[states]
        cells[walls] = WALL
        size = max(1, round(walls.shape[1] * self.cell)), max(1, round(walls.shape[0] * self.cell))
        image = Image.fromarray(cells).resize(size, Image.Resampling.BOX)
        if self.cell >= SMALLEST_FOR_LINES:
            self._draw_lines(ImageDraw.Draw(image), colours)
        if self.layout.barriers is not None and self.cell >= SMALLEST_FOR_BARRIERS:
            self._draw_barriers(ImageDraw.Draw(image), self.layout.barriers)
        ImageDraw.Draw(image).rectangle((0, 0, image.width - 1, image.height - 1), outline=WALL)
        return image

    def _draw_lines(self, pen: ImageDraw.ImageDraw, colours: np.ndarray) -> None:
        for state, heading in enumerate(() if self.layout.headings is None else self.layout.headings):
            centre, ahead = (self.layout.cells[state, ::-1] + 0.5) * self.cell, COMPASS[heading] * self.cell / 2
            corners = centre + np.array([(0, 0), ahead + ahead[::-1], ahead - ahead[::-1]])
            pen.polygon(corners.ravel().tolist(), tuple(colours[state].tolist()), LINE)
        for row, column in np.argwhere(~self.layout.walls).tolist():
            corners = np.array([column, row, column + 1, row + 1]) * self.cell
            pen.rectangle(corners.tolist(), outline=LINE if self.layout.headings is None else WALL)

    def _draw_barriers(self, pen: ImageDraw.ImageDraw, barriers: np.ndarray) -> None:
        rows, columns, sides = np.nonzero(barriers)
        for ends in ((np.c_[columns, rows, columns, rows] + SIDES[sides]) * self.cell).tolist():
            pen.line(ends, WALL, 1 + 2 * int(self.cell >= 20))

    def _spots(self, states: np.ndarray) -> np.ndarray:
        """float (states, 2): x and y."""
        spots = self.layout.cells[states, ::-1] + 0.5
        if self.layout.headings is not None:
            spots += 0.31 * COMPASS[self.layout.headings[states]]
        return spots * self.cell

    def _write(self, image: Image.Image, states: np.ndarray, texts: list[str]) -> None:
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
        for spot, text in zip(self._spots(states), texts, strict=True):
            pen.text(tuple(spot), text if self.cell >= SMALLEST_FOR_TEXT else text[:1], INK, font, anchor="mm")
