"""An evaluation's figures for each sample and each patient, as CSV files."""

from pathlib import Path

from mucosa.core.tables.table import write_csv
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.datasets.summary import cells_of
from mucosa.evaluation.estimates import look_up


def write_samples(path: Path, result: Evaluation) -> None:
    def figures(row: int) -> dict[str, object]:
        return {
            prefix + name: value
            for prefix, scores in zip(("", "against_"), result.scores, strict=False)
            for name, value in result.scorer.row(scores[row]).items()
        }

    samples = [score.sample for score in result.scores[0]]
    own = [name for sample in samples for name in sample.attributes]
    columns = list(dict.fromkeys(["id", "patient", "split", *figures(0), *own]))
    write_csv(path, columns, (cells_of(sample) | figures(row) for row, sample in enumerate(samples)))


def write_patients(path: Path, result: Evaluation) -> None:
    columns = {"_".join(key): key for key in [("samples",), *result.scorer.main_figures()]}
    rows = (
        {"patient": patient, **{name: look_up(figures, key) for name, key in columns.items()}}
        for patient, figures in result.metrics["by_patient"].items()
    )
    write_csv(path, ["patient", *columns], rows)
