"""The report of a cleanliness model's evaluation."""

from pathlib import Path

import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.page import ACCENT, MUTED, figure_uri, new_figure
from mucosa.evaluation.cleanliness.scorer import CleanlinessScore, clean_shares
from mucosa.evaluation.confusion import first_against_rest
from mucosa.evaluation.datasets.alignment import merged
from mucosa.evaluation.datasets.gallery import Gallery, Thumbnail, wrong_share
from mucosa.evaluation.datasets.report import write_report
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.media.drawing import draw_mask

_TITLES = {"patients": "VS of each patient", "frames": "Clean share of each frame"}


def write_cleanliness_report(path: Path, result: Evaluation, threads: int | None) -> None:
    write_report(
        path,
        "evaluation/cleanliness/report.html",
        result,
        galleries={"Worst frames": Gallery(result, _panels, threads).worst(wrong_share, _caption)},
        agreement=_agreement_plot(result),
        two_names=merged(result.scorer.labels).names,
        two_class=first_against_rest(np.array(result.metrics["confusion"])).tolist(),
    )


def _caption(score: CleanlinessScore) -> str:
    clean = "clean share {true:.2f}, predicted {predicted:.2f}".format(**score.shares)
    return f"{wrong_share(score):.0%} of pixels wrong; {clean}"


def _panels(small: Thumbnail) -> list[Pixels]:
    masks = [np.where(small.view, mask, 0) for mask in (small.truth, *small.predicted)]
    return [small.picture, *(draw_mask(small.picture, mask, small.labels) for mask in masks)]


def _agreement_plot(result: Evaluation) -> str | None:
    pairs = clean_shares(result.scores[0], result.metrics["by_patient"])
    units = {unit: figures for unit, figures in result.metrics["agreement"].items() if figures}
    if not units:
        return None
    figure = new_figure(5 * len(units), 3.4)
    for number, (unit, figures) in enumerate(units.items(), 1):
        axes = figure.add_subplot(1, len(units), number)
        true, predicted = np.transpose(pairs[unit])
        size, alpha = (28, 0.9) if len(true) < 100 else (8, 0.4)
        axes.scatter((true + predicted) / 2, predicted - true, size, ACCENT, alpha=alpha, linewidths=0)
        axes.axhline(0, color=MUTED, linewidth=0.5)
        axes.axhline(figures["bias"], color=ACCENT, linewidth=1)
        for limit in figures["limits"]:
            axes.axhline(limit, color=MUTED, linewidth=1, linestyle="--")
        axes.set(xlim=(-0.02, 1.02), xlabel="Mean of true and predicted", ylabel="Predicted minus true")
        axes.set_title(_TITLES[unit], fontsize=11)
    return figure_uri(figure)
