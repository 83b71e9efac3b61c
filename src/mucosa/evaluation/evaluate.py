"""`mucosa evaluate`: how well a model, or anyone's saved masks, agree with a dataset."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.parallel import check_threads
from mucosa.core.progress import Progress, no_progress
from mucosa.data.dataset import open_dataset
from mucosa.evaluation.datasets.evaluate import evaluate_dataset
from mucosa.evaluation.datasets.predictors import Entrants
from mucosa.evaluation.result import Evaluation
from mucosa.evaluation.videos.detection import VideoEvaluation
from mucosa.evaluation.videos.evaluate import evaluate_videos
from mucosa.runtime.segmenter import Segmenter, load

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
    path, split = Path(dataset), split and split.casefold()
    if not path.exists():
        raise InputError(path, "no such dataset or table")
    by, labels = _names(by), _names(labels)
    with nullcontext() if output is None else output_folder(output, "evaluate", _WRITES) as folder:
        if path.is_file():
            if predictions is None or against or split or by or labels or min_confidence is not None:
                raise MucosaError(
                    f"{path} is a file, so it is read as a table of when each polyp is in view. That takes "
                    "--predictions, the output folder of `mucosa segment`, and no options for datasets."
                )
            return evaluate_videos(path, Path(predictions), folder, seed)
        data = open_dataset(path)
        load_model = partial(load, device=device, threads=1, min_confidence=min_confidence)
        entrants = Entrants(data, split, load_model, labels).open(model, predictions, against)
        if min_confidence is not None and all(entrant.min_confidence is None for entrant in entrants):
            raise MucosaError("--min-confidence needs a lesion model; saved masks carry no confidence.")
        return evaluate_dataset(
            data, entrants, folder, split=split, by=by, seed=seed, threads=threads, progress=progress
        )


def _names(given: str | Sequence[str]) -> list[str]:
    names = given.split(",") if isinstance(given, str) else given
    return [name.strip() for name in names if name.strip()]
