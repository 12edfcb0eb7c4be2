import numpy as np
import pytest
import torch
from scipy import stats

from neuroevo import SettingError
from neuroevo.core.streams import run_keys
from neuroevo.genomes.codecs import Categorical, Quantised, Real
from neuroevo.optimisers.ga import GA
from neuroevo.optimisers.interface import Generation, Space
from neuroevo.optimisers.operators.crossover import recombine
from neuroevo.optimisers.operators.mutation import Mutation
from neuroevo.optimisers.operators.selection import ranking

RUNS = 4000
KEYS = run_keys(0, RUNS)
FITNESS = np.array([3, 9, 1, 7, 5], np.float32)
RANK = np.array([2, 5, 1, 4, 3])  # the paper's i, from 1 for the worst to N for the best
N = 5


def second(codec, keys=KEYS):
    return Generation(Space(codec, 1), keys, 1)


def children_of(genomes, fitness, generation, **settings):
    return GA(**settings).settled(generation.space).ask({"genomes": genomes, "fitness": fitness}, generation)


def bred(fitness=FITNESS, **settings):
    """The index of each child's parent, when children are plain copies."""
    genomes = np.tile(np.arange(len(fitness), dtype=np.uint8)[:, None], (RUNS, 1, 1))
    settings |= {"population": len(fitness), "mutation": 0, "crossover": 0}
    return children_of(genomes, np.tile(fitness, (RUNS, 1)), second(Quantised()), **settings)[..., 0]


def assert_frequencies(values, chances):
    counts = np.bincount(values.ravel(), minlength=len(chances))
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], values.size * chances[chances > 0]).pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "chances"),
    [
        ({"selection": "proportional"}, FITNESS.astype(float) / 25),
        ({"selection": "truncation", "parents": 0.4}, (RANK > 3) / 2),
        ({"selection": "comma", "parents": 0.6}, (RANK > 2) / 3),
        ({"selection": "tournament", "tournament_size": 3}, (RANK**3 - (RANK - 1) ** 3) / N**3),
        ({"selection": "linear_ranking", "best_share": 1.6}, (0.4 + (1.6 - 0.4) * (RANK - 1) / (N - 1)) / N),
        ({"selection": "exponential_ranking", "ranking_bias": 0.5}, (0.5 - 1) * 0.5 ** (N - RANK) / (0.5**N - 1)),
    ],
)
def test_selection_frequencies_match_the_equation(settings, chances):
    assert_frequencies(bred(elites=0, **settings), chances)


def test_plus_selection_keeps_every_parent_and_comma_none():
    assert (bred(selection="plus", parents=0.4)[:, :2] == [1, 3]).all()
    assert (bred(selection="comma", parents=0.4)[:, 0] == 3).any()


def test_ties_fall_at_random_and_nan_ranks_below_everything():
    fitness = np.tile(np.array([np.nan, 0.0, -np.inf, -0.0, -np.nan, 0.0, -1, np.inf], np.float32), (RUNS, 1))
    order = ranking(fitness, second(Real()))
    assert (order[:, [0, 4, 5]] == [7, 6, 2]).all()
    assert_frequencies(order[:, 1], np.array([0, 1, 0, 1, 0, 1, 0, 0]) / 3)


@pytest.mark.parametrize("selection", ["truncation", "proportional", "tournament", "linear_ranking"])
def test_a_genome_whose_fitness_is_nan_is_never_the_elite(selection):
    children = bred(np.array([np.nan, 0, np.nan, np.nan, np.nan], np.float32), selection=selection)
    assert (children[:, 0] == 1).all()


def test_proportional_selection_refuses_a_negative_fitness():
    with pytest.raises(SettingError, match="at least 0"):
        bred(-FITNESS, selection="proportional")


def crossed_bits(codec, kind, rate=1.0):
    genomes = np.tile(np.array([[0] * 3, [codec.values - 1] * 3], codec.dtype), (RUNS, 1, 1))
    parents = np.tile(np.array([0, 1], np.uint32), (RUNS, 1, 1))
    return codec.to_bits(recombine(genomes, parents, kind, rate, second(codec)))[:, 0]


@pytest.mark.parametrize("bits", [1, 3, 8, 11, 16])
def test_one_point_crossover_cuts_evenly_between_any_two_bits(bits):
    children = crossed_bits(Quantised(bits), "one_point")
    assert (np.diff(children.astype(int), axis=1) >= 0).all()
    assert_frequencies((~children).sum(axis=1), np.r_[0, np.full(3 * bits - 1, 1 / (3 * bits - 1)), 0])


