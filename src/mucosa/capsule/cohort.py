"""Several scored studies, as one table."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mucosa.capsule.summary import StudySummary
from mucosa.cohorts.design import Design
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.statistics.summary import Statistics, listed
from mucosa.core.errors import InputError

THIRDS = ("first_third", "middle_third", "last_third")
COLUMNS = (
    "study", "score", "band", "frames", "scope", "first", "last", "dark", "floats", "lit_score",
    "paper_score", "distinct_score", "distinct_views", "still_share", *THIRDS, "skipped_files", "warning",
    "error",
)  # fmt: skip
MEASURES = (
    Measure("score", "Visualization scale", "share"),
    Measure("distinct_score", "Visualization scale over distinct views", "share"),
    Measure("is_high", "Studies in the high band", "rate"),
    *(Measure(third, third.replace("_", " ").capitalize(), "share") for third in THIRDS),
    Measure("floats", "Floats and bubbles", "share", is_reported=False),
    Measure("dark", "Dark", "share", is_reported=False),
    Measure("lit_score", "Clean share of the lit area", "share", is_reported=False),
    Measure("paper_score", "Ju et al.'s figure", "share", is_reported=False),
)


@dataclass(frozen=True)
class Cohort:
    studies: list[StudySummary]
    """What each study's `study.json` holds, in the order given."""
    failed: list[InputError]
    """The studies that have no score, by name."""
    output: Path | None = None
    design: Design = field(default_factory=Design, repr=False)

    @cached_property
    def statistics(self) -> Statistics:
        figures = {study.name: _row(study) | {"is_high": study.band == "high"} for study in self.studies}
        doubts = {
            "Counted despite a warning:": [study.name for study in self.studies if study.warnings],
            "Counted, though read only in part:": [study.name for study in self.studies if study.skipped],
        }
        notes = [listed(lead, names) for lead, names in doubts.items() if names]
        if len({study.scope for study in self.studies}) > 1:
            notes.append("Some studies are scored whole, and others over the small bowel.")
        return Statistics.of(self.design, MEASURES, figures, notes if self.design.has_statistics else [])

    @property
    def skipped(self) -> list[InputError]:
        """The failed studies, and the files that were left out of the others."""
        return self.failed + [
            InputError(f"{study.name}/{problem['source']}", problem["reason"])
            for study in self.studies
            for problem in study.skipped
        ]

    def rows(self) -> list[dict[str, Any]]:
        """A row of `COLUMNS` for every study. One that failed has its name and the error."""
        failures = [{"study": problem.source, "error": problem.reason} for problem in self.failed]
        return [
            {column: row.get(column) for column in COLUMNS} for row in [*map(_row, self.studies), *failures]
        ]

    def table(self) -> tuple[list[str], list[dict[str, Any]]]:
        """The columns and rows of `studies.csv`, with the user's own."""
        return self.design.table.joined(COLUMNS, {row["study"]: row for row in self.rows()})

    def to_json(self) -> dict[str, Any]:
        studies = [study.model_dump() for study in self.studies]
        skipped = [problem.to_json() for problem in self.skipped]
        return {"studies": studies, "skipped": skipped, **self.statistics.to_json()}


def _row(study: StudySummary) -> dict[str, Any]:
    thirds = {name: third.clean for name, third in zip(THIRDS, study.thirds, strict=False)}
    notes = {"skipped_files": len(study.skipped), "warning": " ".join(study.warnings) or None}
    return {**dict(study), **thirds, **notes}
