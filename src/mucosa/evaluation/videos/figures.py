"""The figures for findings in videos: by polyp, and by frame as ENDOTEST (Fitting et al. 2022) has them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mucosa.core.counting import ratio
from mucosa.core.errors import InputError
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.estimates import Tree, estimate
from mucosa.evaluation.tables import Cell, cell
from mucosa.evaluation.videos.matching import Video
from mucosa.evaluation.videos.spans import seconds, seconds_in_both

_HEADLINE = {
    "sensitivity": "Sensitivity by polyp",
    "frame_sensitivity": "Sensitivity by frame",
    "frame_specificity": "Specificity by frame",
    "median_time_to_detection_s": "Median seconds to first detection",
    "false_alarms_per_minute": "False alarms a minute",
    "false_alarms_per_polyp_free_minute": "False alarms a polyp-free minute",
}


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
    """With 95% intervals over videos. Each frame counts for as long as it lasts."""
    rows = [_counts(video) for video in videos]
    tally = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    polyps = [_polyp_row(video, polyp) for video in videos for polyp in video.polyps]
    delays = [row["time_to_detection_s"] for row in polyps if row["found"]]
    return {
        **estimate(_figures, tally, range(len(videos)), seed),
        "median_time_to_detection_s": float(np.median(delays)) if delays else None,
        "time_to_detection_quartiles_s": np.quantile(delays, [0.25, 0.75]).tolist() if delays else None,
        "minutes": sum(video.duration_s for video in videos) / 60,
        "by_polyp": polyps,
    }


def _polyp_row(video: Video, polyp: str) -> dict[str, Any]:
    spans, delay = video.polyps[polyp], video.time_to_detection(polyp)
    in_view, marked = seconds(spans), seconds_in_both(spans, video.shown)
    return {
        "source": video.source,
        "polyp": polyp,
        "first_in_view_s": min(spans).start_s,
        "in_view_s": in_view,
        "found": delay is not None,
        "time_to_detection_s": delay,
        "merged": delay is None and video.was_marked(polyp),
        "share_marked": min(1.0, marked / in_view) if in_view else float(video.was_marked(polyp)),
    }


def _counts(video: Video) -> dict[str, float]:
    delays = [delay for delay in map(video.time_to_detection, video.polyps) if delay is not None]
    in_view, marked = seconds(video.in_view), seconds_in_both(video.in_view, video.shown)
    return {
        "videos": 1,
        "polyps": len(video.polyps),
        "found": len(delays),
        "delay_s": sum(delays),
        "false_alarms": len(video.false_alarms()),
        "duration_s": video.duration_s,
        "polyp_free_s": max(0.0, video.duration_s - in_view),
        "polyp_s": in_view,
        "marked_s": min(marked, in_view),
        "falsely_marked_s": max(0.0, round(seconds(video.shown) - marked, 6)),
    }


def _figures(sums: Tally) -> Tree:
    falsely_marked = np.minimum(1, ratio(sums["falsely_marked_s"], sums["polyp_free_s"]))
    return {
        **{name: sums[name] for name in ("videos", "polyps", "found", "false_alarms")},
        "sensitivity": ratio(sums["found"], sums["polyps"]),
        "mean_time_to_detection_s": ratio(sums["delay_s"], sums["found"]),
        "false_alarms_per_minute": ratio(60 * sums["false_alarms"], sums["duration_s"]),
        "false_alarms_per_polyp_free_minute": ratio(60 * sums["false_alarms"], sums["polyp_free_s"]),
        "polyp_free_time_marked": falsely_marked,
        "frame_sensitivity": ratio(sums["marked_s"], sums["polyp_s"]),
        "frame_specificity": 1 - falsely_marked,
    }
