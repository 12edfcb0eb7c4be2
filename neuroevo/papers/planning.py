"""Kassahun & Sommer, section 2.5: three ways to an optimal policy for goal 15."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from neuroevo.learning.planning import count_optimal_policies, value_iteration
from neuroevo.learning.settling import Effort, action_values
from neuroevo.papers import variations
from neuroevo.papers.claims import KASSAHUN, OURS, Claim, is_less, spent_until, with_variants
from neuroevo.papers.study import Lab, Study
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.statistics.intervals import share_interval
from neuroevo.reporting.wording import number, percentage
from neuroevo.worlds.corridor import COLUMNS, STATES, Corridor
from neuroevo.worlds.table import Table

# fmt: off
TABLE_2_1 = (1.13778, 1.42222, 1.13778, 0.91022, 1.42222, 1.77778, 1.42222, 1.13778,
             2.22222, 1.77778, 2.22222, 2.77778, 2.77778, 2.22222, 2.77778, 2.22222)
# fmt: on
PUBLISHED_POLICIES = 32
DISCOUNT, TOLERANCE = 0.8, 1e-5
EVERY_START: dict[str, Any] = {"start": "all", "goal": 15}
MONTE_CARLO_EPISODES, EPISODES_A_ROW = 10_000, 20
OTHER_TOLERANCES = (1e-2, 1e-50)  # the last is the paper's, which rounding reaches first
ACTION_TOLERANCE, OTHER_ACTION_TOLERANCES = 0.1, (0.5, 0.2, 0.05, 0.01)
DP, GA, MC = "value iteration", "the GA", "Monte Carlo"
PUBLISHED_WORK = {DP: "20 sweeps", GA: "550 policies", MC: "about 10,000 episodes"}
PAPERS_COUNT, OUR_COUNT = "evaluations", "env_steps"
UNITS = {PAPERS_COUNT: "sweeps, policies or episodes", OUR_COUNT: "transitions"}


class Work(NamedTuple):
    """What a method needs to get there. Both fields are keyed as `UNITS`."""

    method: str
    spent: Mapping[str, np.ndarray]  # by each run; infinite if it never got there
    budget: Mapping[str, float]  # the least that such a run was allowed

    @staticmethod
    def of(method: str, curves: np.ndarray, reached: np.ndarray | None = None) -> Work:
        """From the curves, and the flags (runs, iterations) of having got there: by default, to an optimal policy."""
        reached = curves["optimal"] if reached is None else reached
        spent = {count: spent_until(reached, curves[count]) for count in UNITS}
        unfinished = curves[~reached.any(axis=1)]
        budget = {count: unfinished[count].sum(axis=1, dtype=np.float64).min(initial=np.inf) for count in UNITS}
        return Work(method, spent, budget)


class Planning(Study):
    title = "Dynamic programming, the GA and Monte Carlo"

    def __init__(self, lab: Lab) -> None:
        table = Corridor(**EVERY_START, goal_terminates=False).table
        self.values = value_iteration(table, DISCOUNT)
        self.policies = count_optimal_policies(table, self.values, DISCOUNT)
        optimal = action_values(table, self.values, DISCOUNT, Effort())
        self.ga_curves = _evolve(lab, {})
        curves, errors = _sample(lab, optimal, {})
        self.work = {
            DP: _sweep(table, TOLERANCE, lab.sizes.runs),
            GA: Work.of(GA, self.ga_curves),
            MC: Work.of(MC, curves, errors <= ACTION_TOLERANCE),
        }
        self.mc_policy = Work.of(MC, curves)
        self.others = {f"a tolerance of {each:g}": _sweep(table, each, lab.sizes.runs) for each in OTHER_TOLERANCES}
        fewer_runs = {"runs": lab.sizes.smaller.runs}
        for name, variation in lab.tried(variations.POLICY_GA).items():
            self.others[name] = Work.of(GA, _evolve(lab, {**variation, **fewer_runs}))
        for tolerance in OTHER_ACTION_TOLERANCES:
            self.others[f"action values within {tolerance}"] = Work.of(MC, curves, errors <= tolerance)
        for name, variation in lab.tried(variations.MONTE_CARLO).items():
            curves, errors = _sample(lab, optimal, {**variation, **fewer_runs})
            self.others[name] = Work.of(MC, curves, errors <= ACTION_TOLERANCE)

    def claims(self) -> list[Claim]:
        pairs = (DP, GA), (GA, MC)

        def judged(work: Mapping[str, Work], count: str, about: str | None = None) -> list[Claim]:
            return [_needs_less(work[less], work[more], count) for less, more in pairs if about in (None, less, more)]

        others = {
            name: judged(self.work | {other.method: other}, PAPERS_COUNT, about=other.method)
            for name, other in self.others.items()
        }
        claim = "The GA finds an optimal policy sooner than Monte Carlo, whatever its action values"
        return [
            *with_variants(judged(self.work, PAPERS_COUNT), others),
            *judged(self.work, OUR_COUNT),
            _judge(claim, OURS, self.work[GA], self.mc_policy, PAPERS_COUNT),
        ]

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
        page.heading("Work until the solution is optimal", 3)
        counts = [*(f"median {unit}" for unit in UNITS.values()), "runs that got there"]
        rows = [[name, PUBLISHED_WORK[name], *_cells(work)] for name, work in self.work.items()]
        rows.append([f"{MC}, the policy alone (ours)", "", *_cells(self.mc_policy)])
        page.table(["", "published", *counts], rows)
        page.note(
            f"Value iteration runs until no value changes by {TOLERANCE:g}, the precision of Table 2.1; the paper's "
            f"{OTHER_TOLERANCES[-1]:g} is in the next table. The GA runs until a policy is optimal in "
            f"all {STATES} states, for at most 50 generations. The paper runs Monte Carlo until it has the optimal "
            f"action values, and gives no tolerance: we ask that all be within {ACTION_TOLERANCE} of "
            f"the exact ones, and check every {EPISODES_A_ROW} of {MONTE_CARLO_EPISODES:,} episodes. The paper counts "
            "sweeps, policies scored and episodes, which differ in size. Our own count is in transitions: steps, or "
            "backups of one action."
        )
        self._draw_ga(page)
        page.heading("With other values for what the paper leaves out", 3)
        page.table(["", "", *counts], [[work.method, name, *_cells(work)] for name, work in self.others.items()])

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


def _sweep(table: Table, tolerance: float, runs: int) -> Work:
    effort = Effort(tolerance)
    value_iteration(table, DISCOUNT, effort, sweeps=True)
    spent = {PAPERS_COUNT: effort.backups / table.successors.size, OUR_COUNT: effort.backups}
    return Work(DP, {count: np.full(runs, float(spent[count])) for count in UNITS}, dict.fromkeys(UNITS, np.inf))


def _evolve(lab: Lab, changes: variations.Variation) -> np.ndarray:
    settings = {"method": "policy_ga", "world": {"name": "corridor", **EVERY_START}}
    return lab.played(**variations.varied(settings, changes)).stages[0].curves


def _sample(lab: Lab, optimal: np.ndarray, changes: variations.Variation) -> tuple[np.ndarray, np.ndarray]:
    """Monte Carlo's curves, and along them the largest error of its action values."""
    settings = {
        "method": {"name": "monte_carlo", "episodes_per_generation": EPISODES_A_ROW},
        "world": {"name": "corridor", **EVERY_START, "goal_terminates": False},
        "generations": MONTE_CARLO_EPISODES // EPISODES_A_ROW,
    }
    job = lab.job(**variations.varied(settings, changes))
    return lab.watched(job, lambda state: abs(state["values"] - optimal).max(axis=(1, 2), initial=0))


