"""What the user asks of a set of studies: their table, the column to compare by, and a reader's scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.user_table import UserTable
from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike, Stored
from mucosa.core.names import folded, name_key, natural_key
from mucosa.core.tables.table import read_table

MAX_GROUPS = 100
BY_FOLDER = "folder"
"""`--by folder` needs no table: a study's group is the folder that it lies in."""


class Reader(Stored):
    column: str
    against: str
    """Our own column for the same quantity."""
    scores: dict[str, float]


class Design(Stored):
    """Everything here is by the name of a study or recording."""

    table: UserTable = Field(default_factory=UserTable)
    by: str | None = None
    groups: dict[str, str] = {}
    reader: Reader | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.table.file or self.by)

    @property
    def has_statistics(self) -> bool:
        return bool(self.by or self.reader)

    @property
    def patient_column(self) -> str | None:
        return self.table.column("patient", "patient id", "patientid", "subject", "subject id")

    def patient(self, name: str) -> tuple[str, str]:
        """A study whose patient is not given has one of its own."""
        text = self.table.text(name, self.patient_column)
        return ("patient", name_key(text)) if text else ("study", name)


@dataclass(frozen=True)
class Request:
    """The options, as given. Those that are not given stay as in an `earlier` design, which a run adds to."""

    table: PathLike | None = None
    by: str | None = None
    reader: str | None = None
    against: str | None = None

    def design(
        self,
        key: str,
        paths: Mapping[str, PathLike],
        measures: Sequence[Measure],
        earlier: Design | None = None,
    ) -> Design:
        """Checks all that it can, so that a fault shows before hours of analysis."""
        earlier = earlier or Design()
        if not paths and (self.table or self.by):
            raise MucosaError("A table and --by are for recordings, and there is none among the inputs.")
        table = earlier.table if self.table is None else _read(Path(self.table), key, paths)
        table = table.over(earlier.table, paths)
        by = self.by or _if_still_there(earlier.by, table)
        reader = self.reader or (earlier.reader and table.column(earlier.reader.column))
        against = self.against or (earlier.reader.against if earlier.reader else None)
        if self.against and not reader:
            raise MucosaError("--against needs --reader, the column with the reader's own figures.")
        return Design(
            table=table,
            by=by and table.headings.get(table.column(by) or "", by),
            groups=_groups(table, by, paths) if by else {},
            reader=_reader(table, reader, against, measures) if reader else None,
        )


def _read(path: Path, key: str, paths: Mapping[str, PathLike]) -> UserTable:
    table = UserTable.matching(read_table(path, [key]), key, paths)
    if not table.rows:
        raise InputError(path, f"its column {key} names none of the inputs, such as {next(iter(paths))}")
    return table


def _if_still_there(by: str | None, table: UserTable) -> str | None:
    return by if by and (table.column(by) or folded(by) == BY_FOLDER) else None


def _column(table: UserTable, given: str, option: str) -> str:
    if not table.file:
        raise MucosaError(f"{option} names a column of your table, so give that too, with --table.")
    if (column := table.column(given)) is None:
        known = ", ".join(table.headings.values())[:300] or "no others"
        raise InputError(table.file, f"no column named {given} for {option} (it has {known})")
    return column


def _groups(table: UserTable, by: str, paths: Mapping[str, PathLike]) -> dict[str, str]:
    if folded(by) == BY_FOLDER and not table.column(by):
        typed = {name: Path(path).absolute().parent.name for name, path in paths.items()}
    else:
        column = _column(table, by, "--by")
        typed = {name: row.cells[column] for name, row in table.rows.items()}
    spellings: dict[str, str] = {}
    tidy = {name: " ".join(text.split()) for name, text in typed.items() if text}
    groups = {name: spellings.setdefault(folded(text), text) for name, text in tidy.items()}
    if len(spellings) > MAX_GROUPS:
        raise MucosaError(f"--by {by} gives {len(spellings):,} groups; the limit is {MAX_GROUPS}.")
    if not groups:
        raise InputError(table.file, f"its column {by} is empty")
    return dict(sorted(groups.items(), key=lambda item: natural_key(item[1])))


def _reader(table: UserTable, given: str, against: str | None, measures: Sequence[Measure]) -> Reader:
    column = _column(table, given, "--reader")
    choices = {measure.column: measure for measure in measures if measure.unit != "rate"}
    measure = choices.get(against or "score")
    if measure is None:
        raise MucosaError(f"Say with --against what {given} measures: one of {', '.join(choices)}.")
    scores = {name: _score(table, name, column, measure) for name in table.rows if table.text(name, column)}
    if not scores:
        raise InputError(table.file, f"its column {given} is empty")
    return Reader(column=table.headings[column], against=measure.column, scores=scores)


def _score(table: UserTable, name: str, column: str, measure: Measure) -> float:
    row = table.rows[name]
    if measure.unit == "time":
        return table.parser.seconds(row, column)
    value = table.parser.number(row, column)
    if measure.unit == "share":
        value /= 100 if "%" in column and "%" not in row.cells[column] else 1
        if not 0 <= value <= 1:
            raise table.fault(name, column, "not a share from 0 to 1; for percentages, put % in the heading")
    return value
