"""The report on a folder of results: a page, two CSV files, figures as PDF, and the table that closes a sweep."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from neuroevo.core.errors import SettingError
from neuroevo.experiments import storage
from neuroevo.reporting.figures import charts, drawing
from neuroevo.reporting.figures.curves import learning_curves
from neuroevo.reporting.pages import life, page, sheets
from neuroevo.reporting.pages.tables import text_table
from neuroevo.reporting.pages.verdicts import answers, key_to_the_ranking, ranking_cells
from neuroevo.reporting.statistics.collection import Failure, collect
from neuroevo.reporting.statistics.comparison import Comparison, Section
from neuroevo.reporting.statistics.differences import differing_keys, shown
from neuroevo.reporting.statistics.intervals import mean_interval
from neuroevo.reporting.statistics.ranking import RANKINGS
from neuroevo.reporting.statistics.samples import AT_THE_END
from neuroevo.reporting.wording import counted, job_title, plus_minus, printable, task_span

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE, SUMMARY, RUNS, FIGURES = "report.html", "summary.csv", "runs.csv", "report-*.pdf"
TITLE = "Results in "
MARKS = {".html": f"<title>{TITLE}".encode(), ".csv": sheets.OPENING, ".pdf": f"/Creator ({drawing.CREATOR})".encode()}
"""What shows that an earlier report wrote a file, so that it may be replaced."""

MAX_PROBLEMS, MAX_OWN_FIGURES = 12, 4  # that get figures
LONGEST_TITLE_IN_A_COLUMN = 12


class Exhibit(NamedTuple):
    name: str
    figure: Figure
    caption: str
    problem: Section | None = None


def write_report(folder: Path, rank_by: str = "area") -> RenderableType:
    """Writes the report on all jobs under `folder` into it, and returns the ranking for the terminal."""
    if rank_by not in RANKINGS:
        raise SettingError(f"rank_by must be one of {', '.join(RANKINGS)}; got {rank_by!r}")
    entries, failures = collect(folder)
    comparison = Comparison(entries, rank_by)
    exhibits = {folder / FIGURES.replace("*", each.name): each for each in _exhibits(folder, comparison)}
    for path in (folder / PAGE, folder / SUMMARY, folder / RUNS, *exhibits):
        if path.exists() and not _is_ours(path):
            raise SettingError(f"{path} was not written by a report, and would be overwritten; move or rename it")
    sheets.write_summary(folder / SUMMARY, comparison)
    sheets.write_runs(folder / RUNS, comparison)
    for path, exhibit in exhibits.items():
        drawing.save_figure(exhibit.figure, path)
    for path in folder.glob(FIGURES):
        if path not in exhibits and _is_ours(path):
            path.unlink()
    _page(folder, comparison, failures, exhibits).save(folder / PAGE)
    return _closing(comparison, failures)


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARKS[path.suffix] in file.read(-1 if path.suffix == ".pdf" else 1000)


def _exhibits(folder: Path, comparison: Comparison) -> Iterator[Exhibit]:
    problems = [problem for problem in comparison.problems if any(row.scores for row in problem.standings)]
    if problems and len(comparison.entries) > 1:
        yield Exhibit("ranking", charts.ranking_chart(comparison), "The ranking, with 95% intervals.")
    for number, problem in enumerate(problems[:MAX_PROBLEMS], 1):
        tasks = next(row.entry.judged_tasks for row in problem.standings if row.scores)
        where = f" ({problem.title})" * bool(problem.title)
        which = task_span(tasks) + ", averaged" * (len(tasks) > 1)
        leaders = f" The first {len(drawing.PALETTE)} jobs are drawn." * (len(problem.standings) > len(drawing.PALETTE))
        caption = f"The score of the learning curve on {which}{where}, with 95% intervals.{leaders}"
        yield Exhibit(f"curves-{number}", charts.curve_chart(comparison, problem), caption, problem)
        if len(tasks) > 1:
            caption = f"Task by task{where}. The intervals of transfer are corrected for all points of the chart."
            yield Exhibit(f"tasks-{number}", charts.task_chart(comparison, problem), caption, problem)
    alone = [
        (job, entry.members[0].folder)
        for job, entry in enumerate(comparison.entries, 1)
        if entry.stages and len(entry.members) == 1 and (len(comparison.entries) == 1 or not entry.finished)
    ]
    for job, name in alone[:MAX_OWN_FIGURES]:
        figure = learning_curves(storage.load_record(folder / name))
        yield Exhibit(f"job-{job}", figure, f"Job {job} in its own units, as far as it has got.")


def _page(folder: Path, comparison: Comparison, failures: list[Failure], exhibits: dict[Path, Exhibit]) -> page.Page:
    """The answer first, then each problem with its own ranking and curves."""

    def show(problem: Section | None) -> None:
        for path, exhibit in exhibits.items():
            if exhibit.problem is problem:
                document.figure(exhibit.figure, f"{exhibit.caption} Also in {path.name}.")

    document = page.Page(TITLE + printable(folder.resolve().name))
    document.note(_census(comparison, failures))
    for answer in answers(comparison) if comparison.entries else ():
        document.answer(answer)
    if failures:
        document.heading("Failed jobs")
        document.table(["folder", "reason"], [(printable(name), reason) for name, reason in failures])
    if not comparison.entries:
        return document
    measures = ["runs", "area", comparison.rank_by, "scratch", "transfer", "effect size", "forgetting"]
    header, tables, _ = ranking_cells(comparison, measures)
    for index, (section, rows) in enumerate(zip(comparison.sections, tables, strict=True)):
        overall = section.standings is comparison.overall
        document.heading(f"All {comparison.problem_noun}" if overall else section.title or "Ranking")
        document.table(header, rows, strong={place for place, row in enumerate(section.standings) if row.rank == 1})
        if index == 0:
            document.note(key_to_the_ranking(comparison))
            show(None)
        for problem in [section] if comparison.contested else comparison.problems:
            show(problem)
    if len(comparison.problems) > MAX_PROBLEMS:
        document.note(f"Only the first {MAX_PROBLEMS} problems are drawn. For others, report on a sub-folder.")
    _list_lives(document, comparison)
    _list_verdicts(document, comparison)
    _list_metrics(document, comparison)
    _list_jobs(document, comparison)
    return document


def _census(comparison: Comparison, failures: list[Failure]) -> str:
    entries = comparison.entries
    titles = {job_title(entry.settings) for entry in entries}
    counts = {
        "finished": sum(len(entry.members) for entry in entries if entry.finished),
        "unfinished": sum(not entry.finished for entry in entries),
        "failed": len(failures),
    }
    census = ", ".join(counted(count, f"{state} jobs") for state, count in counts.items() if count)
    census += f" of {titles.pop()}." if len(titles) == 1 else "."
    return census + " Those that differ only by seed are pooled." * any(len(entry.members) > 1 for entry in entries)


def _list_lives(document: page.Page, comparison: Comparison) -> None:
    lives = {job: entry for job, entry in enumerate(comparison.entries, 1) if entry.members[0].life}
    cells = {job: life.life_rows(life.pooled([each.life for each in entry.members])) for job, entry in lives.items()}
    if labels := [label for label in life.LABELS.values() if any(label in row for row in cells.values())]:
        document.heading("The whole life")
        rows = [[job, printable(lives[job].folders), *(row.get(x, "") for x in labels)] for job, row in cells.items()]
        document.table(["job", "folder", *labels], rows)
        keys = {job: life.key_to_the_life(entry.settings, entry.unit) for job, entry in lives.items()}
        for key in dict.fromkeys(keys.values()):
            jobs = [str(job) for job in keys if keys[job] == key]
            document.note(
                key if len(jobs) == len(keys) else f"In {counted(len(jobs), 'jobs')} ({', '.join(jobs)}): {key}"
            )


def _list_verdicts(document: page.Page, comparison: Comparison) -> None:
    rows = [
        [job, printable(member.folder), *str(member.verdict).splitlines()]
        for job, entry in enumerate(comparison.entries, 1)
        for member in entry.members
        if member.verdict
    ]
    if rows:
        document.heading("Each job's own verdict")
        document.table(["job", "folder", "Does continual learn sooner?", "Does it end higher?"], rows)
        document.note("As in each job's table. These intervals are not corrected for the number of jobs.")


def _list_metrics(document: page.Page, comparison: Comparison) -> None:
    rows = [
        [job, printable(entry.folders), name.removesuffix(AT_THE_END), condition, plus_minus(mean_interval(x.values))]
        for job, entry in enumerate(comparison.entries, 1)
        for condition, stage in entry.finished_stages(len(entry.tasks) - 1).items()
        for name, x in stage.samples.items()
        if name.endswith(AT_THE_END)
    ]
    if rows:
        document.heading("Your metrics, at the end of the last task")
        document.table(["job", "folder", "metric", "condition", "mean of the runs"], rows)


def _list_jobs(document: page.Page, comparison: Comparison) -> None:
    keys = differing_keys(comparison.entries)
    document.heading("Jobs, and the settings that differ")
    rows = [
        [job, printable(entry.folders), " | ".join(str(member.seed) for member in entry.members)]
        + [shown(entry.flat.get(key)) for key in keys]
        for job, entry in enumerate(comparison.entries, 1)
    ]
    document.table(["job", "folder", "seed", *keys], rows)
    document.note(f"{SUMMARY} has a row for each job, task and condition, and {RUNS} one for each of their runs.")


def _closing(comparison: Comparison, failures: list[Failure]) -> RenderableType:
    parts: list[RenderableType] = [Text(_census(comparison, failures), style="bold")]
    if comparison.entries:
        parts += [*_ranking_table(comparison), Text(key_to_the_ranking(comparison), style="dim")]
        parts += [Text(answer, style="bold") for answer in answers(comparison)]
    return Group(*parts, *(Text(f"Failed: {printable(name)}: {reason}", style="red") for name, reason in failures))


def _ranking_table(comparison: Comparison) -> Iterator[RenderableType]:
    """The sections' titles take a column of one table if they are short, and else a line each."""
    third = "scratch" if comparison.rank_by in ("area", "transfer") else comparison.rank_by
    header, sections, names = ranking_cells(comparison, ["area", third, "transfer"])
    titles = [section.title for section in comparison.sections]
    if not any(titles):
        yield text_table(header, *sections, names=names)
    elif max(map(len, titles)) <= LONGEST_TITLE_IN_A_COLUMN:
        titled = (
            [["" if place else title, *row] for place, row in enumerate(rows)]
            for title, rows in zip(titles, sections, strict=True)
        )
        yield text_table(["", *header], *titled, names=names + 1)
    else:
        for title, rows in zip(titles, sections, strict=True):
            yield from (Text(f"\n{title}", style="bold"), text_table(header, rows, names=names))
