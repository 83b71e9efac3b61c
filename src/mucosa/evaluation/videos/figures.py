"""Findings in videos, against the times at which each polyp is in view."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mucosa.core.counting import ratio
from mucosa.core.errors import InputError
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.estimates import Tree, estimate
from mucosa.evaluation.tables import Cell, cell

_HEADLINE = {
    "sensitivity": "Sensitivity by polyp",
    "median_time_to_detection_s": "Median seconds to first detection",
    "mean_time_to_detection_s": "Mean seconds to first detection",
    "false_alarms_per_minute": "False alarms a minute",
    "false_alarms_per_polyp_free_minute": "False alarms a polyp-free minute",
    "polyp_free_time_marked": "Share of polyp-free time marked",
}
_ROUNDING_S = 0.001
"""Times in tables are rounded, so spans this close still touch."""


class Span(NamedTuple):
    start_s: float
    end_s: float

    def touches(self, other: "Span") -> bool:
        return max(self.start_s, other.start_s) <= min(self.end_s, other.end_s) + _ROUNDING_S


@dataclass(frozen=True)
class Video:
    source: str
    duration_s: float
    findings: list[Span] = field(default_factory=list)
    """From when each finding was shown until it was last seen."""
    polyps: dict[str, list[Span]] = field(default_factory=dict)

    @property
    def in_view(self) -> list[Span]:
        return [span for spans in self.polyps.values() for span in spans]

    def false_alarms(self) -> list[Span]:
        """The findings during which no polyp is in view."""
        in_view = self.in_view
        return [finding for finding in self.findings if not any(map(finding.touches, in_view))]

    def time_to_detection(self, polyp: str) -> float | None:
        """How long a polyp had been in view, over all its appearances, when a finding was first shown."""
        waited = 0.0
        for span in merged(self.polyps[polyp]):
            if shown := [finding.start_s for finding in self.findings if finding.touches(span)]:
                return waited + max(0.0, min(shown) - span.start_s)
            waited += span.end_s - span.start_s
        return None


@dataclass(frozen=True)
class VideoEvaluation:
    videos: list[Video] = field(repr=False)
    metrics: dict[str, Any] = field(repr=False)
    """The contents of `metrics.json`."""
    skipped: list[InputError]

    @property
    def headline(self) -> dict[str, Cell]:
        return {title: cell(self.metrics, (name,)) for name, title in _HEADLINE.items()}

    def to_json(self) -> dict[str, Any]:
        return self.metrics


def summarize_videos(videos: Sequence[Video], seed: int = 0) -> dict[str, Any]:
    """Sensitivity by polyp, time to first detection and false alarms, with 95% intervals over videos."""
    rows = [_counts(video) for video in videos]
    tally = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    polyps = [_polyp_row(video, polyp) for video in videos for polyp in video.polyps]
    delays = [row["time_to_detection_s"] for row in polyps if row["found"]]
    return {
        **estimate(_figures, tally, range(len(videos)), seed),
        "median_time_to_detection_s": float(np.median(delays)) if delays else None,
        "minutes": sum(video.duration_s for video in videos) / 60,
        "by_polyp": polyps,
    }


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same times, in order and without overlaps."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start_s <= joined[-1].end_s:
            joined[-1] = Span(joined[-1].start_s, max(joined[-1].end_s, span.end_s))
        else:
            joined.append(span)
    return joined


def _seconds(spans: Iterable[Span]) -> float:
    return sum(span.end_s - span.start_s for span in merged(spans))


def _polyp_row(video: Video, polyp: str) -> dict[str, Any]:
    spans, delay = video.polyps[polyp], video.time_to_detection(polyp)
    in_view = _seconds(spans)
    marked = in_view + _seconds(video.findings) - _seconds(spans + video.findings)
    return {
        "source": video.source,
        "polyp": polyp,
        "first_in_view_s": min(spans).start_s,
        "in_view_s": in_view,
        "found": delay is not None,
        "time_to_detection_s": delay,
        "share_marked": float(np.clip(marked / in_view, 0, 1)) if in_view else float(delay is not None),
    }


def _counts(video: Video) -> dict[str, float]:
    delays = [delay for delay in map(video.time_to_detection, video.polyps) if delay is not None]
    in_view = _seconds(video.in_view)
    return {
        "videos": 1,
        "polyps": len(video.polyps),
        "found": len(delays),
        "delay_s": sum(delays),
        "false_alarms": len(video.false_alarms()),
        "duration_s": video.duration_s,
        "polyp_free_s": max(0.0, video.duration_s - in_view),
        "falsely_marked_s": max(0.0, _seconds(video.in_view + video.findings) - in_view),
    }


def _figures(sums: Tally) -> Tree:
    return {
        **{name: sums[name] for name in ("videos", "polyps", "found", "false_alarms")},
        "sensitivity": ratio(sums["found"], sums["polyps"]),
        "mean_time_to_detection_s": ratio(sums["delay_s"], sums["found"]),
        "false_alarms_per_minute": ratio(60 * sums["false_alarms"], sums["duration_s"]),
        "false_alarms_per_polyp_free_minute": ratio(60 * sums["false_alarms"], sums["polyp_free_s"]),
        # One finding that never ends finds every polyp and raises no false alarm; this figure shows it up.
        "polyp_free_time_marked": ratio(sums["falsely_marked_s"], sums["polyp_free_s"]),
    }
