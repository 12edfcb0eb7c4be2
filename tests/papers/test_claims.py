import numpy as np
import pytest

from neuroevo.papers.claims import (
    OURS,
    Claim,
    above,
    all_of,
    is_less,
    is_more_in_pairs,
    paired_effect_size,
    rank_correlation,
    spent_until,
    with_variants,
)
from neuroevo.papers.overlap import shared_states
from neuroevo.papers.pit_maze import Comparison, gains, table_1_claim, table_columns
from neuroevo.papers.tally import headline, range_words
from neuroevo.tasks.curves import blank_curves

NOISE = np.tile([-1.0, 1.0], 50)


@pytest.mark.parametrize(("shift", "verdict"), [(1, "holds"), (-1, "fails"), (0.1, "undecided"), (-0.1, "undecided")])
def test_a_verdict_needs_the_whole_interval_on_one_side(shift, verdict):
    assert is_less("", "", "Time", ("ours", NOISE), ("theirs", NOISE + shift)).verdict == verdict


def test_the_evidence_gives_the_means_the_interval_and_the_effect_size():
    evidence = is_less("", "", "Time", ("ours", NOISE + 5), ("theirs", NOISE + 7)).evidence
    assert evidence.startswith("Time: ours 5.00 against theirs 7.00; saving 2.00 ± 0.28, effect size 1.98 (")


def test_many_comparisons_make_a_narrow_result_undecided():
    sides = ("ours", NOISE), ("theirs", NOISE + 0.35)
    assert [is_less("", "", "", *sides, comparisons).verdict for comparisons in (1, 18)] == ["holds", "undecided"]


def test_pairs_cancel_what_they_have_in_common():
    common = 100 * np.arange(100.0)
    assert is_more_in_pairs("", "", "", ("a", common + NOISE + 1), ("b", common)).verdict == "holds"
    assert is_more_in_pairs("", "", "", ("a", common + NOISE - 1), ("b", common)).verdict == "fails"


@pytest.mark.parametrize("true_size", [0.5, 12])
def test_the_interval_of_a_paired_effect_size_covers_the_true_one(true_size):
    sizes = map(paired_effect_size, np.random.default_rng(0).normal(true_size, size=(1000, 20)))
    assert 0.93 < np.mean([size.low < true_size < size.high for size in sizes]) < 0.975


def test_a_correlation_without_variation_is_undecided():
    rising = np.arange(100.0)
    assert [above(rank_correlation(rising, x)) for x in (rising + NOISE, NOISE - rising, 0 * rising)] == [
        "holds",
        "fails",
        "undecided",
    ]


def test_work_counts_the_iteration_that_succeeds_and_keeps_runs_that_never_do():
    curves = blank_curves(2, 3)
    curves["env_steps"], curves["optimal"][0, 1:] = [1, 10, 100], True
    assert spent_until(curves["optimal"], curves["env_steps"]).tolist() == [11, np.inf]


def test_the_papers_cases_share_all_some_and_none_of_their_states():
    cases = [(7, 15, 5, 15), (3, 11, 7, 15), (15, 0, 1, 11)]
    a, b, c = (shared_states({"start": s, "goal": g}, {"start": t, "goal": h}) for s, g, t, h in cases)
    assert 1 == a > b > c == 0


def test_table_1_takes_each_tasks_extremes_before_it_averages():
    lengths = np.array([[[10.0, 30.0], [40.0, 20.0]]] * 2)
    assert table_columns(lengths)[:, 0].tolist() == [15, 35, 25]
    assert [gain.mean for gain in gains(lengths, lengths / 4)] == [75] * 3


def test_at_equal_steps_q_learnings_generations_are_pooled():
    alone, evolved = blank_curves(1, 4)[None], blank_curves(1, 2)[None]
    alone["mean_steps"], alone["env_steps"], evolved["env_steps"] = [1, 3, 5, 9], 10, 30
    comparison = Comparison.of(alone, evolved)
    assert (comparison.alone.ravel().tolist(), comparison.step_ratio) == ([2, 7], 1.5)


def test_a_claim_of_several_parts_is_as_weak_as_its_weakest():
    parts = ["holds", "holds", "undecided", "fails"]
    assert [all_of(parts[:count]) for count in (2, 3, 4)] == ["holds", "undecided", "fails"]


def ranged(name, verdict, **others):
    judged = {
        setting: [Claim(name, "1", other, ""), Claim("another", "1", "holds", "")] for setting, other in others.items()
    }
    return with_variants([Claim(name, "1", verdict, "")], judged)[0]


def test_only_a_setting_that_decides_otherwise_flips_a_verdict():
    claim = ranged("a", "fails", low="fails", middle="undecided", high="holds")
    assert [flip.setting for flip in claim.flips] == ["high"]
    assert range_words(claim) == "Of 3 other choices, it holds with 1 (high), fails with 1, is undecided with 1."


def test_the_headline_counts_the_papers_claims_and_their_flips_in_both_directions():
    claims = [ranged(name, "fails", high="holds") for name in "ab"]
    claims += [ranged("c", "holds", low="fails"), ranged("d", "fails", low="undecided"), Claim("e", OURS, "fails", "")]
    words = headline(claims)
    assert "4 claims, 1 hold, 3 fail and 0 are undecided" in words
    assert "overturns 2 of the failures and 1 of the successes" in words


def lengths(best, middle, worst):
    return np.array([[[best, middle, worst]]]) + np.array([-0.1, 0.1])[:, None, None]


def test_table_1s_evidence_gives_the_mean_behind_its_gain_and_the_range_of_gains():
    sampled, selected = lengths(25, 30, 35), lengths(17, 18, 19)
    ours, *others = (Comparison(lengths(mean, mean, mean), sampled, selected, 1) for mean in (20, 24, 90))
    evidence = table_1_claim(ours, 17, others).evidence
    assert "the mean is 18.0, a gain of 10.0" in evidence
    assert "from 25% to 80%" in evidence


def test_table_1s_explanation_follows_the_run():
    near, far = lengths(28, 35, 65), lengths(3, 4, 5)
    strong = table_1_claim(Comparison(lengths(20, 22, 24), near, near, 1), optimum=18)
    assert strong.verdict == "fails"
    for words in ("EQL's own row nearly", "Q-learning's own row does not", "2.2 steps, shorter than the optimum of 18"):
        assert words in strong.evidence
    weak = table_1_claim(Comparison(lengths(54, 100, 1600), far, far, 1), optimum=3)
    assert weak.verdict == "holds"
    for words in ("EQL's own row does not", "Q-learning's own row nearly", "no shorter than the optimum"):
        assert words in weak.evidence
