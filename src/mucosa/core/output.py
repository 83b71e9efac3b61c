"""Output folders: a result appears whole, replaces the last one, and touches nothing else."""

import errno
import os
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeGuard

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_json, read_stored, write_json

MANIFEST = ".mucosa-output.json"
STAGING = ".mucosa-staging"
PRIVATE = "private"
"""The folder of a result that no shared copy includes."""
REVIEW = "review"
"""The folder of a result that holds a reviewer's decisions."""
_READY = ".mucosa-ready"
"""In a finished draft. It lists the files that go with the earlier result though no command wrote them."""
_LOCK = ".mucosa-lock"
_LITTER = ("Thumbs.db", "desktop.ini")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_EDITED = "was edited after mucosa wrote it"
_NOT_OURS = "was not written by mucosa; move it or choose another folder"


class FolderInUse(InputError):
    """Another command holds its lock."""


class _Manifest(BaseModel):
    format_version: int = 1
    command: str
    files: dict[str, int | None]
    """What we wrote, with a checksum for the files that users may edit."""
    last_file: str = Field(alias="seal")
    """It arrives last, so its presence says that the result is whole."""

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump(by_alias=True))


def is_disk_full(error: BaseException) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and error.errno in _NO_ROOM


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other mucosa commands out of it. Left empty, a new folder is removed again."""
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is a file; the output must be a folder")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout as error:
        raise FolderInUse(folder, "another mucosa command is writing here") from error
    try:
        with lock:
            yield
    except OSError as error:
        if is_disk_full(error):  # It names a temporary file, or none, rather than the disk to clear.
            raise OSError(error.errno, os.strerror(error.errno or 0), str(folder)) from error
        raise
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            if is_new:
                folder.rmdir()


@dataclass
class Draft:
    """The next result of `folder`. It grows in `path`, where it outlasts a kill or an error."""

    folder: Path
    replaces_tables: bool | None = None
    """Whether a table that the user has edited may be written over. None where there is no `--replace`."""
    dropped: list[str] = field(default_factory=list)
    """Files that go with the earlier result though no command wrote them, such as a review of it."""
    _kept: dict[str, int | None] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.folder / STAGING

    def file(self, name: str) -> Path:
        """Where a file of the next result lies for now."""
        return self.folder / name if name in self._kept or name.startswith(f"{REVIEW}/") else self.path / name

    def keep(self, names: Iterable[str]) -> None:
        """These files of the earlier result stay. The others will go, so none may have been edited."""
        earlier = files_written(self.folder)
        self._kept = {name: earlier[name] for name in names if name in earlier}
        self.refuse_edited(earlier.keys() - self._kept.keys())

    def edited(self, names: Collection[str]) -> list[str]:
        """Those of these files of the earlier result that the user has changed."""
        return list(_edited(self.folder, names))

    def refuse_edited(self, names: Collection[str]) -> None:
        for name in self.edited(names):
            if self.replaces_tables is None or not name.endswith(".csv"):
                raise InputError(self.folder / name, f"{_EDITED}; choose another folder")
            if not self.replaces_tables:
                raise InputError(self.folder / name, f"{_EDITED}; rename it to keep it, or add --replace")

    def clear(self, but: Collection[str] = ()) -> None:
        """Remove what an interrupted run left in the draft."""
        _remove(self.path, [name for name in self.files() if name not in but])

    def files(self) -> set[str]:
        return set(files_under(self.path, self.path)) - {MANIFEST, _READY}


@contextmanager
def resumable_output(
    path: PathLike,
    command: str,
    writes: Sequence[str],
    editable: Sequence[str] = (),
    replace: bool | None = None,
) -> Iterator[Draft]:
    """Yield a draft, as an interrupted run left it. It replaces the last result if the block succeeds.

    `writes` holds glob patterns for the top-level names that the command writes. The first names the file
    that marks a whole result, and arrives last. Files that we did not write are never replaced or removed,
    nor are changed files that match `editable`, such as annotations that the user has corrected.
    """
    draft = Draft(Path(path), replace)
    with locked(draft.folder):
        if (draft.path / _READY).exists():
            _publish(draft)  # An earlier run had finished its work but not its move.
        _refuse_others_work(draft, command, writes)
        _Manifest(command=command, files={}, seal=writes[0]).write(draft.path)
        try:
            yield draft
        except BaseException:
            if all(name.startswith(f"{PRIVATE}/") for name in draft.files()):  # No work is lost with it.
                shutil.rmtree(draft.path, ignore_errors=True)
            raise
        files = {
            name: _checksum(draft.path / name) if any(fnmatch(name, kind) for kind in editable) else None
            for name in draft.files()
        }
        listed = dict(sorted((draft._kept | files).items()))
        _Manifest(command=command, files=listed, seal=writes[0]).write(draft.path)
        write_json(draft.path / _READY, draft.dropped)
        _publish(draft)


@contextmanager
def output_folder(
    path: PathLike, command: str, writes: Sequence[str], editable: Sequence[str] = ()
) -> Iterator[Path]:
    """`resumable_output` for a command that starts afresh each time. Yields the empty folder to write."""
    with resumable_output(path, command, writes, editable) as draft:
        draft.keep(())
        draft.clear()
        try:
            yield draft.path
        except BaseException:
            shutil.rmtree(draft.path, ignore_errors=True)
            raise


@contextmanager
def revision(folder: Path, left_alone: list[InputError]) -> Iterator[Path]:
    """Yield a folder whose files then replace their like in the finished result in `folder`, one by one.

    A table that the user has edited, or a file of the user's, stays, and is added to `left_alone`.
    """
    with locked(folder), TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        yield (path := Path(name))
        names, manifest = set(files_under(path, path)), _manifest(folder)
        if manifest is None:
            raise InputError(folder, f"has no {MANIFEST}; copy a result with its hidden files")
        foreign = {name for name in names - manifest.files.keys() if os.path.lexists(folder / name)}
        for name in sorted({*foreign, *_edited(folder, names)}):
            left_alone.append(InputError(folder / name, f"{_EDITED}, so it is not brought up to date"))
            names.remove(name)
        checksums = {name: _checksum(path / name) for name in names if name.endswith(".csv")}
        manifest.files |= dict.fromkeys(names)
        manifest.write(folder)  # With no checksums for now: after a kill, either table would pass for edited.
        _move(path, folder, _in_order(names, manifest.last_file))
        manifest.files |= checksums
        manifest.write(folder)


def written_by(folder: Path) -> str | None:
    """The command whose result lies in `folder`, if any."""
    manifest = _manifest(folder)
    return manifest.command if manifest else None


def _manifest(folder: Path) -> _Manifest | None:
    return read_stored(_Manifest, folder / MANIFEST) if (folder / MANIFEST).is_file() else None


def files_written(folder: Path) -> dict[str, int | None]:
    """Those of the result in `folder`, with a checksum where users may edit them."""
    manifest = _manifest(folder)
    return manifest.files if manifest else {}


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _edited(folder: Path, names: Collection[str]) -> Iterator[str]:
    for name, checksum in files_written(folder).items():
        is_there = checksum is not None and name in names and (folder / name).is_file()
        if is_there and _checksum(folder / name) != checksum:
            yield name


def files_under(entry: Path, root: Path) -> Iterator[str]:
    if entry.is_file():
        yield entry.relative_to(root).as_posix()
    for parent, _, names in os.walk(entry):
        prefix = Path(parent).relative_to(root)
        yield from ((prefix / name).as_posix() for name in names)


def is_litter(name: str) -> bool:
    """Whether it is a hidden file, or one that a file manager leaves."""
    return Path(name).name.startswith(".") or Path(name).name in _LITTER


def _refuse_others_work(draft: Draft, command: str, writes: Sequence[str]) -> None:
    """Before any work is done. In a folder that is ours already, only a real clash stops the move."""
    for other in {written_by(draft.folder), written_by(draft.path)} - {None, command}:
        raise InputError(draft.folder, f"holds the output of `mucosa {other}`; choose another folder")
    ours = {name.partition("/")[0] for name in files_written(draft.folder)}
    for entry in (entry for pattern in writes for entry in draft.folder.glob(pattern)):
        for name in () if entry.name in ours else files_under(entry, draft.folder):
            if not is_litter(name):
                raise InputError(draft.folder / name, _NOT_OURS)


def _publish(draft: Draft) -> None:
    """Move the finished draft into place, never mixed with the last result. Safe to repeat after a kill."""
    folder, arriving = draft.folder, draft.files()
    try:
        if new := _manifest(draft.path):
            _make_way(draft, new, arriving)
            (draft.path / MANIFEST).replace(folder / MANIFEST)
        _move(draft.path, folder, _in_order(arriving, read_stored(_Manifest, folder / MANIFEST).last_file))
    except PermissionError as error:
        reason = f"{error.strerror}. The finished result is kept: run the same command again"
        raise InputError(error.filename2 or error.filename or folder, reason) from error
    shutil.rmtree(draft.path)


def _make_way(draft: Draft, new: _Manifest, arriving: set[str]) -> None:
    old, dropped = _manifest(draft.folder), read_json(draft.path / _READY)
    leaving = {name for name in (old.files if old else ()) if name in arriving or name not in new.files}
    for name in sorted(arriving - leaving - set(dropped)):
        if os.path.lexists(draft.folder / name):
            raise InputError(draft.folder / name, f"{_NOT_OURS}. The finished result is kept for a rerun")
    draft.refuse_edited(leaving)
    _remove(draft.folder, _in_order({*leaving, *dropped}, old.last_file if old else "")[::-1])


def _in_order(names: Iterable[str], last_file: str) -> list[str]:
    """A JSON file speaks for the files beside it, so it arrives after them."""
    return sorted(names, key=lambda name: (name == last_file, name.endswith(".json"), -name.count("/"), name))


def _move(source: Path, target: Path, names: Sequence[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _remove(folder: Path, names: Sequence[str]) -> None:
    """These files, and the folders that this empties. No link out is followed."""
    root, parents = folder.resolve(), {(folder / name).parent for name in names}
    inside = {parent for parent in parents if parent.resolve().is_relative_to(root)}
    for path in (folder / name for name in names):
        if path.parent in inside:
            path.unlink(missing_ok=True)
    for parent in inside:
        with suppress(OSError):
            while parent != folder:
                parent.rmdir()
                parent = parent.parent
