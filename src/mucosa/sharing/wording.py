"""Telling the cells and headings that cannot hold a name, an id or a date. In doubt, they can."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from mucosa.core.names import folded

_WORD = re.compile(r"[^\W\d_]+")
_SMALL_NUMBER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,2})(?:[.,][0-9]+)? ?%?")
"""Years, Excel's dates and most ids have four digits or more, or lead with a zero."""
_DAY_OR_MONTH = re.compile(r"[0-3]?[0-9]\.(?:0[1-9]|1[0-2])|[01]?[0-9]\.(?:19|20)[0-9]{2}")
_AMOUNT = re.compile(r"[0-9]{1,3}(?:[.,][0-9])? ?(?:ml|mg|mm|l|h)\b|[0-9]")
_ONE_LETTER = re.compile(r"(?:(?:arm|group|reader|site) ?)?[a-z]")
_HEADS_IDS = re.compile(r"(?:^|[ _])(?:no|n|study|procedure)\W*$")


def is_plain_heading(heading: str) -> bool:
    """`Study no` is made of plain words, but heads ids."""
    return _is_plain(heading) and not _HEADS_IDS.search(folded(heading))


def are_plain(cells: Collection[str], may_be_whole_numbers: bool) -> bool:
    """Whole numbers are ids, days or months unless their heading says otherwise."""
    numbers = set(filter(_SMALL_NUMBER.fullmatch, cells))
    are_measured = any(set(".,%").intersection(number) for number in numbers)
    if numbers and all(map(_DAY_OR_MONTH.fullmatch, numbers)):
        return False
    are_safe = may_be_whole_numbers or are_measured or numbers <= {"0", "1"}
    return are_safe and all(map(_is_plain, set(cells) - numbers))


def are_groups(cells: Collection[str]) -> bool:
    """A few names that come again and again, such as endoscopists'."""
    are_named = all(_WORD.search(cell) and not re.search(r"\d{3}|\d\D+\d", cell) for cell in cells)
    return are_named and 2 * len(set(map(folded, cells))) <= len(cells)


def _is_plain(text: str) -> bool:
    """Known words with at most one digit or amount, as in `2 L PEG`; or a letter, as in `arm B`."""
    rest = _AMOUNT.sub(" ", folded(text), count=1)
    words = _WORD.findall(rest)
    are_initials = all(len(word) == 1 for word in words) and bool(words)
    is_known = _known().issuperset(words) and not are_initials and not any(map(str.isnumeric, rest))
    return is_known or bool(_ONE_LETTER.fullmatch(folded(text)))


@cache
def _known() -> frozenset[str]:
    lines = (Path(__file__).parent / "words.txt").read_text().splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
