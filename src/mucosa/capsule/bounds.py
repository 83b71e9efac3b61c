"""Where the small bowel begins and ends: a frame number, a frame's file name or a time."""

import re
from dataclasses import dataclass

from mucosa.core.errors import MucosaError
from mucosa.core.times import parse_time

_WHOLE = re.compile(r"-?[0-9]{1,15}")

Bound = int | float | str
"""A frame number, counted from 0; a time in seconds; or a file name."""


@dataclass(frozen=True)
class Bounds:
    """Both ends are included. None is the recording's own start or end."""

    start: Bound | None = None
    end: Bound | None = None

    @classmethod
    def parse(cls, start: int | str | None, end: int | str | None) -> "Bounds":
        return cls(parse_bound(start), parse_bound(end))

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.end is None

    @property
    def has_times(self) -> bool:
        return isinstance(self.start, float) or isinstance(self.end, float)


def parse_bound(given: int | str | None) -> Bound | None:
    """`1200` is a frame, `0:41:30` and `90s` are times, and other text names a file."""
    text = "" if given is None else str(given).strip()
    if _WHOLE.fullmatch(text):
        if int(text) < 0:
            raise MucosaError(f"Frames count from 0, so {text} is not one.")
        return int(text)
    if (time_s := parse_time(text)) is None:
        return text.replace("\\", "/") or None
    if text.count(":") == 1:  # A study lasts for hours.
        raise MucosaError(f"{text} could be hours or minutes; write {text}:00 or 0:{text}.")
    return time_s
