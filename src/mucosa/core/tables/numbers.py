"""Numbers as people type them: with either decimal mark, grouped digits or a percent sign."""

import math
import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(?:\d+(?P<mark>[.,])?\d*|(?P<lead>[.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[.,' ])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))(?P<mark>[.,])\d*)?"
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2019": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_MAX_LENGTH = 64


def parse_number(text: str, decimal_mark: str | None = None) -> float:
    """Read a finite number; `50%` is 0.5. `decimal_mark` settles whether `1,234` is about 1 or about 1000.

    The `ValueError` says what is wrong, in words that follow "... is 'text', ".
    """
    digits = _digits(text)
    if ambiguous := _AMBIGUOUS.fullmatch(digits):
        mark = ambiguous["mark"]
        if decimal_mark is None:
            raise ValueError(f"which is ambiguous; write {digits.replace(mark, '')} or {digits}0")
        digits = digits if mark == decimal_mark else digits.replace(mark, "")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped["group"], "")
    if not _PLAIN.fullmatch(digits) or not math.isfinite(value := float(digits.replace(",", "."))):
        raise ValueError("not a number")
    return value / 100 if text.rstrip().endswith("%") else value


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt."""
    marks = set()
    for digits in map(_digits, texts):
        if not _AMBIGUOUS.fullmatch(digits):
            match = _GROUPED.fullmatch(digits) or _PLAIN.fullmatch(digits)
            if match and (mark := match["mark"] or match.groupdict().get("lead")):
                marks.add(mark)
    return marks


def _digits(text: str) -> str:
    return "" if len(text) > _MAX_LENGTH else text.translate(_LOOKALIKES).strip().removesuffix("%").rstrip()
