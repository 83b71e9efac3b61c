"""From the names, values and colours in annotation files to one task and its classes."""

import re
from collections.abc import Sequence

from mucosa.core.errors import MucosaError
from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS, IGNORE, POLYP, LabelSet, label_key
from mucosa.core.names import natural_key
from mucosa.core.task import Task
from mucosa.data.formats.item import MaskValue, Report, blaming
from mucosa.data.formats.label_maps import BACKGROUND, is_class_0, is_ignored
from mucosa.data.importing.draft import Draft
from mucosa.data.importing.identity import Drafts, Fates
from mucosa.data.importing.mask_values import LabelOptions, MaskValueNames
from mucosa.data.lists import grouped

_UNNAMED = re.compile(r"class\d+|#[0-9a-f]{6}")
_STANDARD = {Task.LESIONS: POLYP, Task.CLEANLINESS: CAPSULE}


class LabelMapper:
    """Names every mask value first, and numbers the classes once it is known which samples stay."""

    def __init__(self, options: LabelOptions, new: Drafts, earlier: LabelSet | None, report: Report) -> None:
        self._options, self._earlier = options, earlier
        self._given = _given_labels(options.labels, new)
        self._names: dict[Draft, dict[int, str]] = {}
        for source, drafts in grouped(new, lambda draft: draft.source).items():
            values = MaskValueNames(drafts, self._given, options, earlier)
            for draft in drafts:
                with report.reporting():
                    self._name(draft, values)
            if values.ignores_white and not options.colours:
                report.note("Masks that hold class indices, so that 255 was taken as not counted", [source])
            if unnamed := ", ".join(name for name in sorted(values.unnamed) if options.renamed(name) == name):
                report.notes += [f"Nothing names {unnamed} in {source}: use --labels, --colour or --rename."]
        self.usable = list(self._names)

    def number(self, drafts: Drafts, fates: Fates, declared: list[str]) -> LabelSet:
        """Choose the labels and set each draft's `indices`. Labels in `declared` stay even if unused."""
        gone = fates["replaced"] + fates["edited"] + fates["removed"]
        for draft in (draft for draft in drafts if not draft.is_new):
            self._name(draft, None)
        used = {name for draft in drafts for name in self._names[draft].values()}
        names = self._given or self._found_names(used, gone, declared)
        labels = self._label_set([name for name in names if not is_ignored(name)])
        if not self._given:
            self._refuse_losses(fates["replaced"] + fates["kept"] + fates["unreachable"], labels)
        for draft in drafts:
            draft.indices = {value: _index(labels, name) for value, name in self._names[draft].items()}
            draft.classes = tuple(sorted(set(draft.indices.values()) - {0, IGNORE}))
        return labels

    def _refuse_losses(self, stored: Drafts, labels: LabelSet) -> None:
        """Stored classes may be renamed. Merging or dropping them takes `--labels`, to say what remains."""
        names = sorted({str(name) for draft in stored for name in draft.meanings.values()})
        heirs = grouped(names, lambda name: label_key(self._options.renamed(name)))
        dropped = {key for key in heirs if not _UNNAMED.fullmatch(key)} - {*map(label_key, labels.names[1:])}
        if lost := [name for key, each in heirs.items() if len(each) > 1 or key in dropped for name in each]:
            raise MucosaError(
                f"This import would merge or drop the dataset's {', '.join(lost)}. Import into a new folder "
                f"with -o; or, to change this dataset, add --labels '{','.join(labels.names)}'"
            )

    def _name(self, draft: Draft, values: MaskValueNames | None) -> None:
        names, known = {}, set(map(label_key, self._given))
        place = "" if values else f"as the dataset's sample {draft.id}, "
        with blaming(draft.annotation or draft.origin, place):
            for value, each in draft.meanings.items():
                found = values.name(each, draft.label_map) if values and isinstance(each, MaskValue) else each
                names[value] = name = self._options.renamed(str(found))
                if known and label_key(name) not in known and not is_class_0(name) and not is_ignored(name):
                    raise ValueError(f"{name!r} is not one of --labels; add it, or use --rename or --colour")
        self._names[draft] = names

    def _found_names(self, used: set[str], gone: list[Draft], declared: list[str]) -> list[str]:
        """Earlier labels keep their order. One that only corrected files had, such as a typo, is dropped."""
        dropped = {label_key(str(name)) for draft in gone for name in draft.meanings.values()}
        dropped -= set(map(label_key, used))
        earlier = self._earlier.names if self._earlier else ()
        kept = [name for name in earlier if label_key(name) not in dropped]
        stated = map(self._options.renamed, [*kept, *declared, *self._options.colours.values()])
        names = [*stated, *sorted(used, key=lambda name: (natural_key(label_key(name)), name))]
        # One spelling of each label: the lower-case one if there is one, or else the first.
        return [next(filter(str.islower, each), each[0]) for each in grouped(names, label_key).values()]

    def _label_set(self, names: list[str]) -> LabelSet:
        """The task is the user's, or else the dataset's. Only a new dataset takes it from its labels."""
        task = self._options.task or (Task.CLEANLINESS if "clean" in map(label_key, names) else None)
        task = task or (self._earlier.task if self._earlier else None)
        standard, rest = _STANDARD[task or Task.LESIONS], [name for name in names if not is_class_0(name)]
        labels = LabelSet((standard.names[0], *rest), standard.task) if rest else standard
        # A few frames need not show every class of a standard task, nor spell them as we do.
        for each in () if self._given else (CAPSULE_TWO_CLASS, CAPSULE, POLYP):
            if task in (None, each.task) and set(map(label_key, rest)) <= set(each.names):
                labels = each
        if self._earlier:
            self._refuse_another_task(self._earlier, labels)
        return labels

    def _refuse_another_task(self, earlier: LabelSet, labels: LabelSet) -> None:
        """Cleanliness classes divide up the view, so one more would change what the earlier masks mean."""
        is_added = not set(map(label_key, labels.names)) <= set(map(label_key, earlier.names))
        is_free = earlier.task.has_lesions or self._given or self._options.rename
        if labels.task is not earlier.task or (is_added and not is_free):
            raise MucosaError(
                f"A {earlier.task} dataset of {', '.join(earlier.names)} cannot become one of "
                f"{', '.join(labels.names)}. Keep different tasks in different datasets."
            )


def _given_labels(labels: Sequence[str], drafts: list[Draft]) -> list[str]:
    """The user's list with class 0 in it. People often leave `background` out."""
    names = [" ".join(name.split()) for name in labels]
    if not names or any(map(is_class_0, names)):
        return names
    meanings = {meaning for draft in drafts for meaning in draft.meanings.values()}
    values = [each.value for each in meanings if isinstance(each, MaskValue)]
    if len(values) == len(meanings) > 0 and len(names) > 1 and len(names) not in values:
        raise MucosaError(f"Is {names[0]!r} the masks' value 0? Start --labels with background or clean.")
    return [BACKGROUND, *names]


def _index(labels: LabelSet, name: str) -> int:
    return IGNORE if is_ignored(name) else 0 if is_class_0(name) else labels.index(name)
