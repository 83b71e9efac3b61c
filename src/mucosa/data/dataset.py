"""A dataset on disk: `dataset.json`, `samples.csv` and `masks/`."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, digest, read_stored
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet, StoredLabels
from mucosa.core.tables.table import read_table
from mucosa.core.view import Box
from mucosa.media.sources import read_still
from mucosa.media.stills import read_mask

SPLITS = ("train", "val", "test")
COLUMNS = ("id", "patient", "split", "image", "mask")
DERIVED_COLUMNS = ("split_group", "boxes")
_relpath = lru_cache(os.path.relpath)


@dataclass(frozen=True)
class Sample:
    id: str
    patient: str
    """Empty where the patient is unknown."""
    split: str
    image: Path
    mask: Path
    group: str
    """Samples that must stay in one split or fold: a patient, joined with any near-duplicates."""
    boxes: tuple[tuple[int, Box], ...] = ()
    """Class index and box, where boxes are the only truth. The mask then holds their inscribed ellipses."""
    attributes: dict[str, str] = field(default_factory=dict)
    """`source`, and the user's own columns."""

    def read(self) -> tuple[Pixels, Pixels]:
        """The picture and its mask."""
        mask = read_mask(self.mask)
        return read_picture_of(mask, self.image), mask


@dataclass(frozen=True)
class Dataset:
    folder: Path
    labels: LabelSet
    samples: list[Sample]

    def split(self, name: str) -> list[Sample]:
        """The samples of `train`, `val`, `test` or `all`."""
        return [sample for sample in self.samples if name in ("all", sample.split)]


def read_picture_of(mask: Pixels, image: Path) -> Pixels:
    """A dataset does not copy its pictures, so one may have changed since its mask was made."""
    rgb = read_still(image)
    if rgb.shape[:2] != mask.shape:
        raise InputError(image, "no longer has the size of its mask; import it again")
    return rgb


def open_dataset(path: PathLike) -> Dataset:
    folder = Path(path)
    if not (folder / "dataset.json").is_file():
        raise InputError(folder, "not a dataset (no dataset.json); make one with `mucosa import`")
    info = read_stored(StoredLabels, folder / "dataset.json")
    table = read_table(folder / "samples.csv", COLUMNS)
    samples = []
    for row in table.rows:
        try:
            samples.append(_sample(folder, row.cells))
        except (TypeError, ValueError) as error:
            raise InputError(table.path, f"line {row.line}: {error}") from error
    return Dataset(folder, info.label_set, samples)


def _sample(folder: Path, cells: dict[str, str]) -> Sample:
    if cells["split"].lower() not in SPLITS:
        raise ValueError(f"split is {cells['split']!r}, not train, val or test")
    if "\0" in cells["id"] + cells["image"] + cells["mask"]:
        raise ValueError("the row is damaged (it holds a NUL)")
    boxes = [[int(number) for number in box.split()] for box in cells.get("boxes", "").split("|") if box]
    return Sample(
        id=cells["id"],
        patient=cells["patient"],
        split=cells["split"].lower(),
        image=Path(os.path.normpath(folder.resolve() / cells["image"])),
        mask=folder / cells["mask"],
        group=cells.get("split_group") or cells["patient"] or cells["id"],
        boxes=tuple((index, Box(*sides)) for index, *sides in boxes),
        attributes={name: text for name, text in cells.items() if name not in COLUMNS + DERIVED_COLUMNS},
    )


def sample_cells(sample: Sample, folder: Path) -> dict[str, str]:
    """A sample's row in the `samples.csv` of the dataset in `folder`."""
    return sample.attributes | {
        "id": sample.id,
        "patient": sample.patient,
        "split": sample.split,
        "image": relative_path(sample.image, folder),
        "mask": relative_path(sample.mask, folder),
        "split_group": sample.group,
        "boxes": "|".join(" ".join(map(str, (index, *box))) for index, box in sample.boxes),
    }


def relative_path(path: Path, folder: Path) -> str:
    """With forward slashes. On Windows, a path on another drive stays absolute."""
    between = _relpath(path.parent, folder) if path.drive == folder.drive else path.parent
    return Path(between, path.name).as_posix()


def data_digest(data: Dataset) -> str:
    """Changes with the labels, the samples, their splits and their masks."""
    try:
        parts = [
            f"{sample.id} {sample.split} {digest([sample.mask.read_bytes()])}" for sample in data.samples
        ]
    except OSError as error:
        raise InputError(error.filename, f"{error.strerror}; import the dataset again") from error
    return digest([text.encode(errors="replace") for text in [*data.labels.names, *parts]])
