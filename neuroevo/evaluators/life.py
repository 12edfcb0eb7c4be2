"""A genome is the Q-table that an individual is born with, and learns with (Kassahun & Sommer, chapter 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import flag, part, probability, setting, unless_zero, whole
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.engine.base import Scores
from neuroevo.evaluators.table import PolicyTable
from neuroevo.genomes.codecs import Categorical
from neuroevo.learning.temporal_difference import LearningRule, Rates, greedy, learning_episode
from neuroevo.optimisers.interface import Generation, Space, State
from neuroevo.tasks.policies import favouring
from neuroevo.tasks.task import Block, Task
from neuroevo.worlds.table import Table


@dataclass(frozen=True, kw_only=True)
class Life:
    """The genes list the table action by action (Figure 5.1), and with `evolve_rates` a learning rate and a discount.

    A genome's fitness is that of its greedy policy after a `life` of Q-learning. Each gene then becomes
    `gene + heritability * (learned - gene)`: 1 is Lamarck's strategy, and 0 Darwin's.
    """

    life: int = setting(5, whole(0, 1_000_000))  # episodes
    heritability: float = setting(1.0, probability, unless_zero("life"))
    evolve_rates: bool = setting(False, flag)
    rule: LearningRule = part(LearningRule, unless_zero("life"))
    greedy_policy: PolicyTable = part(PolicyTable)

    def __call__(self, block: Block, generation: Generation, genomes: np.ndarray) -> Scores:
        task, table, codec = block.task, block.task.table, block.task.codec
        learned = codec.decode(genomes)
        policies = np.empty((*genomes.shape[:2], table.states), Categorical(table.actions).dtype)
        lived = np.empty(genomes.shape[:2], np.float32)
        life = self.rule.rates, self.life, task.world.step_limit, (codec.low, codec.high)
        room = np.empty((table.states, table.actions), np.float32)
        _live(table, learned, *life, generation.keys, generation.number, room, policies, lived)
        if self.heritability == 1:
            genomes = codec.encode(learned)
        elif self.heritability > 0:
            born = codec.decode(genomes)
            genomes = codec.encode(born + np.float32(self.heritability) * (learned - born))
        scores = self.greedy_policy.scores(task, generation, policies, genomes)
        self._keep_best_tables(block, scores.fitness, learned, policies)
        return scores._replace(env_steps=scores.env_steps + lived)

    def _keep_best_tables(self, block: Block, fitness: np.ndarray, learned: np.ndarray, policies: np.ndarray) -> None:
        """The best genome need not hold what it learned, so its table is kept beside it."""
        _, states, actions = block.state["values"].shape
        best = np.fmax.reduce(fitness, axis=1)
        runs = np.flatnonzero(
            ~(best <= block.state["best_fitness"]) | (self.noisy(block.task) or not block.task.signalled)
        )
        if len(runs):
            winners = (fitness[runs] == best[runs, None]).argmax(axis=1)
            tables = learned[runs, winners, : states * actions].reshape(-1, actions, states).swapaxes(1, 2)
            block.state["values"][runs] = favouring(tables, policies[runs, winners])

    def space(self, task: Task, of_numbers: bool) -> Space:
        return Space(task.codec, task.table.states * task.table.actions + 2 * self.evolve_rates)

    def noisy(self, task: Task) -> bool:
        return self.greedy_policy.noisy(task)

    def solutions(self, task: Task, space: Space, state: State) -> np.ndarray:
        return state["values"].copy()

    def genome_bytes(self, task: Task) -> int:
        return task.solution_bytes + self.greedy_policy.genome_bytes(task)

    def idle(self, tasks: Sequence[Task]) -> dict[str, str]:
        evolved = ("method.learning_rate", "method.discount") if self.evolve_rates else ()
        return self.greedy_policy.idle(tasks) | dict.fromkeys(evolved, "method.evolve_rates=false")


@kernel
def _live(
    table: Table,
    genomes: np.ndarray,
    shared: Rates,
    life: int,
    step_limit: int,
    gene_range: tuple[float, float],
    keys: np.ndarray,
    generation: int,
    values: np.ndarray,
    policies: np.ndarray,
    lived: np.ndarray,
) -> None:
    """Turns decoded `genomes` into what each learns, and fills in its greedy policy and the steps of its life."""
    states, actions = values.shape
    for run in range(len(keys)):
        stream = open_stream(keys[run], generation, Purpose.LEARNING, 0)
        for index in range(genomes.shape[1]):
            genes, rates, steps = genomes[run, index], shared, 0
            if len(genes) > values.size:
                rate, discount = _share_of(gene_range, genes[-2]), _share_of(gene_range, genes[-1])
                rates = Rates(rate, discount, shared.epsilon, shared.temperature)
            for action in range(actions):
                for state in range(states):
                    values[state, action] = genes[np.uint64(action * states + state)]
            for _ in range(life):
                steps += learning_episode(table, values, rates, step_limit, stream)[1]
            for action in range(actions):
                for state in range(states):
                    genes[np.uint64(action * states + state)] = values[state, action]
            for state in range(states):
                policies[run, index, state] = greedy(values[state], stream)
            lived[run, index] = steps


@kernel
def _share_of(gene_range: tuple[float, float], gene: float) -> float:
    return min(max((gene - gene_range[0]) / (gene_range[1] - gene_range[0]), 0.0), 1.0)
