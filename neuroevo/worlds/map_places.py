"""Finds a map's starts and goals: the user's, else the file's marks, else what the map's shape suggests."""

import numpy as np

from neuroevo.core.errors import SettingError, say_once
from neuroevo.worlds.map_cells import GOAL, HOLE, START, WALL
from neuroevo.worlds.map_formats import Map

Cells = list[list[int]]
MARKS = {"start": "S (2 in an integer grid)", "goal": "G (3 in an integer grid)"}


def starts_and_goals(plan: Map, start: Cells | None, goal: Cells | None) -> tuple[np.ndarray, np.ndarray]:
    """Their int32 states. `start` and `goal` are the user's [row, column] pairs."""
    found = {
        "start": _given(plan, "start", start) if start else np.flatnonzero(plan.cells == START),
        "goal": _given(plan, "goal", goal) if goal else np.flatnonzero(plan.cells == GOAL),
    }
    if missing := [role for role, states in found.items() if not len(states)]:
        known = np.concatenate(list(found.values()))
        suggested = _openings(plan, missing, known) if plan.has_marks else _far_ends(plan, known)
        for role in missing:
            found[role] = suggested[role]
            cell, kind = _cell(plan, found[role][0]), "opening at" if plan.has_marks else "cell"
            say_once(
                f"The map marks no {role}: using the {kind} {cell}. Choose another with world.{role}=[row,column]."
            )
    return found["start"].astype(np.int32), found["goal"].astype(np.int32)


def _cell(plan: Map, state: int) -> tuple[int, int]:
    return divmod(int(state), plan.cells.shape[1])


def _given(plan: Map, role: str, cells: Cells) -> np.ndarray:
    rows, columns = plan.cells.shape
    for row, column in cells:
        if row >= rows or column >= columns:
            raise SettingError(
                f"world.{role} ({row}, {column}) is outside the map, which ends at {rows - 1, columns - 1}"
            )
        if (kind := plan.cells[row, column]) in (WALL, HOLE):
            raise SettingError(
                f"world.{role} ({row}, {column}) is a {'wall' if kind == WALL else 'hole'}; choose another cell"
            )
    return np.unique([row * columns + column for row, column in cells])


def _openings(plan: Map, missing: list[str], known: np.ndarray) -> dict[str, np.ndarray]:
    """Of two openings, the first is the way in. One that holds the other role's cell is taken."""
    spare = [states for states in plan.openings if not np.isin(states, known).any()]
    is_unmarked = not np.isin(plan.cells, (START, GOAL)).any()
    if len(spare) == len(missing) or (len(spare) == 2 and is_unmarked):
        return {"start": spare[0][:1], "goal": spare[-1]}
    role, listed = missing[0], ", ".join(str(_cell(plan, states[0])) for states in spare[:5])
    doubt = f", and the openings in its outer wall, at {listed}, do not settle it" if spare else ""
    raise SettingError(f"the map has no {role}{doubt}; mark one with {MARKS[role]}, or set world.{role}=[row,column]")


def _far_ends(plan: Map, known: np.ndarray) -> dict[str, np.ndarray]:
    """The first and last cells of one region: that of `known`, else the one with both corners, else the largest."""
    from scipy import ndimage

    regions = ndimage.label(plan.cells != WALL)[0].ravel()
    of_free_cells = regions[regions > 0]
    if not len(of_free_cells):
        raise SettingError("the map has no open ground")
    if len(known):
        region = regions[known[0]]
    else:
        first, last = of_free_cells[[0, -1]]
        region = first if first == last else np.bincount(of_free_cells).argmax()
    states = np.setdiff1d(np.flatnonzero(regions == region), known, assume_unique=True)
    if len(states) + len(known[:1]) < 2:
        place = _cell(plan, np.r_[known, states][0])
        raise SettingError(f"the cell {place} is walled in, so no path leads from it; set world.start and world.goal")
    return {"start": states[:1], "goal": states[-1:]}
