"""From the names, values and colours in annotation files to one set of classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS, IGNORE, POLYP, LabelSet, label_key
from mucosa.core.names import natural_key
from mucosa.core.task import Task
from mucosa.data.formats.item import Ink, Legend
from mucosa.data.importing.mask_values import BACKGROUND, MaskValues, is_background, is_ignored, is_leftover
from mucosa.data.importing.record import Record
from mucosa.data.lists import grouped

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Naming:
    """What the user has said about labels."""

    labels: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    colours: Legend = field(default_factory=Legend)

    def renamed(self, name: str) -> str:
        name = _CONTROL.sub(" ", normalize("NFC", name))
        new = next((new for old, new in self.rename.items() if label_key(old) == label_key(name)), name)
        return " ".join(new.split())


class Namer:
    """Names every mask value first, and numbers the classes once it is known which records stay."""

    def __init__(self, naming: Naming, new: list[Record], earlier: LabelSet | None) -> None:
        self._naming, self._earlier = naming, earlier
        self._given = _given_labels(naming.labels, new)
        self._names: dict[Record, dict[int, str]] = {}
        self.problems: list[InputError] = []
        self.notes: list[str] = []
        for source, records in grouped(new, lambda record: record.source).items():
            values = MaskValues(records, self._given, naming.colours, earlier)
            for record in records:
                try:
                    self._names[record] = self._named(record, values)
                except ValueError as error:
                    self.problems.append(InputError(record.annotation or record.origin, str(error)))
            if values.ignores_white and not naming.colours.by_colour:
                self.notes.append(
                    f"The masks of {source} hold class indices, so 255 was taken as not counted."
                )
            if unnamed := [name for name in sorted(values.unnamed) if naming.renamed(name) == name]:
                self.notes.append(
                    f"Nothing names {', '.join(unnamed)} in {source}: use --labels, --colour or --rename."
                )
        self.usable = list(self._names)

    def number(self, records: list[Record], gone: list[Record], declared: list[str]) -> LabelSet:
        """Choose the labels and set each record's `indices`. Labels in `declared` stay even if unused."""
        for record in (record for record in records if not record.is_new):
            try:
                self._names[record] = self._named(record, None)
            except ValueError as error:
                raise MucosaError(f"In the dataset's sample {record.id}, {error}") from error
        used = {name for record in records for name in self._names[record].values()}
        labels = _label_set(self._given) if self._given else self._found_labels(used, gone, declared)
        for record in records:
            record.indices = {value: _index(labels, name) for value, name in self._names[record].items()}
            record.classes = tuple(sorted(set(record.indices.values()) - {0, IGNORE}))
        return labels

    def _named(self, record: Record, values: MaskValues | None) -> dict[int, str]:
        names = {
            value: self._naming.renamed(
                values.name(ink, record.legend) if values and isinstance(ink, Ink) else str(ink)
            )
            for value, ink in record.meanings.items()
        }
        known = set(map(label_key, self._given))
        for name in names.values() if known else ():
            if label_key(name) not in known and not is_background(name) and not is_ignored(name):
                raise ValueError(
                    f"{name!r} is not one of --labels; add it there, or use --rename or --colour"
                )
        return names

    def _found_labels(self, used: set[str], gone: list[Record], declared: list[str]) -> LabelSet:
        """Earlier labels keep their order. One that only corrected files had, such as a typo, is dropped."""
        dropped = {label_key(str(name)) for record in gone for name in record.meanings.values()}
        dropped -= set(map(label_key, used))
        kept = (
            [name for name in self._earlier.names if label_key(name) not in dropped] if self._earlier else []
        )
        stated = map(self._naming.renamed, [*kept, *declared, *self._naming.colours.by_colour.values()])
        names = [*stated, *sorted(used, key=lambda name: (natural_key(label_key(name)), name))]
        labels = _completed(_label_set(_distinct(names)))
        if self._earlier and not self._naming.rename:
            _refuse_another_task(self._earlier, labels)
        return labels


def _given_labels(labels: Sequence[str], records: list[Record]) -> list[str]:
    """The user's list with class 0 in it. People often leave `background` out."""
    names = [" ".join(name.split()) for name in labels if name.strip()]
    if not names or any(map(is_leftover, names)):
        return names
    meanings = {meaning for record in records for meaning in record.meanings.values()}
    is_numbered = bool(meanings) and all(isinstance(each, Ink) for each in meanings)
    fits = len(names) > 1 and not any(isinstance(each, Ink) and each.value == len(names) for each in meanings)
    if is_numbered and fits:
        raise MucosaError(
            f"Is {names[0]!r} the masks' value 0? Start --labels with class 0, called background or clean."
        )
    return [BACKGROUND, *names]


def _distinct(names: list[str]) -> list[str]:
    """One spelling of each label: the lower-case one if there is one, or else the first."""
    spellings = grouped(names, label_key).values()
    return [next((name for name in each if name.islower()), each[0]) for each in spellings]


def _label_set(names: list[str]) -> LabelSet:
    """Class 0 moves to the front, wherever the list had it."""
    names = [name for name in names if not is_ignored(name)]
    first = "clean" if "clean" in map(label_key, names) else BACKGROUND
    rest = [name for name in names if not is_leftover(name)]
    if not rest:
        return CAPSULE if first == "clean" else POLYP
    return LabelSet((first, *rest), Task.CLEANLINESS if first == "clean" else Task.LESIONS)


def _completed(labels: LabelSet) -> LabelSet:
    """A few frames need not show every class of a standard task, nor spell them as we do."""
    keys = {label_key(name) for name in labels.names[1:]}
    for standard in (POLYP, CAPSULE, CAPSULE_TWO_CLASS):
        if keys <= set(map(label_key, standard.names)) and (
            not standard.task.has_lesions or labels.task.has_lesions
        ):
            return standard
    return labels


def _refuse_another_task(earlier: LabelSet, labels: LabelSet) -> None:
    """Cleanliness classes divide up the view, so one more would change what the earlier masks mean."""
    added = [name for name in labels.names if label_key(name) not in map(label_key, earlier.names)]
    if added and (not earlier.task.has_lesions or not labels.task.has_lesions):
        raise MucosaError(
            f"A dataset of {', '.join(earlier.names)} cannot take {', '.join(added)}. "
            "Keep different tasks in different datasets, or say what you mean with --labels or --rename."
        )


def _index(labels: LabelSet, name: str) -> int:
    return IGNORE if is_ignored(name) else 0 if is_background(name) else labels.index(name)
