"""What every reader hands over: pictures, each with a way to draw its truth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import Colour
from mucosa.core.view import Box

Shape = tuple[int, int]
"""Height and width."""

NEGATIVES = "negatives"
UNLABELLED = "unlabelled"


class Ink(NamedTuple):
    """One value of a mask file. What it means depends on the source's other masks and on its legend."""

    value: int | None
    colour: Colour | None
    is_exact: bool = True


@dataclass(frozen=True, eq=False)
class Legend:
    """What a set's own files, or the user, say that mask values and colours mean."""

    by_value: dict[int, str] = field(default_factory=dict)
    by_colour: dict[Colour, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Truth:
    """A mask numbered for this one picture. Classes get their indices once every file has been seen."""

    mask: Pixels
    meanings: dict[int, str | Ink]
    boxes: tuple[tuple[int, Box], ...] = ()


@dataclass(frozen=True, slots=True)
class Item:
    image: Path
    annotation: Path | None
    format: str
    draw: Callable[[Shape], Truth]
    """Called with the size of the picture as displayed."""
    split: str = ""
    legend: Legend | None = None
    embedded: Callable[[], bytes] | None = None
    """The picture, where the annotation holds it. It wins over the file `image`, which need not exist."""


@dataclass
class Found:
    """All that the readers found in one source."""

    items: list[Item] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Class names that the source declares, in its own order."""
    problems: list[InputError] = field(default_factory=list)
    explained: set[Path] = field(default_factory=set)
    """Pictures that a problem already accounts for."""
    bare: list[Path] = field(default_factory=list)
    """Pictures that lack an annotation, among others that have one."""
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Record a bad file and carry on, so that one run names them all."""
        try:
            yield
        except InputError as problem:
            self.problems.append(problem.detached())


def check_size(annotation: Path, stated: tuple[int | None, int | None], shape: Shape, what: str = "") -> None:
    """Refuse an annotation that was made on a picture of another size. An unstated size passes."""
    if all(stated) and stated != shape:
        turned = "; one of them is turned by 90 degrees" if stated == shape[::-1] else ""
        sizes = f"{stated[1]} x {stated[0]}, but its picture is {shape[1]} x {shape[0]}"
        raise InputError(annotation, f"size mismatch: {what or 'it'} is {sizes}{turned}")