def test_two_point_crossover_takes_the_part_between_any_two_cuts():
    children = crossed_bits(Quantised(3), "two_point")
    assert (np.diff(children, axis=1).sum(axis=1) == 2).all()
    counts = np.unique(children, axis=0, return_counts=True)[1]
    assert len(counts) == 8 * 7 / 2
    assert stats.chisquare(counts).pvalue > 0.001


def test_crossover_happens_at_its_rate():
    assert stats.binomtest(int(crossed_bits(Quantised(), "one_point", 0.2).any(axis=1).sum()), RUNS, 0.2).pvalue > 0.001


def mutated(codec, kind, rate, genes=6):
    genomes = np.zeros((RUNS, 3, genes), codec.dtype)
    Mutation(kind, rate, 0.3).apply(genomes, second(codec), spared=1)
    assert not genomes[:, 0].any()
    return genomes[:, 1:].reshape(-1, genes)


@pytest.mark.parametrize(("bits", "rate"), [(8, 0.05), (5, 0.5), (16, 0.9), (8, 0.002)])
def test_each_bit_flips_independently_at_the_rate(bits, rate):
    flips = Quantised(bits).to_bits(mutated(Quantised(bits), "bit_flip", rate, genes=60))
    assert stats.binomtest(int(flips.sum()), flips.size, rate).pvalue > 0.001
    assert stats.chisquare(flips.sum(axis=0)).pvalue > 0.001
    assert flips.sum(axis=1).var() == pytest.approx(flips.shape[1] * rate * (1 - rate), rel=0.1)


def test_rates_of_zero_and_one_flip_no_bit_and_every_bit():
    assert not mutated(Quantised(3), "bit_flip", 0.0).any()
    assert (mutated(Quantised(3), "bit_flip", 1.0) == 7).all()


def test_per_gene_mutation_gives_any_other_value():
    assert_frequencies(mutated(Categorical(3), "per_gene", 0.3), np.array([0.7, 0.15, 0.15]))


def test_gaussian_mutation_adds_normal_noise_at_the_rate():
    genes = mutated(Real(), "gaussian", 0.25)
    assert stats.binomtest(np.count_nonzero(genes), genes.size, 0.25).pvalue > 0.001
    assert stats.kstest(genes[genes != 0] / 0.3, "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "codec", "reason"),
    [
        ({"mutation_kind": "gaussian"}, Quantised(), "genome=real"),
        ({"mutation_kind": "bit_flip"}, Real(), "genome=bits"),
        ({"mutation_kind": "bit_flip"}, Categorical(3), "actions"),
        ({"selection": "comma", "elites": 2}, Real(), "fixes the elites"),
        ({"elites": 100}, Real(), "kept unchanged"),
    ],
)
def test_a_pairing_that_makes_no_sense_is_refused_with_the_reason(settings, codec, reason):
    with pytest.raises(SettingError, match=reason):
        GA(**settings).settled(Space(codec, 1))


def test_own_operators_are_torch_functions_that_repeat_and_leave_the_global_generator_alone():
    operators = dict(  # noqa: C408
        population=4,
        crossover=1.0,
        selection=lambda fitness, count: fitness.argsort()[:2].repeat(count // 2),
        crossover_kind=lambda first, second: (first + second) / 2,
        mutation_kind=lambda weights: weights + torch.rand(weights.shape) / 10,
    )
    genomes, before = np.tile(np.float32([[0], [10], [20], [30]]), (2, 1, 1)), torch.get_rng_state()
    children, again = (
        children_of(genomes, genomes[..., 0].copy(), second(Real(), KEYS[:2]), **operators) for _ in range(2)
    )
    assert (children.round()[..., 0] == [30, 5, 5, 5]).all()
    assert (children == again).all()
    assert (children[0, 1:] != children[1, 1:]).all()
    assert torch.equal(before, torch.get_rng_state())


def test_an_own_operator_that_holds_a_generator_gives_a_run_the_same_whatever_its_neighbours():
    generator = np.random.default_rng()

    def jitter(weights):
        return weights + generator.normal() + np.random.rand()  # noqa: NPY002

    def children(keys):
        genomes = np.zeros((len(keys), 4, 1), np.float32)
        return children_of(genomes, genomes[..., 0].copy(), second(Real(), keys), population=4, mutation_kind=jitter)

    both = children(KEYS[:2])
    assert (both[1] == children(KEYS[1:2])[0]).all()
    assert (both[0, 1:] != both[1, 1:]).all()
