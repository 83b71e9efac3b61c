"""Finding a picture by a name that a person or another computer wrote."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from mucosa.data.formats import layout
from mucosa.data.lists import grouped
from mucosa.media.stills import IMAGE_SUFFIXES


class PictureIndex:
    """Looks pictures up by the end of their path, in any letter case, with or without the suffix."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._pictures = list(pictures)
        self._by_length: dict[int, dict[str, list[Path]]] = {}

    def matching(self, reference: str) -> list[Path]:
        """The pictures that share the longest ending with `reference`."""
        *folders, name = reference.replace("\\", "/").split("/")
        parts = [*(folder for folder in folders if folder not in ("", ".")), picture_stem(name)]
        matches: list[Path] = []
        for length in range(1, len(parts) + 1):
            if length not in self._by_length:
                self._by_length[length] = grouped(self._pictures, partial(_ending, length))
            narrower = self._by_length[length].get(layout.folded("/".join(parts[-length:])), [])
            matches = narrower or matches
            if len(narrower) < 2:
                break
        named = [path for path in matches if layout.folded(path.name) == layout.folded(name)]
        return [path for path in named if path.name == name] or named or matches


def _ending(length: int, path: Path) -> str:
    return layout.folded("/".join((*path.parts[-length:-1], path.stem)))


def picture_stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix.lower()}" in IMAGE_SUFFIXES else name
