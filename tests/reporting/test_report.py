import csv
import subprocess
import sys

import numpy as np
import pytest
from playing import measured, played
from rich.console import Console

from neuroevo import evolve
from neuroevo.core.errors import SettingError
from neuroevo.experiments import storage
from neuroevo.experiments.job import Job
from neuroevo.experiments.protocol import new_progress, play
from neuroevo.reporting.pages.report import write_report
from neuroevo.reporting.pages.verdicts import answers
from neuroevo.reporting.statistics.collection import collect
from neuroevo.reporting.statistics.comparison import Comparison
from neuroevo.reporting.statistics.ranking import RANKINGS
from neuroevo.reporting.statistics.scale import Scale

LEARNER = {"method": "q_learning", "case": "A", "episodes": 10}


def store(folder, record=None, **settings):
    record = record or played(**{"runs": 8, "threads": 1} | settings)
    folder.mkdir(parents=True)
    storage.save_settings(folder, record.settings)
    storage.save_results(folder, record, {})
    return record


def compared(folder, rank_by="area"):
    return Comparison(collect(folder)[0], rank_by)


def reported(folder):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(write_report(folder))
    return capture.get()


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    for case in "AB":
        for rate in (0.5, 0.01, 0.05):
            store(folder / case / str(rate), method={"name": "ga", "mutation": rate}, case=case, generations=30)
    return folder


def test_a_mutation_rate_of_a_half_ranks_last_in_each_case_and_over_all(sweep):
    comparison = compared(sweep)
    assert [section.title for section in comparison.sections] == ["all", "case=A", "case=B"]
    for section in comparison.sections:
        assert (section.standings[-1].name, section.standings[-1].rank) == ("mutation=0.5", 3)
    assert answers(comparison)[0].startswith("Highest area over all 2 cases: mutation=0.01")


@pytest.mark.parametrize("measure", RANKINGS)
def test_rank_by_orders_the_jobs(sweep, measure):
    means = [row.estimate(measure).mean for row in compared(sweep, measure).sections[-1].standings]
    assert np.isfinite(means).all() and means == sorted(means, reverse=True)


def test_the_files_agree_with_the_records_and_show_only_what_differs(sweep):
    text = reported(sweep)
    summary, runs = rows(sweep / "summary.csv"), rows(sweep / "runs.csv")
    assert (len(summary), len(runs)) == (6 * 3, 6 * 3 * 8)
    assert list(summary[0])[3:6] == ["case", "method.mutation", "task"]
    record = storage.load_record(sweep / "B/0.05")
    row, *its_runs = (row for row in summary + runs if (row["folder"], row["condition"]) == ("B/0.05", "continual"))
    assert [float(run["final_mean"]) for run in its_runs] == measured(record, "continual")["final_mean"].tolist()
    scratch, continual = (stage.curves["mean_fitness"].mean() / 0.8**5 for stage in record.stages[1:])
    assert (float(row["area"]), float(row["transfer"])) == pytest.approx((continual, continual - scratch), abs=1e-5)
    assert row["comparisons"] == "9" and "corrected for 9 comparisons" in " ".join(text.split())
    assert all(path.read_bytes().startswith(b"%PDF") for path in sweep.glob("*.pdf"))
    assert (sweep / "report.html").read_text().count("data:image/svg") == len(list(sweep.glob("*.pdf"))) == 3


def test_seeds_are_pooled_but_the_same_seed_never_counts_twice(tmp_path):
    for name, seed in (("a", 0), ("b", 1), ("again", 0)):
        store(tmp_path / name, **LEARNER, seed=seed)
    assert sorted(row.entry.runs for row in compared(tmp_path).sections[0].standings) == [8, 16]


def test_a_longer_job_gains_nothing_from_its_length(tmp_path):
    for episodes in (10, 50):
        store(tmp_path / str(episodes), **LEARNER | {"episodes": episodes, "case": [{}]})
    assert [row.rank for row in compared(tmp_path).sections[0].standings] == [1, 1]


def test_units_do_not_matter_across_methods_since_steps_are_compared(tmp_path):
    store(tmp_path / "episodes", method="q_learning", case=[{}], episodes=200, runs=200)
    batched = {"name": "q_learning", "episodes_per_generation": 2}
    store(tmp_path / "batches", method=batched, case=[{}], generations=100, runs=200)
    comparison = compared(tmp_path)
    first, second = comparison.sections[0].standings
    assert comparison.by_steps(first.entry)
    assert first.estimate("area").mean == pytest.approx(second.estimate("area").mean, abs=0.01)


def test_by_steps_a_result_counts_once_it_is_paid_for_and_holds_to_the_end():
    scale = Scale(floor=0, top=1, horizon=100, by_steps=True)
    scores, steps = np.array([[0.5, 1.0], [0.5, 1.0]]), np.array([[10, 30], [60, 60]])
    assert scale.area(scores, steps) == pytest.approx([(30 * 0.5 + 60) / 100, 40 * 0.5 / 100])
    assert scale.along(scores, steps, np.array([9, 10, 40, 100])).tolist() == [[0, 0.5, 1, 1], [0, 0, 0, 0.5]]


