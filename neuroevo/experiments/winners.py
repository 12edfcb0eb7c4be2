"""What the loop makes of a generation's scores: its row of the curves, and each run's best genome."""

import numpy as np

from neuroevo.core.errors import NeuroevoError
from neuroevo.core.kernels import copy_into, kernel
from neuroevo.core.streams import Purpose, subkeys
from neuroevo.engine.base import Scores
from neuroevo.optimisers.interface import ALL_NAN
from neuroevo.tasks.task import Block, Target, is_optimal

DIVERSITY_SAMPLE = 6
_is_optimal = kernel(is_optimal)


def record_generation(block: Block, generation: int, scores: Scores, target: Target) -> np.ndarray:
    """Returns the index of each run's fittest genome: (runs,)."""
    winners = np.empty(len(block.keys), np.int64)
    of_episodes = scores.fitness, scores.total_reward, scores.steps, scores.env_steps
    if not _record(block.curves, generation, scores.genomes, *of_episodes, target, winners):
        raise NeuroevoError(ALL_NAN)
    return winners


def update_best(block: Block, generation: int, scores: Scores, winners: np.ndarray, noisy: bool) -> None:
    """A run's best is its fittest genome so far, or on a noisy world its latest winner.

    One that has solved the task gives way only to a fitter one that solves it too, if the world `keeps_solver`. Without
    a task signal no score can be trusted to hold, so it is always the latest winner.
    """
    best, best_fitness = block.state["best"], block.state["best_fitness"]
    rules = (noisy, block.task.world.keeps_solver) if block.task.signalled else (True, False)
    candidates = np.empty(len(winners), np.bool_)
    contest = scores.genomes, scores.fitness, scores.solved, winners
    if not _update_unsolved(block.curves, generation, *contest, *rules, best, best_fitness, candidates):
        return
    runs, solved = np.flatnonzero(candidates), block.curves["solved"][:, generation]
    genomes, fitness = scores.genomes[runs, winners[runs]], scores.fitness[runs, winners[runs]]
    _run_exams(block, generation, runs, genomes, fitness)
    passed = np.where(solved[runs], fitness > best_fitness[runs], ~np.isnan(fitness))
    best[runs[passed]], best_fitness[runs[passed]] = genomes[passed], fitness[passed]
    solved[runs[passed]] = True


def _run_exams(block: Block, generation: int, runs: np.ndarray, genomes: np.ndarray, fitness: np.ndarray) -> None:
    """Sets `fitness` to NaN for the `genomes` (len(runs), genes) that fail. An exam may give the others a truer one."""
    task = block.task
    for index, (exam, engine) in enumerate(task.exams):
        sitting = np.flatnonzero(~np.isnan(fitness))
        keys = subkeys(block.keys[runs[sitting]], index)
        draws = engine.agent.draws(keys, generation, Purpose.EXAM, exam.episodes, block.changes[runs[sitting]])
        if exam.starts is not None:
            draws.starts[..., : exam.world.reset_noise] = exam.starts
        block.curves["checks"][runs[sitting], generation] += exam.episodes
        grades = engine.play(genomes[sitting, None], draws).fitness[:, 0]
        # A best that only scraped through can then give way to a sounder one, though both won with full marks.
        if exam.world is task.world and exam.starts is None and task.fitness == task.world.fitness:
            fitness[sitting] = grades
        fitness[sitting[~(grades >= np.float32(exam.pass_mark))]] = np.nan


@kernel
def _record(
    curves: np.ndarray,
    generation: int,
    genomes: np.ndarray,
    fitness: np.ndarray,
    total_reward: np.ndarray,
    steps: np.ndarray,
    env_steps: np.ndarray,
    target: Target,
    winners: np.ndarray,
) -> bool:
    """Fills in the generation's rows and finds its winners. Returns False if some run has only NaN."""
    runs, population = fitness.shape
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
            optimal |= _is_optimal(total_reward[run, i], steps[run, i], target)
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
def _update_unsolved(
    curves: np.ndarray,
    generation: int,
    genomes: np.ndarray,
    fitness: np.ndarray,
    solved: np.ndarray,
    winners: np.ndarray,
    noisy: bool,
    keeps_solver: bool,
    best: np.ndarray,
    best_fitness: np.ndarray,
    candidates: np.ndarray,
) -> bool:
    """Marks the winners that solved all their episodes and may replace the best. Returns whether there are any."""
    any_candidates = False
    for run in range(len(winners)):
        score, was_solved = fitness[run, winners[run]], curves[run, generation].solved
        fitter = not score <= best_fitness[run]
        candidates[run] = solved[run, winners[run]] == 1 and (not was_solved or (fitter and keeps_solver))
        any_candidates |= candidates[run]
        if not (was_solved and keeps_solver) and (fitter or noisy):
            copy_into(best[run], genomes[run, winners[run]])
            best_fitness[run] = score
    return any_candidates
