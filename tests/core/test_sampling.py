import numpy as np
import pytest
from scipy import stats

from neuroevo.core.alias import alias_tables
from neuroevo.core.streams import below, normal, run_keys, uniform


def test_keys_differ_by_seed_run_and_label_and_not_by_the_number_of_runs():
    keys = [run_keys(seed, 50, task, condition) for seed in (0, 1) for task in (0, 1) for condition in (0, 1)]
    assert len(np.unique(keys)) == 400
    assert (run_keys(0, 3, 0, 0) == keys[0][:3]).all()


def test_draws_follow_their_distributions():
    stream = run_keys(0, 1)
    assert stats.kstest([uniform(stream) for _ in range(5000)], "uniform").pvalue > 0.001
    assert stats.kstest([normal(stream) for _ in range(5000)], "norm").pvalue > 0.001
    assert stats.chisquare(np.bincount([below(stream, 7) for _ in range(5000)], minlength=7)).pvalue > 0.001


@pytest.mark.parametrize("outcomes", [1, 2, 7, 300])
def test_an_alias_table_gives_each_outcome_exactly_its_share(outcomes):
    generator = np.random.default_rng(outcomes)
    weights = generator.random((30, outcomes)) ** 4 * (generator.random((30, outcomes)) < 0.6)
    weights[:, 0] += 0.01
    for row, table in zip(weights, alias_tables(weights), strict=True):
        kept = table[:, 0] / 2**32
        shares = (kept + np.bincount(table[:, 1], 1 - kept, outcomes)) / outcomes
        np.testing.assert_allclose(shares, row / row.sum(), atol=1e-8)
        assert not shares[row == 0].any()
