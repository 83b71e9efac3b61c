"""The pictures of a `segment` result, each with the model's outlines: from the sources, while they last."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Lock

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.media.sources import Source, find_sources
from mucosa.media.video.footage import SAME_FRAME_S, Footage
from mucosa.media.view.monitor import find_view
from mucosa.polyps.results.schema import FrameRow, Outline, Record, Still, Video, key_frame_files
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.review.edits import moment_of
from mucosa.polyps.review.outlining import Line
from mucosa.viewer.review.picture import GONE, ReviewPicture

_OPEN_VIDEOS = 3
_KEPT_PICTURES = 10
_BURNED_IN = "the source is gone, so this is the overlay"


class LesionPictures:
    def __init__(self, summary: Summary, sources: Path | None) -> None:
        """`sources` is a folder to look in as well, for a result that has lost track of its sources."""
        self._summary, self._sources = summary, sources
        self._footage: OrderedDict[Path, Footage] = OrderedDict()
        self._kept: OrderedDict[tuple[str, int], ReviewPicture] = OrderedDict()
        self._journal = lru_cache(_OPEN_VIDEOS)(self._read_journal)
        self._lock = Lock()

    def original(self, record: Record) -> Path | None:
        return self._given(record) or self._summary.path_of(record)

    def is_gone(self, record: Record) -> bool:
        """No file is read for it, as a result may have thousands."""
        origin = self._summary.origins.get(record.stem)
        return not (self._given(record) or (origin and origin.is_file()))

    def of_still(self, still: Still, position: int) -> ReviewPicture:
        original = self.original(still)
        if not (path := original or (still.overlay and self._summary.file(still.overlay))):
            raise InputError(still.source, GONE)
        frame = _source(path).frame_at(0)
        if frame.shape[::-1] != still.picture.size:
            raise InputError(still.source, "has changed since it was analysed")
        following = position + 1 if position + 1 < len(self._summary.stills) else None
        picture = ReviewPicture(frame, find_view(frame.rgb), still.source, position, position, following)
        picture.outlines = {
            outline.id: [outline.points] for outline in still.picture.outlines if outline.points
        }
        return picture if original else replace(picture, can_draw=False, note=_BURNED_IN)

    def of_video(self, video: Video, time_s: float, stored: bool = False) -> ReviewPicture:
        key = video.stem, moment_of(time_s)
        if kept := self._kept.get(key):
            return kept
        best = next((each for each in video.pictures.values() if moment_of(each.time_s) == key[1]), None)
        key_frame = best and self._summary.file(key_frame_files(video.frame_stem(best.frame))[0])
        key_frame = key_frame if key_frame and key_frame.is_file() else None
        if not (stored and key_frame) and (original := self.original(video)):
            frame, own_s, following = self._footage_of(original, video).at(time_s)
            # A live recording may have left out the very frame that shows a finding best.
            if not key_frame or moment_of(own_s) == key[1]:
                return self._keep(video, self._picture(video, frame, own_s, following))
        if best and key_frame:
            step_s = 1.01 * video.duration_s / max(video.frames, 1)
            frame, own_s = _source(key_frame).frame_at(0), best.time_s or 0.0
            return self._picture(video, frame, own_s, own_s + step_s, with_journal=not stored)
        if not video.overlay:
            raise InputError(video.source, GONE)
        overlay = self._footage_of(self._summary.file(video.overlay), video)
        return replace(self._picture(video, *overlay.at(time_s)), can_draw=False, note=_BURNED_IN)

    def row_at(self, video: Video, time_s: float) -> FrameRow | None:
        """The journal's row, if the model marked something in that very frame."""
        rows = self._journal(video.source)
        index = bisect_left(rows, time_s - SAME_FRAME_S, key=lambda row: row.time_s)
        return rows[index] if index < len(rows) and rows[index].time_s < time_s + SAME_FRAME_S else None

    def release(self) -> None:
        with self._lock:
            for footage in self._footage.values():
                footage.close()
            self._footage.clear()
            self._kept.clear()
            self._journal.cache_clear()

    def _given(self, record: Record) -> Path | None:
        given = self._sources and self._sources / record.source
        return given if given and given.is_file() else None

    def _picture(
        self, video: Video, frame: Frame, time_s: float, following: float | None, with_journal: bool = True
    ) -> ReviewPicture:
        moment = moment_of(time_s)
        outlines = _shown(video, self.row_at(video, time_s)) if with_journal else {}
        for number, best in video.pictures.items():
            if moment_of(best.time_s) == moment and (own := [o.points for o in best.outlines if o.points]):
                outlines[number] = own
        at = round(time_s, 4)
        return ReviewPicture(frame, find_view(frame.rgb), video.source, 0, at, following, moment, outlines)

    def _keep(self, video: Video, picture: ReviewPicture) -> ReviewPicture:
        """The page fetches ahead. To outline on the picture that it shows must not take another seek."""
        with self._lock:
            self._kept[video.stem, picture.moment] = picture
            if len(self._kept) > _KEPT_PICTURES:
                self._kept.popitem(last=False)
        return picture

    def _footage_of(self, path: Path, video: Video) -> Footage:
        with self._lock:
            if path not in self._footage:
                first_s = next(iter(video.timeline.starts_s), 0.0)
                self._footage[path] = Footage(_source(path), first_s, video.duration_s)
            self._footage.move_to_end(path)
            if len(self._footage) > _OPEN_VIDEOS:
                self._footage.popitem(last=False)[1].close()
            return self._footage[path]

    def _read_journal(self, source: str) -> list[FrameRow]:
        video = self._summary.named(source)
        assert isinstance(video, Video)
        return list(self._summary.rows(video, with_regions=True))


def _source(path: Path) -> Source:
    sources, problems = find_sources(path)
    if problems:
        raise InputError(path.name, problems[0].reason)
    return sources[0]


def _shown(video: Video, row: FrameRow | None) -> dict[int, Sequence[Line]]:
    if row and row.scene is None:  # Format 1 kept only boxes, and not whose they were.
        numbers = [each.number for each in video.findings if each.start_frame <= row.frame <= each.end_frame]
        return {number: [corners_of(region)] for number, region in zip(numbers, row.regions, strict=False)}
    outlines: dict[int, Sequence[Line]] = {}
    for shown in row.shown if row else ():
        outlines[shown.finding] = [*outlines.get(shown.finding, ()), shown.points]
    return outlines


def corners_of(region: Outline) -> Line:
    x, y, width, height = region.box
    right, bottom = x + width - 1, y + height - 1
    return region.points or [(x, y), (right, y), (right, bottom), (x, bottom)]
