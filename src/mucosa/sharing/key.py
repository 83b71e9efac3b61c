"""Pseudonyms, and the table that says what each stands for."""

import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from mucosa.core.errors import InputError
from mucosa.core.names import folded, name_key
from mucosa.core.tables.stored import read_csv
from mucosa.core.tables.table import write_csv

Kind = Literal["video", "image", "study", "file", "patient", "group", "column", "label"]

_COLUMNS = ("pseudonym", "kind", "original")
_LETTERS, _LENGTH = "bcdfghjkmnpqrstvwxz", 5
"""No vowels, so that none spells a name."""
_FIT_FOR_A_PATH = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_SAME: dict[str, Callable[[str], str]] = {"patient": name_key, "group": folded, "column": folded}
"""Spellings that the statistics take for one get one pseudonym."""


class Key:
    """Pseudonyms are random: counting would give away the order of names or dates. Rows are only added."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: list[dict[str, str]] = []
        self._known: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        for row in read_csv(path, _COLUMNS) if path.exists() else ():
            name = row.cells["pseudonym"]
            if not _FIT_FOR_A_PATH.fullmatch(name) or folded(name) in self._taken:
                reason = "a pseudonym must be unlike the others, with up to 40 letters, digits and hyphens"
                raise InputError(path, f"line {row.line}: {reason}")
            self._add(row.cells)
        self._saved = len(self._rows)

    def pseudonym(self, kind: Kind, original: str) -> str:
        original = original.encode(errors="backslashreplace").decode()  # As the file will hold it.
        while _identity(kind, original) not in self._known:
            name = f"{kind}-{''.join(secrets.choice(_LETTERS) for _ in range(_LENGTH))}"
            if name not in self._taken:
                self._add({"pseudonym": name, "kind": kind, "original": original})
        return self._known[_identity(kind, original)]

    def save(self) -> None:
        """Columns that the user has added stay."""
        if len(self._rows) > self._saved:
            write_csv(self.path, list(self._rows[0]), self._rows)

    def _add(self, row: dict[str, str]) -> None:
        self._rows.append(row)
        self._known.setdefault(_identity(row["kind"], row["original"]), row["pseudonym"])
        self._taken.add(folded(row["pseudonym"]))


def _identity(kind: str, original: str) -> tuple[str, str]:
    return kind, _SAME.get(kind, str)(original)
