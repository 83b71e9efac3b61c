"""`mucosa evaluate`: how well a model, or anyone's saved masks, agree with a dataset."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.parallel import check_threads
from mucosa.core.progress import Progress, no_progress
from mucosa.data.dataset import open_dataset
from mucosa.evaluation.datasets.evaluate import evaluate_dataset
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.predictors import open_either, open_masks, open_model
from mucosa.evaluation.datasets.result import Evaluation
from mucosa.evaluation.videos.detection import VideoEvaluation
from mucosa.evaluation.videos.evaluate import evaluate_videos
from mucosa.runtime.segmenter import Segmenter

_WRITES = ("metrics.json", "report.html", "samples.csv", "patients.csv", "polyps.csv", "false_alarms.csv")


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
    seed: int = 0,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation | VideoEvaluation:
    """Score `model`, or the masks in the folder `predictions`, on one split of `dataset`.

    `split` is `test` unless the model is a run that was cross-validated on this dataset: that is scored on
    its out-of-fold masks. `against` is a second model or folder of masks, for a paired comparison. `by`
    names the columns of `samples.csv` to break the figures down by; by default, all that have few values.
    `labels` names the values 0, 1, 2... of saved masks, where they are not numbered as the dataset is.

    For videos, `dataset` is a table of when each polyp is in view and `predictions` the output of `segment`.
    """
    if (model is None) == (predictions is None):
        raise MucosaError("Give one of --model and --predictions. To compare with a second, add --against.")
    if seed < 0:
        raise MucosaError(f"The seed must be 0 or more, not {seed}.")
    check_threads(threads)
    path = Path(dataset)
    if not path.exists():
        raise InputError(path, "no such dataset or table")
    options = Options(
        split and split.casefold(), _names(by), _names(labels), min_confidence, seed, device, threads
    )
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
