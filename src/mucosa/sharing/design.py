"""The user's table, groups and reader in a shared copy. They give the same statistics."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from mucosa.cohorts.design import BY_FOLDER, Design, Reader
from mucosa.cohorts.user_table import UserTable
from mucosa.core.errors import MucosaError
from mucosa.core.names import folded
from mucosa.core.tables.header import column_name
from mucosa.core.tables.table import Row
from mucosa.sharing import wording
from mucosa.sharing.key import Key

Fate = Literal["kept", "pseudonyms", "left out"]


@dataclass(frozen=True)
class Column:
    """What became of one of the user's."""

    heading: str
    cells: Fate
    shared_as: str | None = None


class SharedDesign:
    def __init__(self, design: Design, key: Key, keep: Collection[str], parsed: Collection[str] = ()) -> None:
        """The user vouches for the columns in `keep`. Those in `parsed` were read as times or scores."""
        self._design, self._table, self._key, self._parsed = design, design.table, key, parsed
        self._by = self._table.column(design.by) or BY_FOLDER if design.by else None
        self._reader = design.reader and self._table.column(design.reader.column)
        self._keep = set(map(self._named, keep))
        self.columns = {name: self._decide(name, heading) for name, heading in self._table.headings.items()}
        if design.by and self._by not in self.columns:
            is_plain = BY_FOLDER in self._keep or wording.are_plain(design.groups.values(), False)
            self.columns[BY_FOLDER] = Column(BY_FOLDER, "kept" if is_plain else "pseudonyms", BY_FOLDER)

    def renamed(self, names: Mapping[str, str]) -> Design:
        """`names` gives each source's pseudonym."""
        design, order = self._design, sorted(names, key=names.__getitem__)
        shared = Design()
        if self._by:
            # The order of the groups decides which is subtracted from which.
            rank = {group: n for n, group in enumerate(dict.fromkeys(design.groups.values()))}
            grouped = sorted(filter(design.groups.__contains__, order), key=lambda n: rank[design.groups[n]])
            shared.by = self.columns[self._by].shared_as
            shared.groups = {names[name]: self._cell(self._by, design.groups[name]) for name in grouped}
        if design.reader and self._reader:
            scores = {
                names[name]: design.reader.scores[name] for name in order if name in design.reader.scores
            }
            heading = self.columns[self._reader].shared_as
            shared.reader = Reader(column=heading, against=design.reader.against, scores=scores)
        shared.table = self._shared_table({name: names[name] for name in order})
        return shared

    def _named(self, given: str) -> str:
        if column := self._table.column(given) or (folded(given) == self._by and self._by):
            return column
        known = ", ".join(self._table.headings.values())[:300] or "none"
        raise MucosaError(f"--keep {given}: the result has no such column of yours (it has {known}).")

    def _decide(self, column: str, heading: str) -> Column:
        if column in self._keep or column in self._parsed:
            return Column(heading, "kept", heading)
        if column == self._design.patient_column:
            return Column(heading, "pseudonyms", "patient")
        is_known = wording.is_plain_heading(heading)
        if (fate := self._fate(column, is_known)) == "left out":
            return Column(heading, fate)
        return Column(heading, fate, heading if is_known else self._key.pseudonym("column", heading))

    def _fate(self, column: str, has_known_heading: bool) -> Fate:
        cells = [text for name in self._table.rows if (text := self._table.text(name, column))]
        if wording.are_plain(cells, has_known_heading) or column == self._reader:
            return "kept"
        return "pseudonyms" if column == self._by or wording.are_groups(cells) else "left out"

    def _shared_table(self, names: Mapping[str, str]) -> UserTable:
        table = self._table
        if not table.file:
            return UserTable()
        headings = {own: as_ for own in table.headings if (as_ := self.columns[own].shared_as)}

        def cells(name: str) -> dict[str, str]:
            texts = {own: table.text(name, own) for own in headings}
            return {column_name(headings[own]): text and self._cell(own, text) for own, text in texts.items()}

        listed = [name for name in names if name in table.rows]
        return UserTable(
            file="table.csv",
            headings={column_name(heading): heading for heading in headings.values()},
            rows={names[name]: Row(line, cells(name)) for line, name in enumerate(listed, 2)},
            separator=table.separator,
        )

    def _cell(self, column: str, text: str) -> str:
        if self.columns[column].cells == "kept":
            return text
        if column == self._design.patient_column:
            return self._key.pseudonym("patient", text)
        return self._key.pseudonym("group", " ".join(text.split()))
