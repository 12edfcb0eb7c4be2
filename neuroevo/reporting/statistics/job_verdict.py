"""A job's answers to its two questions: does continual learn sooner than scratch, and does it end higher?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroevo.experiments import levels
from neuroevo.experiments.measures import times_learning
from neuroevo.experiments.record import BOTH, CONDITIONS, CONTINUAL, SCRATCH, Record
from neuroevo.reporting.statistics.intervals import Estimate, effect, mean_interval
from neuroevo.reporting.statistics.samples import LABELS, PLANS, Sample, Samples, later_tasks, samples
from neuroevo.reporting.wording import counted, interval, rounded

FEWEST_RUNS = 3
"""For a verdict. Two runs of whole numbers agree by chance too often."""

FASTER, SLOWER, HIGHER, LOWER = "faster", "slower", "higher", "lower"
UNCLEAR, TOO_FEW_RUNS, NO_LEARNING = "unclear", "too few runs", "neither learns"


class Answer(NamedTuple):
    """Continual against scratch on one measure. Each estimate is a mean over the runs, with its 95% interval."""

    finding: str  # "faster", "slower", "higher", "lower", "unclear", "too few runs" or "neither learns"
    measure: str  # what was compared, such as "learning_time"
    scratch: Estimate  # of the measure, with each run averaged over the compared tasks
    continual: Estimate  # the same
    difference: Estimate  # continual minus scratch
    effect_size: Estimate  # Hedges' g: the difference in standard deviations; NaN if no run differs from the others
    tasks_better: int  # on which continual is clearly better, corrected for the number of tasks
    tasks_worse: int  # on which it is clearly worse


@dataclass(frozen=True)
class Verdict:
    """How continual compares with scratch in one job. Printed, it is the closing lines of the job's table."""

    sooner: Answer  # does continual learn sooner?
    higher: Answer  # does it end higher?
    learners: tuple[str, ...]  # the conditions that learn
    tasks: int  # that were compared
    untimed: int  # of them, those without a learning time because scratch does not rise
    unit: str  # of an iteration: "generations", "episodes" or "plans"

    def __str__(self) -> str:
        return "\n".join([self._sooner_line(), self._higher_line()])

    def _sooner_line(self) -> str:
        finding = self.sooner.finding
        if finding == NO_LEARNING:
            return "Neither condition learns: the mean fitness does not clearly rise in either."
        figures = self._figures(self.sooner)
        if finding == TOO_FEW_RUNS:
            return f"Continual against scratch: {figures}. It takes more runs to tell which is faster."
        claim = f"Continual is {finding} than scratch"
        if finding == UNCLEAR:
            claim = f"Continual and scratch do not {'clearly ' * (self.unit != PLANS)}differ in speed"
        return f"{claim}: {figures}.{self._task_by_task(self.sooner, FASTER, SLOWER)}{self._caveat()}"

    def _higher_line(self) -> str:
        finding, figures = self.higher.finding, self._figures(self.higher)
        if finding == TOO_FEW_RUNS:
            return f"At the end: {figures}."
        claim = "Neither ends clearly above the other" if finding == UNCLEAR else f"Continual ends {finding}"
        return f"{claim}: {figures}.{self._task_by_task(self.higher, HIGHER, LOWER)}"

    def _figures(self, answer: Answer) -> str:
        unit = f" {self.unit}" if answer.measure == "learning_time" else ""
        label = LABELS[answer.measure].replace("best:", "the best's")
        figures = f"{label} {rounded(answer.continual)} against {rounded(answer.scratch)}{unit}"
        if answer.finding == TOO_FEW_RUNS or self.unit == PLANS:
            return figures
        size = f", effect size {answer.effect_size.mean:z.2f}" if np.isfinite(answer.effect_size.mean) else ""
        return f"{figures}, a difference of {interval(answer.difference)}{size}"

    def _task_by_task(self, answer: Answer, better: str, worse: str) -> str:
        if self.tasks == 1 or self.unit == PLANS:
            return ""
        return (
            f" Task by task, it is {better} on {answer.tasks_better} and {worse} on {answer.tasks_worse} "
            f"of {self.tasks}, corrected for that many comparisons."
        )

    def _caveat(self) -> str:
        if self.sooner.measure == "average_best_fitness":
            return " Scratch's best fitness rises, though its population's mean does not."
        if len(self.learners) == 1:
            return f" Only {self.learners[0]} clearly learns."
        if self.untimed:
            return f" Scratch does not rise on {counted(self.untimed, 'tasks')}, so there is no learning time there."
        return ""


