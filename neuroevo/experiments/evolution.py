"""The one loop of every evolutionary method: an optimiser asks, an evaluator scores, and the optimiser is told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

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
            generation = Generation(space, block.keys, number)
            genomes = self.optimiser.ask(block.state, generation)
            scores = self.evaluator(block, generation, genomes)
            winners = record_generation(block, number, scores, target)
            update_best(block, number, scores, winners, noisy)
            block.note(number, self.optimiser.tell(block.state, generation, scores))
        return scores

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        space = self.space(task)
        return {
            **self.optimiser.begin(space, keys, carried),
            **(Method.begin(self, task, keys, None) if isinstance(self.evaluator, Life) else {}),
            "best": np.zeros((len(keys), space.genes), space.codec.dtype),
            "best_fitness": np.full(len(keys), np.nan, np.float32),
        }

    def solutions(self, task: Task, state: State) -> np.ndarray:
        return self.evaluator.solutions(task, self.space(task), state)

    def space(self, task: Task) -> Space:
        return self.evaluator.space(task, self.optimiser.needs_numbers)

    @property
    def evolves_networks(self) -> bool:
        return isinstance(self.evaluator, Episodes)

    def settled(self, task: Task) -> Self:
        return replace(self, optimiser=self.optimiser.settled(self.space(task)))

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        idle = {f"method.{name}": remedy for name, remedy in idle_settings(self).items()} | self.evaluator.idle(tasks)
        if isinstance(self.space(tasks[0]).codec, Categorical):
            idle["genome"] = "genes that are numbers; those of this method name actions"
        if self.stop_when_solved and not any(task.world.knows_solved for task in tasks):
            idle["method.stop_when_solved"] = "a world that defines `solved`, such as cartpole"
        if isinstance(self.evaluator, Life) and not self.optimiser.inherits:
            idle["method.heritability"] = "an optimiser that keeps its genomes, such as ga or cosyne"
        return idle

    def run_bytes(self, task: Task) -> int:
        state_bytes, genomes = self.optimiser.run_bytes(self.space(task))
        return state_bytes + genomes * self.evaluator.genome_bytes(task)

    def knows_optimal(self, task: Task) -> bool:
        return not self.evaluator.noisy(task)

    def threaded(self, task: Task) -> bool:
        return self.optimiser.threaded and (task.engine is None or task.engine.threaded)
