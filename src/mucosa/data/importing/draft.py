"""A sample on its way into a dataset."""

from dataclasses import dataclass, field
from pathlib import Path

from mucosa.core.frame import Pixels
from mucosa.core.view import Box
from mucosa.data.formats.item import LabelMap, MaskValue


@dataclass(slots=True, eq=False)
class Draft:
    source: str
    format: str
    origin: Path
    """The picture's file, or the file that an embedded picture came from."""
    annotation: Path | None
    fingerprint: Pixels
    mask: Path
    """Where its mask lies for now, numbered as `meanings` says."""
    meanings: dict[int, str | MaskValue]
    """The values that occur in the mask."""
    boxes: tuple[tuple[int, Box], ...] = ()
    label_map: LabelMap | None = None
    extracted: Path | None = None
    """Where its picture lies for now, if the dataset must hold it."""
    folders: tuple[str, ...] = ()
    given_patient: str = ""
    given_split: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    version: str = ""
    """A checksum of what its annotation says."""
    superseded: tuple[str, ...] = ()
    """The versions that annotations in other files have replaced."""
    coverage: float = 0
    """The share of its mask that is not black."""
    is_new: bool = True
    """False for one that an earlier import brought and this one leaves alone."""
    has_learnt_patient: bool = False
    """True if an earlier import placed it without knowing its patient."""

    # Filled in as the import goes on, unless an earlier one has settled them.
    id: str = ""
    patient: str = ""
    split: str = ""
    group: str = ""
    indices: dict[int, int] = field(default_factory=dict)
    """The class index of each value in the mask."""
    classes: tuple[int, ...] = ()
    """The classes above 0 that it shows."""

    @property
    def image(self) -> Path:
        return self.extracted or self.origin