def _needs_less(less: Work, more: Work, count: str) -> Claim:
    claim = f"{less.method[0].upper()}{less.method[1:]} needs less work than {more.method}"
    if count == PAPERS_COUNT:
        return _judge(f"{claim}, counted in the paper's units", f"{KASSAHUN}, 2.5 and 6", less, more, count)
    return _judge(f"{claim}, counted in {UNITS[count]}", OURS, less, more, count)


def _judge(claim: str, source: str, less: Work, more: Work, count: str) -> Claim:
    """Both are cut off at the least that any unfinished run was allowed, so that neither gains by stopping."""
    cap = min(less.budget[count], more.budget[count])
    sides = [(work.method, np.minimum(work.spent[count], cap)) for work in (less, more)]
    capped = f", up to {cap:,.0f}" if np.isfinite(cap) else ""
    return is_less(claim, source, f"{UNITS[count].capitalize()}{capped}", sides[0], sides[1])


def _cells(work: Work) -> list[str]:
    medians = [np.median(work.spent[count]) for count in UNITS]
    reached = share_interval(np.isfinite(work.spent[PAPERS_COUNT]))
    cells = [number(median) if np.isfinite(median) else "not reached" for median in medians]
    return [*cells, "exact" if work.method == DP else percentage(reached)]
