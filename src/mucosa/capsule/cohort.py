"""Several scored studies, as one table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mucosa.capsule.summary import StudySummary
from mucosa.core.errors import InputError

THIRDS = ("first_third", "middle_third", "last_third")
COLUMNS = (
    "study", "score", "band", "frames", "scope", "first", "last", "dark", "floats", "lit_score",
    "paper_score", *THIRDS, "skipped_files", "error",
)  # fmt: skip


@dataclass(frozen=True)
class Cohort:
    studies: list[StudySummary]
    """What each study's `study.json` holds, in the order given."""
    failed: list[InputError]
    """The studies that have no score, by name."""
    output: Path | None = None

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

    def to_json(self) -> dict[str, Any]:
        studies = [study.model_dump() for study in self.studies]
        return {"studies": studies, "skipped": [problem.to_json() for problem in self.skipped]}


def _row(study: StudySummary) -> dict[str, Any]:
    thirds = {name: third.clean for name, third in zip(THIRDS, study.thirds, strict=False)}
    return {**dict(study), **thirds, "skipped_files": len(study.skipped)}
