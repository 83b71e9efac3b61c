"""`evaluate` for videos: the findings of `segment` against a table of when each polyp is in view."""

from pathlib import Path

from mucosa.core.files import write_json
from mucosa.core.page import write_page
from mucosa.core.tables.table import write_csv
from mucosa.evaluation.bootstrap import FEW_GROUPS
from mucosa.evaluation.videos.detection import VideoEvaluation, summarize_videos
from mucosa.evaluation.videos.truth import add_polyps, read_findings

_POLYP_COLUMNS = (
    "source", "polyp", "first_in_view_s", "in_view_s", "found", "time_to_detection_s", "share_marked",
)  # fmt: skip


def evaluate_videos(table: Path, findings: Path, folder: Path | None, seed: int) -> VideoEvaluation:
    videos, skipped = read_findings(findings)
    caveats = []
    if unnamed := add_polyps(table, videos):
        names = ", ".join(video.source for video in unnamed)
        caveats.append(f"Videos with no row in the table count as free of polyps: {names}")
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
        alarms = ({"source": v.source, **span._asdict()} for v in videos for span in v.false_alarms())
        write_csv(folder / "false_alarms.csv", ("source", "start_s", "end_s"), alarms)
        write_page(
            folder / "report.html",
            "evaluation/videos/report.html",
            metrics=metrics,
            videos=videos,
            figures=result.headline,
        )
    return result
