"""`mucosa evaluate`: how well a model, or anyone's saved masks, agree with a dataset."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.data.dataset import open_dataset
from mucosa.evaluation.datasets.evaluate import evaluate_dataset
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.predictors import open_either, open_masks, open_model
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.videos.evaluate import evaluate_videos
from mucosa.evaluation.videos.figures import VideoEvaluation
from mucosa.runtime.segmenter import Segmenter

_WRITES = (
    "metrics.json", "report.html", "samples.csv", "patients.csv", "paper_table.csv", "paper_table.tex",
    "polyps.csv", "false_alarms.csv",
)  # fmt: skip


def evaluate(
    dataset: PathLike,
    output: PathLike | None = None,
    *,
    model: PathLike | Segmenter | None = None,
    predictions: PathLike | None = None,
    against: PathLike | Segmenter | None = None,
    split: str | None = None,
    by: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    min_confidence: float | None = None,
    false_alarm_rate: float | None = None,
    threshold: float | None = None,
    keep_trained: bool = False,
    paper_measures: bool = False,
    seed: int = 0,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation | VideoEvaluation:
    """Score `model`, or the masks in the folder `predictions`, on one split of `dataset`.

    `split` is `test` unless the model is a run that was cross-validated on this dataset: that is scored on
    its out-of-fold masks. `against` is a second model or folder of masks, for a paired comparison. `by`
    names the columns of `samples.csv` to break the figures down by; by default, all that have few values.
    `labels` names the values 0, 1, 2... of saved masks, where they are not numbered as the dataset is. With a
    `threshold`, saved predictions may be probability maps. `false_alarm_rate` chooses `min_confidence` on the
    validation split. Pictures that a model was trained on are left out, unless `keep_trained`.
    `paper_measures` adds S-measure, weighted F, E-measure, MAE and Dice averaged over thresholds.

    For videos, `dataset` is a table of when each polyp is in view and `predictions` the output of `segment`.
    """
    if (model is None) == (predictions is None):
        raise MucosaError("Give one of --model and --predictions. To compare with a second, add --against.")
    if threshold is not None and predictions is None and against is None:
        raise MucosaError("--threshold is for saved probability maps; a model takes --min-confidence.")
    options = Options(
        split=split and split.casefold(),
        by=_names(by),
        labels=_names(labels),
        min_confidence=min_confidence,
        false_alarm_rate=false_alarm_rate,
        threshold=threshold,
        keep_trained=keep_trained,
        paper_measures=paper_measures,
        seed=seed,
        device=device,
        threads=threads,
    )
    path = Path(dataset)
    if not path.exists():
        raise InputError(path, "no such dataset or table")
    with nullcontext() if output is None else output_folder(output, "evaluate", _WRITES) as folder:
        if path.is_file():
            if (
                predictions is None
                or against
                or options != Options(seed=seed, device=device, threads=threads)
            ):
                raise MucosaError(
                    f"{path} is a file, so it is read as a table of when each polyp is in view. That takes "
                    "--predictions, the output folder of `mucosa segment`, and no options for datasets."
                )
            return evaluate_videos(path, Path(predictions), folder, seed)
        data = open_dataset(path)
        predictors = [] if model is None else [open_model(model, data, options)]
        predictors += [] if predictions is None else [open_masks(Path(predictions), data, options)]
        predictors += [] if against is None else [open_either(against, data, options)]
        return evaluate_dataset(data, predictors, folder, options, progress)


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given
    return tuple(name.strip() for name in names if name.strip())
