"""What is being evaluated: a model, a cross-validated run's out-of-fold masks, or a folder of masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mucosa.cohorts.models import stored_card
from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike, read_stored
from mucosa.core.labels import LabelSet
from mucosa.core.output import written_by
from mucosa.data.dataset import Dataset, data_digest
from mucosa.data.training_pictures import TrainingPictures
from mucosa.evaluation.datasets.alignment import merged
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.datasets.prediction_files import PredictionFiles
from mucosa.evaluation.datasets.probability_maps import has_shades
from mucosa.evaluation.datasets.saved_masks import SavedMasks, SavedProbabilities
from mucosa.evaluation.datasets.scorer import Example, Prediction
from mucosa.evaluation.estimates import Tree
from mucosa.polyps.results.reader import read_result
from mucosa.runtime.card import CARD_FILE, ModelCard
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.runtime.store import PREDICTIONS, RUN_FILE, RunData, bundled_names, find_model, models, read_card


@dataclass(frozen=True)
class Predictor:
    name: str
    labels: LabelSet
    predict: Callable[[Example], Prediction]
    out_of_fold: bool = False
    lesion_model: Segmenter | None = None
    """Only its regions have confidences."""
    chosen: Tree | None = None
    """How its minimum confidence was chosen, if that was done here."""
    threshold: float | None = None
    """Where saved probability maps are cut."""
    training_pictures: TrainingPictures | None = None
    limits: Sequence[str] = ()
    caveats: Sequence[str] = ()

    def to_json(self) -> Tree:
        return {
            "model": self.name,
            "out_of_fold": self.out_of_fold,
            "min_confidence": self.lesion_model.decision.min_confidence if self.lesion_model else None,
            "chosen": self.chosen,
            "threshold": self.threshold,
            "limits": list(self.limits),
        }


def model_predictor(segmenter: Segmenter) -> Predictor:
    card, labels = segmenter.card, segmenter.labels
    if not labels.task.has_lesions:
        return Predictor(
            card.name, labels, lambda example: Prediction(segmenter.segment(example.picture()).mask, labels)
        )
    unfiltered, least = segmenter.with_confidence(0), segmenter.decision.min_confidence

    def predict(example: Example) -> Prediction:
        result = unfiltered.segment(example.picture())
        kept = [region for region in result.regions if region.confidence >= least]
        mask = (result if len(kept) == len(result.regions) else replace(result, regions=kept)).mask
        return Prediction(mask, labels, result, lambda: 1 - result.probabilities[0])

    return Predictor(card.name, labels, predict, lesion_model=segmenter)


def open_model(model: PathLike | Segmenter, dataset: Dataset, options: Options) -> Predictor:
    run = None if isinstance(model, Segmenter) else _cross_validated_run(model)
    caveats = []
    if run and options.split != "test":
        if read_stored(RunData, run / RUN_FILE).data == data_digest(dataset):
            card = read_card(find_model(run))
            masks = SavedMasks(PredictionFiles(run / PREDICTIONS), card.labels, card.task)
            return Predictor(card.name, masks.labels, masks.predict, out_of_fold=True, limits=card.limits)
        caveats.append(
            "The run was cross-validated on other data, or the dataset has changed since, so these "
            f"figures are of its final model. Its out-of-fold masks are in its {PREDICTIONS} folder."
        )
    segmenter = load(model, device=options.device, threads=1, min_confidence=options.min_confidence)
    return _with_card(replace(model_predictor(segmenter), caveats=caveats), segmenter.card)


def open_masks(folder: Path, dataset: Dataset, options: Options) -> Predictor:
    name, task = folder.resolve().name, dataset.labels.task
    if _is_model(folder):
        raise MucosaError(f"{folder} is a model or a run, not a folder of masks; give it as --model.")
    if written_by(folder) == "segment":
        card = read_result(folder).card
        # A result stores no fingerprints, but a bundled model's are at hand.
        card = next((bundled for bundled in models() if stored_card(bundled) == card), card)
        masks = SavedMasks(PredictionFiles(folder / "masks"), card.labels, card.task)
        return _with_card(Predictor(name, masks.labels, masks.predict), card)
    files, threshold = PredictionFiles(folder), options.threshold
    if threshold and any(has_shades(path, len(options.labels or dataset.labels)) for path in files):
        masks = SavedProbabilities(files, options.labels or merged(dataset.labels).names, task, threshold)
    else:
        masks, threshold = SavedMasks(files, options.labels or dataset.labels.names, task), None
    caveats = [] if options.labels else masks.assumptions()
    return Predictor(name, masks.labels, masks.predict, threshold=threshold, caveats=caveats)


def open_either(source: PathLike | Segmenter, dataset: Dataset, options: Options) -> Predictor:
    if isinstance(source, Segmenter) or source in bundled_names():
        return open_model(source, dataset, options)
    is_masks = Path(source).is_dir() and not _is_model(Path(source))
    return open_masks(Path(source), dataset, options) if is_masks else open_model(source, dataset, options)


def _with_card(predictor: Predictor, card: ModelCard) -> Predictor:
    pictures = TrainingPictures(card.training_pictures) if card.training_pictures else None
    return replace(predictor, training_pictures=pictures, limits=card.limits)


def _is_model(folder: Path) -> bool:
    return (folder / CARD_FILE).is_file() or (folder / RUN_FILE).is_file()


def _cross_validated_run(model: PathLike) -> Path | None:
    """The run that `model` names, if it has folds. `RUN/model` names the final model instead."""
    run = Path(model)
    is_run = find_model(model).parent == run and (run / RUN_FILE).is_file()
    return run if is_run and read_stored(RunData, run / RUN_FILE).folds else None
