import contextlib
import io
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from neuroevo.cli import reproduce as command
from neuroevo.papers import reproduce
from neuroevo.papers.study import Lab, Sizes

TINY = Sizes(
    runs=12,
    generations=8,
    pairs=4,
    pair_generations=3,
    sequences=2,
    runs_each=2,
    maze_runs=2,
    maze_tasks=2,
    maze_generations=12,
    grid_length=1,
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers") / "new"
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as terminal:
        patch.setattr(reproduce, "QUICK", TINY)
        patch.setenv("COLUMNS", "200")
        assert command.run(["quick=true", "threads=1", f"hydra.run.dir={folder}"]) == 0
    claims = json.loads((folder / "claims.json").read_text())
    return SimpleNamespace(
        claims=claims,
        counted=[claim for claim in claims if not claim.get("ours")],
        page=(folder / "report.html").read_text().replace("&#x27;", "'"),
        terminal=terminal.getvalue(),
    )


def about(claims, words):
    (claim,) = (claim for claim in claims if words in claim["claim"])
    return claim


def test_the_report_has_every_table_figure_and_claim(report):
    for figure in ("2.11", "3.1", "3.2", "3.3", "4.3", "4.5", "4.7", "5.2", "5.3"):
        assert f"<figcaption>Figure {figure}. " in report.page
    for text in ("Table 2.1", "16 of 16 agree", "There are 32 optimal policies", "Table 1", "449.11", "a short run"):
        assert text in report.page
    assert len({claim["claim"] for claim in report.claims}) == len(report.claims)
    for claim in report.claims:
        assert claim["claim"] in report.page
        assert claim["claim"] in report.terminal
    assert about(report.claims, "than the GA, counted in transitions")["verdict"] == "holds"
    assert about(report.claims, "Lamarck beats learning alone, counted in environment steps")["verdict"] == "fails"


def test_only_what_a_paper_says_is_counted(report):
    for claim in report.counted:
        assert not re.search("environment steps|transitions|random tasks", claim["claim"])
        assert re.match(r"(Kassahun & Sommer|Beigi et al\.), .*\d", claim["source"])
    holds, fails = (sum(claim["verdict"] == verdict for claim in report.counted) for verdict in ("holds", "fails"))
    for text in (report.page, report.terminal):
        assert f"37 claims, {holds} hold, {fails} fail" in text


def test_our_own_comparisons_are_shown_apart_as_ours(report):
    ours = [claim for claim in report.claims if "environment steps" in claim["claim"]]
    assert {claim["source"] for claim in ours} == {"our own comparison"}
    for text in (report.page, report.terminal):
        for claim in ours:
            before = text[: text.index(claim["claim"])]
            assert before.rindex("Our own comparisons") > before.rfind("Verdicts on the paper's claims")


def test_table_1_is_one_claim_whose_evidence_blames_the_baseline(report):
    (claim,) = (claim for claim in report.counted if claim["source"].startswith("Beigi"))
    assert claim["verdict"] == "fails"
    assert "Q-learning's own row does not reproduce" in claim["evidence"]
    assert report.terminal.count("shorter than the optimum") == 1


def test_monte_carlo_works_until_its_action_values_are_optimal(report):
    claim = about(report.counted, "than Monte Carlo, counted in the paper's units")
    assert claim["verdict"] == "holds"
    assert "within 0.1 of the exact ones" in report.page
    assert "action values within 0.01" in {variant["setting"] for variant in claim["variants"]}


def test_every_claim_has_a_range_whatever_its_verdict(report):
    for claim in report.counted:
        assert len(claim.get("variants", [])) >= 2
        assert any(variant["evidence"] != claim["evidence"] for variant in claim["variants"]), claim["claim"]


def test_a_failure_is_printed_with_its_source_and_a_verdict_that_flips_with_its_settings(report):
    for claim in report.counted:
        if claim["verdict"] == "fails":
            assert f"{claim['claim']} ({claim['source']})" in report.terminal
        for variant in claim["variants"]:
            if variant["verdict"] not in (claim["verdict"], "undecided"):
                assert re.search(f"{re.escape(claim['claim'])}.*{re.escape(variant['setting'])}", report.terminal)


@pytest.mark.parametrize("method", ["q_learning", "eql"])
def test_table_1s_paths_owe_nothing_to_the_distance_hint(method):
    lab, settings = Lab(TINY, threads=1), {"method": method, "case": {"count": 2}, "generations": 4, "runs": 2}
    maze = {"name": "pit_maze", "step_limit": 100}  # so that some paths are cut off
    plain, hinted = (lab.lived(**settings, world=maze | hint) for hint in ({}, {"near_misses": True}))
    assert (plain["mean_fitness"] != hinted["mean_fitness"]).any()
    np.testing.assert_array_equal(plain["mean_steps"], hinted["mean_steps"])


def test_the_state_is_watched_in_the_very_runs_that_the_protocol_plays():
    lab, settings = Lab(TINY, threads=2), {"method": "monte_carlo", "case": [{"goal": 15}], "episodes": 9, "runs": 5}
    (stage,) = lab.played(**settings).stages
    curves, measured = lab.watched(lab.job(**settings), lambda state: state["values"][:, 1, 2])
    np.testing.assert_array_equal(curves["env_steps"], stage.curves["env_steps"])
    np.testing.assert_array_equal(measured[:, -1], stage.solutions[:, 1, 2])


def test_the_continual_life_alone_equals_the_protocols():
    lab, settings = Lab(TINY, threads=2), {"method": "eql", "case": {"count": 3}, "generations": 5}
    whole = [
        stage.curves for stage in lab.played(**settings).stages if stage.task == 0 or stage.condition == "continual"
    ]
    alone = lab.lived(**settings)
    for field in ("env_steps", "mean_steps", "selected_steps", "optimal"):
        np.testing.assert_array_equal(alone[field], np.stack(whole, axis=1)[field])
