"""How long a stream's frames were under way, judged by their timestamps against their arrival."""

import math

_CLOCK_DRIFT = 0.002
_PAUSE_S = 0.2
_BETWEEN_PAUSES_S = 0.5
"""Of the stream's own time. A link that falls silent more often than this is choked, and its lag is real."""
_LATE_S, _LATE_FOR_S = 0.5, 3.0
_LONGEST_LAG_S = 3.0


class Lag:
    """A frame that waited in the socket or on the way is as old as its timestamp says.

    A sender that pauses or restarts takes its clock with it, so the silence makes no later frame old.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        """Of the latest frame."""
        self._time_s, self._read_at = 0.0, math.inf
        self._paused_s = -math.inf
        self._on_time_at = math.inf

    @property
    def is_hopeless(self) -> bool:
        """Whether to connect anew, which drops whatever is queued and starts the clocks level again."""
        return self.seconds > _LONGEST_LAG_S or self._read_at - self._on_time_at > _LATE_FOR_S

    def add(self, time_s: float, read_at: float, waited_s: float) -> None:
        """The next frame. Since the last, the reader spent `waited_s` with nothing to read."""
        step_s = time_s - self._time_s
        if waited_s - step_s > _PAUSE_S and time_s - self._paused_s > _BETWEEN_PAUSES_S:
            self._paused_s = time_s
        else:
            self.seconds = max(0.0, self.seconds + read_at - self._read_at - step_s * (1 + _CLOCK_DRIFT))
        self._time_s, self._read_at = time_s, read_at
        if self.seconds <= _LATE_S:
            self._on_time_at = read_at
