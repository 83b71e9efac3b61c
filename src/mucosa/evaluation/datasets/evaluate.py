"""`evaluate` for datasets: choosing the samples, scoring them and writing the results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import write_json
from mucosa.core.progress import Progress
from mucosa.core.tables.header import column_name
from mucosa.core.task import Task
from mucosa.data.dataset import SPLITS, Dataset, Sample
from mucosa.evaluation.cleanliness.report import write_cleanliness_report
from mucosa.evaluation.datasets import summary
from mucosa.evaluation.datasets.caveats import caveats
from mucosa.evaluation.datasets.csv_files import write_patients, write_samples
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.predictors import Predictor
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.datasets.scoring import SCORERS, score_samples
from mucosa.evaluation.lesions.report import write_lesion_report

_REPORTS = {Task.LESIONS: write_lesion_report, Task.CLEANLINESS: write_cleanliness_report}
_FEW_VALUES = 20


def evaluate_dataset(
    dataset: Dataset, predictors: list[Predictor], folder: Path | None, options: Options, progress: Progress
) -> Evaluation:
    """Evaluate the first of `predictors`, against the second if there is one."""
    if options.min_confidence is not None and all(each.min_confidence is None for each in predictors):
        raise MucosaError("--min-confidence needs a lesion model; saved masks carry no confidence.")
    if predictors[1:] and predictors[1].name == predictors[0].name:
        predictors[1] = replace(predictors[1], name=f"{predictors[1].name} (2)")
    split, seed = options.split or ("all" if predictors[0].out_of_fold else "test"), options.seed
    samples = _choose_samples(dataset, split)
    columns = _choose_columns(samples, options.by)
    scorer = SCORERS[dataset.labels.task](dataset.labels, [each.labels for each in predictors])
    scores, skipped = score_samples(scorer, predictors, samples, options.threads, progress)
    patients = summary.by_patient(scorer, scores[0])
    metrics = {
        "format_version": 1,
        "dataset": dataset.folder.resolve().name,
        "split": split,
        "labels": list(scorer.labels.names),
        **predictors[0].to_json(),
        **summary.summarize(scorer, scores[0], seed),
        **scorer.details(scores[0], patients),
        "by": {column: summary.by_column(scorer, scores[0], column, seed) for column in columns},
        "by_patient": patients,
        "seed": seed,
        "caveats": list(caveats(dataset, [score.sample for score in scores[0]], predictors)),
        "skipped": [problem.to_json() for problem in skipped],
    }
    if predictors[1:]:
        metrics["against"] = predictors[1].to_json() | summary.compare(scorer, scores[0], scores[1], seed)
    result = Evaluation(metrics, skipped, scorer, predictors, scores)
    if folder:
        write_json(folder / "metrics.json", metrics)
        write_samples(folder / "samples.csv", result)
        write_patients(folder / "patients.csv", result)
        _REPORTS[dataset.labels.task](folder / "report.html", result, options.threads)
    return result


def _choose_samples(dataset: Dataset, split: str) -> list[Sample]:
    if split not in (*SPLITS, "all"):
        raise MucosaError(f"The split must be test, val, train or all, not {split!r}.")
    if samples := dataset.split(split):
        return samples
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
