"""Samples decoded, cropped and downsized once, kept on disk so that a dataset may exceed memory."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress
from mucosa.data.dataset import Sample
from mucosa.runtime.card import InputSpec
from mucosa.runtime.preprocess import choose_view, network_input
from mucosa.training.teacher import Teacher


class Prepared:
    """One record a sample, in a file: the picture, then its target of one 8-bit plane a class.

    A target's planes sum to 255 where the truth is known and to 0 where it is not counted.
    """

    def __init__(self, path: Path, samples: Sequence[Sample], labels: LabelSet, spec: InputSpec) -> None:
        self.path = path
        self.samples = samples
        self.labels = labels
        self.spec = spec
        self.areas = np.zeros((len(samples), len(labels)))
        """The share of each picture that each class covers."""

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Pixels, Pixels]:
        """size x size x 3, and C x size x size."""
        size = self.spec.size
        length = (3 + len(self.labels)) * size**2
        record = np.fromfile(self.path, np.uint8, length, offset=int(index) * length)
        return record[: 3 * size**2].reshape(size, size, 3), record[3 * size**2 :].reshape(-1, size, size)

    def some_pictures(self, count: int) -> list[Pixels]:
        """Up to `count` pictures, evenly spread over the samples."""
        return [self[index][0] for index in np.unique(np.linspace(0, len(self) - 1, count).astype(int))]

    @property
    def has_lesion(self) -> NDArray[np.bool_]:
        return self.areas[:, 1:].sum(axis=1) > 0

    def fill(self, progress: Progress, teacher: Teacher | None = None) -> "Prepared":
        problems = []
        with atomic_path(self.path) as temporary, temporary.open("wb") as file:
            records = map_ahead(lambda sample: self._record(sample, teacher), self.samples)
            for index, record in enumerate(records):
                if isinstance(record, InputError):
                    problems.append(record)
                    continue
                picture, target = record
                file.write(picture.tobytes() + target.tobytes())
                self.areas[index] = _areas(target)
                progress("Asking the teacher" if teacher else "Preparing pictures", index + 1, len(self))
            if problems:
                raise InputErrors("Some files of the dataset cannot be read:", problems)
        return self

    def reopen(self) -> "Prepared":
        """Use the file as it was filled earlier, from the same samples and input."""
        self.areas[:] = [_areas(self[index][1]) for index in range(len(self))]
        return self

    def _record(self, sample: Sample, teacher: Teacher | None) -> tuple[Pixels, Pixels] | InputError:
        try:
            rgb, mask = sample.read()
        except InputError as error:
            return error
        view = choose_view(rgb, self.spec, self.labels)
        classes = len(self.labels)
        if np.any((mask >= classes) & (mask != IGNORE)):
            return InputError(sample.mask, f"holds a class index beyond the dataset's {classes} labels")
        planes = np.stack([mask == index for index in range(classes)]).view(np.uint8) * np.uint8(255)
        if teacher:
            planes = teacher.advise(sample, rgb, planes)
        size = (self.spec.size, self.spec.size)
        target = [cv2.resize(plane[view.box.slices], size, interpolation=cv2.INTER_AREA) for plane in planes]
        return network_input(rgb, view, self.spec), np.stack(target)


def _areas(target: Pixels) -> NDArray[np.float64]:
    return (target > 127).mean(axis=(1, 2))
