"""Finding a table's header among titles and notes, and with it the separator or the sheet."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from mucosa.core.errors import InputError
from mucosa.core.tables.sheets import Line, readings

_LINES_SEARCHED = 100


class Found(NamedTuple):
    header: Line
    body: Iterator[Line]
    separator: str | None


def column_name(heading: str) -> str:
    return " ".join(heading.split()).lower()


def find_header(path: Path, required: Collection[str]) -> Found:
    """The reading of the file that holds the `required` columns and looks most like a table."""
    wanted = set(map(column_name, required))
    options, faults = [], []
    for sheet in readings(path):
        try:
            top = list(islice(sheet.lines, _LINES_SEARCHED))
        except InputError as fault:
            faults.append(fault)
            continue
        if top:
            start = _header_index(top, wanted)
            fit = _fit(top[start:], wanted, is_text=sheet.separator is not None)
            options.append((fit, Found(top[start], chain(top[start + 1 :], sheet.lines), sheet.separator)))
    if not options:
        raise faults[0] if faults else InputError(path, "the file is empty")
    _, found = max(options, key=lambda option: option[0])
    missing = sorted(wanted - _names(found.header))
    if faults and (missing or len(_names(found.header)) == 1):
        raise faults[0]
    if missing:
        seen = ", ".join(filter(None, found.header.cells))[:200]
        raise InputError(
            path, f"no column named {', '.join(missing)} (line {found.header.number} has: {seen!r})"
        )
    return found


def _names(line: Line) -> set[str]:
    return set(map(column_name, line.cells)) - {""}


def _header_index(lines: list[Line], wanted: set[str]) -> int:
    """The first line with the most of the `wanted` names; with none, the first as wide as most lines are."""
    matches = [len(wanted & _names(line)) for line in lines]
    widths = [sum(map(bool, line.cells)) for line in lines]
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)

    def is_wide(index: int) -> bool:
        # A data frame's index column has no heading.
        corner = not lines[index].cells[0] and widths[index] > 1
        return widths[index] + corner >= usual and not lines[index].cells[0].startswith("# ")

    return max(range(len(lines)), key=lambda index: (matches[index], is_wide(index)))


def _fit(lines: list[Line], wanted: set[str], is_text: bool) -> tuple[float, ...]:
    """Higher is better. Among equals the first sheet wins, or the separator that text holds least often."""
    header = lines[0]
    names = _names(header)
    basics = (len(wanted & names), len(names) > 1)
    if not is_text:
        return (*basics, len(lines) > 1)
    # Under the wrong separator a row of data poses as the header, or the rows differ in length.
    has_words = not any(cell[:1].isdigit() for cell in header.cells[1:])
    regular = sum(len(line.cells) == len(header.cells) for line in lines) / len(lines)
    return (*basics, len(lines) > 1, has_words, regular, -header.number)
