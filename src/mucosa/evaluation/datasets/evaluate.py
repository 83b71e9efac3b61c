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
from mucosa.evaluation.datasets.caveats import all_trained_on
from mucosa.evaluation.datasets.choice import at_false_alarm_rate
from mucosa.evaluation.datasets.csv_files import write_patients, write_samples
from mucosa.evaluation.datasets.metrics import metrics_of
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.predictors import Predictor
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.datasets.scoring import SCORERS, score_samples
from mucosa.evaluation.lesions import paper_measures
from mucosa.evaluation.lesions.paper_table import write_paper_tables
from mucosa.evaluation.lesions.report import write_lesion_report

_REPORTS = {Task.LESIONS: write_lesion_report, Task.CLEANLINESS: write_cleanliness_report}
_FEW_VALUES = 20


def evaluate_dataset(
    dataset: Dataset, predictors: list[Predictor], folder: Path | None, options: Options, progress: Progress
) -> Evaluation:
    """Evaluate the first of `predictors`, against the second if there is one."""
    _check(options, dataset, predictors)
    if predictors[1:] and predictors[1].name == predictors[0].name:
        predictors[1] = replace(predictors[1], name=f"{predictors[1].name} (2)")
    split = options.split or ("all" if predictors[0].out_of_fold else "test")
    samples = _choose_samples(dataset, split)
    keeps_trained = options.keep_trained or split == "train"
    options = replace(
        options, split=split, by=_choose_columns(samples, options.by), keep_trained=keeps_trained
    )
    scorer = SCORERS[dataset.labels.task](dataset.labels, [each.labels for each in predictors], options)
    if (rate := options.false_alarm_rate) is not None:
        predictors = [at_false_alarm_rate(each, rate, dataset, options, progress) for each in predictors]
    scored = score_samples(scorer, predictors, samples, options.threads, progress)
    scores = scored.counted(keeps_trained)
    if not scores[0]:
        raise InputError(dataset.folder, all_trained_on(len(scored.rows), predictors))
    metrics = metrics_of(dataset, predictors, scorer, scored)
    result = Evaluation(metrics, scored.skipped, scorer, predictors, scores)
    if folder:
        write_json(folder / "metrics.json", metrics)
        write_samples(folder / "samples.csv", result)
        write_patients(folder / "patients.csv", result)
        if options.paper_measures:
            write_paper_tables(folder, metrics["paper_table"])
        _REPORTS[dataset.labels.task](folder / "report.html", result, options.threads)
    return result


def _check(options: Options, dataset: Dataset, predictors: Sequence[Predictor]) -> None:
    sets_confidence = options.min_confidence is not None or options.false_alarm_rate is not None
    if sets_confidence and not any(each.lesion_model for each in predictors):
        raise MucosaError(
            "--min-confidence and --false-alarm-rate need a lesion model. Saved masks carry no confidence, "
            "nor do out-of-fold ones; give a cross-validated run as RUN/model."
        )
    if options.paper_measures:
        if not dataset.labels.task.has_lesions:
            raise MucosaError(
                "--paper-measures is for lesions. The capsule paper's figures are always given."
            )
        paper_measures.library()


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
