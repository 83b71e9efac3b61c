"""Saved predictions: masks, or probability maps that are all cut at one threshold."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.task import Task
from mucosa.data.formats.item import MaskValue, blaming, check_size
from mucosa.data.formats.label_maps import is_class_0
from mucosa.data.formats.mask_files import LARGEST_INDEX, read_mask_file
from mucosa.evaluation.datasets.prediction_files import PredictionFiles
from mucosa.evaluation.datasets.probability_maps import has_shades, read_probabilities
from mucosa.evaluation.datasets.scorer import Example, Prediction

_JPEG = (".jpg", ".jpeg", ".jfif")


class SavedMasks:
    """Masks of class indices, or of black and one other colour. `names` says what 0, 1, 2... stand for."""

    def __init__(self, files: PredictionFiles, names: Sequence[str], task: Task) -> None:
        self.files = files
        self.labels = LabelSet(tuple(sorted(names, key=lambda name: not is_class_0(name))), task)
        self._classes = [self.labels.index(name) for name in names]
        self._bright_greys: set[int] = set()

    def predict(self, example: Example) -> Prediction:
        path, (height, width) = self.files.of(example.sample.id), example.truth.shape
        prediction = self._prediction(path)
        with blaming(path):
            check_size(prediction.mask.shape, (height, width), "the mask")
        return prediction

    def assumptions(self) -> list[str]:
        """What a user who named no labels should check."""
        if len(self.labels) > 2 or not self._white_is_ambiguous or self._holds_indices:
            return []
        black, white = self.labels.names
        return [
            f"In the masks of {self.files.folder.resolve().name}, black is read as {black} and white as "
            f"{white}. For the other way round, add --labels {white},{black}"
        ]

    def _prediction(self, path: Path) -> Prediction:
        try:
            pixels, values = _read(path)
        except InputError:
            if has_shades(path, len(self.labels)):
                raise _needs_threshold(path) from None
            raise
        if path.suffix.lower() not in _JPEG:
            # A sharp map passes for a mask by itself. But masks share one grey, and hold few others.
            greys = {each.value for each in values.values() if each.value is not None}
            self._bright_greys |= {grey for grey in greys if grey > LARGEST_INDEX}
            if len(self._bright_greys) > 1 or len(greys) > len(self.labels) + 1:
                raise _needs_threshold(path)
        table = np.full(256, IGNORE, np.uint8)
        paints = sum(each.value != 0 for each in values.values())
        table[list(values)] = [self._class(each, paints, path) for each in values.values()]
        return Prediction(cv2.LUT(pixels, table), self.labels)

    @cached_property
    def _holds_indices(self) -> bool:
        """Whether any mask has a class index above 0. One with only 0 and 255 could be of either kind."""
        for path in self.files:
            with suppress(InputError):
                if any(0 < (each.value or 0) <= LARGEST_INDEX for each in _read(path)[1].values()):
                    return True
        return False

    def _class(self, paint: MaskValue, paints: int, path: Path) -> int:
        count, value = len(self._classes), paint.value
        if value is not None and value < count:
            return self._classes[value]
        if value is not None and value <= LARGEST_INDEX:
            raise InputError(path, f"holds class {value}, but there are only {count} labels")
        if value == IGNORE and (paints > 1 or (self._white_is_ambiguous and self._holds_indices)):
            return IGNORE
        if count == 2 and paints == 1:
            return self._classes[1]
        raise InputError(
            path,
            f"its colours do not say which of {count} classes is meant; save class indices, "
            "or name the classes of black and white with --labels",
        )

    @property
    def _white_is_ambiguous(self) -> bool:
        """It can only mean a class where there is just one that counts."""
        return len(self.labels.counted) > 1


class SavedProbabilities(SavedMasks):
    """Maps of the probability of the second of two `names`."""

    _holds_indices = False

    def __init__(self, files: PredictionFiles, names: Sequence[str], task: Task, threshold: float) -> None:
        if len(names) != 2:
            raise MucosaError("A probability map has two classes: name those of black and white in --labels.")
        super().__init__(files, names, task)
        self._threshold = threshold

    def _prediction(self, path: Path) -> Prediction:
        probabilities = read_probabilities(path)
        if self._classes[0]:  # White stands for class 0.
            is_marked, probabilities = probabilities <= self._threshold, 1 - probabilities
        else:
            is_marked = probabilities > self._threshold
        return Prediction(is_marked.view(np.uint8), self.labels, probabilities=lambda: probabilities)


def _needs_threshold(path: Path) -> MucosaError:
    """Leaving out the maps that a model is unsure of would flatter it, so one refuses them all."""
    return MucosaError(
        f"Nothing was evaluated: the predictions have shades of grey, as probability maps do ({path}). "
        "Add --threshold 0.5 to cut them all at one probability, or save masks of class indices."
    )


def _read(path: Path) -> tuple[Pixels, dict[int, MaskValue]]:
    read = read_mask_file(path)
    return read.mask, {value: each for value, each in read.meanings.items() if isinstance(each, MaskValue)}
