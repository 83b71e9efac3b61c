"""Output folders: a result appears whole, replaces the last one, and touches nothing else."""

import errno
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeGuard

from filelock import FileLock, Timeout
from pydantic import BaseModel

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_stored, write_json

MANIFEST = ".mucosa-output.json"
_STAGING = ".mucosa-staging"
_READY = ".mucosa-ready"
_LOCK = ".mucosa-lock"
_LITTER = ("Thumbs.db", "desktop.ini")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Manifest(BaseModel):
    format_version: int = 1
    command: str
    files: dict[str, int | None]
    """What we wrote, with a checksum for the files that users are meant to edit."""
    seal: str
    """The file whose presence says that the result is whole."""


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
        raise InputError(folder, "another mucosa command is writing here") from error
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


@contextmanager
def output_folder(
    path: PathLike, command: str, writes: Sequence[str], editable: Sequence[str] = ()
) -> Iterator[Path]:
    """Yield a staging folder whose contents replace `command`'s last result in `path` if the block succeeds.

    `writes` holds glob patterns for the top-level names that the command writes. The first names the file
    that marks a whole result, and arrives last. Files that we did not write are never replaced or removed,
    nor are changed files that match `editable`, such as annotations that the user has corrected.
    """
    folder = Path(path)
    with locked(folder):
        if (folder / _READY).exists():
            _publish(folder)  # A killed run had finished its work but not its move.
        _refuse_to_clobber(folder, command, writes)
        staging = folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            _refuse_to_clobber(folder, command, writes)
            manifest = _Manifest(command=command, files=_listing(staging, editable), seal=writes[0])
            write_json(staging / MANIFEST, manifest.model_dump())
            staging.rename(folder / _READY)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _publish(folder)


def remove_result(folder: Path) -> None:
    """Remove the files that a command wrote in `folder`. It takes no space on the disk."""
    with locked(folder):
        _remove_files(folder)
        (folder / MANIFEST).unlink(missing_ok=True)


def written_by(folder: Path) -> str | None:
    """The command whose result lies in `folder`, if any."""
    manifest = _manifest(folder)
    return manifest.command if manifest else None


def _manifest(folder: Path) -> _Manifest | None:
    return read_stored(_Manifest, folder / MANIFEST) if (folder / MANIFEST).is_file() else None


def _listing(folder: Path, editable: Sequence[str]) -> dict[str, int | None]:
    return {
        name: _checksum(folder / name) if any(fnmatch(name, pattern) for pattern in editable) else None
        for name in sorted(_files_under(folder, folder))
    }


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _files_under(entry: Path, root: Path) -> Iterator[str]:
    if not entry.is_dir():
        yield entry.relative_to(root).as_posix()
    for parent, _, names in os.walk(entry):
        prefix = Path(parent).relative_to(root)
        yield from ((prefix / name).as_posix() for name in names)


def _refuse_to_clobber(folder: Path, command: str, writes: Sequence[str]) -> None:
    earlier = _manifest(folder)
    if earlier and earlier.command != command:
        raise InputError(folder, f"holds the output of `mucosa {earlier.command}`; choose another folder")
    ours = earlier.files if earlier else {}
    for entry in (entry for pattern in writes for entry in folder.glob(pattern)):
        for name in _files_under(entry, folder):
            is_litter = Path(name).name.startswith(".") or Path(name).name in _LITTER
            if name not in ours and not is_litter:
                raise InputError(folder / name, "was not written by mucosa; move it or choose another folder")
    for name, checksum in ours.items():
        if checksum is not None and (folder / name).is_file() and _checksum(folder / name) != checksum:
            raise InputError(folder / name, "was edited after mucosa wrote it; choose another folder")


def _publish(folder: Path) -> None:
    """Move the ready result into place, never mixed with the last one. Safe to repeat after a kill."""
    ready = folder / _READY
    if (ready / MANIFEST).exists():
        _remove_files(folder)
        (ready / MANIFEST).replace(folder / MANIFEST)
    seal = read_stored(_Manifest, folder / MANIFEST).seal
    for name in sorted(_files_under(ready, ready), key=lambda name: name == seal):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (ready / name).replace(folder / name)
    shutil.rmtree(ready)


def _remove_files(folder: Path) -> None:
    """Those in the manifest, the seal first, and the folders that this empties. No link out is followed."""
    manifest = _manifest(folder)
    names = [manifest.seal, *manifest.files] if manifest else []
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
