"""What is made from a stored result and a reviewer's decisions: tables, reports, `summary.json`."""

from collections.abc import Collection
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import write_json
from mucosa.core.output import revision
from mucosa.polyps.report.page import Page, write_procedure_report, write_report
from mucosa.polyps.results.schema import report_file
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.tables import REVIEWED_FILE, write_findings, write_reviewed
from mucosa.polyps.review.reviews import reviews_of


def write_reports(summary: Summary, folder: Path, changed: Collection[str] | None = None) -> None:
    """Of the procedures' own pages, only those of the sources in `changed`, if that is given."""
    page = Page(summary, reviews_of(summary), folder)
    if summary.videos:
        write_findings(summary, page.reviews, folder)
        page.procedures.write(folder)
    if page.reviews or (summary.folder / REVIEWED_FILE).exists():  # The last decision may have been undone.
        write_reviewed(summary, page.reviews, folder)
    for video in summary.videos:
        if changed is None or video.source in changed or not summary.file(report_file(video.stem)).exists():
            write_procedure_report(folder / report_file(video.stem), page, video)
    write_report(folder / "report.html", page)
    write_json(folder / "summary.json", summary.to_json())


def refresh(summary: Summary, changed: Collection[str] | None = None) -> list[InputError]:
    """Bring a finished result's files up to date, after the sources named in `changed` (or any) have changed.

    Returns the tables that the user has edited, which are left alone.
    """
    left_alone: list[InputError] = []
    with revision(summary.folder, left_alone) as folder:
        write_reports(summary, folder, changed)
    return left_alone
