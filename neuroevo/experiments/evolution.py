"""The one loop of every evolutionary method: an optimiser asks, an evaluator scores, and the optimiser is told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, idle_settings, part, setting
from neuroevo.engine.base import Scores
from neuroevo.evaluators.episodes import Episodes
from neuroevo.evaluators.interface import Evaluator
from neuroevo.evaluators.life import Life
from neuroevo.evaluators.table import PolicyTable
from neuroevo.experiments.winners import record_generation, update_best
from neuroevo.genomes.codecs import Categorical
from neuroevo.optimisers.interface import BatchedOptimiser, Generation, Space, State
from neuroevo.tasks.curves import hold
from neuroevo.tasks.task import UNREACHABLE, Block, Method, Task

EVALUATORS = {"episodes": Episodes, "table": PolicyTable, "life": Life}


@dataclass(frozen=True, kw_only=True)
class Evolution(Method):
    """It adds to the optimiser's state each run's `best` genome and its `best_fitness`, and a life's best `values`."""

    optimiser: BatchedOptimiser = part()
    evaluator: Evaluator = part()
    stop_when_solved: bool = setting(False, flag)  # type: ignore[misc]

    def advance(self, block: Block, span: range) -> Scores | None:
        space, noisy, scores = self.space(block.task), self.evaluator.noisy(block.task), None
        target = UNREACHABLE if noisy else block.task.target  # a sample of noisy episodes cannot show the optimum
        for number in span:
            if self.stop_when_solved and number and block.curves["solved"][:, number - 1].all():
                hold(block.curves, block.metrics, block.runs, range(number, span.stop))
                return None
            generation = Generation(space, block.keys, block.elapsed + number)
            genomes = self.optimiser.ask(block.state, generation)
            scores = self.evaluator(block, generation, genomes)
            winners = record_generation(block, number, scores, target)
            update_best(block, number, scores, winners, noisy)
            block.note(number, self.optimiser.tell(block.state, generation, scores))
            if isinstance(self.evaluator, Episodes) and self.evaluator.test_episodes:
                self.evaluator.test(block, number, self._best_and_centre(space, block.state))
        return scores

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        return self.go_on(task, keys, self.optimiser.begin(self.space(task), keys, carried))

    @property
    def needs_signal(self) -> bool:
        return False

    def go_on(self, task: Task, keys: np.ndarray, carried: State) -> State:
        space = self.space(task)
        return {
            **carried,
            **(Method.begin(self, task, keys, None) if isinstance(self.evaluator, Life) else {}),
            "best": np.zeros((len(keys), space.genes), space.codec.dtype),
            "best_fitness": np.full(len(keys), np.nan, np.float32),
        }

    def solutions(self, task: Task, state: State) -> np.ndarray:
        space = self.space(task)
        if getattr(self.evaluator, "solution", None) == "centre":
            state = {"best": self._best_and_centre(space, state)["centre"]}
        return self.evaluator.solutions(task, space, state)

    def _best_and_centre(self, space: Space, state: State) -> dict[str, np.ndarray]:
        """As genomes (runs, genes). A user's optimiser may have no centre."""
        if (centre := self.optimiser.centre(space, state)) is not None:
            return {"best": state["best"], "centre": space.codec.encode(centre)}
        if getattr(self.evaluator, "solution", None) == "centre":
            raise SettingError(
                f"method.solution=centre needs {self.name} to keep a tensor ({space.genes},) as state['centre']"
            )
        return {"best": state["best"]}

    def space(self, task: Task) -> Space:
        return self.evaluator.space(task, self.optimiser.needs_numbers)

    @property
    def evolves_networks(self) -> bool:
        return isinstance(self.evaluator, Episodes)

    def settled(self, task: Task) -> Self:
        if self.stop_when_solved and not task.signalled:
            raise SettingError(
                "method.stop_when_solved would tell the method when a task begins; set it to false, or task_signal=true"
            )
        if self.stop_when_solved and getattr(self.evaluator, "solution", None) == "centre":
            raise SettingError(
                "method.stop_when_solved stops at a genome that solves the task; set method.solution=best"
            )
        return replace(self, optimiser=self.optimiser.settled(self.space(task)))

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        idle = {f"method.{name}": remedy for name, remedy in idle_settings(self).items()} | self.evaluator.idle(tasks)
        if isinstance(self.space(tasks[0]).codec, Categorical):
            idle["genome"] = "genes that are numbers; those of this method name actions"
        if self.stop_when_solved and not any(task.world.knows_solved for task in tasks):
            idle["method.stop_when_solved"] = "a world that defines `solved`, such as cartpole"
        if isinstance(self.evaluator, Life) and not self.optimiser.inherits:
            idle["method.heritability"] = "an optimiser that keeps its genomes, such as ga or cosyne"
        if not tasks[0].signalled and hasattr(self.optimiser, "memory"):
            idle |= dict.fromkeys(("method.archive", "method.recall"), "task_signal=true; memory_ga needs none")
        return idle

    def episodes_at_once(self, task: Task) -> int:
        trials = self.evaluator.trials if isinstance(self.evaluator, Episodes) else 0
        return max(1, trials * self.optimiser.run_bytes(self.space(task))[1])

    def run_bytes(self, task: Task) -> int:
        state_bytes, genomes = self.optimiser.run_bytes(self.space(task))
        return state_bytes + genomes * self.evaluator.genome_bytes(task)

    def knows_optimal(self, task: Task) -> bool:
        return not self.evaluator.noisy(task)

    def threaded(self, task: Task) -> bool:
        return self.optimiser.threaded and (task.engine is None or task.engine.threaded)
