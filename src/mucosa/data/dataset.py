"""A dataset on disk: `dataset.json`, `samples.csv` and `masks/`."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_stored
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.tables import read_table
from mucosa.core.view import Box
from mucosa.media.stills import read_image, read_mask

SPLITS = ("train", "val", "test")
COLUMNS = ("id", "patient", "split", "image", "mask")


class DatasetInfo(BaseModel):
    format_version: int = 1
    labels: list[str]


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
        rgb, mask = read_image(self.image), read_mask(self.mask)
        if rgb.shape[:2] != mask.shape:
            raise InputError(self.image, "no longer has the size of its mask; import it again")
        return rgb, mask


@dataclass(frozen=True)
class Dataset:
    folder: Path
    labels: LabelSet
    samples: list[Sample]

    def split(self, name: str) -> list[Sample]:
        """The samples of `train`, `val`, `test` or `all`."""
        return [sample for sample in self.samples if name in ("all", sample.split)]


def open_dataset(path: PathLike) -> Dataset:
    folder = Path(path)
    if not (folder / "dataset.json").is_file():
        raise InputError(folder, "not a dataset (no dataset.json); make one with `mucosa import`")
    info = read_stored(DatasetInfo, folder / "dataset.json")
    samples = [
        Sample(
            c["id"],
            c["patient"],
            c["split"],
            folder / c["image"],
            folder / c["mask"],
            c["patient"] or c["id"],
        )
        for c in (row.cells for row in read_table(folder / "samples.csv", COLUMNS).rows)
    ]
    return Dataset(folder, LabelSet(tuple(info.labels)), samples)
