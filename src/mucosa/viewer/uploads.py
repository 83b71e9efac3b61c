"""Files from the browser, streamed to disk under a limit."""

import os
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from anyio import to_thread
from fastapi import HTTPException

from mucosa.core.files import atomic_path

MAX_FILES = 200_000
MAX_DEPTH = 32
_SPARE_DISK_BYTES = 256 * 2**20


def path_inside(folder: Path, name: str) -> Path:
    """`folder / name`, for a relative name with forward slashes that cannot lead anywhere else."""
    parts = name.split("/")
    is_plain = len(parts) <= MAX_DEPTH and all(map(_is_plain_name, parts))
    if not is_plain or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise HTTPException(400, f"{name}: not a plain relative file name")
    return folder / name


def _is_plain_name(part: str) -> bool:
    if os.name == "nt" and (":" in part or PureWindowsPath(part).is_reserved()):
        return False
    return bool(part.strip(". ")) and "\\" not in part and "\0" not in part


@dataclass
class Upload:
    """The files of one review. Several may arrive at once; all count against one limit."""

    folder: Path
    limit_bytes: int
    received_bytes: int = 0
    files: int = 0
    arriving: set[Path] = field(default_factory=set)

    async def receive(self, name: str, chunks: AsyncIterator[bytes], stated_bytes: int) -> None:
        path = path_inside(self.folder, name)
        if path in self.arriving or path.exists():
            raise HTTPException(409, f"{name}: a file of this name was already uploaded")
        if self.files + len(self.arriving) >= MAX_FILES:
            raise HTTPException(413, f"A review holds at most {MAX_FILES:,} files.")
        self.check_room(stated_bytes)
        self.arriving.add(path)
        try:
            await self._write(path, chunks)
            self.files += 1
        finally:
            self.arriving.discard(path)

    def check_room(self, more_bytes: int) -> None:
        if self.received_bytes + more_bytes > self.limit_bytes:
            raise HTTPException(413, f"A review holds at most {self.limit_bytes / 10**9:g} GB of uploads.")
        if more_bytes + _SPARE_DISK_BYTES > shutil.disk_usage(self.folder).free:
            raise HTTPException(507, "The disk that holds the output folder is too full for this upload.")

    async def _write(self, path: Path, chunks: AsyncIterator[bytes]) -> None:
        written = 0
        try:
            with atomic_path(path) as temporary, temporary.open("wb") as file:
                async for chunk in chunks:
                    self.check_room(len(chunk))
                    written += len(chunk)
                    self.received_bytes += len(chunk)
                    # A slow disk must not hold up the live picture, which shares this event loop.
                    await to_thread.run_sync(file.write, chunk)
        except BaseException:
            self.received_bytes -= written
            raise
