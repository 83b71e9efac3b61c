"""Naming inputs and their outputs so that no two clash."""

from collections import Counter
from pathlib import Path

from mucosa.core.names import claim, folded
from mucosa.media.kinds import MEDIA_SUFFIXES


def distinct_names(folders: list[Path], names: list[str]) -> list[str]:
    """Where two inputs hold the same name, put as many of their own folders in front as tell them apart.

    All get as many, so that the outputs of one input stay together.
    """
    if len(set(names)) == len(names):
        return names
    levels = {folder: folder.resolve().parts[1:] for folder in set(folders)}
    longer = names
    for depth in range(1, max(map(len, levels.values())) + 1):
        longer = ["/".join([*levels[at][-depth:], name]) for at, name in zip(folders, names, strict=True)]
        if len(set(longer)) == len(longer):
            break
    return longer


def distinct_stems(names: list[str]) -> list[str]:
    """`a.jpg` gives `a`, but beside `a.png` it gives `a_jpg`."""
    stems = list(map(without_suffix, names))
    uses = Counter(map(folded, stems))
    used = set(uses)
    return [
        stem if uses[folded(stem)] == 1 else claim(stem + name.removeprefix(stem).replace(".", "_"), used)
        for name, stem in zip(names, stems, strict=True)
    ]


def without_suffix(name: str) -> str:
    """DICOM files are often named by a UID, whose last number is no suffix."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in MEDIA_SUFFIXES else name
