"""Reading a live source on a thread: only the newest frame is kept, and a lost source is tried again."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from threading import Condition, Event, Thread
from typing import Literal

from mucosa.core.errors import InputError
from mucosa.media.live.capture import Captured
from mucosa.media.live.sources import LiveSource, Playback

_RETRY_S = 0.5


class Feed:
    """Frames are numbered across reconnections. A file keeps its own times, and is played once."""

    def __init__(self, source: LiveSource, on_skip: Callable[[], None]) -> None:
        self.state: Literal["connecting", "flowing", "lost", "ended"] = "connecting"
        self.problem: InputError | None = None
        self._source, self._on_skip = source, on_skip
        self._numbers = count()
        self._newest: Captured | None = None
        self._changed = Condition()
        self._stop = Event()
        self._thread = Thread(target=self._read, name="mucosa-feed", daemon=True)
        self._thread.start()

    def take(self) -> Captured | None:
        """Wait for a frame that has not been taken yet. None once there will be no more."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self.state == "ended" or self._stop.is_set())
            newest, self._newest = self._newest, None
        return None if self._stop.is_set() else newest

    def stop(self) -> None:
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(1)  # A silent source holds the thread until its timeout, which nobody waits for.

    def _read(self) -> None:
        try:
            self._connect()
            while not isinstance(self._source, Playback) and not self._stop.is_set():
                self.state = "lost"
                if not self._stop.wait(_RETRY_S):
                    self._connect()
        finally:
            with self._changed:
                self.state = "ended"
                self._changed.notify_all()

    def _connect(self) -> None:
        try:
            for frame, at in self._source.capture(self._stop):
                with self._changed:
                    captured = Captured(replace(frame, index=next(self._numbers)), at)
                    if self._newest:
                        self._on_skip()
                    # The very first frame is never skipped: a file's times count from it.
                    if not self._newest or self._newest.frame.index:
                        self._newest = captured
                    self.state, self.problem = "flowing", None
                    self._changed.notify_all()
        except InputError as error:
            self.problem = error.detached()
