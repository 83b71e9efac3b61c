"""`evaluate` for datasets: choosing the samples, scoring them and writing the results."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.files import write_json
from mucosa.core.labels import LabelSet
from mucosa.core.progress import Progress
from mucosa.core.tables.header import column_name
from mucosa.data.dataset import SPLITS, Dataset, Sample
from mucosa.evaluation import summary
from mucosa.evaluation.alignment import scoring_labels
from mucosa.evaluation.caveats import caveats
from mucosa.evaluation.datasets.predictors import Entrant
from mucosa.evaluation.datasets.tables import write_patients, write_samples
from mucosa.evaluation.report.page import write_report
from mucosa.evaluation.result import Evaluation
from mucosa.evaluation.scoring import Record, Scorer

_FEW_VALUES = 20


def evaluate_dataset(
    dataset: Dataset,
    entrants: Sequence[Entrant],
    folder: Path | None,
    *,
    split: str | None,
    by: Sequence[str],
    seed: int,
    threads: int | None,
    progress: Progress,
) -> Evaluation:
    """Evaluate the first of `entrants`, against the second if there is one."""
    split, samples = _choose_samples(dataset, entrants, split)
    columns = _choose_columns(samples, by)
    labels = scoring_labels(dataset.labels, [entrant.predictor.labels for entrant in entrants])
    scorers = [Scorer(entrant.predictor, dataset.labels, labels, threads) for entrant in entrants]
    (records, *rivals), skipped = _score(scorers, samples, progress)
    scored = [record.sample for record in records]
    metrics = {
        "format_version": 1,
        "dataset": dataset.folder.resolve().name,
        "split": split,
        "labels": list(labels.names),
        **entrants[0].to_json(),
        **_figures(records, labels, columns, seed),
        "seed": seed,
        "caveats": [
            *caveats(dataset, scored, out_of_fold=all(entrant.out_of_fold for entrant in entrants)),
            *(caveat for entrant in entrants for caveat in entrant.caveats),
        ],
        "skipped": [problem.to_json() for problem in skipped],
    }
    if rivals:
        metrics["against"] = entrants[1].to_json() | summary.compare(records, rivals[0], labels, seed)
    result = Evaluation(labels, metrics, records, rivals[0] if rivals else [], skipped)
    if folder:
        write_json(folder / "metrics.json", metrics)
        write_samples(folder / "samples.csv", result)
        write_patients(folder / "patients.csv", result)
        write_report(folder / "report.html", result, scorers)
    return result


def _choose_samples(
    dataset: Dataset, entrants: Sequence[Entrant], split: str | None
) -> tuple[str, list[Sample]]:
    if split is None and entrants[0].out_of_fold:
        return "all", dataset.samples
    split = split or "test"
    if split not in (*SPLITS, "all"):
        raise MucosaError(f"The split must be test, val, train or all, not {split!r}.")
    if samples := dataset.split(split):
        return split, samples
    sizes = Counter(sample.split for sample in dataset.samples)
    others = ", ".join(f"{name} has {count:,}" for name, count in sizes.items()) or "nor does any other"
    raise InputError(dataset.folder, f"its {split} split has no samples ({others}); choose one with --split")


def _choose_columns(samples: Sequence[Sample], by: Sequence[str]) -> list[str]:
    known = list(dict.fromkeys(name for sample in samples for name in sample.attributes))
    if not by:
        counts = {name: len({sample.attributes.get(name, "") for sample in samples}) for name in known}
        return [name for name, count in counts.items() if 1 < count <= _FEW_VALUES and count < len(samples)]
    known += ["patient", "split"]
    columns = list(dict.fromkeys(map(column_name, by)))
    if unknown := [name for name in columns if name not in known]:
        raise MucosaError(f"These samples have no column {', '.join(unknown)}; they have {', '.join(known)}.")
    return columns


def _score(
    scorers: Sequence[Scorer], samples: Sequence[Sample], progress: Progress
) -> tuple[list[list[Record]], list[InputError]]:
    """Each scorer's records for the samples that all of them could score, and why the rest were left out."""
    rows = list(zip(*[list(scorer.records(samples, progress)) for scorer in scorers], strict=True))
    problems = {str(item): item for row in rows for item in row if isinstance(item, InputError)}
    whole = [row for row in rows if all(isinstance(item, Record) for item in row)]
    if not whole:
        raise InputErrors("No sample could be evaluated:", list(problems.values()))
    return [list(records) for records in zip(*whole, strict=True)], list(problems.values())


def _figures(records: list[Record], labels: LabelSet, columns: list[str], seed: int) -> dict[str, Any]:
    patients = summary.by_patient(records, labels)
    return {
        **summary.summarize(records, labels, seed=seed),
        **({"agreement": summary.agreement(records, patients)} if not labels.task.has_lesions else {}),
        "by": {column: summary.by_column(records, labels, column, seed) for column in columns},
        "by_patient": patients,
    }
