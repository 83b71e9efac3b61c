"""What the values and colours of mask files mean. One file cannot tell: a whole source is looked at."""

from collections.abc import Sequence

from mucosa.core.labels import IGNORE, POLYP, Colour, LabelSet, label_key
from mucosa.data.formats.inks import BLACK, LARGEST_INDEX, TOLERANCE, WHITE, distance
from mucosa.data.formats.item import Ink, Legend
from mucosa.data.formats.legends import IGNORED
from mucosa.data.importing.record import Record

BACKGROUND = POLYP.names[0]
_VOC_BORDER: Colour = (224, 224, 192)


def is_background(name: str) -> bool:
    return label_key(name).strip("_") in (BACKGROUND, "bg")


def is_leftover(name: str) -> bool:
    """Whether `name` is a class 0."""
    return is_background(name) or label_key(name) == "clean"


def is_ignored(name: str) -> bool:
    return label_key(name) in (IGNORED, "_ignore_")


class MaskValues:
    """Names the inks of one source's masks."""

    def __init__(
        self, records: list[Record], given: Sequence[str], colours: Legend, earlier: LabelSet | None
    ) -> None:
        self.unnamed: set[str] = set()
        self._given, self._colours, self._earlier = dict(enumerate(given)), colours.by_colour, earlier
        files = {frozenset(m for m in record.meanings.values() if isinstance(m, Ink)) for record in records}
        self._same: dict[Ink, Ink] = {}
        for ink in sorted(frozenset().union(*files), key=lambda ink: (not ink.is_exact, str(ink))):
            self._same[ink] = next((known for known in self._same.values() if _are_alike(ink, known)), ink)
        painted = {frozenset(self._same[ink] for ink in file if _is_paint(ink)) for file in files}
        inks = frozenset().union(*painted)
        is_one_or_white = {ink.value for ink in inks} <= {1, IGNORE} and all(
            len(file) < 2 for file in painted
        )
        self._is_binary = len(inks) < 2 or is_one_or_white
        self._has_indices = any(ink.value is not None and ink.value <= LARGEST_INDEX for ink in inks)

    @property
    def ignores_white(self) -> bool:
        """Whether grey masks have 255 beside class indices, so that it means "not counted"."""
        return self._has_indices and not self._is_binary and any(ink.value == IGNORE for ink in self._same)

    def name(self, ink: Ink, legend: Legend | None) -> str:
        """Raises `ValueError` for an ink that a given map or list lacks."""
        colours = self._colours or (legend.by_colour if legend else {})
        names = legend.by_value if legend else self._given
        for colour in sorted(colours, key=lambda colour: distance(colour, ink.colour or colour)):
            if ink.colour and distance(colour, ink.colour) <= (0 if ink.is_exact else TOLERANCE):
                return colours[colour]
        ink = self._same[ink]
        if ink.value is None and ink.colour == _VOC_BORDER:
            return IGNORED
        if ink.value == IGNORE and self.ignores_white:
            return IGNORED
        if ink.value != 0 and colours and (self._colours or ink.value not in names):
            raise ValueError(
                f"its colour {_unnamed(Ink(None, ink.colour) if ink.colour else ink)} is not in the label map"
            )
        if ink.value is not None and ink.value in names:
            return names[ink.value]
        return BACKGROUND if ink.value == 0 else self._unlisted(ink, names)

    def _unlisted(self, ink: Ink, names: dict[int, str]) -> str:
        is_index = ink.value is not None and ink.value <= LARGEST_INDEX
        if names and is_index:
            raise ValueError(f"its value {ink.value} is beyond the {len(names)} labels that were named")
        if self._is_binary and len(names) == 2:
            return names[1]
        known = self._earlier.names if self._earlier and not names else ()
        if self._is_binary:
            return known[1] if len(known) == 2 and known[0] == BACKGROUND else POLYP.names[1]
        if ink.value is not None and ink.value < len(known):
            return known[ink.value]
        self.unnamed.add(_unnamed(ink))
        return _unnamed(ink)


def _is_paint(ink: Ink) -> bool:
    return ink.value != 0 and not (ink.value is None and ink.colour == _VOC_BORDER)


def _are_alike(ink: Ink, known: Ink) -> bool:
    if ink.is_exact:
        return ink.value is not None and ink.value == known.value
    is_index = known.value is not None and known.colour not in (BLACK, WHITE) and known.value <= LARGEST_INDEX
    return bool(
        ink.colour and known.colour and not is_index and distance(ink.colour, known.colour) <= TOLERANCE
    )


def _unnamed(ink: Ink) -> str:
    return f"class {ink.value}" if ink.value is not None else "#" + bytes(ink.colour or ()).hex()
