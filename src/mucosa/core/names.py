"""Ordering the names of files, telling them apart, and knowing them when people type them."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import PurePath
from typing import Any
from unicodedata import normalize

from natsort import natsort_keygen

from mucosa.core.files import PathLike

_numbers_by_value = natsort_keygen()


def folded(name: str) -> str:
    """Names that Windows or macOS take for the same file fold to the same text."""
    return normalize("NFC", name).casefold()


def natural_key(name: PathLike) -> tuple[Any, str]:
    """Sorts `frame2` before `frame10`, ignoring case, one folder level at a time."""
    text = os.fspath(name).replace("\\", "/")
    return tuple(map(_numbers_by_value, text.casefold().split("/"))), text


def shortest_distinct(paths: Sequence[Sequence[str]], separator: str, taken: Iterable[str] = ()) -> list[str]:
    """For each path, the fewest last parts that tell it from the others. Failing that, it gets a number."""
    used, names = set(map(folded, taken)), dict[int, str]()
    for depth in range(1, max(map(len, paths), default=0) + 1):
        tried = {i: separator.join(parts[-depth:]) for i, parts in enumerate(paths) if i not in names}
        uses = Counter(map(folded, tried.values()))
        new = {i: name for i, name in tried.items() if uses[folded(name)] == 1 and folded(name) not in used}
        names |= new
        used.update(map(folded, new.values()))
    return [names.get(i) or claim(parts[-1], used) for i, parts in enumerate(paths)]


def claim(name: str, used: set[str]) -> str:
    """The first of `name`, `name_2`, `name_3`... that is not among the folded names `used`. It joins them."""
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    free = next(candidate for candidate in candidates if folded(candidate) not in used)
    used.add(folded(free))
    return free


def name_key(name: str) -> str:
    """Spellings of one path share a key. A spreadsheet drops the zeros from a study called 007."""
    key = folded(name).replace("\\", "/").removeprefix("./").strip("/")
    return key.lstrip("0") or "0" if key.isdecimal() else key


class NameIndex:
    """Finds sources by what a table calls them: their name or the end of their path, with a suffix or not."""

    def __init__(self, paths: Mapping[str, PathLike]) -> None:
        self._names = set(paths)
        self._by_exactness: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
        for name, path in paths.items():
            parts = PurePath(path).as_posix().split("/")
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
            spellings = ([name], [_stem(name)], [*tails, *map(_stem, tails)])
            for index, texts in zip(self._by_exactness, spellings, strict=True):
                for key in set(map(name_key, texts)):
                    index[key].append(name)

    def find(self, text: str) -> list[str]:
        """The names that `text` fits best: none, one, or several if it is ambiguous."""
        if text in self._names:
            return [text]
        key = name_key(text)
        return next((index[key] for index in self._by_exactness if key in index), [])


def _stem(path: str) -> str:
    """The number in `case 1.2` is no suffix."""
    stem, suffix = os.path.splitext(path)  # noqa: PTH122 - it is text, and keeps its slashes
    return path if suffix[1:].isdecimal() and suffix not in (".264", ".265") else stem
