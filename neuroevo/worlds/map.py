"""A maze from a map file. Every step costs 1, undiscounted, so the best return is minus the shortest path."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.core.kernels import kernel
from neuroevo.core.presets import Q_UPDATE
from neuroevo.core.settings import check_settings, file_name, flag, number, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Outcome
from neuroevo.worlds.grid import grid_layout, grid_successors
from neuroevo.worlds.map_cells import HOLE, PIT, WALL
from neuroevo.worlds.map_formats import Map, read_map
from neuroevo.worlds.map_places import Cells, starts_and_goals
from neuroevo.worlds.optimum import Optimum
from neuroevo.worlds.table import Table, make_table
from neuroevo.worlds.tabular import ONE_HOT_STATES, TabularWorld, observation_kind

UNREACHED = -1
STEP_BUDGET = 5_000_000_000
"""About the most steps that a learner's default job may take. Networks are slower, and get a tenth."""

MAX_CELLS_WITH_PITS = 256 * 256
"""Pits make the optimum a matter of backward induction, which takes cells x steps."""


def _cells(name: str, value: Any) -> Cells:
    several = isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple)
    cells = value if several else [value]
    if not all(isinstance(cell, list | tuple) and len(cell) == 2 for cell in cells):
        raise SettingError(f"{name} must be [row,column], counted from 0, or a list of those; got {value!r}")
    return [[whole(0)(f"a row or column of {name}", each) for each in cell] for cell in cells]


@dataclass(kw_only=True, eq=False)
class MapWorld(TabularWorld):
    """The maze in the file at `path`. The state is row * columns + column, which is observed as in `TabularWorld`.

    Actions are up, down, left and right. `start` and `goal`, each [row, column] or a list of those, replace the file's.
    An episode begins at any of the starts, and ends at any goal or hole.
    """

    path: str | None = setting(None, file_name)
    start: Cells | None = setting(None, _cells)
    goal: Cells | None = setting(None, _cells)
    use_openings: bool = setting(True, flag)
    step_limit: int = setting(None, whole(1, MAX_STEP_LIMIT))
    pit_stay: float = setting(0.5, number(0, 0.99))
    observation: str | None = setting(None, observation_kind)
    observe_goal: bool = setting(False, flag)
    near_misses: bool = setting(False, flag)

    def __post_init__(self) -> None:
        check_settings(self, "world")
        if self.path is None:
            raise SettingError("world=map needs a file; set world.path")
        try:
            self._build(read_map(Path(self.path).expanduser(), use_openings=self.use_openings))
        except SettingError as error:
            raise SettingError(f"{self.path}: {error}") from error

    def _build(self, plan: Map) -> None:
        self.digest = _digest(plan)
        self.layout = grid_layout(plan.cells == WALL, plan.barriers)
        starts, goals = starts_and_goals(plan, self.start, self.goal)
        holes, pits = plan.cells.ravel() == HOLE, plan.cells.ravel() == PIT
        if pits.any() and pits.size > MAX_CELLS_WITH_PITS:
            raise SettingError(f"a map with sticky pits may have {MAX_CELLS_WITH_PITS:,} cells, not {pits.size:,}")
        successors = grid_successors(self.layout.walls, plan.barriers)
        self.distances = np.full(holes.size, UNREACHED, np.int32)  # the fewest moves to a goal
        _spread(successors, holes, goals, self.distances, np.empty(holes.size, np.int32))
        _check_routes(plan, starts, goals, self.distances)

        delay = 1 / (1 - self.pit_stay) if pits.any() else 1.0  # the mean steps of the slowest move
        moves, cells = int(self.distances[starts].max()), int(np.count_nonzero(self.distances > 0))
        limit = self.step_limit or min(max(32, int(4 * moves * delay)), MAX_STEP_LIMIT)
        if limit < moves:
            raise SettingError(f"the goal is {moves:,} steps away; raise world.step_limit from {limit:,}")
        # Falling must be worse than any path, and than running out of time. A power of two is exact in float32.
        self.hole_cost = 2.0 ** int(max(cells * delay, limit)).bit_length()
        super().__init__(
            self._table(successors, pits * self.pit_stay if pits.any() else None, starts),
            step_limit=limit,
            observation=self.observation or ("one_hot" if holes.size <= ONE_HOT_STATES else "binary"),
            goal=int(goals[0]) if self.observe_goal else None,
        )
        left = self.distances if self.near_misses else self.distances.clip(max=1)
        self._left = torch.from_numpy(np.where(holes, left.max() + 1, left))
        self.defaults = _defaults(cells, limit, self.table.deterministic)

    def _table(self, successors: np.ndarray, stay: np.ndarray | None, starts: np.ndarray) -> Table:
        # No episode acts from a wall, a hole, a goal or a sealed room. Ending there keeps undiscounted values finite.
        unused = self.distances <= 0
        successors[unused] = np.flatnonzero(unused)[:, None]
        probabilities: float | np.ndarray = 1.0
        if stay is not None:
            held = np.broadcast_to(np.arange(len(stay), dtype=np.int32)[:, None], successors.shape)
            successors, probabilities = np.stack([successors, held], axis=2), np.c_[1 - stay, stay][:, None]
        rewards = np.where(self.distances < 0, np.float32(-self.hole_cost), np.float32(-1))[successors]
        return make_table(successors, rewards, unused[successors], starts, probabilities=probabilities)

    def fitness(self, outcome: Outcome) -> Tensor:
        """Minus the steps. An episode that misses the goal pays for the whole step limit and one move more.

        With `near_misses` it pays for all the moves still left, which tells a method the way to the goal.
        """
        left = self._left[outcome.state]
        return -(torch.where(left == 0, outcome.steps, outcome.steps.clamp(min=self.step_limit)) + left).float()

    def solved(self, outcome: Outcome) -> Tensor:
        return (self._left[outcome.state] == 0) & (outcome.steps <= self.step_limit)

    @functools.cached_property
    def optimum(self) -> Optimum:
        if not self.table.deterministic or len(self.table.starts) == 1:
            return super().optimum
        steps = float(self.distances[self.table.starts].mean())  # one search from the goals serves all starts
        return Optimum(-steps, steps)

    def random_task(self, generator: np.random.Generator) -> dict[str, list[int]]:
        """Two cells of the region that the first start lies in."""
        assert self.layout is not None
        successors = grid_successors(self.layout.walls, self.layout.barriers)
        region = np.full_like(self.distances, UNREACHED)
        _spread(successors, self.distances < 0, self.table.starts[:1], region, np.empty_like(region))
        start, goal = self.layout.cells[generator.choice(np.flatnonzero(region >= 0), 2, replace=False)].tolist()
        return {"start": start, "goal": goal}


