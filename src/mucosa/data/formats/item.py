"""What every reader hands over: pictures, each with a way to draw its truth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, Colour
from mucosa.core.view import Box
from mucosa.data.lists import examples

Shape = tuple[int, int]
"""Height and width."""

NEGATIVES = "negatives"
UNLABELLED = "unlabelled"
EXPORT = "export the annotations as COCO, LabelMe, CVAT for images, Pascal VOC or YOLO, or as PNG masks"


class MaskValue(NamedTuple):
    """One value of a mask file. What it means depends on the source's other masks and on its label map."""

    value: int | None
    colour: Colour | None
    is_exact: bool = True


@dataclass(frozen=True, eq=False)
class LabelMap:
    """What a set's own files say that mask values and colours mean."""

    by_value: dict[int, str] = field(default_factory=dict)
    by_colour: dict[Colour, str] = field(default_factory=dict)


class Truth(NamedTuple):
    """A mask numbered for this one picture. Classes get their indices once every file has been seen."""

    mask: Pixels
    meanings: dict[int, str | MaskValue]
    boxes: tuple[tuple[int, Box], ...] = ()


@dataclass(slots=True)
class Item:
    image: Path
    annotation: Path | None = None
    format: str = NEGATIVES
    draw: Callable[[Shape], Truth] | None = None
    """Called with the size of the picture as displayed. It raises `ValueError` for a bad annotation."""
    split: str = ""
    label_map: LabelMap | None = None
    embedded: Callable[[], bytes] | None = None
    """The picture, where the annotation holds it. It wins over the file `image`, which need not exist."""

    def truth(self, shape: Shape) -> Truth:
        if not (self.draw and self.annotation):
            return Truth(np.full(shape, IGNORE if self.format == UNLABELLED else 0, np.uint8), {})
        with blaming(self.annotation):
            return self.draw(shape)


@dataclass
class Report:
    """What an import has to tell."""

    problems: list[InputError] = field(default_factory=list)
    """The files that are left out."""
    faults: list[InputError] = field(default_factory=list)
    """What must be put right before anything is imported."""
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Keep a bad file's error and carry on, so that one run names them all."""
        try:
            yield
        except InputError as problem:
            self.problems.append(problem.detached())

    def refuse(self, path: Path, reason: str) -> None:
        self.problems.append(InputError(path, reason))

    def note(self, text: str, names: list[str]) -> None:
        """Say something of `names`, if there are any."""
        if names:
            self.notes.append(f"{text}: {examples(names)}")


@dataclass
class Found(Report):
    """All that the readers found in one source."""

    items: list[Item] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Class names that the source declares, in its own order."""
    explained: set[Path] = field(default_factory=set)
    """Pictures that a problem already accounts for."""
    bare: list[Path] = field(default_factory=list)
    """Pictures that lack an annotation."""
    advice: str = ""
    """What to do about those."""


@contextmanager
def blaming(path: Path, place: str = "") -> Iterator[None]:
    """Turn a `ValueError` into an error that names `path`."""
    try:
        yield
    except ValueError as error:
        raise InputError(path, f"{place}{error}") from error


def check_size(stated: tuple[int | None, ...], shape: Shape, what: str = "it") -> None:
    """Refuse an annotation that was made on a picture of another size. An unstated size passes."""
    if all(stated) and stated != shape:
        turned = "; one of them is turned by 90 degrees" if stated == shape[::-1] else ""
        sizes = f"{stated[1]} x {stated[0]}, but its picture is {shape[1]} x {shape[0]}"
        raise ValueError(f"size mismatch: {what} is {sizes}{turned}")
