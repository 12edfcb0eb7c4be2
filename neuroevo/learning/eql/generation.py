"""One generation of evolutionary Q-learning (Beigi et al., Figure 4), compiled."""

from typing import NamedTuple

import numpy as np

from neuroevo.core.alias import draw_alias
from neuroevo.core.kernels import copy_into, kernel
from neuroevo.core.streams import Purpose, Stream, open_stream, uniform
from neuroevo.learning.eql.paths import END, cross_paths, learn_along, sample_path, walk
from neuroevo.learning.temporal_difference import Rates
from neuroevo.optimisers.operators.archive import fill_order
from neuroevo.tasks.tables import Outcomes, note_outcome
from neuroevo.worlds.table import Table

# The columns of `Pool.worth`.
MERIT, REWARD, STEPS, TERMINATED = range(4)
STEP_COST = 1e-8
"""Merit ranks paths that terminate first, then by return, then by fewer steps: the paper's order on its maze."""
UNFINISHED_COST = 1e12


class Rules(NamedTuple):
    rates: Rates
    crossover: float
    walks: int
    tournament: np.ndarray  # an alias table over ranks; empty for truncation


class Pool(NamedTuple):
    """Room for one run's generation. Paths stay in their slots, and `members` lists the slots of the population."""

    paths: np.ndarray  # int32 (population + 2, step limit + 1, 2)
    moves: np.ndarray  # (population + 2,)
    worth: np.ndarray  # (population + 2, 4)
    members: np.ndarray  # (population + 2,): the last two are free for children
    counts: np.ndarray  # (2,): the generation's steps in the world, and its evaluations

    @staticmethod
    def empty(population: int, step_limit: int) -> Pool:
        slots = population + 2
        paths, whole = np.empty((slots, step_limit + 1, 2), np.int32), np.empty((2, slots), np.int64)
        return Pool(paths, whole[0], np.empty((slots, 4)), whole[1], np.empty(2, np.int64))


@kernel
def play_generation(
    table: Table,
    rules: Rules,
    pool: Pool,
    values: np.ndarray,
    best: np.ndarray,
    recalled: np.ndarray,
    stream: Stream,
    outcomes: Outcomes,
    first_outcome: int,
) -> tuple[float, float]:
    """Updates `values` and the `best` path. Returns the mean steps before and after selection.

    Notes the outcome of each sampled path, and then the winner's. `recalled` are paths that replace the worst.
    """
    population, total_steps = len(pool.members) - 2, 0.0
    pool.counts[0] = pool.counts[1] = 0
    _fill_population(table, rules, pool, values, best, recalled, stream)
    for slot in range(population):
        total_steps += pool.worth[slot, STEPS]
        _note(pool, slot, outcomes, first_outcome + slot)
    _cross_pairs(table, rules, pool, stream)
    winner, selected_steps = _select(rules, pool, stream)
    _note(pool, winner, outcomes, first_outcome + population)
    path = pool.paths[winner, : pool.moves[winner] + 1]
    learn_along(table, values, rules.rates, path)
    copy_into(best[: len(path)], path)
    return total_steps / population, selected_steps


@kernel
def _fill_population(
    table: Table, rules: Rules, pool: Pool, values: np.ndarray, best: np.ndarray, recalled: np.ndarray, stream: Stream
) -> None:
    """The table stays frozen. The first path follows the carried best."""
    population = len(pool.members) - 2
    for index in range(population + len(recalled)):
        slot, guide = index, best if index == 0 else best[:0]
        if index == population:
            _sort(pool, pool.members[:population])
        if index >= population:
            slot, guide = pool.members[2 * population - 1 - index], recalled[index - population]
        else:
            pool.members[slot] = slot
        pool.moves[slot], steps = sample_path(table, values, rules.rates, guide, stream, pool.paths[slot])
        pool.counts[0] += steps
        _evaluate(table, rules, pool, slot, stream)


@kernel
def _evaluate(table: Table, rules: Rules, pool: Pool, slot: int, stream: Stream) -> None:
    total_reward, steps, terminated = walk(table, pool.paths[slot], rules.walks, stream)
    pool.counts[0] += round(steps * rules.walks)
    pool.counts[1] += 1
    worth = pool.worth[slot]
    worth[MERIT] = total_reward - (STEP_COST * steps if terminated else UNFINISHED_COST)
    worth[REWARD], worth[TERMINATED] = total_reward, terminated
    worth[STEPS] = steps if terminated else pool.paths.shape[1] - 1


