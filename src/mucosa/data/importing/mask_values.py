"""What the values and colours of mask files mean. One file cannot tell: a whole source is looked at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from mucosa.core.labels import IGNORE, POLYP, Colour, LabelSet, label_key
from mucosa.core.task import Task
from mucosa.data.formats.item import LabelMap, MaskValue
from mucosa.data.formats.label_maps import BACKGROUND, IGNORED, is_class_0
from mucosa.data.formats.mask_files import BLACK, LARGEST_INDEX, TOLERANCE, WHITE, distance
from mucosa.data.importing.draft import Draft

_VOC_BORDER: Colour = (224, 224, 192)


@dataclass(frozen=True)
class LabelOptions:
    """What the user has said about labels."""

    labels: Sequence[str]
    rename: Mapping[str, str]
    colours: Mapping[Colour, str]
    task: Task | None

    def renamed(self, name: str) -> str:
        name = re.sub(r"[\x00-\x1f\x7f]", " ", normalize("NFC", name))
        new = next((new for old, new in self.rename.items() if label_key(old) == label_key(name)), name)
        return " ".join(new.split())


class MaskValueNames:
    """Names the values in one source's masks."""

    def __init__(
        self, drafts: list[Draft], given: list[str], options: LabelOptions, earlier: LabelSet | None
    ) -> None:
        self.unnamed: set[str] = set()
        self._given, self._earlier = dict(enumerate(given)), earlier
        self._colours, self._renamed = options.colours, options.renamed
        files = {frozenset(m for m in d.meanings.values() if isinstance(m, MaskValue)) for d in drafts}
        self._same: dict[MaskValue, MaskValue] = {}
        for each in sorted(frozenset().union(*files), key=lambda each: (not each.is_exact, str(each))):
            self._same[each] = next((known for known in self._same.values() if _are_alike(each, known)), each)
        marks = {frozenset(self._same[each] for each in file if _is_foreground(each)) for file in files}
        self._values = values = [each.value for each in frozenset().union(*marks)]
        self._is_binary = len(values) < 2 or (set(values) <= {1, IGNORE} and max(map(len, marks)) < 2)
        has_indices = any(value is not None and value <= LARGEST_INDEX for value in values)
        self.ignores_white = has_indices and not self._is_binary and IGNORE in values
        """Whether grey masks have 255 beside class indices, so that it means "not counted"."""

    def name(self, found: MaskValue, label_map: LabelMap | None) -> str:
        """Raises `ValueError` for a value that a given map or list lacks."""
        colours = self._colours or (label_map.by_colour if label_map else {})
        names = self._listed(label_map.by_value) if label_map else self._given
        for colour in sorted(colours, key=lambda colour: distance(colour, found.colour or colour)):
            if found.colour and distance(colour, found.colour) <= (0 if found.is_exact else TOLERANCE):
                return colours[colour]
        found = self._same[found]
        if found[:2] == (None, _VOC_BORDER) or (found.value == IGNORE and self.ignores_white):
            return IGNORED
        if found.value != 0 and colours and (self._colours or found.value not in names):
            shown = _unnamed(MaskValue(None, found.colour) if found.colour else found)
            raise ValueError(f"its colour {shown} is not in the label map; name it with --colour")
        if found.value is not None and found.value in names:
            return names[found.value]
        return BACKGROUND if found.value == 0 else self._unlisted(found, names)

    def _listed(self, names: dict[int, str]) -> dict[int, str]:
        """A list that leaves the background out starts at 1, or has another name for it."""
        if 0 not in names or any(is_class_0(self._renamed(name)) for name in names.values()):
            return names
        if len(names) > 1 and len(names) not in self._values and not self._colours:
            raise ValueError(f"is {names[0]!r} its value 0? List background first, or --rename one to that")
        return dict(enumerate([BACKGROUND, *names.values()]))

    def _unlisted(self, found: MaskValue, names: dict[int, str]) -> str:
        if names and found.value is not None and found.value <= LARGEST_INDEX:
            raise ValueError(f"its value {found.value} is beyond the {len(names)} labels that were named")
        if self._is_binary and len(names) == 2:
            return names[1]
        known = self._earlier.names if self._earlier and not names else ()
        if self._is_binary:
            return known[1] if len(known) == 2 and known[0] == BACKGROUND else POLYP.names[1]
        if found.value is not None and found.value < len(known):
            return known[found.value]
        self.unnamed.add(_unnamed(found))
        return _unnamed(found)


def _is_foreground(found: MaskValue) -> bool:
    return found.value != 0 and found[:2] != (None, _VOC_BORDER)


def _are_alike(found: MaskValue, known: MaskValue) -> bool:
    if found.is_exact or not (found.colour and known.colour):
        return found.value is not None and found.value == known.value
    is_index = known.value is not None and known.colour not in (BLACK, WHITE) and known.value <= LARGEST_INDEX
    return not is_index and distance(found.colour, known.colour) <= TOLERANCE


def _unnamed(found: MaskValue) -> str:
    return f"class {found.value}" if found.value is not None else "#" + bytes(found.colour or ()).hex()
