"""A few seconds around each finding of a video."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.core.labels import LabelSet
from mucosa.media.drawing import Outline
from mucosa.media.video.footage import SAME_FRAME_S, Footage
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.writer import VideoWriter
from mucosa.media.view.monitor import ViewTracker
from mucosa.polyps.results.schema import Video
from mucosa.polyps.results.summary import Summary
from mucosa.sharing.supplies import supplies

CLIP_S = 4.0
"""With the finding's picture in the middle, unless the video begins or ends there."""
_LONGEST_STEP_S = 1.0


def write_clips(summary: Summary, video: Video, paths: Mapping[Path, float]) -> Iterator[Path]:
    """Write a clip around each of these times. Yields the paths of those that could be read."""
    left = sorted(paths, key=paths.__getitem__)
    first_s, labels = next(iter(video.timeline.starts_s), 0.0), summary.card.label_set
    for source, is_drawn, is_gated in supplies(summary, video) if left else ():
        starts = {
            path: max(min(paths[path] - CLIP_S / 2, video.duration_s - CLIP_S), first_s) for path in left
        }
        outlines = _Outlines() if is_drawn else _Outlines.of(summary, video, list(starts.values()))
        with closing(Footage(source, first_s, video.duration_s)) as footage:
            for path, start_s in starts.items():
                with suppress(InputError):
                    frames = _frames(footage, start_s, paths[path])
                    _write_clip(path, frames, outlines, labels, is_gated)
                    left.remove(path)
                    yield path
        if not left:
            return


class _Outlines:
    """What the journal says was shown, by time."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._shown: list[tuple[tuple[int, int] | None, list[Outline]]] = []

    @classmethod
    def of(cls, summary: Summary, video: Video, starts_s: list[float]) -> "_Outlines":
        own, size, labels = cls(), None, {finding.number: finding.label for finding in video.findings}
        for row in summary.rows(video):
            size = row.size or size
            if row.shown and any(-_LONGEST_STEP_S < row.time_s - start_s <= CLIP_S for start_s in starts_s):
                own._times.append(row.time_s)
                own._shown.append(
                    (size, [(labels[seen.finding], np.array(seen.points)) for seen in row.shown])
                )
        return own

    def on(self, frame: Frame, time_s: float) -> list[Outline]:
        at = bisect_left(self._times, time_s - SAME_FRAME_S)
        if at == len(self._times) or self._times[at] > time_s + SAME_FRAME_S:
            return []
        size, outlines = self._shown[at]
        # A live source that changed its size was fitted into the recording, where its outlines do not lie.
        return outlines if size and np.allclose(size, frame.shape[::-1], atol=1) else []


def _frames(footage: Footage, start_s: float, pictured_s: float) -> Iterator[tuple[Frame, float]]:
    """A frame that has stood since before the clip begins, as in an outage, counts from its start."""
    following: float | None = start_s
    while following is not None and following < start_s + CLIP_S:
        frame, time_s, following = footage.at(following)
        yield frame, time_s if start_s - time_s < _LONGEST_STEP_S else start_s
    if time_s + SAME_FRAME_S < pictured_s:
        raise InputError(frame.source, "ends before the finding")


def _write_clip(
    path: Path, frames: Iterator[tuple[Frame, float]], outlines: _Outlines, labels: LabelSet, is_gated: bool
) -> None:
    with VideoWriter(path) as writer:
        overlay, views, first_s = OverlayWriter(writer, labels, keep_border=is_gated), ViewTracker(), None
        for frame, time_s in frames:
            first_s = time_s if first_s is None else first_s
            overlay.add_frame(frame, views.update(frame), outlines.on(frame, time_s), time_s - first_s)
        overlay.flush()
