"""The report of an evaluation on videos."""

from pathlib import Path

from mucosa.evaluation.detection import VideoEvaluation
from mucosa.report.evaluation_tables import VIDEO_FIGURES, cell
from mucosa.report.page import write_page


def write_video_report(path: Path, result: VideoEvaluation) -> None:
    figures = {title: cell(result.metrics, key) for key, title in VIDEO_FIGURES.items()}
    write_page(path, "evaluation_video.html", metrics=result.metrics, videos=result.videos, figures=figures)
