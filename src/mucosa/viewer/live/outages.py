"""The stretches of an examination in which no moving picture was seen."""

from collections.abc import Callable

from mucosa.viewer.live.stillness import STILL_AFTER_S

_PIECE_S = 2.0
"""A picture that stands still is reported in pieces, so that a kill does not lose the stretch."""


class Outages:
    def __init__(self, report: Callable[[float, float], None]) -> None:
        """`report` is given the start and the end of each, in order."""
        self._report = report
        self._since_s = self._reported_s = 0.0
        self._is_out = False

    def note_live(self, time_s: float, patience_s: float) -> None:
        """A moving picture has arrived, or the examination has ended."""
        if self._is_out or time_s - self._since_s > patience_s:
            self._report_until(time_s)
        self._since_s, self._is_out = time_s, False

    def note_still(self, time_s: float) -> None:
        if not self._is_out:  # It had stopped moving before that could be told.
            self._since_s = max(min(self._since_s, time_s - STILL_AFTER_S), self._reported_s)
        self._is_out = True
        if time_s - self._since_s >= _PIECE_S:
            self._report_until(time_s)

    def _report_until(self, time_s: float) -> None:
        self._report(self._since_s, time_s)
        self._since_s = self._reported_s = time_s
