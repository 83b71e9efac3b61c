"""All the statistics that a design asks for, as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mucosa.cohorts.design import Design
from mucosa.cohorts.statistics.agreement import Agreement, agree
from mucosa.cohorts.statistics.groups import Comparison, compare
from mucosa.cohorts.statistics.intervals import Estimate
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.user_table import Record
from mucosa.core.tables.table import write_csv

STATISTICS_FILES = ("groups.csv", "differences.csv", "agreement.csv")
_LISTED = 10


@dataclass(frozen=True)
class Statistics:
    design: Design
    comparisons: list[Comparison]
    agreement: Agreement | None
    notes: list[str]
    """What the user should know was left out."""

    @classmethod
    def of(cls, design: Design, measures: Sequence[Measure], records: Mapping[str, Record]) -> "Statistics":
        """`records` holds our figures by study. A figure that a study lacks is None or absent."""
        compared = (compare(measure, design, records) for measure in measures if measure.is_compared)
        agreement, notes = None, list(_left_out(design, records))
        if reader := design.reader:
            [measure] = (measure for measure in measures if measure.column == reader.against)
            if not (agreement := agree(measure, reader, design, records)):
                notes.append(
                    f"No agreement: fewer than two patients have {reader.column} and {reader.against}."
                )
        return cls(design, [comparison for comparison in compared if comparison.groups], agreement, notes)

    def tables(self) -> dict[str, list[Record]]:
        """The rows of each file that has any, by its name without `.csv`."""
        tables = {
            "groups": self._groups(),
            "differences": self._differences(),
            "agreement": self._agreement(),
        }
        return {name: rounded for name, rows in tables.items() if (rounded := list(map(_rounded, rows)))}

    def write(self, folder: Path) -> None:
        for name, rows in self.tables().items():
            write_csv(folder / f"{name}.csv", list(rows[0]), rows)

    def _groups(self) -> Iterator[Record]:
        for comparison in self.comparisons:
            for group in comparison.groups:
                yield {
                    "measure": comparison.measure.column,
                    "group": group.name,
                    "studies": len(group.studies),
                    "patients": group.sample.patient_count,
                    **_with_interval("mean", group.mean),
                    "sd": None if comparison.measure.unit == "rate" else group.sample.sd,
                    "undecided": group.undecided if comparison.measure.undecided else None,
                }

    def _differences(self) -> Iterator[Record]:
        for comparison in self.comparisons:
            for group, minus, estimate in comparison.differences:
                names = {"measure": comparison.measure.column, "group": group, "minus": minus}
                yield names | _with_interval("difference", estimate)

    def _agreement(self) -> Iterator[Record]:
        if found := self.agreement:
            yield {
                "measure": found.measure.column,
                "reader": found.reader,
                "studies": len(found.pairs),
                "patients": found.patients,
                **_with_interval("bias", found.bias, "bias_"),
                "sd": found.sd,
                **_with_interval("lower_limit", found.lower_limit, "lower_limit_"),
                **_with_interval("upper_limit", found.upper_limit, "upper_limit_"),
                "pearson": found.pearson,
            }


def _with_interval(name: str, estimate: Estimate, prefix: str = "") -> Record:
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), estimate, strict=True))


def _rounded(row: Record) -> Record:
    return {column: round(value, 6) if isinstance(value, float) else value for column, value in row.items()}


def _left_out(design: Design, records: Mapping[str, Record]) -> Iterator[str]:
    table = design.table
    absent = dict.fromkeys(name for name in records if table.file and name not in table.rows)
    ungrouped = [name for name in records if design.by and name not in design.groups and name not in absent]
    lists = {
        f"{table.file} has no row for": list(absent),
        f"Lines of {table.file} that name none of the inputs:": list(map(str, table.unmatched_lines)),
        f"Not compared, for want of a value for {design.by}:": ungrouped,
    }
    for lead, names in lists.items():
        if names:
            more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
            yield f"{lead} {', '.join(names[:_LISTED])}{more}."
