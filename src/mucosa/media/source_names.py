"""Ordering inputs, and naming them and their outputs so that no two clash."""

import os
import re
import unicodedata
from collections import Counter
from itertools import count
from pathlib import Path

from mucosa.core.files import PathLike
from mucosa.media.kinds import MEDIA_SUFFIXES

_NUMBER = re.compile(r"0*([0-9]+)")


def natural_key(name: PathLike) -> str:
    """Sorts `frame2` before `frame10`, ignoring case, one folder level at a time."""
    text = os.fspath(name).replace("\\", "/")
    # One string, as nested lists cost several times the memory. A number sorts by its length first.
    key = _NUMBER.sub(
        lambda number: f"\2{chr(len(number[1]))}{number[1]}", text.casefold().replace("/", "\1")
    )
    return f"{key}\0{text}"


def distinct_names(folders: list[Path], names: list[str]) -> list[str]:
    """Where two inputs hold the same name, put as many of their own folders in front as tell them apart."""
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
    stems = list(map(_without_suffix, names))
    uses = Counter(map(_folded, stems))
    for index, stem in enumerate(stems):
        if uses[_folded(stem)] > 1:
            typed = stem + names[index].removeprefix(stem).replace(".", "_")
            candidates = (typed if number == 1 else f"{typed}_{number}" for number in count(1))
            stems[index] = next(candidate for candidate in candidates if _folded(candidate) not in uses)
            uses[_folded(stems[index])] = 1
    return stems


def _without_suffix(name: str) -> str:
    """DICOM files are often named by a UID, whose last number is no suffix."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in MEDIA_SUFFIXES else name


def _folded(stem: str) -> str:
    """Names that Windows or macOS take for the same file."""
    return unicodedata.normalize("NFC", stem).casefold()
