"""The report of an evaluation on videos."""

from pathlib import Path

from mucosa.core.page import write_page
from mucosa.evaluation.report.tables import VIDEO_FIGURES, cell
from mucosa.evaluation.videos.detection import VideoEvaluation


def write_video_report(path: Path, result: VideoEvaluation) -> None:
    figures = {title: cell(result.metrics, key) for key, title in VIDEO_FIGURES.items()}
    write_page(
        path, "evaluation/videos/report.html", metrics=result.metrics, videos=result.videos, figures=figures
    )
