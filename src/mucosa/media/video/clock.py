"""When each frame of a video is shown."""

SMALLEST_STEP_S = 0.001
LONGEST_PAUSE_S = 3600.0
_FRAMES_OUT_OF_ORDER = 4


class Clock:
    """Turns timestamps into seconds since the first frame. Times always rise, whatever the file says."""

    def __init__(self, origin: float | None = None) -> None:
        """`origin` is the first frame's timestamp, for a reading that begins later."""
        self._origin = origin
        self._time: float | None = None
        self._duration = 0.0

    def tick(self, timestamp: float | None, duration: float) -> float:
        """The time of the next frame. Its nominal `duration` bridges missing and restarted timestamps."""
        expected = 0.0 if self._time is None else self._time + self._duration
        time = expected
        if timestamp is not None:
            has_begun = self._time is not None
            if self._origin is None or (has_begun and self._is_restart(timestamp - self._origin - expected)):
                self._origin = timestamp - expected
            time = timestamp - self._origin
        if self._time is not None:
            time = max(time, self._time + SMALLEST_STEP_S)
        self._time, self._duration = time, min(duration, LONGEST_PAUSE_S)
        return round(time, 6)

    def _is_restart(self, jump: float) -> bool:
        """Joined recordings restart their clock. A repeated or swapped timestamp must not shift the rest."""
        return not -_FRAMES_OUT_OF_ORDER * self._duration <= jump <= LONGEST_PAUSE_S
