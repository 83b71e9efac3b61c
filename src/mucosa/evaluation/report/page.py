"""The report of an evaluation on a dataset."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mucosa.core.counting import ratio
from mucosa.core.page import ACCENT, MUTED, figure_uri, new_figure, write_page
from mucosa.evaluation.confusion import first_against_rest
from mucosa.evaluation.estimates import Key, look_up
from mucosa.evaluation.lesions import MIN_SHARE_ON_LESION
from mucosa.evaluation.report import tables
from mucosa.evaluation.report.gallery import galleries
from mucosa.evaluation.result import Evaluation
from mucosa.evaluation.scoring import Scorer
from mucosa.evaluation.summary import UNKNOWN, clean_shares

_PATIENTS_SHOWN = 40


def write_report(path: Path, result: Evaluation, scorers: Sequence[Scorer]) -> None:
    metrics, labels = result.metrics, result.labels
    headline = tables.headline(metrics, labels)
    write_page(
        path,
        "evaluation/report/page.html",
        metrics=metrics,
        labels=labels,
        tables=tables,
        headline=headline,
        patients=_patient_table(metrics, headline),
        patients_shown=_PATIENTS_SHOWN,
        matrices=_matrices(result),
        agreement=_agreement_plot(result) if not labels.task.has_lesions else None,
        galleries=galleries(result.records, scorers),
        share_on_lesion=MIN_SHARE_ON_LESION,
    )


def _patient_table(metrics: Mapping[str, Any], headline: dict[Key, str]) -> tables.Table | None:
    rows = metrics["by_patient"]
    if list(rows) == [UNKNOWN] or not headline:
        return None
    if len(rows) > _PATIENTS_SHOWN:
        first = next(iter(headline))
        sign = -1 if first[0] == "negatives" else 1
        values = {name: look_up(row, first) for name, row in rows.items()}
        worst = sorted(rows, key=lambda name: np.inf if values[name] is None else sign * values[name])
        rows = {name: rows[name] for name in worst[:_PATIENTS_SHOWN]}
    table = tables.subgroup_table("Patient", rows, headline)
    table.rows.extend(tables.subgroup_table("Patient", {"Overall": metrics}, headline).rows)
    return table


def _matrices(result: Evaluation) -> list[tuple[Sequence[str], list[list[float | None]]]]:
    """Class names, and for each true class the share of its pixels that went to each predicted class."""
    confusion = np.array(result.metrics["confusion"])
    matrices = [(result.labels.names, confusion)]
    if not result.labels.task.has_lesions and len(result.labels) > 2:
        matrices.append(((result.labels.names[0], "non-clean"), first_against_rest(confusion)))
    shares = [(names, ratio(counts, counts.sum(axis=1, keepdims=True))) for names, counts in matrices]
    return [(names, np.ma.masked_invalid(rows).tolist()) for names, rows in shares]


def _agreement_plot(result: Evaluation) -> str | None:
    pairs = clean_shares(result.records, result.metrics["by_patient"])
    units = {unit: figures for unit, figures in result.metrics["agreement"].items() if figures}
    if not units:
        return None
    titles = {"patients": "VS of each patient", "frames": "Clean share of each frame"}
    figure = new_figure(5 * len(units), 3.4)
    for axes, (unit, figures) in zip(
        figure.subplots(1, len(units), squeeze=False)[0], units.items(), strict=True
    ):
        true, predicted = np.transpose(pairs[unit])
        size, alpha = (28, 0.9) if len(true) < 100 else (8, 0.4)
        axes.scatter((true + predicted) / 2, predicted - true, size, ACCENT, alpha=alpha, linewidths=0)
        axes.axhline(0, color=MUTED, linewidth=0.5)
        axes.axhline(figures["bias"], color=ACCENT, linewidth=1)
        for limit in figures["limits"]:
            axes.axhline(limit, color=MUTED, linewidth=1, linestyle="--")
        axes.set(xlim=(-0.02, 1.02), xlabel="Mean of true and predicted", ylabel="Predicted minus true")
        axes.set_title(titles[unit], fontsize=11)
    return figure_uri(figure)
