"""An evaluation's figures for each sample and each patient, as CSV files."""

from pathlib import Path
from typing import Any

from mucosa.core.labels import LabelSet
from mucosa.core.tables.table import write_csv
from mucosa.evaluation.confusion import class_scores
from mucosa.evaluation.estimates import look_up
from mucosa.evaluation.figures import SCORES, main_figures
from mucosa.evaluation.result import Evaluation
from mucosa.evaluation.scoring import Cleanliness, Record


def write_samples(path: Path, result: Evaluation) -> None:
    figures = list(_figures(result.records[0], result.labels))
    figures += [f"against_{name}" for name in figures] if result.rival_records else []
    own = [name for record in result.records for name in record.sample.attributes]
    columns = list(dict.fromkeys(["id", "patient", "split", *figures, *own]))
    write_csv(path, columns, (_sample_row(result, row) for row in range(len(result.records))))


def write_patients(path: Path, result: Evaluation) -> None:
    columns = {"_".join(key): key for key in [("samples",), *main_figures(result.labels)]}
    rows = (
        {"patient": patient, **{name: look_up(figures, key) for name, key in columns.items()}}
        for patient, figures in result.metrics["by_patient"].items()
    )
    write_csv(path, ["patient", *columns], rows)


def _sample_row(result: Evaluation, row: int) -> dict[str, Any]:
    sample = result.records[row].sample
    rival = _figures(result.rival_records[row], result.labels) if result.rival_records else {}
    return {
        **sample.attributes,
        "id": sample.id,
        "patient": sample.patient,
        "split": sample.split,
        **_figures(result.records[row], result.labels),
        **{f"against_{name}": value for name, value in rival.items()},
    }


def _figures(record: Record, labels: LabelSet) -> dict[str, Any]:
    """A class's scores are empty where the image does not contain it, so that a column's mean is ours."""
    scores = class_scores(record.confusion)
    true, predicted = record.confusion.sum(axis=1).tolist(), record.confusion.sum(axis=0).tolist()
    row: dict[str, Any] = {}
    for index in labels.counted:
        cells = {name: float(scores[name][index]) if true[index] else None for name in SCORES}
        for name, pixels in (("true_pixels", true), ("predicted_pixels", predicted)):
            cells[name] = None if record.sample.boxes else pixels[index]
        row |= {f"{labels.names[index]}_{name}": value for name, value in cells.items()}
    if not labels.task.has_lesions:
        return row | {f"vs_{name}": getattr(record.cleanliness, name, None) for name in Cleanliness._fields}
    match = record.lesions
    return row | {
        "lesions": len(match.lesions),
        "found": match.found,
        "false_regions": match.false,
        "largest_lesion": max((lesion.size for lesion in match.lesions), default=None),
        "false_alarm": int(match.false > 0) if record.is_negative else None,
    }
