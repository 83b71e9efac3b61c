"""A run into a folder that holds results already: what it finds done, and what it may not drop unasked."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.media.sources import Source

_NAMED = 3
_BLOCKS, _BLOCK_BYTES = 16, 2**16


@dataclass(frozen=True)
class Earlier:
    """A source's result, in the folder or in the draft of a run that was interrupted."""

    name: str
    path: Path | None
    content: str
    """A digest of the source. Format 1 has neither this nor the path."""
    is_alike: bool
    """Whether it was made with this run's model and settings."""
    is_drafted: bool = False
    is_whole: bool = True


@dataclass
class Given:
    """A source among this run's inputs."""

    name: str
    path: Path
    digest: Callable[[], str]

    @cached_property
    def content(self) -> str:
        return self.digest()


@dataclass(frozen=True)
class Rerun:
    folder: Path
    add: bool = False
    replace: bool = False

    def __post_init__(self) -> None:
        if self.add and self.replace:
            raise MucosaError("Give either --add or --replace.")

    def pair(
        self, given: Sequence[Given], earlier: Sequence[Earlier]
    ) -> tuple[dict[int, Earlier], list[Earlier]]:
        """The earlier result of each input that has one, by its position, and the others that are to stay."""
        pairs = _same_sources(given, earlier)
        paired = set(pairs.values())
        absent = [each for each in earlier if each.is_whole and each not in paired]
        if self.replace:
            return pairs, []
        if unlike := [
            each.name for each in earlier if each.is_drafted and each.is_whole and not each.is_alike
        ]:
            raise InputError(
                self.folder,
                f"an interrupted run with another model or other settings has finished {_some(unlike)}. "
                "Give the same ones to go on from there, or add --replace to drop its work",
            )
        if self.add:
            self._refuse_mixing(given, pairs, absent)
        elif absent:
            raise InputError(
                self.folder,
                f"holds the results of {_some(each.name for each in absent)}, which this run leaves out. "
                "Add --add to keep them or --replace to drop them, or choose another folder",
            )
        return pairs, absent

    def refuse_losing_reviews(self, names: Collection[str], cause: str = "") -> None:
        """`names` have a reviewer's decisions, and their results are about to go."""
        if names and not self.replace:
            raise InputError(
                self.folder,
                f"holds a reviewer's decisions on {_some(names)}, which this run would analyse again "
                f"({cause or 'the files, the model or the settings have changed'}). "
                "Choose another folder, or add --replace to drop the decisions",
            )

    def refuse_losing_results(self, failures: Sequence[InputError]) -> None:
        """These sources have a result, and could not be analysed again."""
        if failures and not self.replace:
            raise InputError(
                self.folder,
                f"holds the results of {_some(each.source for each in failures)}, which failed this time "
                f"({failures[0].reason}). Mend that, or add --replace to drop them. This run's work is kept",
            )

    def _refuse_mixing(
        self, given: Sequence[Given], pairs: dict[int, Earlier], absent: list[Earlier]
    ) -> None:
        if unlike := [
            each.name for each in [*absent, *pairs.values()] if each.is_whole and not each.is_alike
        ]:
            raise InputError(
                self.folder,
                f"the results of {_some(unlike)} come from another model, other settings or an old version, "
                "and one folder never mixes them. Give the same ones as before, or choose another folder",
            )
        known = {n: each for n, each in pairs.items() if each.is_whole and each.content}
        if changed := [each.name for n, each in known.items() if given[n].content != each.content]:
            raise InputError(
                self.folder,
                f"--add keeps the results of {_some(changed)}, but the files have changed since. If they are "
                "other recordings, rename them. To analyse them again, give all the inputs and no --add",
            )


def content_digest(source: Source) -> str:
    return file_digest(source.path, source.is_video)


def file_digest(path: Path, is_video: bool) -> str:
    """Of a whole still, and of a video's size and samples: a copy has the same. Empty if unreadable."""
    try:
        with path.open("rb") as file:
            if not is_video:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
            size = path.stat().st_size
            digest = hashlib.sha256(str(size).encode())
            for block in range(_BLOCKS):
                file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES))
            return digest.hexdigest()[:16]
    except OSError:
        return ""


def _same_sources(given: Sequence[Given], earlier: Sequence[Earlier]) -> dict[int, Earlier]:
    """A source is known by where it lies or, once it has moved, by its name and content together."""
    by_path, pairs = {str(each.path): each for each in earlier if each.path}, {}
    for number, source in enumerate(given if by_path else ()):
        if found := by_path.pop(os.path.realpath(source.path), None):
            pairs[number] = found
    paired = set(pairs.values())
    by_name = {each.name: each for each in earlier if each not in paired}
    for number, source in enumerate(given):
        found = None if number in pairs else by_name.get(source.name)
        if found and (found.content == source.content if found.content else not found.path):
            pairs[number] = found
    return pairs


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