def test_unfinished_jobs_are_shown_unranked_and_failed_ones_listed(tmp_path):
    record = store(tmp_path / "done", **LEARNER)
    store(tmp_path / "cut", record)
    (tmp_path / "cut" / storage.CURVES).write_bytes((tmp_path / "cut" / storage.CURVES).read_bytes()[:500])
    job = Job(**LEARNER, runs=8, seed=1)
    progress = new_progress(job)
    next(play(job, progress))
    for name in ("going", "empty", "crashed"):
        (tmp_path / name).mkdir()
        storage.save_settings(tmp_path / name, job.settings)
    storage.save_checkpoint(tmp_path / "going", progress)
    (tmp_path / "crashed" / storage.FAILURE).write_text("the [/red] world broke\nTraceback")
    text, page = reported(tmp_path), (tmp_path / "report.html").read_text()
    for words in ("1 finished job, 1 unfinished job, 3 failed jobs", "the [/red] world broke", "curves.npz is cut off"):
        assert words in text and words in page
    going = [row for row in rows(tmp_path / "summary.csv") if row["folder"] == "going"]
    assert [(row["status"], row["rank"], row["iterations"]) for row in going] == [("unfinished", "", "1")]


def test_a_folder_of_failures_alone_still_gets_a_report(tmp_path):
    (tmp_path / storage.FAILURE).write_text("no luck")
    assert "no luck" in reported(tmp_path) and "no luck" in reported(tmp_path)


def test_names_stay_text_in_the_page_the_sheets_and_the_figures(tmp_path):
    record = played(**LEARNER | {"case": {"count": 3}}, runs=3)
    for folder, name in (("<b>x</b>", "=1+1"), ("=1+1", r"<b>x</b> $\oops$")):
        record.settings["world"]["path"] = name
        store(tmp_path / folder, record)
    reported(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;x&lt;/b&gt;" in page
    for sheet in ("summary.csv", "runs.csv"):
        names = {(row["folder"], row["world.path"]) for row in rows(tmp_path / sheet)}
        assert names == {("<b>x</b>", "'=1+1"), ("'=1+1", r"<b>x</b> $\oops$")}


@pytest.mark.parametrize("name", ["report.html", "runs.csv", "report-curves-1.pdf"])
def test_a_users_own_file_is_never_overwritten(tmp_path, name):
    store(tmp_path / "job", **LEARNER)
    (tmp_path / name).write_text("mine")
    with pytest.raises(SettingError, match="would be overwritten"):
        write_report(tmp_path)
    assert (tmp_path / name).read_text() == "mine" and not (tmp_path / "summary.csv").exists()


def test_a_folder_without_jobs_is_refused(tmp_path):
    with pytest.raises(SettingError, match="holds no job"):
        write_report(tmp_path)


def test_a_second_report_replaces_the_first_and_imports_nothing_that_the_folder_names(tmp_path):
    record = played(**LEARNER, runs=3)
    record.settings["method"]["_target_"] = "planted.Method"
    store(tmp_path / "job", record)
    (tmp_path / "planted.py").write_text("")
    (tmp_path / "report-notes.pdf").write_text("mine")
    write_report(tmp_path)
    (tmp_path / "report-job-1.pdf").rename(tmp_path / "report-stale.pdf")
    code = (
        "import sys, pathlib; from neuroevo.reporting.pages.report import write_report;"
        "write_report(pathlib.Path('.'));"
        "print([name for name in ('planted', 'torch', 'scipy.stats', 'matplotlib.pyplot') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[]\n"
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"report-notes", "report-curves-1", "report-job-1"}


def test_jobs_without_an_optimum_or_a_rival_are_not_ranked_against_each_other(tmp_path):
    for name, stay in (("a", 0.1), ("b", 0.8)):
        store(tmp_path / name, method="q_learning", world="pit_maze", case=[{"stay": stay}], generations=1, runs=3)
    assert [row.rank for row in compared(tmp_path).sections[0].standings] == [None, None]


def test_a_job_that_starts_from_another_is_compared_on_its_first_task(tmp_path):
    evolve(method="q_learning", case=[{"start": 7, "goal": 15}], runs=8).save(tmp_path / "earlier")
    record = store(
        tmp_path / "later", **LEARNER | {"case": [{"start": 5, "goal": 15}]}, start_from=tmp_path / "earlier"
    )
    scratch, continual = (stage.curves["mean_fitness"].mean() / 0.8**3 for stage in record.stages)
    gain = compared(tmp_path / "later").sections[0].standings[0].gain
    assert gain.difference.mean == pytest.approx(continual - scratch, abs=1e-5)