@kernel
def _note(pool: Pool, slot: int, outcomes: Outcomes, at: int) -> None:
    worth, last_state = pool.worth[slot], pool.paths[slot, pool.moves[slot], 0]
    note_outcome(outcomes, at, (worth[REWARD], round(worth[STEPS]), worth[TERMINATED] > 0, last_state))


@kernel
def _cross_pairs(table: Table, rules: Rules, pool: Pool, stream: Stream) -> None:
    """Everyone is in one random pair. Of a pair and its children, the best two stay."""
    members, paths, free = pool.members, pool.paths, len(pool.members) - 2
    fill_order(members[:free], stream)
    members[free], members[free + 1] = free, free + 1
    for pair in range(0, free - 1, 2):
        if uniform(stream) >= rules.crossover:
            continue
        first, second = members[pair], members[pair + 1]
        lengths = cross_paths(
            paths[first, : pool.moves[first] + 1],
            paths[second, : pool.moves[second] + 1],
            stream,
            paths[members[free]],
            paths[members[free + 1]],
        )
        for side in range(2):
            child = members[free + side]
            if lengths[side]:
                pool.moves[child] = lengths[side]
                _evaluate(table, rules, pool, child, stream)
                worse = pair + (pool.worth[members[pair + 1], MERIT] < pool.worth[members[pair], MERIT])
                if pool.worth[child, MERIT] > pool.worth[members[worse], MERIT]:
                    members[worse], members[free + side] = child, members[worse]


@kernel
def _select(rules: Rules, pool: Pool, stream: Stream) -> tuple[int, float]:
    """Half of the population is selected. Returns the slot of the best of them, and their mean steps."""
    members = pool.members[: len(pool.members) - 2]
    _sort(pool, members)
    count, best_rank, total_steps = len(members) // 2, len(members), 0.0
    for index in range(count):
        rank = int(np.int64(draw_alias(stream, rules.tournament))) if len(rules.tournament) else index
        best_rank, total_steps = min(best_rank, rank), total_steps + pool.worth[members[rank], STEPS]
    return members[best_rank], total_steps / count


@kernel
def _sort(pool: Pool, slots: np.ndarray) -> None:
    """Best first, by Shell's method, which needs no room of its own."""
    gap = len(slots)
    while gap > 1:
        gap = gap // 4 + 1 if gap > 4 else 1
        for index in range(gap, len(slots)):
            slot, place = slots[index], index
            merit = pool.worth[np.uint64(slot), MERIT]
            while place >= gap and pool.worth[np.uint64(slots[np.uint64(place - gap)]), MERIT] < merit:
                slots[np.uint64(place)] = slots[np.uint64(place - gap)]
                place -= gap
            slots[np.uint64(place)] = slot


@kernel
def play_generations(
    table: Table,
    rules: Rules,
    pool: Pool,
    values: np.ndarray,
    best: np.ndarray,
    recalled: np.ndarray,
    keys: np.ndarray,
    span: tuple[int, int],
    outcomes: Outcomes,
    curves: np.ndarray,
) -> None:
    """`outcomes` is flat, with population + 1 for each generation of each run."""
    at = 0
    for run in range(len(keys)):
        for generation in range(span[0], span[1]):
            stream, row = open_stream(keys[run], generation, Purpose.LEARNING, 0), curves[run, generation]
            returning = recalled[run, : recalled.shape[1] if generation == 0 else 0]
            row.mean_steps, row.selected_steps = play_generation(
                table, rules, pool, values[run], best[run], returning, stream, outcomes, at
            )
            row.env_steps, row.evaluations, at = pool.counts[0], pool.counts[1], at + len(pool.members) - 1


@kernel
def follow_paths(paths: np.ndarray, policies: np.ndarray) -> None:
    """Gives each state on a run's path the action of its last visit, which leaves out the path's loops."""
    for run in range(len(paths)):
        move = 0
        while paths[run, move, 1] != END:
            policies[run, paths[run, move, 0]] = paths[run, move, 1]
            move += 1
