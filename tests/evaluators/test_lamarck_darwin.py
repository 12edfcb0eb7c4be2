import numpy as np
import pytest
from playing import measured, pairings, played

from neuroevo.experiments.job import Job
from neuroevo.tasks.task import blank_block

# From an independent implementation, over 4,000 runs: the mean and standard deviation of first_optimal,
# learning_time and final_mean on the new task.
REFERENCE = {
    ("lamarck", "A", "scratch"): [(0.0, 0.0), (1.414, 0.5076), (0.4461, 0.0275)],
    ("lamarck", "A", "continual"): [(0.0, 0.0), (0.0, 0.0), (0.4455, 0.0269)],
    ("lamarck", "B", "scratch"): [(0.041, 0.2105), (2.5743, 0.7724), (0.2423, 0.023)],
    ("lamarck", "B", "continual"): [(0.187, 0.4331), (2.2445, 0.8479), (0.2421, 0.0232)],
    ("lamarck", "C", "scratch"): [(0.3685, 0.688), (3.6755, 1.1756), (0.2197, 0.0272)],
    ("lamarck", "C", "continual"): [(0.8015, 1.2095), (3.981, 1.7089), (0.2196, 0.0266)],
    ("darwin", "A", "scratch"): [(0.0, 0.0), (2.0842, 1.0012), (0.4021, 0.0408)],
    ("darwin", "A", "continual"): [(0.0, 0.0), (0.051, 0.2845), (0.4031, 0.0412)],
    ("darwin", "B", "scratch"): [(0.055, 0.3122), (3.9743, 1.8532), (0.2093, 0.0306)],
    ("darwin", "B", "continual"): [(0.5455, 0.8937), (4.125, 2.0486), (0.209, 0.03)],
    ("darwin", "C", "scratch"): [(0.727, 1.8708), (6.6418, 4.3702), (0.202, 0.0307)],
    ("darwin", "C", "continual"): [(2.2315, 3.8537), (9.481, 6.3785), (0.2027, 0.0302)],
}
RUNS = 200


@pytest.mark.parametrize(("method", "case"), pairings(["lamarck", "darwin"], "ABC"))
def test_hybrids_agree_with_an_independent_implementation(method, case):
    record = played(method=method, case=case, runs=RUNS)
    for condition in ("scratch", "continual"):
        found, expected = measured(record, condition), REFERENCE[method, case, condition]
        for name, (mean, sd) in zip(("first_optimal", "learning_time", "final_mean"), expected, strict=True):
            ours = np.nan_to_num(found[name], nan=100)
            error = (max(ours.var(), sd**2) / RUNS + sd**2 / 4000) ** 0.5  # the counts have long tails
            assert ours.mean() == pytest.approx(mean, abs=3.5 * error), (condition, name)


def first_generation(genome=None, **method):
    """The genes that the first population is born with, and its block after one generation."""
    job = Job(method={"name": "lamarck", **method}, genome=genome, case="B", runs=3, generations=1)
    task, keys = job.task(0), np.arange(3, dtype=np.uint64)
    block = blank_block(task, keys, job.method.begin(task, keys, None))
    born = block.state["genomes"].copy()
    job.method.advance(block, range(1))
    return born, block


def test_heritability_is_the_share_of_learning_that_reaches_the_genes():
    (born, none), (_, quarter), (_, whole) = (first_generation("real", heritability=h) for h in (0, 0.25, 1))
    learned = whole.state["genomes"] - born
    assert abs(learned).max() > 0.3
    np.testing.assert_array_equal(none.state["genomes"], born)
    np.testing.assert_allclose(quarter.state["genomes"] - born, learned / 4, atol=1e-6)


def test_the_chromosome_holds_the_table_action_by_action():
    born, block = first_generation("real", life=0)
    table = block.state["values"][0]
    assert any(np.array_equal(table.T.ravel(), genes) for genes in born[0])


def test_env_steps_count_the_life_as_well_as_the_scored_episode():
    scored = first_generation(life=0)[1].curves
    np.testing.assert_allclose(scored["env_steps"], 50 * scored["mean_steps"], rtol=1e-6)
    lived = first_generation(life=5)[1].curves
    assert (lived["env_steps"] - 50 * lived["mean_steps"] >= 50 * 5 * 7).all()


def test_an_evolved_learning_rate_of_zero_learns_nothing():
    job = Job(method={"name": "lamarck", "evolve_rates": True}, case="B", runs=1)
    task, keys = job.task(0), np.zeros(1, np.uint64)
    block = blank_block(task, keys, job.method.begin(task, keys, None))
    genomes = block.state["genomes"]
    genomes[0, :25, -2], genomes[0, 25:, -2] = 0, 255
    born = genomes.copy()
    job.method.advance(block, range(1))
    assert genomes.shape[2] == 50
    assert (genomes != born).any(axis=2)[0].tolist() == [False] * 25 + [True] * 25


def test_darwins_solution_is_the_learned_table_that_earned_the_best_score():
    stage = played(method="darwin", case="C", runs=20, generations=3, threads=1).stages[-1]
    np.testing.assert_allclose(stage.scores[0], stage.curves["best_fitness"].max(axis=1))