def _digest(plan: Map) -> str:
    """The same for every spelling of one map."""
    barriers = b"" if plan.barriers is None else np.packbits(plan.barriers).tobytes()
    return hashlib.sha256(repr(plan.cells.shape).encode() + plan.cells.tobytes() + barriers).hexdigest()[:16]


def _check_routes(plan: Map, starts: np.ndarray, goals: np.ndarray, distances: np.ndarray) -> None:
    worst = starts[distances[starts].argmin()]
    start, goal = (divmod(int(state), plan.cells.shape[1]) for state in (worst, goals[0]))
    if distances[worst] == 0:
        raise SettingError(f"(row, column) {start} is both a start and a goal; choose different cells")
    if distances[worst] == UNREACHED:
        others = " or any other" * (len(goals) > 1)
        raise SettingError(
            f"no path leads from the start at (row, column) {start} to the goal at {goal}{others}, which is "
            "unreachable; open a way, or set world.start and world.goal"
        )


@kernel
def _spread(
    successors: np.ndarray, closed: np.ndarray, sources: np.ndarray, distances: np.ndarray, queue: np.ndarray
) -> None:
    """Breadth-first search. Every move can be walked back, so distances from the sources are also those to them."""
    head, tail = 0, 0
    for source in sources:
        distances[source], queue[tail], tail = 0, source, tail + 1
    while head < tail:
        state, head = queue[head], head + 1
        for reached in successors[state]:
            if distances[reached] == UNREACHED and not closed[reached]:
                distances[reached], queue[tail], tail = distances[state] + 1, reached, tail + 1


def _defaults(cells: int, step_limit: int, deterministic: bool) -> dict[str, float]:
    """Values of 0 are optimistic, so a learner tries every move until it is priced: several episodes for each cell."""
    runs = 30 if cells <= 4096 else 3 if cells <= 65_536 else 1
    affordable = STEP_BUDGET // (runs * step_limit)  # episodes of one run
    return {
        "runs": runs,
        "episodes": min(max(200, 5 * cells) * (1 if deterministic else 5), max(affordable, 100), 200_000),
        "generations": min(max(affordable // 1000, 5), 300),
        f"{Q_UPDATE}, monte_carlo, model_transfer.discount": 1.0,
        # Just under 1, which keeps the least tried of equally short routes looking best until all are priced.
        f"{Q_UPDATE}.learning_rate": 0.9 if deterministic else 0.2,
        "hidden": 8,
    }
