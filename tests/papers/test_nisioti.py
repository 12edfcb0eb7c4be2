import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from neuroevo.experiments import storage
from neuroevo.papers.nisioti import cells, report
from neuroevo.papers.nisioti.cells import Cell
from neuroevo.papers.nisioti.measures import against_rerun, loss, rescaled

TINY = cells.Sizes(trials=2, other_trials=2, population=8, generations=2, phases=6, ablated_worlds=("cartpole",))


def test_the_study_writes_its_report_and_plays_no_finished_job_again(command, monkeypatch):
    monkeypatch.setattr(cells, "QUICK", TINY)
    for module in (cells, report):
        monkeypatch.setattr(module, "WORLDS", ("cartpole",))
    monkeypatch.setattr(report.published, "RESCALED", {("cartpole", "offsets"): {"ga": 0.23}})
    study = "reproduce", "study=nisioti", "quick=true", "hydra.run.dir=out"
    assert "This is a short run" in command(*study)
    page, measures = Path("out/report.html").read_text(), json.loads(Path("out/measures.json").read_text())
    assert "second hand" in page and page.count("<figure>") == 3 and len(measures) == 13
    matrix = storage.load_record(Path("out/cartpole-offsets-ga")).matrix()
    lost = [matrix[:, phase, phase % 3] - matrix[:, -1, phase % 3] for phase in range(5)]
    np.testing.assert_allclose(measures["cartpole-offsets-ga"]["forgetting"], np.mean(lost, axis=0), atol=3)
    assert "already holds a report" in command(*study, status=2)
    for name in ("report.html", "measures.json"):
        Path("out", name).unlink()
    assert "seed was 0" in command(*study, "seed=1", status=2)
    monkeypatch.setattr("neuroevo.api.output.play", None)
    command(*study)
    assert Path("out/report.html").read_text() == page


def test_the_comparisons_on_literal_numbers():
    def life(accuracy, forgetting, cumulative):
        values = {"learning_accuracy": accuracy, "forgetting": forgetting, "cumulative_best": cumulative}
        return {name: value + np.array([-1.0, 1.0]) for name, value in values.items()}

    cell = Cell("cartpole", "offsets", "ga")
    lives = {cell._replace(method=method): life(410, 0, 0) for method in cells.METHODS}
    lives |= {cell: life(310, 100, 450), cell._replace(case="unchanging"): life(500, 0, 490)}
    assert (rescaled(lives, cell).mean(), loss(lives, cell).mean) == (0.5, 40)


def test_agreement_is_welchs_test():
    ours = np.array([3.0, 5.0, 4.0, 9.0])
    edge = ours.mean() - against_rerun(ours, 0, 2).margin
    test = scipy.stats.ttest_ind_from_stats(ours.mean(), ours.std(ddof=1), 4, edge, 2, 10, equal_var=False)
    assert test.pvalue == pytest.approx(0.05)
