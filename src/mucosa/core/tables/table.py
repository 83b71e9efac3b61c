"""Tables as people save them, and CSV files that a spreadsheet opens safely."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.files import atomic_path
from mucosa.core.tables.header import Found, column_name, find_header
from mucosa.core.tables.numbers import decimal_marks, parse_number
from mucosa.core.tables.sheets import Line
from mucosa.core.times import parse_time

MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
_TOO_MANY_CELLS = f"more than the limit of {MAX_CELLS:,} cells"
_COMMENT = "# "
_NOT_PLAIN = ("=", "+", "-", "@", "\t", "\r", _COMMENT)
_NEGATIVE = re.compile(r"-[0-9]+(?:[.,][0-9]+)?%?")
_UNNAMED = re.compile(r"column \d+")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]
    """Stripped text, by lower-case column name. Every column is there."""


@dataclass(frozen=True)
class Table:
    path: Path
    headings: dict[str, str]
    """As written, by lower-case name. A column with cells but no heading is `column 1`, `column 2`..."""
    rows: list[Row]
    separator: str | None = ","
    """None for a workbook."""

    @property
    def columns(self) -> list[str]:
        return list(self.headings)

    def number(self, row: Row, column: str) -> float:
        """A cell as a finite number, with a decimal point or a decimal comma. `50%` is 0.5."""
        text = row.cells[column]
        if not text:
            raise InputError(self.path, f"line {row.line}: {column} is empty; it needs a number")
        try:
            value = parse_number(text, self._decimal_mark(text))
            if abs(value) > 1 and "%" not in text and column in self._percent_columns:
                raise ValueError("but other cells of that column have a percent sign; use it in all or none")
        except ValueError as error:
            raise InputError(self.path, f"line {row.line}: {column} is {text!r}, {error}") from None
        return value

    def seconds(self, row: Row, column: str) -> float:
        """A cell as a time: `62.5`, `62.5s`, `1:02.5` or `0:01:02.5`."""
        time_s = parse_time(row.cells[column])
        return self.number(row, column) if time_s is None else time_s

    def has_heading(self, column: str) -> bool:
        return not _UNNAMED.fullmatch(column)

    def _decimal_mark(self, text: str) -> str | None:
        """What the rest of the table says of a cell like `1,234`, if anything."""
        if "." in text and self.separator is None:
            return "."
        if len(self._marks) == 1:
            return next(iter(self._marks))
        return "." if "." in text and self.separator != ";" else None

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(text for row in self.rows for text in row.cells.values())

    @cached_property
    def _percent_columns(self) -> set[str]:
        return {column for row in self.rows for column, text in row.cells.items() if text.endswith("%")}


def read_table(path: Path, required: Collection[str] = ()) -> Table:
    """Read a CSV or Excel table whose header holds the `required` columns.

    Commas, semicolons or tabs part the cells. Titles above the header, empty rows, empty columns without a
    heading, `# ` comments and repeats of the header are passed over.
    """
    found = find_header(path, required)
    names = _names(path, found.header)
    lines = list(_data_lines(path, found, len(names)))
    filled = {index for line in lines for index, cell in enumerate(line.cells) if cell}
    kept = {name: i for i, name in enumerate(names) if i in filled or not _UNNAMED.fullmatch(name)}
    if len(lines) * len(kept) > MAX_CELLS:
        raise InputError(path, _TOO_MANY_CELLS)
    rows = [Row(line.number, {name: _cell(line, index) for name, index in kept.items()}) for line in lines]
    headings = {name: " ".join(_cell(found.header, index).split()) or name for name, index in kept.items()}
    return Table(path, headings, rows, found.separator)


def _data_lines(path: Path, found: Found, width: int) -> Iterator[Line]:
    cells = 0
    for line in found.body:
        if line.cells[0].startswith(_COMMENT) or line.cells == found.header.cells:
            continue
        if found.separator and any(line.cells[width:]):
            raise InputError(
                path,
                f"line {line.number} has {len(line.cells)} cells but the header has {width}; "
                f"put quotation marks around any cell that holds {found.separator!r}",
            )
        del line.cells[width:]
        if (cells := cells + len(line.cells)) > MAX_CELLS:
            raise InputError(path, _TOO_MANY_CELLS)
        yield line


def _cell(line: Line, index: int) -> str:
    return unguarded(line.cells[index]) if index < len(line.cells) else ""


def _names(path: Path, header: Line) -> list[str]:
    if any(header.cells[MAX_COLUMNS:]):
        raise InputError(path, f"more than the limit of {MAX_COLUMNS:,} columns")
    headings = map(unguarded, header.cells[:MAX_COLUMNS])
    names = [column_name(heading) or f"column {number}" for number, heading in enumerate(headings, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            path, f"line {header.number}: {count} columns are named {name!r}; rename or remove one"
        )
    return names


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that writes one row. The file appears when the block ends. None is an empty cell."""
    with (
        atomic_path(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guarded, columns))
        yield lambda row: writer.writerow(_guarded(row.get(column)) for column in columns)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with csv_writer(path, columns) as write:
        for row in rows:
            write(row)


def _guarded(value: Any) -> Any:
    """A leading apostrophe keeps text from being run as a formula or passed over as a comment."""
    is_risky = isinstance(value, str) and value.lstrip("'").startswith(_NOT_PLAIN)
    return f"'{value}" if is_risky and not _NEGATIVE.fullmatch(value) else value


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_NOT_PLAIN) else text
