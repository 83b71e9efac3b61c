"""A source's files, and finding the picture that an annotation belongs to."""

import os
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePath

from mucosa.core.errors import InputError
from mucosa.core.names import NameIndex, folded
from mucosa.core.output import MANIFEST, written_by
from mucosa.data.formats import layout
from mucosa.data.formats.item import Found
from mucosa.data.lists import grouped
from mucosa.media.source_names import without_suffix
from mucosa.media.stills import IMAGE_SUFFIXES


def absolute(path: Path) -> Path:
    """Without `..`, but with links kept: a linked picture goes by the name that the user gave it."""
    return Path(os.path.normpath(path.absolute()))


def matching(index: NameIndex, reference: str) -> list[Path]:
    """The pictures that share the longest ending with `reference`, whatever its suffix."""
    parts = reference.replace("\\", "/").split("/")[-20:]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    names = (index.find(ending) or index.find(without_suffix(ending)) for ending in endings)
    return list(map(Path, next(filter(None, names), [])))


class Tree:
    """The files under `root`. Annotations may also refer to the pictures under `elsewhere`."""

    def __init__(self, root: Path, elsewhere: Path | None = None, without: Path | None = None) -> None:
        self.root = root
        self.elsewhere = elsewhere
        self.unreadable: list[InputError] = []
        self.files = list(self._walk(root, without))
        self.pictures = self.with_suffix(*IMAGE_SUFFIXES)
        outside = self._walk(elsewhere, without) if elsewhere else ()
        self.other_pictures = [path for path in outside if path.suffix.lower() in IMAGE_SUFFIXES]

    @cached_property
    def index(self) -> NameIndex:
        return self.index_of(self.pictures + self.other_pictures)

    def index_of(self, pictures: Iterable[Path]) -> NameIndex:
        return NameIndex({str(path): self.relative(path) for path in pictures})

    def _walk(self, root: Path, without: Path | None) -> Iterator[Path]:
        visited = {without}
        for parent, folders, names in os.walk(root, onerror=self._report, followlinks=True):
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

    def _report(self, error: OSError) -> None:
        self.unreadable.append(InputError(error.filename, error.strerror or str(error)))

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
        written = reference.replace("\\", "/")
        # Asking Windows about //server/share would open a network connection.
        for base in () if written.startswith("//") else (annotation.parent, self.root):
            if os.path.isfile(path := absolute(base / written)):  # noqa: PTH113 (never raises)
                return path
        matches = [
            path for path in matching(self.index, written) if not layout.is_mask_name(self.relative(path))
        ]
        if len(matches) > 1:
            nearness = grouped(matches, lambda path: self._nearness(path, annotation, split))
            matches = nearness[max(nearness)]
        if len(matches) > 1:
            raise InputError(annotation, f"{reference} could be {matches[0]} or {matches[1]}")
        return matches[0] if matches else None

    def _nearness(self, picture: Path, annotation: Path, split: str) -> tuple[bool, int]:
        shared = set(picture.parents) & set(annotation.parents)
        return layout.split_among(self.relative(picture).parts[:-1]) == split, len(shared)

    def pair(self, annotations: list[Path], pictures: list[Path], found: Found) -> dict[Path, Path]:
        """The picture of each annotation that is named after it. Ambiguous names are reported."""
        paired: dict[Path, Path] = {}
        for key in (self._place_and_stem, self._place_and_bare_stem, self._bare_stem):
            if len(paired) == len(annotations):
                break
            taken = found.explained | set(paired.values())
            candidates = grouped((path for path in pictures if path not in taken), key)
            waiting = (path for path in annotations if path not in paired and path not in found.explained)
            for name, files in grouped(waiting, key).items():
                matches = candidates.get(name, [])
                if len(files) == len(matches) == 1:
                    paired[files[0]] = matches[0]
                elif matches:
                    names = ", ".join(self.relative(path).as_posix() for path in (files + matches)[:4])
                    reason = f"cannot tell which of these belong together: {names}"
                    found.problems += [InputError(path, reason) for path in files]
                    found.explained.update(files + matches)
        return paired

    def _place_and_stem(self, path: Path) -> Hashable:
        return tuple(map(folded, layout.own_folders(self.relative(path)))), folded(path.stem)

    def _place_and_bare_stem(self, path: Path) -> Hashable:
        return tuple(map(folded, layout.own_folders(self.relative(path)))), self._bare_stem(path)

    def _bare_stem(self, path: Path) -> Hashable:
        return layout.bare_stem(without_suffix(path.stem))
