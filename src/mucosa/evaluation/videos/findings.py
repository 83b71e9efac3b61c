"""When each finding in a result of `segment` was on the screen."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise

from mucosa.core.errors import InputError
from mucosa.evaluation.videos.matching import Video
from mucosa.evaluation.videos.spans import Span
from mucosa.polyps.results import schema
from mucosa.polyps.results.summary import Summary


def videos_of(result: Summary) -> list[Video]:
    if not result.videos:
        raise InputError(result.folder, "holds no results for a video")
    return [Video(video.source, video.duration_s, _findings(result, video)) for video in result.videos]


def _findings(result: Summary, video: schema.Video) -> list[list[Span]]:
    # Format 1 has no timeline, and does not say in which frames a finding was shown.
    shown = _shown(result.rows(video), video.duration_s) if video.findings and video.timeline.scenes else {}
    return [
        shown.get(finding.number) or [Span(finding.raised_s, max(finding.raised_s, finding.end_s))]
        for finding in video.findings
    ]


def _shown(rows: Iterable[schema.FrameRow], duration_s: float) -> dict[int, list[Span]]:
    """By finding. Frames without a row show what the rows on both sides of them do."""
    spans: dict[int, list[Span]] = defaultdict(list)
    starts: dict[int, float] = {}
    for row, following in pairwise(chain(rows, [None])):
        assert row
        staying = {each.finding for each in following.shown} if following else set()
        for finding in {each.finding for each in row.shown}:
            starts.setdefault(finding, row.time_s)
            if finding not in staying:
                spans[finding].append(Span(starts.pop(finding), _end_of(row, following, duration_s)))
    return spans


def _end_of(row: schema.FrameRow, following: schema.FrameRow | None, duration_s: float) -> float:
    """When the next frame comes, whether or not it has a row."""
    if following is None:
        return min(duration_s, row.time_s + row.time_s / row.frame) if row.frame else duration_s
    return row.time_s + (following.time_s - row.time_s) / max(1, following.frame - row.frame)
