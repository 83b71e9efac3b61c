"""Stretches of a video's time."""

from collections.abc import Iterable
from typing import NamedTuple

_ROUNDING_S = 0.001
"""Times in tables are rounded, so times this close are the same."""


class Span(NamedTuple):
    start_s: float
    end_s: float

    def is_shown_during(self, other: "Span") -> bool:
        """A finding's span ends where its last frame does, so it must reach past the other's start."""
        reaches = self.end_s > other.start_s + _ROUNDING_S or self.start_s >= other.start_s - _ROUNDING_S
        return reaches and self.start_s <= other.end_s + _ROUNDING_S


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same times, in order and without overlaps."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start_s <= joined[-1].end_s:
            joined[-1] = Span(joined[-1].start_s, max(joined[-1].end_s, span.end_s))
        else:
            joined.append(span)
    return joined


def seconds(spans: Iterable[Span]) -> float:
    return sum(span.end_s - span.start_s for span in merged(spans))


def seconds_in_both(first: list[Span], second: list[Span]) -> float:
    return max(0.0, round(seconds(first) + seconds(second) - seconds(first + second), 6))
