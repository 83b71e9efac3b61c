"""A table of candidates: which column names them, which are criteria, and which are only carried along."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.selection.criteria import PAPER, Floats, criterion_key

MAX_CANDIDATES = 10_000
MAX_CRITERIA = 100
_NAME_COLUMNS = ("name", "model", "candidate", "architecture")
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "median")
_BOOKKEEPING = {
    "rank", "critic", "expert", "final", "critic score", "subjective score", "final score",
    "wins_patients", "wins_weights", "wins_rivals", "train_samples", "train_minutes",
    "pareto", "run", "#", "no.",
}  # fmt: skip


@dataclass(frozen=True)
class CandidateTable:
    names: list[str]
    criteria: list[str]
    signs: Floats
    values: Floats
    """Candidates x criteria."""
    test: dict[str, list[float | None]]
    """Figures from `test_` columns: shown beside the ranking, never part of it."""
    unused: list[str]
    """Columns of text, those that the user left out, and rows of totals or units."""


def read_candidates(
    path: Path, higher: Collection[str] = (), lower: Collection[str] = (), ignore: Collection[str] = ()
) -> CandidateTable:
    table = read_table(path)
    name_column = _name_column(table)
    summaries = [row.line for row in table.rows if _is_not_a_candidate(row, name_column)]
    table = replace(table, rows=[row for row in table.rows if not _is_not_a_candidate(row, name_column)])
    if not 1 <= len(table.rows) <= MAX_CANDIDATES:
        raise InputError(path, f"has {len(table.rows):,} candidates; a ranking takes 1 to {MAX_CANDIDATES:,}")
    columns = _by_key(table, [column for column in table.columns if column != name_column])
    up, down, left_out = (_known_keys(table, columns, names) for names in (higher, lower, ignore))
    if both := sorted(up & down):
        raise InputError(path, f"{both[0]} cannot be better both higher and lower")
    signs = {key: 1 if known.higher_is_better else -1 for key, known in PAPER.items()}
    signs |= dict.fromkeys(up, 1) | dict.fromkeys(down, -1)
    criteria = [key for key in columns if key in signs and key not in left_out]
    others = [key for key in columns if key not in criteria and key not in _BOOKKEEPING]
    test = [key for key in others if key.startswith("test_") and key not in left_out]
    unused = [key for key in others if key not in test]
    _refuse_undirected(table, [key for key in unused if key not in left_out])
    if not 1 <= len(criteria) <= MAX_CRITERIA:
        found = ", ".join(table.columns)[:200]
        raise InputError(
            path, f"has {len(criteria)} criteria, but needs 1 to {MAX_CRITERIA} (columns: {found})"
        )
    return CandidateTable(
        _names(table, name_column),
        criteria,
        np.array([signs[key] for key in criteria], float),
        np.array([[table.number(row, columns[key]) for key in criteria] for row in table.rows]),
        {
            key.removeprefix("test_"): [
                table.number(row, key) if row.cells[key] else None for row in table.rows
            ]
            for key in test
        },
        [*unused, *(f"line {line}" for line in summaries)],
    )


def _name_column(table: Table) -> str:
    named = (column for column in _NAME_COLUMNS if column in table.columns)
    texts = (c for c in table.columns if criterion_key(c) not in PAPER and not _holds_numbers(table, c))
    if column := next(named, None) or next(texts, None):
        return column
    raise InputError(table.path, "no column names the candidates; add one called name or model")


def _is_not_a_candidate(row: Row, name_column: str) -> bool:
    """A row of totals would stretch every scale. A row of units has no name and no digit."""
    name = row.cells[name_column].lower().rstrip(":")
    return name in _SUMMARIES or not (name or any(map(str.isdigit, "".join(row.cells.values()))))


def _names(table: Table, column: str) -> list[str]:
    names = [row.cells[column] for row in table.rows]
    if "encoder" in table.columns and column != "encoder" and len(set(names) - {""}) < len(names):
        # The paper's layout: an architecture, in a merged cell, beside each of its encoders.
        model = ""
        for index, row in enumerate(table.rows):
            model = names[index] or model
            names[index] = model and f"{model} / {row.cells['encoder']}"
    lines: dict[str, int] = {}
    for name, row in zip(names, table.rows, strict=True):
        if not name:
            raise InputError(table.path, f"line {row.line}: the candidate has no {column}")
        if lines.setdefault(name, row.line) != row.line:
            raise InputError(table.path, f"lines {lines[name]} and {row.line} are both named {name!r}")
    return names


def _by_key(table: Table, columns: list[str]) -> dict[str, str]:
    by_key: dict[str, str] = {}
    for column in columns:
        key = criterion_key(column)
        if by_key.setdefault(key, column) != column:
            raise InputError(table.path, f"the columns {by_key[key]!r} and {column!r} both mean {key}")
    return by_key


def _known_keys(table: Table, columns: Collection[str], names: Collection[str]) -> set[str]:
    keys = set(map(criterion_key, names))
    if unknown := sorted(keys - set(columns)):
        raise InputError(table.path, f"no column named {unknown[0]!r}; it has: {', '.join(columns)}")
    return keys


def _refuse_undirected(table: Table, columns: list[str]) -> None:
    numeric = [column for column in columns if table.has_heading(column) and _holds_numbers(table, column)]
    if numeric:
        raise InputError(
            table.path,
            f"is higher or lower better for {', '.join(map(repr, numeric))}? "
            "Name each with --higher, --lower or --ignore",
        )


def _holds_numbers(table: Table, column: str) -> bool:
    """Whether most of the filled cells are numbers."""
    filled = [row for row in table.rows if row.cells[column]]
    count = 0
    for row in filled:
        with suppress(InputError):
            table.number(row, column)
            count += 1
    return 0 < len(filled) <= 2 * count
