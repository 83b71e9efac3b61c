"""The report of `segment`: findings on a timeline, and the stills. Its size does not grow with the job."""

from dataclasses import dataclass
from pathlib import Path

from mucosa.core.labels import LabelSet
from mucosa.core.page import write_page
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.summary import Summary, VideoSummary

MAX_VIDEOS = 100
MAX_SKIPPED = 100
_LANES = 4
_SLOTS = 200
"""A timeline shows at most one finding starting in each of this many steps."""
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


@dataclass(frozen=True)
class _Timeline:
    video: VideoSummary
    bars: dict[Finding, int]
    """Each finding that is drawn, and its lane."""
    pictured: list[Finding]
    ticks: range

    def position(self, time_s: float) -> str:
        return f"{time_s / (self.video.duration_s or 1):.2%}"


def write_report(path: Path, summary: Summary) -> None:
    pictures = summary.finding_gallery.pictures()
    # Where not every video fits, those with pictures and then those with findings come first.
    pictured = {finding.source for finding in pictures}
    ranked = sorted(summary.videos, key=lambda video: (video.source not in pictured, not video.findings))
    shown = {video.source for video in ranked[:MAX_VIDEOS]}
    labels = summary.card.label_set
    write_page(
        path,
        "polyps/report.html",
        summary=summary,
        findings=summary.findings,
        has_lesions=labels.task.has_lesions,
        colours=_colours(labels),
        timelines=[_timeline(video, pictures) for video in summary.videos if video.source in shown],
        pictures=pictures,
        stills=summary.still_gallery.pictures(),
        marked_stills=sum(still.regions > 0 for still in summary.stills),
        skipped=summary.skipped[:MAX_SKIPPED],
    )


def _timeline(video: VideoSummary, pictures: dict[Finding, bytes]) -> _Timeline:
    duration = video.duration_s or 1
    by_length = sorted(video.findings, key=lambda finding: finding.end_s - finding.start_s)
    longest = {int(finding.start_s / duration * _SLOTS): finding for finding in by_length}
    pictured = [finding for finding in video.findings if finding in pictures]
    step = next((step for step in _TICK_STEPS_S if duration / step <= 10), 3600 * int(duration / 36_000 + 1))
    bars = _in_lanes({*longest.values(), *pictured})
    return _Timeline(video, bars, pictured, range(0, int(duration * 0.97) + 1, step))


def _in_lanes(findings: set[Finding]) -> dict[Finding, int]:
    """Findings that are in view together go one under the other."""
    ends, lanes = [-1.0] * _LANES, {}
    for finding in sorted(findings, key=lambda finding: (finding.start_s, finding.number)):
        lanes[finding] = lane = next((n for n, end in enumerate(ends) if end < finding.start_s), _LANES - 1)
        ends[lane] = max(ends[lane], finding.end_s)
    return lanes


def _colours(labels: LabelSet) -> dict[str, str]:
    return {name: "#" + bytes(labels.colour(index)).hex() for index, name in enumerate(labels.names) if index}
