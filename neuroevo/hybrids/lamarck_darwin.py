"""The GA over Q-tables that learn during their lives (Kassahun & Sommer, chapter 5)."""

from dataclasses import dataclass

import numpy as np

from neuroevo.core.kernels import kernel
from neuroevo.core.settings import flag, probability, suited, whole
from neuroevo.core.streams import Purpose, open_stream
from neuroevo.engine.base import Scores
from neuroevo.evolution.ga import GeneticMethod
from neuroevo.evolution.policy_scores import PolicyMethod, action_codec, favouring
from neuroevo.learning.temporal_difference import Learner, LearningRule, greedy, learning_episode
from neuroevo.methods.base import Block, State, Task
from neuroevo.methods.tables import table_of
from neuroevo.worlds.table import Table


@dataclass(frozen=True, kw_only=True)
class Hybrid(LearningRule, GeneticMethod, PolicyMethod):
    """A genome is the table that an individual is born with, action by action (Figure 5.1).

    With `evolve_rates`, two more genes hold its learning rate and discount. Its fitness is that of its greedy policy
    after a life of Q-learning, and each gene then becomes `gene + heritability * (learned - gene)`.
    """

    heritability: float = suited(1.0, probability)
    life: int = suited(5, whole(0, 1_000_000))
    evolve_rates: bool = suited(False, flag)

    # Real genes hold values of any size. They start and mutate close to 0, so as not to drown what is learned.
    defaults = {"kind": "real", "low": -0.001, "high": 0.001, "sigma": 0.0002, "population": 50}

    def genes(self, task: Task) -> int:
        return table_of(task).states * table_of(task).actions + 2 * self.evolve_rates

    def run_bytes(self, task: Task) -> int:
        learned_tables = self.population * self.solution_bytes(task)
        return super().run_bytes(task) + learned_tables + self.scoring_bytes(task, self.population)

    def begin(self, task: Task, keys: np.ndarray, carried: State | None) -> State:
        """The champion's genes need not hold what it learned, so its table is kept beside them."""
        values = np.zeros((len(keys), table_of(task).states, table_of(task).actions), np.float32)
        return super().begin(task, keys, carried) | {"values": values}

    def evaluate(self, block: Block, genomes: np.ndarray, generation: int) -> Scores:
        task, table, codec = block.task, table_of(block.task), block.task.codec
        learned = codec.decode(genomes)
        policies = np.empty((*genomes.shape[:2], table.states), action_codec(task).dtype)
        lived = np.empty(genomes.shape[:2], np.float32)
        life = self.learner, self.life, task.world.step_limit, (codec.low, codec.high)
        room = np.empty((table.states, table.actions), np.float32)
        _live(table, learned, *life, block.keys, generation, room, policies, lived)
        scores = super().evaluate(block, policies, generation)
        self._keep_champions(block, scores.fitness, learned, policies)
        if self.heritability == 1:
            genomes[...] = codec.encode(learned)
        elif self.heritability > 0:
            born = codec.decode(genomes)
            genomes[...] = codec.encode(born + np.float32(self.heritability) * (learned - born))
        return scores._replace(env_steps=scores.env_steps + lived)

    def _keep_champions(self, block: Block, fitness: np.ndarray, learned: np.ndarray, policies: np.ndarray) -> None:
        _, states, actions = block.state["values"].shape
        best = np.fmax.reduce(fitness, axis=1)
        runs = np.flatnonzero(~(best <= block.state["champion_fitness"]) | self.noisy(block.task))
        if len(runs):
            winners = (fitness[runs] == best[runs, None]).argmax(axis=1)
            tables = learned[runs, winners, : states * actions].reshape(-1, actions, states).swapaxes(1, 2)
            block.state["values"][runs] = favouring(tables, policies[runs, winners])

    def best(self, task: Task, state: State) -> np.ndarray:
        return state["values"].copy()


@dataclass(frozen=True, kw_only=True)
class Lamarck(Hybrid):
    name = "lamarck"


@dataclass(frozen=True, kw_only=True)
class Darwin(Hybrid):
    name = "darwin"
    heritability: float = suited(0.0, probability)


@kernel
def _live(
    table: Table,
    genomes: np.ndarray,
    shared: Learner,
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
            genes, learner, steps = genomes[run, index], shared, 0
            if len(genes) > values.size:
                rate, discount = _share_of(gene_range, genes[-2]), _share_of(gene_range, genes[-1])
                learner = Learner(rate, discount, shared.epsilon, shared.temperature)
            for action in range(actions):
                for state in range(states):
                    values[state, action] = genes[np.uint64(action * states + state)]
            for _ in range(life):
                steps += learning_episode(table, values, learner, step_limit, stream)[1]
            for action in range(actions):
                for state in range(states):
                    genes[np.uint64(action * states + state)] = values[state, action]
            for state in range(states):
                policies[run, index, state] = greedy(values[state], stream)
            lived[run, index] = steps


@kernel
def _share_of(gene_range: tuple[float, float], gene: float) -> float:
    return min(max((gene - gene_range[0]) / (gene_range[1] - gene_range[0]), 0.0), 1.0)
