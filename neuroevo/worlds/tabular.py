"""The one `step` that all finite worlds share."""

import functools
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import one_of
from neuroevo.core.world import Discrete, Outcome, World, changed_copy
from neuroevo.worlds.optimum import Optimum, exact_optimum, reward_unit
from neuroevo.worlds.table import Table

observation_kind = one_of("binary", "one_hot", "walls")
MAX_ONE_HOT_STATES = 65_536
ONE_HOT_STATES = 256
"""A world whose size the user chooses is observed as `one_hot` up to this size, and else as `binary`."""


class Layout(NamedTuple):
    """Where the states lie on a grid, for pictures."""

    cells: np.ndarray  # int (states, 2): the row and column of each state; states may share a cell
    walls: np.ndarray  # bool (rows, columns)
    action_names: tuple[str, ...]
    headings: np.ndarray | None = None  # int (states,): 0 to 3 for north, east, south and west, if states have one
    barriers: np.ndarray | None = None  # bool (rows, columns, 4): a thin wall above, below, left or right of a cell


class TabularWorld(World):
    """A world whose state is an int32 scalar that indexes a `Table`. Subclasses only build the table.

    A network observes the state as its `binary` code (most significant bit first), as `one_hot`, or as `walls`: which
    actions leave it where it is. With `goal` given, that state's binary or one-hot code follows.
    """

    layout: Layout | None = None

    def __init__(self, table: Table, *, step_limit: int, observation: str = "one_hot", goal: int | None = None) -> None:
        self.table, self.step_limit = table, step_limit
        self.actions = Discrete(table.actions)
        self.reset_noise = int(len(table.starts) > 1)
        self.step_noise = int(not table.deterministic)
        self._tensors = Table(*map(torch.from_numpy, table))  # type: ignore[arg-type]
        self._observation = observation_kind("world.observation", observation)
        if self._observation == "one_hot" and table.states > MAX_ONE_HOT_STATES:
            raise SettingError(f"{table.states:,} states are too many for one_hot; set world.observation=binary")
        self._places = torch.arange(max(1, (table.states - 1).bit_length()) - 1, -1, -1, dtype=torch.int32)
        self._goal_code = torch.zeros(0) if goal is None else self._code(torch.tensor(goal, dtype=torch.int32))
        self.observation_size = len(self.observe(torch.tensor(table.starts[0])))

    def reset(self, noise: Tensor) -> Tensor:
        table = self._tensors
        return table.starts[(noise[0] >= table.start_thresholds[:-1]).sum() if self.reset_noise else 0]

    def observe(self, state: Tensor) -> Tensor:
        if self._observation == "walls":
            seen = (self._tensors.successors[state] == state).all(dim=1).float()
        else:
            seen = self._code(state)
        return torch.cat([seen, self._goal_code])

    def _code(self, state: Tensor) -> Tensor:
        if self._observation == "one_hot":
            return (state == torch.arange(self.table.states, dtype=torch.int32, device=state.device)).float()
        return ((state >> self._places) & 1).float()

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        table = self._tensors
        outcome = (noise[0] >= table.probabilities[state, action][:-1].cumsum(0)).sum() if self.step_noise else 0
        at = state, action, outcome
        return table.successors[at], table.rewards[at], table.endings[at]

    def fitness(self, outcome: Outcome) -> Tensor:
        """Tabular methods call this and `solved` on whole batches of outcomes, so both must work elementwise."""
        return outcome.total_reward

    def with_reversed_actions(self) -> Self:
        """A copy in which action a does what count - 1 - a does here, for the methods that play the table itself."""
        table = Table(*(np.ascontiguousarray(x[:, ::-1]) if x.ndim == 3 else x for x in self.table))
        layout = self.layout and self.layout._replace(action_names=self.layout.action_names[::-1])
        return changed_copy(self, table=table, _tensors=Table(*map(torch.from_numpy, table)), layout=layout)  # type: ignore[arg-type]

    def is_noisy_over(self, episodes: int) -> bool:
        """Episodes are spread evenly over the starts, so a multiple of equally likely starts leaves no noise."""
        starts = self.table.start_probabilities
        return bool(self.step_noise or episodes % len(starts) or np.ptp(starts) > 1e-6)

    @property
    def default_trials(self) -> int:
        starts = len(self.table.starts)
        return starts if starts <= 32 and not self.is_noisy_over(starts) else 10

    @functools.cached_property
    def optimum(self) -> Optimum:
        """The best expected return within the step limit, and the fewest expected steps that earn it."""
        return exact_optimum(self.table, self.step_limit)

    @functools.cached_property
    def enough_reward(self) -> float:
        """The least return that counts as optimal, allowing for rounding."""
        best = self.optimum.total_reward
        return best - 1e-6 * max(reward_unit(self.table), abs(best))
