"""Kassahun & Sommer, section 2.5: three ways to an optimal policy for goal 15."""

from typing import Any

import numpy as np

from neuroevo.learning.planning import count_optimal_policies, value_iteration
from neuroevo.learning.settling import Effort
from neuroevo.papers.claims import KASSAHUN, Claim, is_less, spent_until_optimal
from neuroevo.papers.study import Lab, Study
from neuroevo.reporting import drawing
from neuroevo.reporting.page import Page
from neuroevo.reporting.statistics import share_interval
from neuroevo.reporting.wording import number, percentage
from neuroevo.worlds.corridor import COLUMNS, STATES, Corridor

# fmt: off
TABLE_2_1 = (1.13778, 1.42222, 1.13778, 0.91022, 1.42222, 1.77778, 1.42222, 1.13778,
             2.22222, 1.77778, 2.22222, 2.77778, 2.77778, 2.22222, 2.77778, 2.22222)
# fmt: on
PUBLISHED_POLICIES = 32
DISCOUNT, TOLERANCE = 0.8, 1e-5
EVERY_START: dict[str, Any] = {"start": "all", "goal": 15}
MONTE_CARLO_EPISODES, EPISODES_A_ROW = 10_000, 20
DP, GA, MC = "value iteration", "the GA", "Monte Carlo"
PUBLISHED_WORK = {DP: "20 sweeps", GA: "550 policies", MC: "about 10,000 episodes"}
UNITS = {"evaluations": "sweeps, policies or episodes", "env_steps": "transitions"}


class Planning(Study):
    title = "Dynamic programming, the GA and Monte Carlo"

    def __init__(self, lab: Lab) -> None:
        table, effort = Corridor(**EVERY_START, goal_terminates=False).table, Effort(TOLERANCE)
        self.values = value_iteration(table, DISCOUNT)
        self.policies = count_optimal_policies(table, self.values, DISCOUNT)
        value_iteration(table, DISCOUNT, effort, sweeps=True)
        genetic = lab.played(method="policy_ga", world={"name": "corridor", **EVERY_START})
        sampled = lab.played(
            method={"name": "monte_carlo", "episodes_per_generation": EPISODES_A_ROW},
            world={"name": "corridor", **EVERY_START, "goal_terminates": False},
            generations=MONTE_CARLO_EPISODES // EPISODES_A_ROW,
        )
        self.ga_curves = genetic.stages[0].curves
        self.work: dict[str, dict[str, np.ndarray]] = {count: {} for count in UNITS}
        self.budget = {count: {DP: np.inf} for count in UNITS}
        for count, planned in (("evaluations", effort.backups / table.successors.size), ("env_steps", effort.backups)):
            self.work[count][DP] = np.full(lab.sizes.runs, float(planned))
            for name, curves in ((GA, self.ga_curves), (MC, sampled.stages[0].curves)):
                self.work[count][name] = spent = spent_until_optimal(curves, count)
                self.budget[count][name] = curves[count].sum(axis=1)[np.isinf(spent)].min(initial=np.iinfo(int).max)

    def claims(self) -> list[Claim]:
        return [self._claim(less, more, count) for less, more in ((DP, GA), (GA, MC)) for count in UNITS]

    def _claim(self, less: str, more: str, count: str) -> Claim:
        """Both are cut off at the least that any unfinished run was allowed, so that neither gains by stopping."""
        cap = min(self.budget[count][name] for name in (less, more))
        sides = [(name, np.minimum(self.work[count][name], cap)) for name in (less, more)]
        unit = "the paper's units" if count == "evaluations" else UNITS[count]
        capped = f", up to {cap:,.0f}" if any(np.isinf(self.work[count][name]).any() for name in (less, more)) else ""
        claim = f"{less[0].upper()}{less[1:]} needs less work than {more}, counted in {unit}"
        return is_less(claim, f"{KASSAHUN}, 2.5", f"{UNITS[count].capitalize()}{capped}", sides[0], sides[1])

    def write(self, page: Page) -> None:
        page.heading("Table 2.1: optimal state values for goal 15", 3)
        states = np.arange(STATES).reshape(4, 4)[np.argsort(COLUMNS)].T
        cells = [[f"{state}: {self.values[state]:.5f} ({TABLE_2_1[state]:.5f})" for state in row] for row in states]
        rows = [[heading, *row] for heading, row in zip(("north", "east", "south", "west"), cells, strict=True)]
        page.table(["facing", *(f"cell {cell}" for cell in range(1, 5))], rows)
        agree = int((abs(self.values - TABLE_2_1) < TOLERANCE).sum())
        page.note(
            f"State: our value (published). {agree} of {STATES} agree to five decimals. There are {self.policies} "
            f"optimal policies (published: {PUBLISHED_POLICIES}). The discount is {DISCOUNT}, and the goal does not "
            "end an episode."
        )
        page.heading("Work until the policy is optimal in all 16 states", 3)
        header = ["", "published", *(f"median {unit}" for unit in UNITS.values()), "runs that got there"]
        page.table(header, map(self._work_row, (DP, GA, MC)))
        page.note(
            "The paper counts sweeps, policies scored and episodes, which differ in size. A transition is one step or "
            f"one action's backup. Value iteration runs until no value changes by {TOLERANCE:g}; the GA has 50 "
            f"generations and Monte Carlo {MONTE_CARLO_EPISODES:,} episodes, checked every {EPISODES_A_ROW}. "
            "The paper's count for Monte Carlo is for the action values, which settle later than the policy."
        )
        self._draw_ga(page)

    def _work_row(self, name: str) -> list[str]:
        medians = [np.median(self.work[count][name]) for count in UNITS]
        reached = np.isfinite(self.work["env_steps"][name])
        cells = [number(median) if np.isfinite(median) else "not reached" for median in medians]
        return [name, PUBLISHED_WORK[name], *cells, "exact" if name == DP else percentage(share_interval(reached))]

    def _draw_ga(self, page: Page) -> None:
        figure, ((fitness, found),) = drawing.panels(1, 2, size=(4.0, 2.3), top=0.45)
        lines = [
            drawing.band(fitness, *drawing.curve(STATES * self.ga_curves[field]), colour)
            for field, colour in zip(("best_fitness", "mean_fitness"), drawing.PALETTE, strict=False)
        ]
        drawing.band(found, *drawing.curve(self.ga_curves["optimal"]), drawing.PALETTE[0])
        lines.append(found.axvline(11, **drawing.OPTIMUM_STYLE))
        drawing.name_axes(fitness, "generation", "fitness, eq. 2.30")
        drawing.name_axes(found, "generation", "share of runs that are optimal")
        drawing.legend(figure, lines, ["best", "mean", "the paper's one run is optimal"])
        page.figure(figure, f"Figure 2.11. The GA over policy tables, over {len(self.ga_curves):,} runs.")
