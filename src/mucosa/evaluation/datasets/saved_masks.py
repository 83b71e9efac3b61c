"""A folder of predicted masks, named by sample id, from any tool."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.task import Task
from mucosa.data.formats.item import MaskValue, blaming, check_size
from mucosa.data.formats.label_maps import is_class_0
from mucosa.data.formats.mask_files import LARGEST_INDEX, read_mask_file
from mucosa.evaluation.datasets.scorer import Example, Prediction
from mucosa.media.stills import IMAGE_SUFFIXES


class SavedMasks:
    """Masks of class indices, or of black and one other colour. `names` says what 0, 1, 2... stand for."""

    def __init__(self, folder: Path, names: Sequence[str], task: Task) -> None:
        self.folder = folder
        self.labels = LabelSet(tuple(sorted(names, key=lambda name: not is_class_0(name))), task)
        self._classes = [self.labels.index(name) for name in names]
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("*")):
            is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.suffix.lower() in IMAGE_SUFFIXES and not is_hidden:
                self._files[path.stem.casefold()].append(path)
        if not self._files:
            raise InputError(folder, "holds no masks" if folder.is_dir() else "not a folder of masks")

    def predict(self, example: Example) -> Prediction:
        path, shape = self._file(example.sample.id), example.truth.shape
        values, inks = _read(path)
        with blaming(path):
            check_size(values.shape, (shape[0], shape[1]), "the mask")
        table = np.full(256, IGNORE, np.uint8)
        paints = sum(ink.value != 0 for ink in inks.values())
        table[list(inks)] = [self._class(ink, paints, path) for ink in inks.values()]
        return Prediction(cv2.LUT(values, table), self.labels)

    def assumptions(self) -> list[str]:
        """What a user who named no labels should check."""
        if len(self.labels) > 2 or not self._white_is_ambiguous or self._holds_indices:
            return []
        black, white = self.labels.names
        return [
            f"In the masks of {self.folder.resolve().name}, black is read as {black} and white as {white}. "
            f"For the other way round, add --labels {white},{black}"
        ]

    @cached_property
    def _holds_indices(self) -> bool:
        """Whether any mask has a class index above 0. One with only 0 and 255 could be of either kind."""
        for path in (path for paths in self._files.values() for path in paths):
            with suppress(InputError):
                if any(0 < (ink.value or 0) <= LARGEST_INDEX for ink in _read(path)[1].values()):
                    return True
        return False

    def _file(self, sample_id: str) -> Path:
        paths = self._files.get(sample_id.casefold(), [])
        paths = [path for path in paths if path.parent == self.folder] or paths
        paths = [path for path in paths if path.stem == sample_id] or paths
        if not paths:
            raise InputError(
                self.folder / f"{sample_id}.png", "missing; where nothing was found, save a black mask"
            )
        if len(paths) > 1:
            raise InputError(paths[0], f"{paths[1]} is named for the same sample; remove one")
        return paths[0]

    def _class(self, ink: MaskValue, paints: int, path: Path) -> int:
        count = len(self._classes)
        if ink.value is not None and ink.value < count:
            return self._classes[ink.value]
        if ink.value is not None and ink.value <= LARGEST_INDEX:
            raise InputError(path, f"holds class {ink.value}, but there are only {count} labels")
        if ink.value == IGNORE and (paints > 1 or (self._white_is_ambiguous and self._holds_indices)):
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


def _read(path: Path) -> tuple[Pixels, dict[int, MaskValue]]:
    read = read_mask_file(path)
    return read.mask, {value: ink for value, ink in read.meanings.items() if isinstance(ink, MaskValue)}