def verdict(record: Record) -> Verdict | None:
    """On the tasks that both conditions have finished, if there are any. Each run's values are averaged over them."""
    tasks = later_tasks(record)
    if not tasks or record.settings["conditions"] != BOTH:
        return None
    found = [[samples(record, stage) for stage in record.stages_of(task)] for task in tasks]
    measure = _measure_of_speed(record, tasks, found)
    learners = _learners([levels.fitness_curves(record, task).of for task in tasks])
    exact = record.unit == PLANS  # planning draws no random numbers
    end_measure = "best_fitness" if exact else "end_fitness"
    if measure == "average_fitness" and record.unit == "generations" and SCRATCH not in learners:
        # Mutation can hold the mean down while the best improves, above all near given weights.
        bests = [levels.best_curves(record, task) for task in tasks]
        if SCRATCH in (by_best := _learners(bests)):
            learners, measure, end_measure = by_best, "average_best_fitness", "best_fitness"
            for conditions, curves in zip(found, bests, strict=True):
                for each, curve in zip(conditions, curves.values(), strict=True):
                    each[measure] = Sample(curve.mean(axis=1, dtype=np.float64))
    sooner = _answer(found, measure, (SLOWER, FASTER) if measure.startswith("average") else (FASTER, SLOWER), exact)
    if measure == "evaluations_to_solve" or exact:
        learners = CONDITIONS
    if not learners:
        sooner = sooner._replace(finding=NO_LEARNING)
    higher = _answer(found, end_measure, (LOWER, HIGHER), exact)
    untimed = sum("learning_time" not in scratch for scratch, _ in found) if times_learning(record) else 0
    return Verdict(sooner, higher, learners, len(tasks), untimed, record.unit)


def _measure_of_speed(record: Record, tasks: list[int], found: list[list[Samples]]) -> str:
    """The first that can be measured on every task. Which condition it favours plays no part in the choice."""
    if record.unit == PLANS:
        return "backups"
    if record.unit == "episodes":
        return "env_steps" if all(_shorter_is_better(record, task) for task in tasks) else "average_fitness"
    facts = [record.tasks[task] for task in tasks]
    by_solving = all(each.optimal_steps is None for each in facts) or not times_learning(record)
    if by_solving and all(map(_solving_takes_time, found)):
        return "evaluations_to_solve"
    return "learning_time" if all("learning_time" in scratch for scratch, _ in found) else "average_fitness"


def _solving_takes_time(conditions: list[Samples]) -> bool:
    """Whether most runs of a condition solve the task. If they do not, the measure is mostly the task's length."""
    solved = [each["evaluations_to_solve"].reached for each in conditions if "evaluations_to_solve" in each]
    return any(reached is not None and reached.mean() >= 0.5 for reached in solved)


def _shorter_is_better(record: Record, task: int) -> bool:
    """Not where an episode can also be cut short by failing, as in a hole."""
    facts = record.tasks[task]
    if not facts.fitness_from_zero and facts.optimal_return != -(facts.optimal_steps or np.nan):
        return False
    for stage in record.stages_of(task):
        fitness, steps = stage.played["mean_fitness"], stage.played["mean_steps"]
        worst = ~(fitness > np.nanmin(fitness, initial=np.inf))
        if steps[worst].min() < steps[~worst].max(initial=0):
            return False
    return True


def _learners(tasks: list[dict[str, np.ndarray]]) -> tuple[str, ...]:
    """From each task's curves, by condition."""
    learns = {
        SCRATCH: any(levels.rises(curves[SCRATCH], len(tasks)) for curves in tasks),
        CONTINUAL: any(levels.learns(curves[CONTINUAL], curves[SCRATCH], len(tasks)) for curves in tasks),
    }
    return tuple(condition for condition in CONDITIONS if learns[condition])


def _answer(found: list[list[Samples]], measure: str, findings: tuple[str, str], exact: bool) -> Answer:
    """`findings` are what it means if continual is below scratch, and if it is above."""
    pairs = np.array([[each[measure].values for each in conditions] for conditions in found])
    scratch, continual = pairs.mean(axis=0)
    difference, size = effect(scratch, continual)

    def finding(difference: Estimate) -> str:
        if len(scratch) < FEWEST_RUNS and not exact:
            return TOO_FEW_RUNS
        clear = bool(abs(difference.mean) > 0) if exact else difference.excludes_zero
        return findings[int(difference.mean > 0)] if clear else UNCLEAR

    by_task = [finding(effect(fresh, carried, len(pairs)).difference) for fresh, carried in pairs]
    better, worse = (sum(each in kind for each in by_task) for kind in ((FASTER, HIGHER), (SLOWER, LOWER)))
    means = mean_interval(scratch), mean_interval(continual)
    return Answer(finding(difference), measure, *means, difference, size, better, worse)
