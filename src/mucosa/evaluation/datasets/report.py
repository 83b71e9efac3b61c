"""What the reports of both tasks share."""

from pathlib import Path
from typing import Any

import numpy as np

from mucosa.core.page import write_page
from mucosa.evaluation import tables
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.datasets.summary import UNKNOWN
from mucosa.evaluation.estimates import look_up

_PATIENTS_SHOWN = 40


def write_report(path: Path, template: str, result: Evaluation, **own: Any) -> None:
    shared = {"metrics": result.metrics, "scorer": result.scorer, "headline": result.headline}
    write_page(path, template, tables=tables, patients=_worst_patients(result), **shared, **own)


def _worst_patients(result: Evaluation) -> dict[str, Any]:
    rows = result.metrics["by_patient"]
    if list(rows) == [UNKNOWN] or not result.headline:
        return {}
    if len(rows) <= _PATIENTS_SHOWN:
        return rows
    first = next(iter(result.headline))
    sign = -1 if first[0] == "negatives" else 1
    values = {name: look_up(row, first) for name, row in rows.items()}
    worst = sorted(rows, key=lambda name: np.inf if values[name] is None else sign * values[name])
    return {name: rows[name] for name in worst[:_PATIENTS_SHOWN]}
