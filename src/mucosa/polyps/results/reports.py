"""What is made from a stored result and a reviewer's decisions: tables, reports, `summary.json`."""

from collections.abc import Collection
from pathlib import Path

from mucosa.cohorts.report.section import statistics_section
from mucosa.core.errors import InputError
from mucosa.core.files import write_json
from mucosa.core.output import revision
from mucosa.polyps.report.page import Page, write_report
from mucosa.polyps.results.procedures import Procedures
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.tables import write_findings
from mucosa.polyps.review.reviews import reviews_of


def write_reports(summary: Summary, folder: Path) -> None:
    reviews = reviews_of(summary)
    procedures = Procedures(summary.videos, reviews, summary.index.design)
    if summary.videos:
        write_findings(summary, reviews, folder)
        procedures.write(folder)
    statistics = statistics_section(procedures.statistics, "procedure", "procedures")
    write_report(folder / "report.html", Page(summary, reviews, folder), statistics=statistics)
    write_json(folder / "summary.json", summary.to_json())


def refresh(summary: Summary, changed: Collection[str] | None = None) -> list[InputError]:
    """Bring a finished result's files up to date, after the sources named in `changed` (or any) have changed.

    Returns the tables that the user has edited, which are left alone.
    """
    left_alone: list[InputError] = []
    with revision(summary.folder, left_alone) as folder:
        write_reports(summary, folder)
    return left_alone
