"""Files from the browser, streamed to disk under a limit."""

import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import HTTPException
from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from mucosa.core.files import atomic_path
from mucosa.viewer.review.review import has_room

MAX_FILES = 200_000
MAX_DEPTH = 32
MAX_BATCH_FILES = 100
MAX_BATCH_BYTES = 16 * 2**20
_NOT_ON_WINDOWS = re.compile(r":|^(con|conin\$|conout\$|prn|aux|nul|com\w|lpt\w) *(\.|$)", re.IGNORECASE)
"""Names of drives, streams and devices."""
_LISTING: TypeAdapter[list[tuple[str, int]]] = TypeAdapter(
    Annotated[list[tuple[str, NonNegativeInt]], Field(max_length=MAX_BATCH_FILES)]
)


def path_inside(folder: Path, name: str) -> Path:
    """`folder / name`, for a relative name with forward slashes that cannot lead anywhere else."""
    parts = name.split("/")
    is_plain = len(parts) <= MAX_DEPTH and all(map(_is_plain_name, parts))
    if not is_plain or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise HTTPException(400, f"{name}: not a plain relative file name")
    return folder / name


def _is_plain_name(part: str) -> bool:
    if os.name == "nt" and _NOT_ON_WINDOWS.search(part):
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
        self.check_room(stated_bytes)
        with self._claim([name]) as [path], atomic_path(path) as temporary, temporary.open("wb") as file:
            written = 0
            try:
                async for chunk in chunks:
                    written += self._count(len(chunk))
                    # A slow disk must not hold up the live picture, which shares this event loop.
                    await to_thread.run_sync(file.write, chunk)
            except BaseException:
                self.received_bytes -= written
                raise

    async def receive_batch(self, chunks: AsyncIterator[bytes]) -> None:
        """Many small files at once: a capsule study has tens of thousands, and each request has its cost."""
        body = bytearray()
        async for chunk in chunks:
            body += chunk
            if len(body) > MAX_BATCH_BYTES:
                raise HTTPException(413, f"A batch holds at most {MAX_BATCH_BYTES // 2**20} MB.")
        names, contents = _unpack(memoryview(body))
        with self._claim(names) as paths:
            self._count(sum(map(len, contents)))
            await to_thread.run_sync(_write_all, paths, contents)

    def check_room(self, more_bytes: int) -> None:
        if self.received_bytes + more_bytes > self.limit_bytes:
            raise HTTPException(413, f"A review holds at most {self.limit_bytes / 10**9:g} GB of uploads.")
        if not has_room(self.folder, more_bytes):
            raise HTTPException(507, "The disk that holds the output folder is too full for this upload.")

    def _count(self, more_bytes: int) -> int:
        self.check_room(more_bytes)
        self.received_bytes += more_bytes
        return more_bytes

    @contextmanager
    def _claim(self, names: list[str]) -> Iterator[list[Path]]:
        if self.files + len(self.arriving) + len(names) > MAX_FILES:
            raise HTTPException(413, f"A review holds at most {MAX_FILES:,} files.")
        paths = []
        try:
            for name in names:
                path = path_inside(self.folder, name)
                if path in self.arriving or path.exists():
                    raise HTTPException(409, f"{name}: a file of this name was already uploaded")
                self.arriving.add(path)
                paths.append(path)
            yield paths
            self.files += len(paths)
        finally:
            self.arriving.difference_update(paths)


def _unpack(body: memoryview) -> tuple[list[str], list[memoryview]]:
    """The length of a JSON list of names and sizes in four bytes, that list, then the files end to end."""
    start = 4 + int.from_bytes(body[:4])
    try:
        listing = _LISTING.validate_json(bytes(body[4:start]))
    except ValidationError as error:
        raise HTTPException(400, f"A batch begins with a list of up to {MAX_BATCH_FILES} files.") from error
    edges = list(accumulate((size for _, size in listing), initial=start))
    if edges[-1] != len(body):
        raise HTTPException(400, "The sizes in the batch's list do not add up to its length.")
    return [name for name, _ in listing], [body[first:end] for first, end in pairwise(edges)]


def _write_all(paths: list[Path], contents: list[memoryview]) -> None:
    for path, content in zip(paths, contents, strict=True):
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)
