"""The classes of a task."""

from dataclasses import dataclass
from unicodedata import normalize

from mucosa.core.errors import MucosaError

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
    def is_capsule(self) -> bool:
        """Whether the classes divide up the view (cleanliness), rather than mark lesions in it."""
        return label_key(self.names[0]) == "clean"

    @property
    def dark_index(self) -> int | None:
        """The class of unlit regions, which a two-class cleanliness task does not have."""
        return next((index for index, name in enumerate(self.names) if label_key(name) == "dark"), None)

    def colour(self, index: int) -> Colour:
        return _COLOURS[(index - 1) % len(_COLOURS)] if index else (0, 0, 0)


POLYP = LabelSet(("background", "polyp"))
CAPSULE = LabelSet(("clean", "dark", "floats"))
CAPSULE_TWO_CLASS = LabelSet(("clean", "non-clean"))
