"""One study's files as a single run of numbered frames."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from mucosa.capsule.bounds import Bound, Bounds
from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.frame import Frame, check_rate
from mucosa.media.sources import Source, find_sources

_HALF_A_MILLISECOND = 5e-4


@dataclass(frozen=True, slots=True)
class StudyFrame:
    """A frame's place in the study. A still is read only when asked for, on any thread."""

    number: int
    file: int
    """The index of its file among the recording's sources."""
    time_s: float | None
    content: Source | Frame

    def read(self, least_side: int) -> Frame:
        return self.content if isinstance(self.content, Frame) else self.content.still(least_side)


class Recording:
    """Frames count from 0 in natural order. An unreadable still keeps its number, so bounds do not shift."""

    def __init__(self, path: Path, bounds: Bounds, frame_rate: float | None = None) -> None:
        if frame_rate is not None:
            check_rate(frame_rate)
        self.path, self.bounds, self.frame_rate = path, bounds, frame_rate
        self.sources, problems = find_sources(path)
        self._problems = {problem.source: problem for problem in problems}
        if not self.sources:
            raise self.failure()
        self._videos = [source for source in self.sources if source.is_video]
        self._is_one_video = len(self._videos) == len(self.sources) == 1
        self._first, self._start_s = self._resolve(bounds.start, 0)
        self._last, self._end_s = self._resolve(bounds.end, math.inf)
        if self._first > self._last or self._start_s > self._end_s:
            raise InputError(path, "the bounds end before they start")

    @property
    def skipped(self) -> list[InputError]:
        return list(self._problems.values())

    @property
    def parts(self) -> int:
        """How many videos and folders of stills it joins. Several may well be several patients."""
        folders = {source.name.rpartition("/")[0] for source in self.sources if not source.is_video}
        return len(folders) + len(self._videos)

    def estimated_frames(self) -> int:
        total = len(self.sources) + sum(video.estimated_frames() - 1 for video in self._videos)
        return max(1, int(min(total, self._last + 1) - self._first))

    def frames(self, wanted: Callable[[int], bool] = lambda number: True) -> Iterator[StudyFrame]:
        """The wanted frames within the bounds. A video that breaks off joins `skipped`."""
        for frame in self._all_frames():
            time_s = frame.time_s or 0.0
            if frame.number > self._last or time_s > self._end_s + _HALF_A_MILLISECOND:
                return
            has_begun = frame.number >= self._first and time_s >= self._start_s - _HALF_A_MILLISECOND
            if has_begun and wanted(frame.number):
                yield frame

    def frames_at(self, times: dict[int, float | None]) -> Iterator[StudyFrame]:
        """Frames again, given their numbers and times: by seeking if possible, else in one pass."""
        if not self._videos:
            kept = (number for number in sorted(times) if number < len(self.sources))
            yield from (StudyFrame(number, number, times[number], self.sources[number]) for number in kept)
            return
        left = set(times)
        if self._is_one_video and not self.frame_rate:
            for number, time_s in times.items():
                if found := self.sources[0].seek(number, time_s):
                    left.remove(number)
                    yield StudyFrame(number, 0, time_s, found)
        yield from islice(self.frames(left.__contains__), len(left))

    def skip(self, problem: InputError) -> None:
        # A copy, as the error's traceback would keep a picture alive. A second pass adds nothing new.
        self._problems.setdefault(problem.source, InputError(problem.source, problem.reason))

    def failure(self) -> MucosaError:
        """Why there is no frame to score."""
        if len(self.skipped) > 1:
            return InputErrors(f"{self.path}: no frame is readable.", self.skipped)
        if self.skipped:
            return self.skipped[0]
        return InputError(self.path, "no frame lies within the bounds (frames count from 0)")

    def _all_frames(self) -> Iterator[StudyFrame]:
        number = start = int(self._first) if self._is_one_video else 0
        for file, source in enumerate(self.sources):
            try:
                for content in source.frames(start) if source.is_video else [source]:
                    own_time = content.time_s if isinstance(content, Frame) else None
                    time_s = number / self.frame_rate if self.frame_rate else own_time
                    yield StudyFrame(number, file, time_s, content)
                    number += 1
            except InputError as error:
                self.skip(error)

    def _resolve(self, bound: Bound | None, open_end: float) -> tuple[float, float]:
        """A bound as a limit on frame numbers and a limit on times."""
        if isinstance(bound, str):
            return self._number_of(bound), open_end
        if isinstance(bound, float):
            if not self.frame_rate and not self._is_one_video:
                raise InputError(self.path, "has no clock; give bounds as frames, or give --frame-rate")
            return open_end, bound
        return open_end if bound is None else bound, open_end

    def _number_of(self, name: str) -> int:
        names = [] if self._videos else [source.name.casefold() for source in self.sources]
        for spelling in (str, lambda path: PurePosixPath(path).name, lambda path: PurePosixPath(path).stem):
            matches = [number for number, each in enumerate(names) if spelling(each) == name.casefold()]
            if len(matches) > 1:
                raise InputError(self.path, f"several frames are named {name!r}; give its full relative path")
            if matches:
                return matches[0]
        raise InputError(
            self.path, f"the bound {name!r} is not a frame number, a time (0:41:30, 90s) or a frame's file"
        )
