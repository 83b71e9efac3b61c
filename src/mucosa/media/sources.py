"""From what the user names (files and folders of images, videos and DICOM) to frames."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_json
from mucosa.core.frame import Frame
from mucosa.core.output import MANIFEST
from mucosa.media.kinds import MEDIA_SUFFIXES, Kind, kind_by_content, kind_of
from mucosa.media.stills import read_image

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_NUMBER = re.compile(r"([0-9]+)")


@dataclass(frozen=True, slots=True)
class Source:
    """One image, video or DICOM file."""

    path: Path
    name: str
    """Its path relative to the input, with forward slashes."""
    stem: str
    """What to call its outputs: `name` without the suffix, unlike any other source's even ignoring case."""
    kind: Kind

    @property
    def is_video(self) -> bool:
        """Whether its frames have times. Otherwise it has one frame."""
        return self.kind in (Kind.VIDEO, Kind.DICOM_VIDEO)

    @property
    def is_dicom(self) -> bool:
        return self.kind in (Kind.DICOM_STILL, Kind.DICOM_VIDEO)

    def estimated_frames(self) -> int:
        """For progress bars only, as stated counts can be wrong. 1 where the file does not say."""
        with suppress(InputError, OSError):
            if self.kind is Kind.VIDEO:
                from mucosa.media.video import estimate_frames

                return estimate_frames(self.path) or 1
            if self.kind is Kind.DICOM_VIDEO:
                from mucosa.media.dicom_header import frame_count, read_header

                return frame_count(read_header(self.path))
        return 1

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Its frames from number `start` on. A file that is cut off yields what is readable, then raises."""
        try:
            yield from self._read(start)
        except InputError as error:
            raise InputError(self.name, error.reason) from error
        except OSError as error:
            raise InputError(self.name, error.strerror or str(error)) from error

    def frame_at(self, index: int, time_s: float | None = None) -> Frame:
        """One frame. Given its time as well, a video with an index is not read from its start."""
        if self.kind is Kind.VIDEO and time_s is not None:
            from mucosa.media.video import seek_picture

            if (rgb := seek_picture(self.path, time_s)) is not None:
                return Frame(rgb, self.name, index, time_s)
        for frame in self.frames(index):
            return frame
        raise InputError(self.name, f"has no frame {index}")

    def _read(self, start: int) -> Iterable[Frame]:
        if self.kind is Kind.IMAGE:
            return [Frame(read_image(self.path), self.name)][start:]
        if self.path.stat().st_size == 0:
            raise InputError(self.name, "the file is empty")
        if self.is_dicom:
            from mucosa.media.dicom import read_dicom

            return read_dicom(self.path, self.name, start)
        from mucosa.media.video import read_video

        return read_video(self.path, self.name, start)


def find_sources(inputs: PathLike | Iterable[PathLike]) -> tuple[list[Source], list[InputError]]:
    """The media in `inputs`, in the order given and within a folder in natural order, and what went wrong."""
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    finder = _Finder()
    for path in given:
        finder.add(path)
    if not finder.found and not finder.problems:
        finder.problems += [InputError(path, "not an image, a video or a DICOM picture") for path in given]
    names = _distinct_names([(base, name) for base, name, _, _ in finder.found])
    sources = [
        Source(path, name, stem, kind)
        for (_, _, path, kind), name, stem in zip(finder.found, names, _distinct_stems(names), strict=True)
    ]
    return sources, finder.problems


def read_frames(path: PathLike) -> Iterator[Frame]:
    """The frames of one file, or of every file in a folder. The first bad file raises `InputError`."""
    sources, problems = find_sources(path)
    if problems:
        raise problems[0]
    for source in sources:
        yield from source.frames()


def natural_key(name: PathLike) -> tuple[list[list[str | int]], str]:
    """Sorts `frame2` before `frame10`, ignoring case, one folder level at a time."""
    text = os.fspath(name).replace("\\", "/")
    levels = [_NUMBER.split(level) for level in text.casefold().split("/")]
    return [[int(part) if i % 2 else part for i, part in enumerate(level)] for level in levels], text


class _Finder:
    def __init__(self) -> None:
        self.found: list[tuple[Path, str, Path, Kind]] = []
        """The folder that a name is relative to, the name, the file and its kind."""
        self.problems: list[InputError] = []
        self._seen: set[str] = set()
        self._repeats = 0

    def add(self, path: Path) -> None:
        try:
            if path.is_dir():
                self._add_input_folder(path)
            elif not path.exists():
                self.problems.append(InputError(path, "no such file or folder"))
            elif path.is_file() and (kind := kind_of(path) or kind_by_content(path)):
                base = path.parent.resolve()
                if self._is_new(str(base), path.name):
                    self.found.append((base, path.name, path, kind))
        except OSError as error:
            self.problems.append(InputError(path, error.strerror or str(error)))

    def _add_input_folder(self, folder: Path) -> None:
        before = self._repeats + len(self.found) + len(self.problems)
        self._add_folder(folder.resolve(), folder, "", set())
        if self._repeats + len(self.found) + len(self.problems) == before:
            self.problems.append(InputError(folder, "holds no image, video or DICOM picture"))

    def _add_folder(self, base: Path, folder: Path, prefix: str, ours: set[str]) -> None:
        real = os.path.realpath(folder)
        if not self._is_new(real, ""):
            return  # Named twice, or a link back up.
        ours.update(prefix + name for name in _our_results(folder))
        for entry in sorted(os.scandir(folder), key=lambda entry: natural_key(entry.name)):
            name, path = prefix + entry.name, folder / entry.name
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS or name in ours:
                continue
            try:
                if entry.is_dir():
                    self._add_folder(base, path, f"{name}/", ours)
                elif not entry.is_file():
                    if path.suffix.lower() in MEDIA_SUFFIXES:
                        self.problems.append(InputError(name, "a broken link, or not an ordinary file"))
                elif self._is_new(real, entry.name) and (kind := kind_of(path)):
                    self.found.append((base, name, path, kind))
            except OSError as error:
                self.problems.append(InputError(name, error.strerror or str(error)))

    def _is_new(self, real_folder: str, name: str) -> bool:
        key = real_folder + os.sep + name
        is_new = key not in self._seen
        self._seen.add(key)
        self._repeats += not is_new
        return is_new


def _our_results(folder: Path) -> list[str]:
    """Masks and overlays of an earlier run are no input. Sampled frames and phantoms are."""
    with suppress(InputError, KeyError, TypeError):
        manifest = read_json(folder / MANIFEST)
        if manifest["command"] not in ("sample", "demo"):
            return list(map(str, manifest["files"]))
    return []


def _distinct_names(found: list[tuple[Path, str]]) -> list[str]:
    """Where two inputs hold the same name, put as many of their own folders in front as tell them apart."""
    names = [name for _, name in found]
    for depth in range(1, max((len(base.parts) for base, _ in found), default=0) + 1):
        if len(set(names)) == len(names):
            break
        names = ["/".join([*base.parts[1:][-depth:], name]) for base, name in found]
    return names


def _distinct_stems(names: list[str]) -> list[str]:
    """`a.jpg` gives `a`, but beside `a.png` it gives `a_jpg`."""
    split = [_split_suffix(name) for name in names]
    uses = Counter(_folded(stem) for stem, _ in split)
    taken = {key for key, number in uses.items() if number == 1}
    stems = []
    for stem, suffix in split:
        if uses[_folded(stem)] > 1:
            typed = stem + suffix.replace(".", "_")
            candidates = (typed if number == 1 else f"{typed}_{number}" for number in count(1))
            stem = next(candidate for candidate in candidates if _folded(candidate) not in taken)
            taken.add(_folded(stem))
        stems.append(stem)
    return stems


def _split_suffix(name: str) -> tuple[str, str]:
    """DICOM files are often named by a UID, whose last number is no suffix."""
    suffix = PurePosixPath(name).suffix
    return (name.removesuffix(suffix), suffix) if suffix.lower() in MEDIA_SUFFIXES else (name, "")


def _folded(stem: str) -> str:
    """Names that Windows or macOS take for the same file."""
    return unicodedata.normalize("NFC", stem).casefold()
