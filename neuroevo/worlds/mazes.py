"""Sutton's 6x9 maze and its variants: Beigi et al.'s pits, and the blocking and shortcut mazes of Sutton & Barto."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.core.presets import preset
from neuroevo.core.settings import Rule, check_settings, flag, probability, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Outcome
from neuroevo.worlds.grid import grid_layout, grid_successors
from neuroevo.worlds.table import Table, make_table
from neuroevo.worlds.tabular import TabularWorld, observation_kind

ROWS, COLUMNS = 6, 9
SUTTON_WALLS = ((1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7))
PITS = ((0, 2), (4, 2), (5, 2), (3, 7), (4, 7), (5, 7))  # our choice: every route crosses two
LARGEST_SAMPLED_STAY = 0.9
BARRIER_ROW = 3

Pair = tuple[int, int]
PIT_MAZE_PRESET = preset("maze") | preset("pit_maze")


def _pair(form: str, first: Rule, second: Rule) -> Rule:
    def rule(name: str, value: object) -> Pair:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise SettingError(f"{name} must be {form}; got {value!r}")
        return first(f"{name}[0]", value[0]), second(f"{name}[1]", value[1])

    return rule


_column = whole(0, COLUMNS - 1)
_cell = _pair("[row,column], such as [2,0]", whole(0, ROWS - 1), _column)
_columns = _pair("[first,last] columns, such as [1,8]", _column, _column)


def _cells(name: str, value: object) -> tuple[Pair, ...]:
    if not isinstance(value, list | tuple):
        raise SettingError(f"{name} must be a list of cells, such as [[0,2],[4,2]]; got {value!r}")
    return tuple(_cell(f"{name}[{index}]", cell) for index, cell in enumerate(value))


def _chances(name: str, value: object) -> float | tuple[float, ...]:
    if isinstance(value, list | tuple):
        return tuple(probability(name, chance) for chance in value)
    return probability(name, value)


def _state(cell: Pair) -> int:
    return cell[0] * COLUMNS + cell[1]


def _distances(successors: np.ndarray, goal: int) -> np.ndarray:
    """The fewest moves from each state to the goal, or the number of states if there is no way."""
    distances = np.where(np.arange(len(successors)) == goal, 0, len(successors))
    while not np.array_equal(distances, closer := np.minimum(distances, distances[successors].min(axis=1) + 1)):
        distances = closer
    return distances


@dataclass(kw_only=True, eq=False)
class SuttonMaze(TabularWorld):
    """Sutton's maze of 6 x 9 cells. The state is row * 9 + column, which is observed as in `TabularWorld`.

    Actions are up, down, left and right. Entering the goal earns 1 and ends the episode.
    """

    start: Pair = setting((2, 0), _cell)
    goal: Pair = setting((0, 8), _cell)
    step_limit: int = setting(100, whole(1, MAX_STEP_LIMIT))
    observation: str = setting("one_hot", observation_kind)
    observe_goal: bool = setting(False, flag)
    near_misses: bool = setting(False, flag)

    fitness_from_zero = True
    defaults = preset("maze")

    def __post_init__(self) -> None:
        check_settings(self, "world")
        self._walls = self._make_walls()
        self._check_free("world.start", self.start)
        self._check_free("world.goal", self.goal)
        if self.start == self.goal:
            raise SettingError(f"the start and the goal are both {list(self.goal)}; choose different cells")
        successors, goal = grid_successors(self._walls), _state(self.goal)
        distances = _distances(successors, goal)
        if distances[_state(self.start)] == len(distances):
            raise SettingError(f"no path leads from {list(self.start)} to {list(self.goal)}; leave a gap in the wall")
        super().__init__(
            self._make_table(successors),
            step_limit=self.step_limit,
            observation=self.observation,
            goal=goal if self.observe_goal else None,
        )
        self.layout = grid_layout(self._walls)
        self._moves_left = torch.from_numpy(distances * self.near_misses).float()

    def _make_walls(self) -> np.ndarray:
        walls = np.zeros((ROWS, COLUMNS), np.bool_)
        walls[tuple(np.transpose(SUTTON_WALLS))] = True
        return walls

    def _check_free(self, name: str, cell: Pair) -> None:
        if self._walls[cell]:
            raise SettingError(f"{name} has {list(cell)}, which is a wall; choose a free cell")

    def _make_table(self, successors: np.ndarray, probabilities: float | np.ndarray = 1.0) -> Table:
        arrives = successors == _state(self.goal)
        return make_table(successors, arrives, arrives, _state(self.start), probabilities=probabilities)

    def fitness(self, outcome: Outcome) -> Tensor:
        """The inverse of the path's length (Beigi et al.), since the return is 1 for a path of any length.

        Paths that were cut off all tie. With `near_misses` they also count the moves that they had left, which tells
        a method the way to the goal.
        """
        return 1.0 / (outcome.steps + self._moves_left[outcome.state])

    def random_task(self, generator: np.random.Generator) -> dict[str, list]:
        free = [cell for cell in np.argwhere(~self._walls).tolist() if tuple(cell) != self.start]
        return {"goal": free[generator.integers(len(free))]}


@dataclass(kw_only=True, eq=False)
class PitMaze(SuttonMaze):
    """Sutton's maze with pits (Beigi et al.).

    In a pit, any action leaves the agent where it is with that pit's chance to `stay`.
    Without `stay`, the world's own case is 100 tasks with sampled chances.
    """

    step_limit: int = setting(1600, whole(1, MAX_STEP_LIMIT))
    pits: tuple[Pair, ...] = setting(PITS, _cells)
    stay: float | tuple[float, ...] | None = setting(None, _chances)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.defaults = PIT_MAZE_PRESET | {"random_tasks": 100 if self.stay is None else 0}

    def _make_table(self, successors: np.ndarray, probabilities: float | np.ndarray = 1.0) -> Table:
        for pit in self.pits:
            self._check_free("world.pits", pit)
        if isinstance(self.stay, tuple) and len(self.stay) != len(self.pits):
            raise SettingError(
                f"world.stay needs one chance, or one for each of {len(self.pits)} pits; got {self.stay}"
            )
        stay = np.zeros((len(successors), 1))
        stay[[_state(pit) for pit in self.pits], 0] = 0.5 if self.stay is None else self.stay
        here = np.broadcast_to(np.arange(len(successors))[:, None], successors.shape)
        return super()._make_table(np.stack([successors, here], axis=2), np.stack([1 - stay, stay], axis=2))

    def random_task(self, generator: np.random.Generator) -> dict[str, list]:
        """The paper samples each chance "from N(0, 1)"; we take the size of the sample, up to 0.9."""
        return {"stay": np.minimum(abs(generator.standard_normal(len(self.pits))), LARGEST_SAMPLED_STAY).tolist()}


@dataclass(kw_only=True, eq=False)
class BlockingMaze(SuttonMaze):
    """Sutton & Barto's blocking maze: the same grid with one wall across row 3, over the [first, last] columns `wall`.

    Without `wall`, the world's own tasks move its gap from the near end to the far one.
    """

    start: Pair = setting((5, 3), _cell)
    wall: Pair | None = setting(None, _columns)

    own_walls = ((0, 7), (1, 8))

    def _make_walls(self) -> np.ndarray:
        first, last = sorted(self.wall or self.own_walls[0])
        walls = np.zeros((ROWS, COLUMNS), np.bool_)
        walls[BARRIER_ROW, first : last + 1] = True
        return walls

    def tasks(self) -> list[dict[str, list[int]]]:
        return [{}] if self.wall else [{"wall": list(wall)} for wall in self.own_walls]


@dataclass(kw_only=True, eq=False)
class ShortcutMaze(BlockingMaze):
    """Sutton & Barto's shortcut maze. Without `wall`, its own tasks open a near gap and leave the far one open."""

    own_walls = ((1, 8), (1, 7))
