"""`evaluate` for videos: the findings of `segment` against a table of when each polyp is in view."""

from dataclasses import replace
from pathlib import Path

from mucosa.core.files import write_json
from mucosa.core.names import NameIndex
from mucosa.core.page import write_page
from mucosa.core.tables.table import write_csv
from mucosa.evaluation.bootstrap import FEW_GROUPS
from mucosa.evaluation.videos.figures import VideoEvaluation, summarize_videos
from mucosa.evaluation.videos.findings import videos_of
from mucosa.evaluation.videos.truth import read_polyps
from mucosa.polyps.results.reader import read_result

_POLYP_COLUMNS = (
    "source", "polyp", "first_in_view_s", "in_view_s", "found", "time_to_detection_s", "share_marked",
    "merged",
)  # fmt: skip


def evaluate_videos(table: Path, findings: Path, folder: Path | None, seed: int) -> VideoEvaluation:
    segmented = read_result(findings)
    videos, skipped = videos_of(segmented), segmented.skipped
    paths = {video.source: segmented.origins.get(video.stem, video.source) for video in segmented.videos}
    polyps = read_polyps(table, videos, NameIndex(paths))
    videos = [replace(video, polyps=polyps.get(video.source, {})) for video in videos]
    caveats = []
    if unnamed := [video.source for video in videos if video.source not in polyps]:
        caveats.append(f"Videos with no row in the table count as free of polyps: {', '.join(unnamed)}")
    if 1 < len(videos) < FEW_GROUPS:
        caveats.append(f"With only {len(videos)} videos, the intervals are a rough guide.")
    metrics = {
        "format_version": 1,
        "model": findings.resolve().name,
        **summarize_videos(videos, seed),
        "seed": seed,
        "caveats": caveats,
        "skipped": [problem.to_json() for problem in skipped],
    }
    result = VideoEvaluation(videos, metrics, skipped)
    if folder:
        write_json(folder / "metrics.json", metrics)
        write_csv(folder / "polyps.csv", _POLYP_COLUMNS, metrics["by_polyp"])
        alarms = (
            {"source": video.source, "start_s": spans[0].start_s, "end_s": round(spans[-1].end_s, 4)}
            for video in videos
            for spans in video.false_alarms()
        )
        write_csv(folder / "false_alarms.csv", ("source", "start_s", "end_s"), alarms)
        write_page(
            folder / "report.html",
            "evaluation/videos/report.html",
            metrics=metrics,
            videos=videos,
            figures=result.headline,
        )
    return result
