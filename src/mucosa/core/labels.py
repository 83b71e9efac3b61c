"""The classes of a task."""

from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from pydantic import BaseModel, model_validator

from mucosa.core.errors import MucosaError
from mucosa.core.task import Task

IGNORE = 255
"""The mask value of pixels that are not counted."""

Colour = tuple[int, int, int]

# Hues that mucosa never has come first, so that outlines stand out.
_COLOURS: tuple[Colour, ...] = (
    (0, 230, 118), (41, 121, 255), (0, 229, 255), (255, 234, 0), (213, 0, 249), (118, 255, 3),
    (255, 145, 0), (124, 77, 255), (29, 233, 182), (255, 64, 129), (141, 110, 99), (176, 190, 197),
)  # fmt: skip


def label_key(name: str) -> str:
    """Spellings that differ only in case, spaces or how accents are stored share a key."""
    return normalize("NFC", "".join(name.split())).casefold()


@dataclass(frozen=True)
class LabelSet:
    """Class names in index order. Index 0 is what is left over: `background`, or `clean` mucosa."""

    names: tuple[str, ...]
    task: Task = Task.LESIONS

    def __post_init__(self) -> None:
        if not 2 <= len(self.names) <= IGNORE:
            raise MucosaError(f"A task needs 2 to {IGNORE} labels, not {len(self.names)}.")
        if len({label_key(name) for name in self.names}) < len(self.names):
            raise MucosaError(f"Labels must differ in more than case and spaces: {', '.join(self.names)}")

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: str) -> int:
        """The index of `name`, in any case or spacing. Raises `ValueError` if it is not a label."""
        return [label_key(known) for known in self.names].index(label_key(name))

    @property
    def counted(self) -> range:
        """The classes that figures and losses count."""
        return range(self.task.first_counted, len(self))

    @property
    def dark_index(self) -> int | None:
        """The class of unlit regions, which a two-class cleanliness task does not have."""
        return next((index for index, name in enumerate(self.names) if label_key(name) == "dark"), None)

    def colour(self, index: int) -> Colour:
        return _COLOURS[(index - 1) % len(_COLOURS)] if index else (0, 0, 0)


class StoredLabels(BaseModel):
    """The task and its classes, as a card, a dataset or a sweep stores them."""

    format_version: int = 2
    task: Task = Task.LESIONS
    labels: list[str]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """It named no task, and took labels that start with `clean` for cleanliness."""
        match stored:
            case {"labels": [str(first), *_]} if "task" not in stored and label_key(first) == "clean":
                return stored | {"task": Task.CLEANLINESS}
        return stored

    @property
    def label_set(self) -> LabelSet:
        return LabelSet(tuple(self.labels), self.task)


POLYP = LabelSet(("background", "polyp"))
CAPSULE = LabelSet(("clean", "dark", "floats"), Task.CLEANLINESS)
CAPSULE_TWO_CLASS = LabelSet(("clean", "non-clean"), Task.CLEANLINESS)
