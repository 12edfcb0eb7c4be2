"""The ask-and-tell loop of every method that scores one population a generation."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from neuroevo.core.errors import NeuroevoError
from neuroevo.core.kernels import copy_into, kernel
from neuroevo.core.settings import flag, suited
from neuroevo.engine.base import Scores
from neuroevo.methods.base import Block, Method, State, Task
from neuroevo.methods.curves import hold

DIVERSITY_SAMPLE = 6
ALL_NAN = "every fitness of a generation is NaN, so nothing can be selected; check the fitness function and the world"


@dataclass(frozen=True, kw_only=True)
class PopulationMethod(Method):
    """Keeps each run's champion in the state: its best genome so far, or on a noisy world its latest winner.

    A champion that has solved the task gives way only to a fitter one that solves it too, if `keeps_solver`.
    """

    stop_when_solved: bool = suited(False, flag)

    @abstractmethod
    def ask(self, block: Block, generation: int) -> np.ndarray:
        """The genomes (runs, population, genes) to score."""

    @abstractmethod
    def evaluate(self, block: Block, genomes: np.ndarray, generation: int) -> Scores: ...

    @abstractmethod
    def tell(self, block: Block, genomes: np.ndarray, fitness: np.ndarray, generation: int) -> None: ...

    def examine(
        self, block: Block, runs: np.ndarray, genomes: np.ndarray, fitness: np.ndarray, generation: int
    ) -> None:
        """Puts the winners (len(runs), genes), whose own episodes are all solved, through the world's exams.

        Sets `fitness` to NaN for those that fail. For the others an exam may give a better measure of it.
        """

    def noisy(self, task: Task) -> bool:
        """Whether a genome's fitness differs from one generation to the next."""
        return task.world.is_noisy_over(1)

    def knows_optimal(self, task: Task) -> bool:
        return not self.noisy(task)

    def largest_block(self, task: Task) -> int | None:
        return 1 if self.stop_when_solved else None

    def advance(self, block: Block, span: range) -> None:
        noisy, model = self.noisy(block.task), block.task.model
        # A sample of noisy episodes cannot show that a genome is optimal; no episode takes 0 steps.
        target = (0.0, 0.0) if model is None or noisy else (model.enough_reward, model.optimum.steps)
        champions, merits = block.state["champion"], block.state["champion_fitness"]
        winners, claims = np.empty(len(block.keys), np.int64), np.empty(len(block.keys), np.bool_)
        for generation in span:
            if self.stop_when_solved and generation and block.curves["solved"][:, generation - 1].all():
                return hold(block.curves, range(generation, span.stop))
            genomes = self.ask(block, generation)
            scores = self.evaluate(block, genomes, generation)
            if not _record(block.curves, generation, genomes, *scores[:3], scores.env_steps, *target, winners):
                raise NeuroevoError(ALL_NAN)
            contest = genomes, scores.fitness, scores.solved, winners
            if _crown(
                block.curves, generation, *contest, noisy, block.task.world.keeps_solver, champions, merits, claims
            ):
                runs = np.flatnonzero(claims)
                self._hear_claims(
                    block, runs, genomes[runs, winners[runs]], scores.fitness[runs, winners[runs]], generation
                )
            self.tell(block, genomes, scores.fitness, generation)

    def _hear_claims(
        self, block: Block, runs: np.ndarray, genomes: np.ndarray, fitness: np.ndarray, generation: int
    ) -> None:
        self.examine(block, runs, genomes, fitness, generation)
        solved, merits = block.curves["solved"][:, generation], block.state["champion_fitness"]
        upheld = np.where(solved[runs], fitness > merits[runs], ~np.isnan(fitness))
        crowned = runs[upheld]
        block.state["champion"][crowned], merits[crowned], solved[crowned] = genomes[upheld], fitness[upheld], True


def no_champions(genomes: np.ndarray) -> State:
    """What `begin` adds to the state. `genomes` (runs, genes) gives the shape and dtype."""
    return {"champion": genomes.copy(), "champion_fitness": np.full(len(genomes), np.nan, np.float32)}


@kernel
def _record(
    curves: np.ndarray,
    generation: int,
    genomes: np.ndarray,
    fitness: np.ndarray,
    total_reward: np.ndarray,
    steps: np.ndarray,
    env_steps: np.ndarray,
    enough_reward: float,
    optimal_steps: float,
    winners: np.ndarray,
) -> bool:
    """Fills in the generation's rows and finds its winners. Returns False if some run has only NaN."""
    runs, population = fitness.shape
    few_enough_steps = optimal_steps * (1 + 1e-6)
    for run in range(runs):
        best, total, valid, counted = np.float32(-np.inf), 0.0, 0, 0
        total_steps, spent, optimal = 0.0, 0, False
        for i in range(population):
            score = fitness[run, i]
            best = score if score > best else best
            total += score if score > -np.inf else 0.0
            counted += score > -np.inf
            valid += score == score
            total_steps += steps[run, i]
            spent += int(env_steps[run, i])
            optimal |= (total_reward[run, i] >= enough_reward) & (steps[run, i] <= few_enough_steps)
        if not valid:
            return False
        winner = 0
        while fitness[run, winner] != best:
            winner += 1
        winners[run] = winner
        row, earlier = curves[run, generation], curves[run, max(generation - 1, 0)]
        row.best_fitness, row.mean_fitness = best, total / counted if counted else -np.inf
        row.mean_steps, row.env_steps = total_steps / population, spent
        row.evaluations, row.left_out = population, population - counted
        row.optimal, row.solved = optimal or earlier.optimal, earlier.solved
        row.diversity = _diversity(genomes[run], winner)
    return True


@kernel
def _diversity(genomes: np.ndarray, winner: int) -> float:
    """The share of genes in which a sample of the population differs from the winner."""
    population, genes = genomes.shape
    sample, differing = min(DIVERSITY_SAMPLE, population), np.int32(0)
    for index in range(sample):
        other, best = genomes[population - 1 - index * (population // sample)], genomes[winner]
        for gene in range(genes):
            differing = np.int32(differing + np.int32(other[gene] != best[gene]))
    return differing / (sample * genes)


@kernel
def _crown(
    curves: np.ndarray,
    generation: int,
    genomes: np.ndarray,
    fitness: np.ndarray,
    solved: np.ndarray,
    winners: np.ndarray,
    noisy: bool,
    keeps_solver: bool,
    champions: np.ndarray,
    merits: np.ndarray,
    claims: np.ndarray,
) -> bool:
    """Updates the unsolved runs' champions. Marks, and returns whether there are, winners that claim to solve."""
    any_claims = False
    for run in range(len(winners)):
        score, was_solved = fitness[run, winners[run]], curves[run, generation].solved
        fitter = not score <= merits[run]
        claims[run] = solved[run, winners[run]] == 1 and (not was_solved or (fitter and keeps_solver))
        any_claims |= claims[run]
        if not (was_solved and keeps_solver) and (fitter or noisy):
            copy_into(champions[run], genomes[run, winners[run]])
            merits[run] = score
    return any_claims
