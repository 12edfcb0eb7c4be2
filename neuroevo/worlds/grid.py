"""The moves of a grid with walls, which mazes and map files share. A cell is state row * columns + column."""

import numpy as np

from neuroevo.worlds.tabular import Layout

ACTIONS = ("up", "down", "left", "right")
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def grid_successors(walls: np.ndarray, barriers: np.ndarray | None = None) -> np.ndarray:
    """int32 (states, 4) for bool `walls` (rows, columns). A move into a wall or off the edge stays put.

    Wall cells are states too, which nothing reaches, so that a task can move walls and keep every state's number.
    `barriers` are walls between cells, as in `Layout`.
    """
    rows, columns = walls.shape
    states = np.arange(walls.size, dtype=np.int32).reshape(walls.shape)
    closed = np.pad(walls, 1, constant_values=True)
    successors = np.empty((rows, columns, len(MOVES)), np.int32)
    for action, (down, right) in enumerate(MOVES):
        blocked = walls | closed[1 + down : 1 + down + rows, 1 + right : 1 + right + columns]
        if barriers is not None:
            blocked |= barriers[..., action]
        successors[..., action] = np.where(blocked, states, states + (down * columns + right))
    return successors.reshape(walls.size, len(MOVES))


def grid_layout(walls: np.ndarray, barriers: np.ndarray | None = None) -> Layout:
    cells = np.indices(walls.shape, dtype=np.int32).reshape(2, -1).T
    return Layout(cells, walls, ACTIONS, barriers=barriers)
