"""The rows of a CSV file or a workbook, as text. Finding the table among them is for `tables`."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from mucosa.core.errors import InputError
from mucosa.core.files import read_bytes

MAX_TABLE_BYTES = 256 * 2**20
MAX_LINES = 2_000_000
_SEPARATORS = ("\t", ";", ",")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_LITERAL = re.compile(r'"[^"]*"|\\.|\[\$[^]]*\]')
"""In a number format: quoted text, an escaped letter or a locale."""
_END = "\0"


class Line(NamedTuple):
    number: int
    cells: list[str]


class Sheet(NamedTuple):
    lines: Iterator[Line]
    """The lines that are not empty, read lazily."""
    separator: str | None
    """None for a workbook."""


def readings(path: Path) -> list[Sheet]:
    """Where the table may be: each visible sheet of a workbook, or a text file under each separator."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(path, f"{suffix} files cannot be read; save it as .xlsx or as CSV UTF-8")
    data = read_bytes(path, MAX_TABLE_BYTES)
    return _workbook_sheets(path, data) if suffix in (".xlsx", ".xlsm") else _text_sheets(path, data)


def _text_sheets(path: Path, data: bytes) -> list[Sheet]:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(path, f"more than the limit of {MAX_LINES:,} lines")
    try:
        stated = _SEPARATOR_LINE.match(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(path, f"line {line} is not UTF-8 text; save the file as CSV UTF-8") from error
    if stated:
        return [Sheet(_filled(islice(_records(path, data, stated[1]), 1, None)), stated[1])]
    return [Sheet(_filled(_records(path, data, separator)), separator) for separator in _SEPARATORS]


def _records(path: Path, data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict parsing would refuse padding after a quote. An unclosed quote swallows the end marker instead.
    lines = chain(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline=""), ["\n", _END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith("\n" + _END):
                raise InputError(path, f"line {number}: a quotation mark is never closed")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(path, f"line {number}: {error}") from error


def _workbook_sheets(path: Path, data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked <= MAX_TABLE_BYTES:
            with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which we do not read.
                book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError(path, f"not a readable Excel workbook ({error})") from error
    if unpacked > MAX_TABLE_BYTES:
        raise InputError(path, f"unpacks to more than the limit of {MAX_TABLE_BYTES // 2**20} MB")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [Sheet(_filled(_sheet_rows(path, sheet)), None) for sheet in visible]


def _sheet_rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # The stated size is often wrong.
    try:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, list(map(_cell_text, cells))
    except Exception as error:
        raise InputError(path, f"sheet {sheet.title!r} is damaged ({error})") from error


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time | timedelta):
        return _time_text(value, _format(cell))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float) and "%" in _format(cell):
        return f"{100 * value:.15g}%"
    if isinstance(value, float):
        return f"{value:.15g}"  # As Excel shows it: 7 and 0.3, not 7.0 and 0.30000000000000004.
    return "" if value is None else str(value)


def _format(cell: Any) -> str:
    return _LITERAL.sub("", cell.number_format).lower()


def _time_text(value: time | timedelta, shown: str) -> str:
    """Excel takes a typed `0:20` for twenty minutes, but shows `0:20`, and that is what was meant."""
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
    start = "{:.0f}:{:02.0f}".format(*divmod(minutes, 60))
    if not seconds and "h" in shown and "s" not in shown:
        return start
    return f"{start}:{seconds:06.3f}".rstrip("0").removesuffix(".")


def _filled(records: Iterable[tuple[int, list[str]]]) -> Iterator[Line]:
    for number, cells in records:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield Line(number, stripped)
