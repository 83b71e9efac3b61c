"""A source's files, and finding the picture that an annotation belongs to."""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePath

from mucosa.core.errors import InputError
from mucosa.core.names import NameIndex, folded
from mucosa.core.output import MANIFEST, written_by
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found
from mucosa.data.lists import grouped
from mucosa.media.kinds import is_still
from mucosa.media.source_names import without_suffix


def absolute(path: Path) -> Path:
    """Without `..`, but with links kept: a linked picture goes by the name that the user gave it."""
    return Path(os.path.normpath(path.absolute()))


def existing(folder: Path, reference: str) -> Path | None:
    """The file that a path from any computer names. Asking Windows about //server would open a connection."""
    path = absolute(folder / (written := reference.replace("\\", "/")))
    return path if not written.startswith("//") and os.path.isfile(path) else None  # noqa: PTH113 (never raises)


def matching(index: NameIndex, reference: str) -> list[Path]:
    """The pictures that share the longest ending with `reference`, whatever its suffix."""
    parts = reference.replace("\\", "/").split("/")[-20:]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    names = (index.find(ending) or index.find(without_suffix(ending)) for ending in endings)
    return list(map(Path, next(filter(None, names), [])))


def _is_picture(path: Path) -> bool:
    with suppress(OSError):
        return path.suffix.lower() not in (".txt", ".json", ".xml") and is_still(path)
    return False


class Tree:
    """The files under `root`. Annotations may also refer to the pictures under `elsewhere`."""

    def __init__(self, root: Path, elsewhere: Path | None = None, without: Path | None = None) -> None:
        self.root, self.elsewhere = root, elsewhere
        self.unreadable: list[InputError] = []
        self.files = list(self._walk(root, without))
        self.pictures = list(filter(_is_picture, self.files))
        self.other_pictures = list(filter(_is_picture, self._walk(elsewhere, without) if elsewhere else ()))
        self.siblings = sorted(next(os.walk(root.parent), ("", [], []))[1])
        # People try things out in a folder called `my test`; a published one has its fellow beside it.
        is_published = len({layout.split_among([name]) for name in self.siblings} - {""}) > 1
        is_test = layout.split_named(root.name) == "test"
        self._split = layout.split_among([root.name]) if is_published or is_test else ""

    def split_of(self, folder: Path) -> str:
        return layout.split_among(self.relative(folder / "file").parts[:-1]) or self._split

    @cached_property
    def index(self) -> NameIndex:
        return self.index_of(self.pictures + self.other_pictures)

    def index_of(self, pictures: Iterable[Path]) -> NameIndex:
        return NameIndex({str(path): self.relative(path) for path in pictures})

    def _walk(self, root: Path, without: Path | None) -> Iterator[Path]:
        visited = {without}
        errors: list[OSError] = []
        for parent, folders, names in os.walk(root, onerror=errors.append, followlinks=True):
            folder = Path(parent)
            is_dataset = folder != root and {"dataset.json", "origins.csv"} <= set(names)
            if folder.resolve() in visited or is_dataset:
                folders.clear()
                continue
            visited.add(folder.resolve())
            folders[:] = sorted(name for name in folders if not layout.is_passed_over(name))
            if MANIFEST in names and written_by(folder) == "segment":  # A model's masks are not truth.
                folders[:] = [name for name in folders if name not in ("masks", "findings")]
            yield from (folder / name for name in sorted(names) if not layout.is_passed_over(name))
        self.unreadable += [InputError(error.filename, error.strerror or str(error)) for error in errors]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def named(self, *names: str) -> list[Path]:
        return [path for path in self.files if path.name.lower() in names]

    def relative(self, path: Path) -> PurePath:
        """The path within the source; for a file outside it, the name alone."""
        for root in filter(None, (self.root, self.elsewhere)):
            if path.parts[: len(root.parts)] == root.parts:
                return PurePath(*path.parts[len(root.parts) :])
        return PurePath(path.name)

    def beside(self, annotation: Path) -> list[Path]:
        """The pictures in an annotation's folder that are named like it."""
        namesakes = matching(self.index, self.relative(annotation).with_suffix("").as_posix())
        return [path for path in namesakes if path.parent == annotation.parent]

    def locate(self, reference: str, annotation: Path, split: str = "") -> Path | None:
        """The picture that `annotation` names, in a path that may come from another computer."""
        if path := existing(annotation.parent, reference) or existing(self.root, reference):
            return path
        matches = [p for p in matching(self.index, reference) if not layout.is_mask_name(self.relative(p))]
        if len(matches) > 1:
            above = set(annotation.parents).intersection
            nearness = grouped(matches, lambda p: (self.split_of(p.parent) == split, len(above(p.parents))))
            matches = nearness[max(nearness)]
        if len(matches) > 1:
            raise InputError(annotation, f"{reference} could be {matches[0]} or {matches[1]}")
        return matches[0] if matches else None

    def picture(self, reference: str, annotation: Path, split: str = "") -> Path:
        if path := self.locate(reference, annotation, split):
            return path
        raise InputError(annotation, f"its picture {reference} is missing; --images says where to look")

    def pair(self, annotations: dict[Path, Path], pictures: list[Path], found: Found) -> dict[Path, Path]:
        """The picture of each annotation, by the name that it maps to. Ambiguous names are reported."""
        paired: dict[Path, Path] = {}
        for key in (self._place, partial(self._place, is_bare=True), layout.bare_stem):
            if len(paired) == len(annotations):
                break
            taken = {*found.explained, *paired, *paired.values()}
            candidates = grouped((path for path in pictures if path not in taken), key)
            waiting = {path: key(annotations[path]) for path in annotations if path not in taken}
            for name, files in grouped(waiting, waiting.__getitem__).items():
                matches = candidates.get(name, [])
                if len(files) == len(matches) == 1:
                    paired[files[0]] = matches[0]
                elif matches:
                    names = ", ".join(self.relative(path).as_posix() for path in (files + matches)[:4])
                    reason = f"cannot tell which of these belong together: {names}"
                    found.problems += [InputError(path, reason) for path in files]
                    found.explained.update(files + matches)
        return paired

    def _place(self, path: Path, is_bare: bool = False) -> Hashable:
        folders = tuple(map(folded, layout.own_folders(self.relative(path))))
        return folders, layout.bare_stem(path) if is_bare else folded(path.stem)
