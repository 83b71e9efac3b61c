"""Reading the CSV files that only we write: exactly, with no guesses."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import read_bytes
from mucosa.core.tables.sheets import MAX_TABLE_BYTES
from mucosa.core.tables.table import Row, unguarded

_ADVICE = "if it was edited, save it as CSV UTF-8 with commas"


def read_csv(path: Path, columns: Collection[str] = ()) -> list[Row]:
    """The rows that `write_csv` wrote, under a header that holds `columns`."""
    try:
        text = read_bytes(path, MAX_TABLE_BYTES).decode("utf-8-sig")
        reader = csv.reader(io.StringIO(text, newline=""), strict=True)
        header = list(map(unguarded, next(reader, [])))
        if missing := [column for column in columns if column not in header]:
            raise InputError(path, f"no column named {', '.join(missing)}; {_ADVICE}")
        rows = []
        for cells in filter(None, reader):
            if len(cells) != len(header):
                raise csv.Error(f"line {reader.line_num} has {len(cells)} cells, not {len(header)}")
            rows.append(Row(reader.line_num, dict(zip(header, map(unguarded, cells), strict=True))))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(path, f"damaged ({error}); {_ADVICE}") from error
    return rows
