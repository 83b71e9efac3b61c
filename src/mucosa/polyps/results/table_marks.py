"""The caecum, the end of withdrawal and Boston scores, from the user's table."""

import re

from mucosa.cohorts.user_table import UserTable
from mucosa.polyps.results.reviewed import Marks

_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "reached"), True),
    **dict.fromkeys(("no", "n", "false", "not reached"), False),
}
SEGMENTS = ("right", "transverse", "left")
_THREE_SCORES = re.compile(r"([0-3]) ?[+/-] ?([0-3]) ?[+/-] ?([0-3])")


def marks_in(table: UserTable) -> dict[str, Marks]:
    """By source. A cell that cannot be such a mark raises `InputError`."""
    reader = _MarkReader(table)
    return {source: reader.marks(source) for source in table.rows}


def mark_columns(table: UserTable) -> list[str]:
    return _MarkReader(table).columns()


class _MarkReader:
    def __init__(self, table: UserTable) -> None:
        self._table = table
        self._caecum = table.column("caecum_s", "cecum_s", "caecum", "cecum")
        self._reached = table.column("caecum_reached", "cecum_reached")
        self._end = table.column("withdrawal_end_s", "withdrawal_end")
        self._total = table.column("boston", "bbps")
        self._segments = [table.column(f"boston_{name}", f"bbps_{name}") for name in SEGMENTS]

    def columns(self) -> list[str]:
        return list(filter(None, [self._caecum, self._reached, self._end, self._total, *self._segments]))

    def marks(self, source: str) -> Marks:
        caecum_s, reached = self._caecum_of(source)
        end_s = self._time(source, self._end)
        if self._end and end_s is not None and end_s <= (caecum_s or 0):
            raise self._table.fault(source, self._end, "which is not after the caecum")
        if three := _THREE_SCORES.fullmatch(self._table.text(source, self._total)):
            return Marks(caecum_s, reached, end_s, (int(three[1]), int(three[2]), int(three[3])))
        right, transverse, left = (self._score(source, column, 3) for column in self._segments)
        boston = None if right is transverse is left is None else (right, transverse, left)
        return Marks(caecum_s, reached, end_s, boston, self._score(source, self._total, 9))

    def _caecum_of(self, source: str) -> tuple[float | None, bool | None]:
        reached = self._yes_or_no(source, self._reached)
        if self._reached and reached is None and self._table.text(source, self._reached):
            raise self._table.fault(source, self._reached, "not yes or no")
        if (said := self._yes_or_no(source, self._caecum)) is not None:
            return None, said
        time_s = self._time(source, self._caecum)
        if self._reached and reached is False and time_s is not None:
            raise self._table.fault(source, self._reached, "but the caecum has a time")
        return time_s, reached if time_s is None else True

    def _yes_or_no(self, source: str, column: str | None) -> bool | None:
        text = self._table.text(source, column).lower()
        is_seconds = column is not None and column.endswith("s")
        return text == "1" if text in ("0", "1") and not is_seconds else _WORDS.get(text)

    def _time(self, source: str, column: str | None) -> float | None:
        if not column or not self._table.text(source, column):
            return None
        if (time_s := self._table.parser.seconds(self._table.rows[source], column)) < 0:
            raise self._table.fault(source, column, "which is before the recording starts")
        return time_s

    def _score(self, source: str, column: str | None, highest: int) -> int | None:
        if not column or not self._table.text(source, column):
            return None
        if (score := self._table.parser.number(self._table.rows[source], column)) not in range(highest + 1):
            raise self._table.fault(source, column, f"not a whole number from 0 to {highest}")
        return int(score)
