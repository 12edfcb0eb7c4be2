import numpy as np
import pytest
from playing import measured, played
from rich.console import Console

from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.figures.curves import learning_curves, save_learning_curves
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.pages.tables import closing_table, summary_rows


def printed(record, width=80):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(closing_table(record))
    return capture.get()


def said(record):
    return " ".join(printed(record).split())


@pytest.fixture(scope="module")
def evolved():
    return played(case="A", runs=40, generations=25, threads=1)


def test_the_table_answers_with_the_optimum_beside_it(evolved):
    assert "Continual is faster than scratch: learning time" in said(evolved)
    assert "best: steps 3 3 0 3" in said(evolved)
    assert "evaluations to solve" not in said(evolved)


def test_the_table_says_so_when_an_earlier_task_hurts():
    text = said(played(method="q_learning", case="C", runs=30, threads=1))
    assert "Continual is slower than scratch: environment steps" in text
    assert "learning time" not in text


def test_two_runs_get_no_verdict():
    assert "It takes more runs" in said(played(case="A", runs=2, generations=5, threads=1))


def test_a_hundred_tasks_fit_one_screen_and_one_figure():
    record = played(method="q_learning", case={"count": 100}, runs=3, episodes=5, threads=1)
    assert len(printed(record).splitlines()) <= 24
    assert "Mean of tasks 2 to 100" in said(record) and "of 99, corrected" in said(record)
    assert len(learning_curves(record).axes[0].lines) == 3


def test_no_row_of_the_table_wraps_at_80_columns(evolved):
    assert printed(evolved).splitlines()[:11] == printed(evolved, 200).splitlines()[:11]


def test_names_are_neither_markup_nor_formulas(tmp_path):
    record = played(method="q_learning", runs=2, episodes=3, threads=1)
    record.settings["world"]["id"] = r"[/red]$\oops$"
    assert r"[/red]$\oops$" in said(record)
    save_learning_curves(record, tmp_path / "curves.png")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_summary_rows_hold_the_means_of_the_measures(evolved):
    rows = summary_rows(evolved)
    assert [(row["task"], row["condition"]) for row in rows] == [(1, "scratch"), (2, "scratch"), (2, "continual")]
    assert rows[2]["final_mean"] == pytest.approx(measured(evolved, "continual")["final_mean"].mean())
    assert rows[2]["final_mean_low"] < rows[2]["final_mean"] < rows[2]["final_mean_high"]
    first = evolved.stages[0]
    assert rows[0]["forgetting"] == pytest.approx((first.scores[0] - first.retained[0]).mean())


def test_the_figure_overlays_the_conditions_on_the_axis_of_the_whole_life(evolved):
    lines = {line.get_label(): line for line in learning_curves(evolved).axes[0].lines}
    assert lines["continual"].get_xdata().tolist() == lines["scratch"].get_xdata().tolist() == list(range(25, 50))
    assert lines["continual"].get_ydata() == pytest.approx(evolved.stages[2].curves["mean_fitness"].mean(axis=0))
    assert lines["optimum"].get_ydata() == pytest.approx([0.8**3] * 2)


def test_a_long_curve_is_drawn_with_few_points_and_its_start_intact():
    iterations, estimate = drawing.curve(np.tile(np.arange(100_000.0), (2, 1)))
    assert len(iterations) <= drawing.MAX_POINTS and iterations[:3].tolist() == [0, 1, 2]
    assert estimate.mean == pytest.approx(iterations)


@pytest.mark.parametrize("method", ["q_learning", "value_iteration"])
def test_a_job_can_be_shown_at_any_moment(method):
    job = Job(method=method, runs=3, episodes=2, generations=2, threads=1)
    progress = new_progress(job)
    assert "Nothing has been played" in said(progress.record)
    for _ in play(job, progress):
        assert "unfinished" in said(progress.record)
        assert any(line.get_label() == "scratch" for line in learning_curves(progress.record).axes[0].lines)


def test_the_page_keeps_all_text_as_text(evolved):
    page, text = Page("<b>x</b>"), '"><b>x</b>'
    for add in (page.heading, page.paragraph, page.answer, page.note):
        add(text)
    page.table([text], [[text]])
    page.figure(drawing.panels(1, 1)[0], text)
    assert "<b>" not in page.html() and page.html().count("&lt;b&gt;x&lt;/b&gt;") == 10
