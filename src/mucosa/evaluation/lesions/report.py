"""The report of a lesion model's evaluation."""

from pathlib import Path

import cv2

from mucosa.core.frame import Pixels
from mucosa.core.page import ACCENT, figure_uri, new_figure
from mucosa.evaluation.datasets.gallery import Gallery, Thumbnail, wrong_share
from mucosa.evaluation.datasets.report import write_report
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.estimates import Tree
from mucosa.evaluation.lesions.matching import MIN_SHARE_ON_LESION
from mucosa.evaluation.lesions.paper_table import paper_table
from mucosa.evaluation.lesions.scorer import LesionScore
from mucosa.media.drawing import draw_mask

_WHITE = (255, 255, 255)
_SECOND_MODEL = "#d97706"


def write_lesion_report(path: Path, result: Evaluation, threads: int | None) -> None:
    gallery = Gallery(result, _panels, threads)
    galleries = {
        "Worst cases with a lesion": gallery.worst(_shortfall, _caption),
        "Largest false alarms": gallery.worst(
            lambda score: score.is_negative * wrong_share(score),
            lambda score: f"{wrong_share(score):.1%} marked",
        ),
    }
    write_report(
        path,
        "evaluation/lesions/report.html",
        result,
        galleries=galleries,
        share_on_lesion=MIN_SHARE_ON_LESION,
        curve=_curve_plot(result.metrics),
        paper_table=paper_table(result.metrics.get("paper_table", [])),
    )


def _curve_plot(metrics: Tree) -> str | None:
    models = [(metrics, metrics, ACCENT)]
    if against := metrics.get("against"):
        models.append((against, against["metrics"], _SECOND_MODEL))
    if not (metrics["any_lesion"]["lesions"] and any(model["curve"] for model, *_ in models)):
        return None
    figure = new_figure(7, 3.4)
    axes = figure.add_subplot()
    for model, figures, colour in models:
        rates, recalls = (
            [point[name] for point in model["curve"]] for name in ("false_alarm_rate", "recall")
        )
        axes.step(rates[::-1], recalls[::-1], where="post", color=colour, clip_on=False)
        own = figures["negatives"]["false_alarm_rate"], figures["any_lesion"]["recall"]
        # Matplotlib leaves a name that starts with an underscore out of the legend.
        axes.plot(*own, "o", color=colour, clip_on=False, label=f" {model['model']}")
    axes.set(xlabel="Share of lesion-free frames marked", ylabel="Lesion recall", ylim=(0, 1))
    axes.set_xlim(0, max(0.05, axes.get_xlim()[1]))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right", frameon=False)
    return figure_uri(figure)


def _shortfall(score: LesionScore) -> float:
    match = score.match
    if score.sample.boxes:
        return 1 - 2 * match.found / (len(match.lesions) + match.found + match.false)
    return 0.0 if score.dice is None else 1 - score.dice


def _caption(score: LesionScore) -> str:
    dice = "" if score.dice is None else f"Dice {score.dice:.2f}, "
    return f"{dice}found {score.match.found} of {len(score.match.lesions)}, {score.match.false} false"


def _panels(small: Thumbnail) -> list[Pixels]:
    """Each prediction over the true outlines."""
    boxes = small.sample.boxes
    outlined = small.picture.copy() if boxes else draw_mask(small.picture, small.truth, small.labels, _WHITE)
    for _, box in boxes:
        cv2.rectangle(outlined, [round(side * small.scale) for side in box], _WHITE)
    return [draw_mask(outlined, mask, small.labels) for mask in small.predicted]
