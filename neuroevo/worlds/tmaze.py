"""A T-maze after Bakker (2002): a cue at the start says which way to turn at the far end."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Discrete, Exam, Outcome, World

NORTH, EAST, SOUTH, WEST = range(4)
MAX_LENGTH = 10_000
PICTURE_WIDTH, LARGEST_CELL = 640, 48  # pixels


@dataclass(kw_only=True, eq=False)
class TMaze(World):
    """Remember a cue along a corridor, and turn that way at its end.

    The state is int64 (3,): the column, the row (1 north, -1 south) and the goal's row. The observation is float32
    (3,). Actions are north, east, south and west.

    Entering either arm ends the episode, and the right one earns 1. So the mean return is the share of successes.
    """

    length: int = setting(10, whole(1, MAX_LENGTH))  # steps from the start to the junction
    step_limit: int = setting(None, whole(1, MAX_STEP_LIMIT))

    observation_size = 3
    actions = Discrete(4)
    reset_noise = 1
    fitness_from_zero = True
    default_trials = 2  # one for each cue
    defaults = preset("tmaze")

    def __post_init__(self) -> None:
        check_settings(self, "world")
        limit = self.step_limit or 2 * (self.length + 1)
        self.step_limit = whole(self.length + 1)("world.step_limit", limit)

    def reset(self, noise: Tensor) -> Tensor:
        goal = torch.where(noise[0] < 0.5, 1, -1)
        return torch.stack([0 * goal, 0 * goal, goal])

    def observe(self, state: Tensor) -> Tensor:
        """The cue, which is 0 past the start; whether this is the corridor; whether it is the junction."""
        column, _, goal = state
        places = (column > 0) & (column < self.length), column == self.length
        return torch.stack([seen.float() for seen in (torch.where(column == 0, goal, 0), *places)])

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        column, _, goal = state
        row = torch.where(column == self.length, (action == NORTH).long() - (action == SOUTH).long(), 0)
        column = (column + (action == EAST).long() - (action == WEST).long()).clamp(0, self.length)
        return torch.stack([column, row, goal]), (row == goal).float(), row != 0

    def solved(self, outcome: Outcome) -> Tensor:
        return outcome.total_reward > 0

    def is_noisy_over(self, episodes: int) -> bool:
        """The noise that picks the cue is spread evenly, so an even number of episodes has each equally often."""
        return episodes % 2 == 1

    def exams(self) -> list[Exam]:
        """With `method.trials=1` a lucky guess would otherwise count as a solution."""
        return [Exam(self, 2, 1.0)]

    def random_task(self, generator: np.random.Generator) -> dict[str, int]:
        return {"length": int(generator.integers(2, 31))}

    def render(self, state: Tensor) -> np.ndarray:
        from PIL import Image, ImageDraw

        column, row, goal = state.tolist()
        cell = min(LARGEST_CELL, PICTURE_WIDTH / (self.length + 3))
        tall = max(cell, 8)
        image = Image.new("RGB", (round(cell * (self.length + 3)), round(5 * tall)), "#333333")
        pen = ImageDraw.Draw(image)

        def box(west: int, east: int, row: int, margin: float = 0.0) -> list[float]:
            corners = west + 1 + margin, 2 - row + margin, east + 2 - margin, 3 - row - margin
            return [corner * size for corner, size in zip(corners, (cell, tall) * 2, strict=True)]

        pen.rectangle(box(0, self.length, 0), "white")
        pen.rectangle(box(self.length, self.length, -goal), "white")
        pen.rectangle(box(self.length, self.length, goal), "#5cb85c")
        pen.ellipse(box(column, column, row, 0.2), "#3c78c8")
        return np.array(image)
