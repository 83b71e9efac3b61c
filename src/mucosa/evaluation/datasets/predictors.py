"""What is being evaluated: a model, a cross-validated run's out-of-fold masks, or a folder of masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike, read_stored
from mucosa.core.labels import StoredLabels
from mucosa.core.output import written_by
from mucosa.data.dataset import Dataset, data_digest
from mucosa.evaluation.saved_masks import SavedMasks
from mucosa.evaluation.scoring import ModelMasks, Predictor
from mucosa.runtime.card import CARD_FILE
from mucosa.runtime.segmenter import Segmenter
from mucosa.runtime.store import PREDICTIONS, RUN_FILE, RunData, bundled_names, find_model, read_card

Model = PathLike | Segmenter


@dataclass(frozen=True)
class Entrant:
    name: str
    predictor: Predictor
    out_of_fold: bool = False
    min_confidence: float | None = None
    limits: Sequence[str] = ()
    caveats: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "out_of_fold": self.out_of_fold,
            "min_confidence": self.min_confidence,
            "limits": list(self.limits),
        }


@dataclass(frozen=True)
class Entrants:
    """Opens what the user named, with the options that apply to models and to saved masks."""

    dataset: Dataset
    split: str | None
    load: Callable[[Model], Segmenter]
    mask_labels: Sequence[str]

    def open(self, model: Model | None, masks: PathLike | None, against: Model | None) -> list[Entrant]:
        entrants = [] if model is None else [self._model(model)]
        entrants += [] if masks is None else [self._masks(Path(masks))]
        if against is None:
            return entrants
        is_masks = not isinstance(against, Segmenter) and _is_folder_of_masks(against)
        rival = self._masks(Path(against)) if is_masks else self._model(against)  # type: ignore[arg-type]
        return [
            *entrants,
            replace(rival, name=f"{rival.name} (2)") if rival.name == entrants[0].name else rival,
        ]

    def _model(self, model: Model) -> Entrant:
        run = None if isinstance(model, Segmenter) else _cross_validated_run(model)
        caveats = []
        if run and self.split != "test":
            if read_stored(RunData, run / RUN_FILE).data == data_digest(self.dataset):
                card = read_card(find_model(run))
                masks = SavedMasks(run / PREDICTIONS, card.labels, card.task)
                return Entrant(card.name, masks, out_of_fold=True, limits=card.limits)
            caveats.append(
                "The run was cross-validated on other data, or the dataset has changed since, so these "
                f"figures are of its final model. Its out-of-fold masks are in its {PREDICTIONS} folder."
            )
        segmenter = self.load(model)
        confidence = None if not segmenter.labels.task.has_lesions else segmenter.decision.min_confidence
        card = segmenter.card
        return Entrant(card.name, ModelMasks(segmenter), False, confidence, card.limits, caveats)

    def _masks(self, folder: Path) -> Entrant:
        name, labels = folder.resolve().name, self.mask_labels or self.dataset.labels.names
        if _is_model(folder):
            raise MucosaError(f"{folder} is a model or a run, not a folder of masks; give it as --model.")
        if written_by(folder) == "segment":
            stored = read_stored(StoredLabels, folder / "summary.json")
            return Entrant(name, SavedMasks(folder / "masks", stored.labels, stored.task))
        masks, caveats = SavedMasks(folder, labels, self.dataset.labels.task), []
        if (
            not masks.labels.task.has_lesions
            and len(labels) == 2
            and not (self.mask_labels or masks.holds_indices)
        ):
            caveats.append(
                f"In the masks of {name}, black is read as {labels[0]} and white as {labels[1]}. "
                f"For the other way round, add --labels {labels[1]},{labels[0]}"
            )
        return Entrant(name, masks, caveats=caveats)


def _is_model(folder: Path) -> bool:
    return (folder / CARD_FILE).is_file() or (folder / RUN_FILE).is_file()


def _is_folder_of_masks(name: PathLike) -> bool:
    return name not in bundled_names() and Path(name).is_dir() and not _is_model(Path(name))


def _cross_validated_run(model: PathLike) -> Path | None:
    """The run that `model` names, if it has folds. `RUN/model` names the final model instead."""
    run = Path(model)
    is_run = find_model(model).parent == run and (run / RUN_FILE).is_file()
    return run if is_run and read_stored(RunData, run / RUN_FILE).folds else None
