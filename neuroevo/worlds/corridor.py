"""The robot world of Kassahun & Sommer, section 1.2: four cells in a row, with four headings in each."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neuroevo.core.errors import SettingError
from neuroevo.core.presets import preset
from neuroevo.core.settings import check_settings, flag, one_of, probability, setting, whole
from neuroevo.core.world import MAX_STEP_LIMIT, Discrete, Outcome
from neuroevo.worlds.table import make_table
from neuroevo.worlds.tabular import Layout, TabularWorld, observation_kind

STATES = 16
FORWARD = {1: 5, 5: 13, 13: 9, 11: 15, 15: 7, 7: 3}
COLUMNS = (0, 1, 3, 2)  # states 12-15 lie west of states 8-11
CASE_C = ({"start": 15, "goal": 0}, {"start": 1, "goal": 11})


def _starts(name: str, value: object) -> int | list[int]:
    state = whole(0, STATES - 1)
    if value == "all":
        return list(range(STATES))
    return [state(name, each) for each in value] if isinstance(value, list | tuple) and value else state(name, value)


@dataclass(kw_only=True, eq=False)
class Corridor(TabularWorld):
    """Steer a robot to a goal among 16 states, each a cell and a heading, which it observes as in `TabularWorld`.

    Actions are left, right and forward. Entering the goal earns 1 and a bump costs 1 (eq. 1.1).

    Without `start` or `goal`, the world's own tasks are those of case C. If the goal is one of several starts, as in
    eq. 2.30, an episode from there has to leave it and come back.
    """

    start: int | list[int] | None = setting(None, _starts)
    goal: int | None = setting(None, whole(0, STATES - 1))
    goal_terminates: bool = setting(True, flag)
    step_limit: int = setting(32, whole(1, MAX_STEP_LIMIT))
    fitness_discount: float = setting(0.8, probability)
    observation: str = setting("binary", observation_kind)
    observe_goal: bool = setting(False, flag)
    action_code: str = setting("binary", one_of("binary", "argmax"))

    fitness_from_zero = True
    defaults = preset("corridor")

    def __post_init__(self) -> None:
        check_settings(self, "world")
        starts = np.atleast_1d(CASE_C[1]["start"] if self.start is None else self.start)
        goal = CASE_C[1]["goal"] if self.goal is None else self.goal
        if self.goal_terminates and (starts == goal).all():
            raise SettingError(f"the start and the goal are both state {goal}; choose different states")
        states = np.arange(STATES)
        cell = states - states % 4
        forward = [FORWARD.get(state, state) for state in range(STATES)]
        successors = np.stack([cell + (states - 1) % 4, cell + (states + 1) % 4, forward], axis=1)
        bumps = successors == states[:, None]
        arrives = (successors == goal) & ~bumps
        table = make_table(successors, 1.0 * arrives - bumps, arrives & self.goal_terminates, starts)
        super().__init__(
            table, step_limit=self.step_limit, observation=self.observation, goal=goal if self.observe_goal else None
        )
        self.actions = Discrete(3, "binary" if self.action_code == "binary" else "argmax")
        cells = np.array([(0, COLUMNS[state // 4]) for state in range(STATES)])
        self.layout = Layout(cells, np.zeros((1, 4), bool), ("left", "right", "forward"), states % 4)
        # Looked up, not computed, so that every engine gives the same bits.
        self._powers = (self.fitness_discount ** torch.arange(self.step_limit + 1, dtype=torch.float64)).float()

    def fitness(self, outcome: Outcome) -> Tensor:
        """Eq. 1.2: discount^steps, or 0 if the goal was not reached within the step limit."""
        arrived = outcome.terminated & (outcome.steps <= self.step_limit)
        return torch.where(arrived, self._powers[outcome.steps.clamp(max=self.step_limit)], 0.0)

    def tasks(self) -> list[dict[str, int]]:
        return [dict(task) for task in CASE_C] if self.start is None and self.goal is None else [{}]

    def random_task(self, generator: np.random.Generator) -> dict[str, int]:
        start, goal = generator.choice(STATES, 2, replace=False).tolist()
        return {"start": start, "goal": goal}
