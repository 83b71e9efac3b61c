"""A folder of predictions from any tool, each named by its sample's id."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.names import folded
from mucosa.media.stills import IMAGE_SUFFIXES


class PredictionFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("*")):
            is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.suffix.lower() in IMAGE_SUFFIXES and not is_hidden:
                self._by_stem[folded(path.stem)].append(path)
        if not self._by_stem:
            raise InputError(folder, "holds no masks" if folder.is_dir() else "not a folder of masks")

    def __iter__(self) -> Iterator[Path]:
        return (path for paths in self._by_stem.values() for path in paths)

    def of(self, sample_id: str) -> Path:
        paths = self._by_stem.get(folded(sample_id), [])
        paths = [path for path in paths if path.parent == self.folder] or paths
        paths = [path for path in paths if path.stem == sample_id] or paths
        if not paths:
            raise InputError(
                self.folder / f"{sample_id}.png", "missing; where nothing was found, save a black mask"
            )
        if len(paths) > 1:
            raise InputError(paths[0], f"{paths[1]} is named for the same sample; remove one")
        return paths[0]
