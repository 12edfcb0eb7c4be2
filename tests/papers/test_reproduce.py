import dataclasses
import json

import numpy as np

from neuroevo.papers.reproduce import write_report
from neuroevo.papers.study import Lab, Sizes

TINY = Sizes(
    runs=6,
    generations=8,
    pairs=4,
    pair_generations=3,
    sequences=2,
    runs_each=2,
    maze_runs=2,
    maze_tasks=2,
    maze_generations=4,
)


def test_the_report_has_every_table_figure_and_claim(tmp_path):
    claims = write_report(tmp_path / "new", Lab(TINY, threads=1), announce=lambda line: None)
    page = (tmp_path / "new/report.html").read_text()
    assert json.loads((tmp_path / "new/claims.json").read_text()) == [dataclasses.asdict(claim) for claim in claims]
    for figure in ("2.11", "3.1", "3.2", "3.3", "4.3", "4.5", "4.7", "5.2", "5.3"):
        assert f"<figcaption>Figure {figure}. " in page
    for text in ("Table 2.1", "16 of 16 agree", "There are 32 optimal policies", "Table 1", "449.11", "a short run"):
        assert text in page
    verdicts = {claim.claim: claim.verdict for claim in claims}
    assert len(verdicts) == len(claims) == 45
    assert verdicts["Value iteration needs less work than the GA, counted in transitions"] == "holds"
    assert verdicts["Lamarck beats learning alone, counted in environment steps"] == "fails"


def test_the_continual_life_alone_equals_the_protocols():
    lab, settings = Lab(TINY, threads=2), {"method": "eql", "case": {"count": 3}, "generations": 5}
    whole = [
        stage.curves for stage in lab.played(**settings).stages if stage.task == 0 or stage.condition == "continual"
    ]
    alone = lab.lived(lab.job(**settings))
    for field in ("env_steps", "mean_steps", "selected_steps", "optimal"):
        np.testing.assert_array_equal(alone[field], np.stack(whole, axis=1)[field])
