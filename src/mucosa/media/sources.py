"""From what the user names (files and folders of images, videos and DICOM) to frames."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_json
from mucosa.core.frame import Frame, Pixels
from mucosa.core.names import natural_key
from mucosa.core.output import MANIFEST
from mucosa.media.kinds import MEDIA_SUFFIXES, Kind, kind_by_content, kind_of
from mucosa.media.reduced import read_reduced
from mucosa.media.source_names import distinct_names, distinct_stems
from mucosa.media.stills import IMAGE_SUFFIXES, read_image

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


@dataclass(frozen=True, slots=True)
class Source:
    """One image, video or DICOM file."""

    folder: Path
    within_folder: str
    """Kept apart from `folder`, which many share: a study can have 100,000 files."""
    name: str
    """Its path relative to the input, with forward slashes."""
    stem: str
    """What to call its outputs: `name` without the suffix, unlike any other source's even ignoring case."""
    kind: Kind

    @property
    def path(self) -> Path:
        return self.folder / self.within_folder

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
                from mucosa.media.video.reader import estimate_frames

                return estimate_frames(self.path) or 1
            if self.kind is Kind.DICOM_VIDEO:
                from mucosa.media.dicom.header import frame_count, read_header

                return frame_count(read_header(self.path))
        return 1

    def frames(self, start: int = 0, time_s: float | None = None) -> Iterator[Frame]:
        """Its frames from number `start` on. A file that is cut off yields what is readable, then raises.

        Given that frame's time as well, a video with an index is not read from its beginning.
        """
        try:
            jumped = self._jump(start, time_s)
            first = next(jumped, None)
            yield from chain([first], jumped) if first else self._read(start)
        except InputError as error:
            raise InputError(self.name, error.reason) from error
        except OSError as error:
            raise InputError(self.name, error.strerror or str(error)) from error

    def frame_at(self, index: int, time_s: float | None = None) -> Frame:
        if frame := next(self.frames(index, time_s), None):
            return frame
        raise InputError(self.name, f"has no frame {index}")

    def still(self, least_side: int) -> Frame:
        """Its one frame, sooner for a caller that mostly needs no more than `least_side` pixels a side."""
        if self.kind is not Kind.IMAGE:
            return self.frame_at(0)
        try:
            return read_reduced(self.path, self.name, least_side)
        except InputError as error:
            raise InputError(self.name, error.reason) from error

    def seek(self, index: int, time_s: float | None) -> Frame | None:
        """The frame at `time_s`, if the file is a video whose index leads to it."""
        return next(self._jump(index, time_s), None)

    def _jump(self, index: int, time_s: float | None) -> Iterator[Frame]:
        if self.kind is Kind.VIDEO and time_s is not None:
            from mucosa.media.video.reader import read_from

            yield from read_from(self.path, self.name, index, time_s)

    def _read(self, start: int) -> Iterable[Frame]:
        if self.kind is Kind.IMAGE:
            return [Frame(read_image(self.path), self.name)][start:]
        if self.path.stat().st_size == 0:
            raise InputError(self.name, "the file is empty")
        if self.is_dicom:
            from mucosa.media.dicom.frames import read_dicom

            return read_dicom(self.path, self.name, start)
        from mucosa.media.video.reader import read_video

        return read_video(self.path, self.name, start)


def find_sources(inputs: PathLike | Iterable[PathLike]) -> tuple[list[Source], list[InputError]]:
    """The media in `inputs`, in the order given and within a folder in natural order, and what went wrong."""
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    finder = _Finder()
    for path in given:
        finder.add(path)
    if not finder.found and not finder.problems:
        finder.problems += [InputError(path, "not an image, a video or a DICOM picture") for path in given]
    return finder.sources(), finder.problems


def read_frames(path: PathLike, *, least_side: int | None = None) -> Iterator[Frame]:
    """The frames of one file, or of every file in a folder. The first bad file raises `InputError`.

    With `least_side`, stills are read as by `Source.still`.
    """
    sources, problems = find_sources(path)
    if problems:
        raise problems[0]
    for source in sources:
        yield from [source.still(least_side)] if least_side and not source.is_video else source.frames()


def read_still(path: Path) -> Pixels:
    """An image or a DICOM still, as `segment` sees it."""
    if path.suffix.lower() in IMAGE_SUFFIXES or not path.is_file() or kind_of(path) is not Kind.DICOM_STILL:
        return read_image(path)
    from mucosa.media.dicom.frames import read_dicom

    [frame] = read_dicom(path, str(path))
    return frame.rgb


class _Finder:
    def __init__(self) -> None:
        self.found: list[tuple[Path, str, Kind]] = []
        self.problems: list[InputError] = []
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        self._repeats = 0

    def add(self, path: Path) -> None:
        try:
            if path.is_dir():
                self._add_input_folder(path)
            elif not path.exists():
                self.problems.append(InputError(path, "no such file or folder"))
            elif path.is_file():
                kind = kind_of(path) or kind_by_content(path)
                if kind and self._is_new(os.path.realpath(path.parent), path.name):
                    self.found.append((path.parent, path.name, kind))
        except OSError as error:
            self.problems.append(InputError(path, error.strerror or str(error)))

    def sources(self) -> list[Source]:
        self._seen.clear()
        names = distinct_names([found[0] for found in self.found], [found[1] for found in self.found])
        named = zip(self.found, names, distinct_stems(names), strict=True)
        return [Source(folder, within, name, stem, kind) for (folder, within, kind), name, stem in named]

    def _add_input_folder(self, folder: Path) -> None:
        before = self._repeats + len(self.found) + len(self.problems)
        self._add_folder(folder, "", set())
        if self._repeats + len(self.found) + len(self.problems) == before:
            self.problems.append(InputError(folder, "holds no image, video or DICOM picture"))

    def _add_folder(self, root: Path, prefix: str, ours: set[str]) -> None:
        folder = root / prefix
        real = os.path.realpath(folder)
        if not self._is_new(real, ""):
            return  # Named twice, or a link back up.
        ours.update(prefix + name for name in _our_results(folder))
        for entry in sorted((path.name for path in folder.iterdir()), key=natural_key):
            name, path = prefix + entry, folder / entry
            if entry.startswith(".") or entry in _SYSTEM_FOLDERS or name in ours:
                continue
            try:
                if path.is_file():
                    if (kind := kind_of(path)) and self._is_new(real, entry):
                        self.found.append((root, name, kind))
                elif path.is_dir():
                    self._add_folder(root, f"{name}/", ours)
                elif path.suffix.lower() in MEDIA_SUFFIXES:
                    self.problems.append(InputError(name, "a broken link, or not an ordinary file"))
            except OSError as error:
                self.problems.append(InputError(name, error.strerror or str(error)))

    def _is_new(self, real_folder: str, name: str) -> bool:
        is_new = name not in self._seen[real_folder]
        self._seen[real_folder].add(name)
        self._repeats += not is_new
        return is_new


def _our_results(folder: Path) -> list[str]:
    """Masks and overlays of an earlier run are no input. Sampled frames and phantoms are."""
    with suppress(InputError, KeyError, TypeError):
        manifest = read_json(folder / MANIFEST)
        if manifest["command"] not in ("sample", "demo"):
            return list(map(str, manifest["files"]))
    return []
