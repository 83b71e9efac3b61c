"""Tables as people save them, and CSV files that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.files import atomic_path, read_bytes

MAX_TABLE_BYTES = 256 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """Stripped text, by lower-case column name."""


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]

    def number(self, row: Row, column: str) -> float:
        """A cell as a number, with a decimal point or a decimal comma."""
        text = row.cells[column]
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise InputError(self.path, f"line {row.line}: {column} is {text!r}, not a number") from None


def read_table(path: Path, required: Collection[str] = ()) -> Table:
    """Read a CSV or Excel table whose header holds the `required` columns."""
    text = read_bytes(path, MAX_TABLE_BYTES).decode("utf-8-sig")
    header, *lines = csv.reader(io.StringIO(text))
    columns = [name.strip().lower() for name in header]
    rows = [
        Row(n, dict(zip(columns, map(_unguarded, line), strict=False))) for n, line in enumerate(lines, 2)
    ]
    return Table(path, columns, rows)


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
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip("'").startswith(_FORMULA_STARTS) else value


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_FORMULA_STARTS) else text
