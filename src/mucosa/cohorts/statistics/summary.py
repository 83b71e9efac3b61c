"""All the statistics that a design asks for, as tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mucosa.cohorts.design import Design
from mucosa.cohorts.statistics.agreement import Agreement, agree
from mucosa.cohorts.statistics.groups import Comparison, compare
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.user_table import Figures
from mucosa.core.tables.table import write_csv

_COLUMNS = {
    "groups": ("measure", "group", "studies", "patients", "mean", "low", "high", "sd", "undecided"),
    "differences": ("measure", "group", "minus", "difference", "low", "high"),
    "agreement": (
        "measure", "reader", "studies", "patients", "bias", "bias_low", "bias_high", "sd",
        "lower_limit", "lower_limit_low", "lower_limit_high", "upper_limit", "upper_limit_low",
        "upper_limit_high", "pearson",
    ),
}  # fmt: skip
STATISTICS_FILES = tuple(f"{name}.csv" for name in _COLUMNS)
_LISTED = 10


@dataclass(frozen=True)
class Statistics:
    design: Design
    comparisons: list[Comparison]
    agreement: Agreement | None
    notes: list[str]
    """What the user should know was left out."""

    @classmethod
    def of(
        cls,
        design: Design,
        measures: Sequence[Measure],
        records: Mapping[str, Figures],
        notes: Iterable[str] = (),
    ) -> "Statistics":
        """`records` holds our figures by study. A figure that a study lacks is None or absent."""
        compared = (compare(measure, design, records) for measure in measures)
        agreement, notes = None, [*_left_out(design, records), *notes]
        if reader := design.reader:
            [measure] = (measure for measure in measures if measure.column == reader.against)
            if not (agreement := agree(measure, reader, design, records)):
                notes.append(f"Agreement needs two patients with both {reader.column} and {reader.against}.")
        return cls(design, [comparison for comparison in compared if comparison.groups], agreement, notes)

    @property
    def reported(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.measure.is_reported]

    def tables(self) -> dict[str, list[Figures]]:
        """The rows of each file that the design asks for, by its name without `.csv`."""
        tables = {"groups": self._groups(), "differences": self._differences()} if self.design.by else {}
        if self.design.reader:
            tables["agreement"] = self._agreement()
        return {
            name: [dict(zip(_COLUMNS[name], map(_rounded, row), strict=True)) for row in rows]
            for name, rows in tables.items()
        }

    def to_json(self) -> dict[str, Any]:
        """For a result's JSON, which gains nothing without a design."""
        return {} if self.design.is_empty else {"statistics": {**self.tables(), "notes": self.notes}}

    def write(self, folder: Path) -> None:
        for name, rows in self.tables().items():
            write_csv(folder / f"{name}.csv", _COLUMNS[name], rows)

    def _groups(self) -> Iterator[tuple[object, ...]]:
        for comparison in self.comparisons:
            measure = comparison.measure
            for name, studies, sample, mean, undecided in comparison.groups:
                spread = (None, undecided) if measure.unit == "rate" else (sample.sd, None)
                yield measure.column, name, len(studies), sample.patient_count, *mean, *spread

    def _differences(self) -> Iterator[tuple[object, ...]]:
        for comparison in self.comparisons:
            for group, minus, estimate in comparison.differences:
                yield comparison.measure.column, group, minus, *estimate

    def _agreement(self) -> Iterator[tuple[object, ...]]:
        if found := self.agreement:
            about = found.measure.column, found.reader, len(found.pairs), found.patients
            yield *about, *found.bias, found.sd, *found.lower_limit, *found.upper_limit, found.pearson


def listed(lead: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return f"{lead} {', '.join(names[:_LISTED])}{more}."


def _rounded(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value


def _left_out(design: Design, records: Mapping[str, Figures]) -> Iterator[str]:
    table = design.table
    absent = dict.fromkeys(name for name in records if table.file and name not in table.rows)
    ungrouped = [name for name in records if design.by and name not in design.groups and name not in absent]
    lists = {
        f"{table.file} has no row for": list(absent),
        f"Lines of {table.file} that name none of the inputs:": list(map(str, table.unmatched_lines)),
        f"Not compared, for want of a value for {design.by}:": ungrouped,
    }
    return (listed(lead, names) for lead, names in lists.items() if names)
