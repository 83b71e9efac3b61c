"""A video's frames by their time: quick to step through and to play, and found by seeking otherwise."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile
from threading import Lock

import av

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.kinds import Kind
from mucosa.media.sources import Source
from mucosa.media.video.decoder import Decoder
from mucosa.media.video.display import Decoded, deinterlace, displayed
from mucosa.media.video.reader import open_video

SAME_FRAME_S = 0.00075
"""A time that was rounded to milliseconds still names its frame. Frames lie at least one apart."""
_READ_ON_S = 1.5
"""Up to this far ahead, reading on is quicker than seeking."""
_KEPT = 12
_SEEK_MARGINS_S = (0, 1, 4, 16)
"""A file without an index may be entered after the key frame that was wanted."""

Timed = tuple[float, Callable[[], Frame]]
"""Most frames that are passed are never converted."""


class Footage:
    def __init__(self, source: Source, first_s: float, length_s: float) -> None:
        """`first_s` and `length_s` are the first frame's time and the video's end, as the result has them."""
        self._source, self._first_s, self._length_s = source, first_s, length_s
        self._recent: deque[Timed] = deque(maxlen=_KEPT)
        self._frames: Generator[Timed, None, None] | None = None
        self._can_seek = True
        self._lock = Lock()

    def at(self, time_s: float) -> tuple[Frame, float, float | None]:
        """The frame that is on screen at that time, its own time, and the next frame's if there is one."""
        with self._lock:
            wanted, recent = max(time_s - self._first_s, 0) + SAME_FRAME_S, self._recent
            if (
                not recent
                or wanted < recent[0][0]
                or (self._can_seek and wanted > recent[-1][0] + _READ_ON_S)
            ):
                self._close()
                self._frames = self._read(wanted)
            while (not recent or recent[-1][0] <= wanted) and self._frames:
                if not (timed := next(self._frames, None)):
                    break
                recent.append(timed)
            if not recent:
                raise InputError(self._source.name, "no frame is readable")
            index = max(0, sum(own_s <= wanted for own_s, _ in recent) - 1)
            following = recent[index + 1][0] + self._first_s if index + 1 < len(recent) else None
            return recent[index][1](), recent[index][0] + self._first_s, following

    def close(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        self._recent.clear()
        if self._frames:
            self._frames.close()

    def _read(self, time_s: float) -> Generator[Timed, None, None]:
        """From a frame at or before `time_s` to the last that is readable."""
        read = self._read_video if self._source.kind is Kind.VIDEO else self._read_dicom
        with suppress(InputError, av.FFmpegError):
            yield from read(time_s)

    def _read_dicom(self, time_s: float) -> Generator[Timed, None, None]:
        count = self._source.estimated_frames()
        frames = self._source.frames(max(0, min(count, int(count * time_s / (self._length_s or 1))) - 2))
        first = next(frames, None)
        is_early = first and (first.time_s or 0) <= time_s
        for frame in chain([first], frames) if first and is_early else self._source.frames():
            yield frame.time_s or 0.0, partial(lambda same: same, frame)

    def _read_video(self, time_s: float) -> Generator[Timed, None, None]:
        name = self._source.name
        with open_video(self._source.path, name) as container:
            decoder = Decoder(container, name, live=False)
            # Joined recordings restart their clock, which shows in a length that is not the result's.
            stated_s = (container.duration or 0) / av.time_base
            is_steady = decoder.is_indexed or abs(stated_s - self._length_s) < 1
            first = next(iter(decoder), None) if is_steady else None
            origin = first.timestamp if first else None
            self._can_seek = origin is not None
            if origin is not None and (frames := _seek(decoder, origin, time_s)):
                yield from _timed(frames, name)
                return
        with open_video(self._source.path, name) as container:
            yield from _timed(Decoder(container, name, live=False), name)


def _seek(decoder: Decoder, origin: float, time_s: float) -> Iterator[Decoded] | None:
    """The frames from a key frame at or before `time_s` on, timed from `origin`. None if none is found."""
    for margin_s in (margin_s for margin_s in _SEEK_MARGINS_S if margin_s < time_s):
        with suppress(av.FFmpegError):
            decoder.seek(origin + time_s - margin_s)
            frames = dropwhile(lambda decoded: not decoded.picture.key_frame, decoder)
            first = next(frames, None)
            if first and first.timestamp is not None and first.timestamp <= origin + time_s:
                shift_s = first.timestamp - origin - first.time_s
                return (
                    each._replace(time_s=round(each.time_s + shift_s, 6)) for each in chain([first], frames)
                )
    return None


def _timed(frames: Iterable[Decoded], name: str) -> Iterator[Timed]:
    return ((each.time_s, partial(displayed, each, name, 0)) for each in deinterlace(frames, live=False))
