"""From the records of many samples to the contents of `metrics.json`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mucosa.core.labels import LabelSet
from mucosa.evaluation.bootstrap import by_group, totals
from mucosa.evaluation.estimates import Key, as_tree, estimate, estimate_difference
from mucosa.evaluation.figures import figures, main_figures
from mucosa.evaluation.scoring import Record
from mucosa.evaluation.tally import tally

UNKNOWN = "(unknown)"
_LIMITS_OF_AGREEMENT = 1.96


def summarize(
    records: Sequence[Record], labels: LabelSet, *, intervals: bool = True, seed: int = 0
) -> dict[str, Any]:
    """Every figure over `records`, with the confusion matrix and 95% intervals over patients."""
    counts = tally(records, labels)
    if intervals:
        result = estimate(partial(figures, labels=labels), counts, _groups(records), seed)
    else:
        result = as_tree(figures(totals(counts), labels))
    patients = {record.sample.patient for record in records}
    return {
        **result,
        "patients": len(patients - {""}),
        "patients_known": "" not in patients,
        "confusion": counts["confusion"].sum(axis=0).astype(int).tolist(),
    }


def by_column(records: Sequence[Record], labels: LabelSet, column: str, seed: int = 0) -> dict[str, Any]:
    """A summary for each value in a column of the dataset's `samples.csv`."""
    parts = defaultdict(list)
    for record in records:
        parts[column_value(record, column)].append(record)
    return {value: summarize(parts[value], labels, seed=seed) for value in sorted(parts)}


def column_value(record: Record, column: str) -> str:
    sample = record.sample
    return {"patient": sample.patient, "split": sample.split, **sample.attributes}.get(column) or UNKNOWN


def by_patient(records: Sequence[Record], labels: LabelSet) -> dict[str, Any]:
    """Each patient's main figures. For a capsule dataset this is Table 4 of Ju et al."""
    patients = [column_value(record, "patient") for record in records]
    each = figures(by_group(tally(records, labels), patients), labels)
    keys: list[Key] = [("samples",), *main_figures(labels)]
    return {
        patient: as_tree({key: each[key][row] for key in keys})
        for row, patient in enumerate(dict.fromkeys(patients))
    }


def compare(
    records: Sequence[Record], rivals: Sequence[Record], labels: LabelSet, seed: int = 0
) -> dict[str, Any]:
    """How `records` differ from `rivals`, which are of the same samples in the same order."""
    tallies = tally(records, labels), tally(rivals, labels)
    return {
        "metrics": summarize(rivals, labels, seed=seed),
        **estimate_difference(partial(figures, labels=labels), *tallies, _groups(records), seed),
    }


def agreement(records: Sequence[Record], patients: dict[str, Any]) -> dict[str, Any]:
    """Bland and Altman's figures for the clean share of each frame, and for each known patient's VS."""
    return {unit: _bland_altman(pairs) for unit, pairs in clean_shares(records, patients).items()}


def clean_shares(records: Sequence[Record], patients: dict[str, Any]) -> dict[str, list[tuple[float, float]]]:
    """True and predicted values, for `patients` and for `frames`."""
    scales = [row["vs"] for patient, row in patients.items() if patient != UNKNOWN]
    return {
        "patients": [(scale["true"], scale["predicted"]) for scale in scales if scale["true"] is not None],
        "frames": [(shares.true, shares.predicted) for record in records if (shares := record.cleanliness)],
    }


def _bland_altman(pairs: list[tuple[float, float]]) -> dict[str, Any] | None:
    if len(pairs) < 2:
        return None
    errors = np.diff(pairs)
    bias, spread = float(errors.mean()), _LIMITS_OF_AGREEMENT * float(errors.std(ddof=1))
    return {
        "count": len(pairs),
        "bias": bias,
        "limits": (bias - spread, bias + spread),
        "largest_error": float(np.abs(errors).max()),
    }


def _groups(records: Sequence[Record]) -> list[str]:
    return [record.sample.group for record in records]
