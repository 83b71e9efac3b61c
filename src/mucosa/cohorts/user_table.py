"""The user's own table, with a row for each study or recording."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import PathLike, Stored
from mucosa.core.names import NameIndex, claim, folded
from mucosa.core.tables.table import Row, Table

Figures = dict[str, Any]
"""One study's row in our table, by column."""

_MISSING = ("", "-", "na", "n/a", "#n/a", "nan")


class UserTable(Stored):
    """The rows that name a source of the result. It is stored there, as review rewrites the reports."""

    file: str = ""
    headings: dict[str, str] = {}
    """As the user wrote them, by lower-case name. The column that names the sources is not among them."""
    rows: dict[str, Row] = {}
    """By the name that we give the source."""
    unmatched_lines: list[int] = []
    separator: str | None = ","

    @classmethod
    def matching(cls, table: Table, key: str, paths: Mapping[str, PathLike]) -> "UserTable":
        """The column `key` names the sources whose `paths` are given."""
        index, rows, unmatched, problems = NameIndex(paths), dict[str, Row](), [], []
        for row in table.rows:
            names = index.find(row.cells[key])
            if not names:
                unmatched.append(row.line)
            elif len(names) > 1:
                fits = f"{row.cells[key]} fits both {names[0]} and {names[1]}; write one of those"
                problems.append(InputError(table.path, f"line {row.line}: {fits}"))
            elif (first := rows.setdefault(names[0], row)).cells != row.cells:
                problems.append(
                    InputError(table.path, f"lines {first.line} and {row.line} both name {names[0]}")
                )
        if problems:
            raise InputErrors.of("The table cannot be used.", problems)
        return cls(
            file=table.path.name,
            headings={name: heading for name, heading in table.headings.items() if name != key},
            rows=rows,
            unmatched_lines=unmatched,
            separator=table.separator,
        )

    def over(self, earlier: "UserTable", names: Collection[str]) -> "UserTable":
        """With the earlier rows of those of `names` that it lacks, as a table of added studies does."""
        kept = {name: row for name, row in earlier.rows.items() if name in names and name not in self.rows}
        if not kept:
            return self
        headings = earlier.headings | self.headings
        blank = dict.fromkeys(headings, "")
        rows = {name: Row(row.line, blank | row.cells) for name, row in (kept | self.rows).items()}
        return self.model_copy(update={"headings": headings, "rows": rows})

    @cached_property
    def parser(self) -> Table:
        """For reading cells as numbers and times."""
        return Table(Path(self.file), self.headings, list(self.rows.values()), self.separator)

    def column(self, *spellings: str) -> str | None:
        """The first of these that the table has, whatever its case and with spaces or underscores."""
        known = {_key(name): name for name in reversed(self.headings)}
        return next((known[key] for key in map(_key, spellings) if key in known), None)

    def text(self, name: str, column: str | None) -> str:
        """Empty where there is no such row or column, or the cell says `NA` or the like."""
        text = self.rows[name].cells[column] if column and name in self.rows else ""
        return "" if text.lower() in _MISSING else text

    def fault(self, name: str, column: str, reason: str) -> InputError:
        row = self.rows[name]
        return InputError(self.file, f"line {row.line}: {column} is {row.cells[column]!r}, {reason}")

    def joined(
        self, columns: Sequence[str], records: Mapping[str, Figures]
    ) -> tuple[list[str], list[Figures]]:
        """Our `columns`, then the user's. One named like ours gains `table_`, unless it repeats ours."""
        used, added = set(map(folded, [*columns, *self.headings])), {}
        for column, heading in self.headings.items():
            if column not in columns:
                added[heading] = column
            elif any(
                self.text(name, column) not in ("", str(row.get(column))) for name, row in records.items()
            ):
                added[claim(f"table_{heading}", used)] = column

        def cells(name: str) -> Figures:
            row = self.rows.get(name)
            return {heading: row and row.cells[column] for heading, column in added.items()}

        return [*columns, *added], [record | cells(name) for name, record in records.items()]


def _key(heading: str) -> str:
    return " ".join(folded(heading).replace("_", " ").split())
