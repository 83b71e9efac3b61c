"""Files from the browser, streamed to disk under a limit. An interrupted upload goes on where it stopped."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NamedTuple

from anyio import to_thread
from fastapi import HTTPException
from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from mucosa.core.files import atomic_path, digest
from mucosa.viewer.review.review import has_room

MAX_FILES = 200_000
MAX_DEPTH = 32
MAX_BATCH_FILES = 100
MAX_BATCH_BYTES = 16 * 2**20
_NOT_ON_WINDOWS = re.compile(r":|^(con|conin\$|conout\$|prn|aux|nul|com\w|lpt\w) *(\.|$)", re.IGNORECASE)
"""Names of drives, streams and devices."""
_LOOK_ALIKES = {ord(sign): ord(sign) + 0xFEE0 for sign in ('\\:*?"<>|' if os.name == "nt" else "\\")}
"""Signs that a name may have where it comes from, but not here, are stored in their full-width forms."""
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


class Offered(NamedTuple):
    name: str
    size: NonNegativeInt
    modified: int = 0
    """With the name and the size, it tells whether a part that has arrived is of this file."""


class Upload:
    """The files of one review. Several may arrive at once; all count against one limit."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        """It goes on from what is in `folder`, after a restart too."""
        self.folder, self._limit_bytes = folder, limit_bytes
        self.arriving: set[Path] = set()
        self._parts = folder.with_name("arriving")
        folder.mkdir(parents=True, exist_ok=True)
        whole = _sizes(folder)
        self.files = len(whole)
        self._received_bytes = sum(whole.values()) + sum(_sizes(self._parts).values())

    def plan(self, files: list[Offered], all_bytes: int) -> dict[str, Any]:
        """Where each file is to go on from (None if it is whole), and whether the upload is then complete."""
        whole, parts = _sizes(self.folder), _sizes(self._parts)
        offsets: list[int | None] = []
        for file in files:
            size = whole.get(file.name.translate(_LOOK_ALIKES))
            if size not in (None, file.size):
                raise HTTPException(409, f"{file.name}: another file of this name was already uploaded")
            offsets.append(parts.get(_part_name(file), 0) if size is None else None)
        coming = sum(file.size for file, offset in zip(files, offsets, strict=True) if offset is not None)
        return {"offsets": offsets, "completes": sum(whole.values()) + coming >= all_bytes}

    async def receive(self, name: str, chunks: AsyncIterator[bytes], stated_bytes: int) -> None:
        """A whole file, of which nothing is kept unless all of it comes."""
        self.check_room(stated_bytes)
        with self._claim([name]) as [path], atomic_path(path) as temporary, temporary.open("wb") as file:
            try:
                await self._write(file, chunks)
            except BaseException:
                self._received_bytes -= file.tell()
                raise
        self.files += 1

    async def receive_piece(self, offered: Offered, offset: int, chunks: AsyncIterator[bytes]) -> None:
        """The part of a file from `offset` on. What arrives is kept, and the last piece makes it whole."""
        part = self._parts / _part_name(offered)
        self._parts.mkdir(exist_ok=True)
        with self._claim([offered.name]) as [path]:
            with part.open("ab") as file:
                if offset > (arrived := file.tell()):
                    raise HTTPException(409, f"{offered.name}: only {arrived} bytes of it have arrived")
                self._received_bytes -= arrived - file.truncate(offset)
                await self._write(file, chunks)
            if part.stat().st_size >= offered.size:
                path.parent.mkdir(parents=True, exist_ok=True)
                part.replace(path)
                self.files += 1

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
        self.files += len(names)

    def drop_parts(self) -> None:
        shutil.rmtree(self._parts, ignore_errors=True)

    def check_room(self, more_bytes: int) -> None:
        check_room(self.folder, more_bytes, self._limit_bytes, self._received_bytes)

    async def _write(self, file: BinaryIO, chunks: AsyncIterator[bytes]) -> None:
        async for chunk in chunks:
            self._count(len(chunk))
            # A slow disk must not hold up the live picture, which shares this event loop.
            await to_thread.run_sync(file.write, chunk)

    def _count(self, more_bytes: int) -> None:
        self.check_room(more_bytes)
        self._received_bytes += more_bytes

    @contextmanager
    def _claim(self, names: list[str]) -> Iterator[list[Path]]:
        if self.files + len(self.arriving) + len(names) > MAX_FILES:
            raise HTTPException(413, f"A review holds at most {MAX_FILES:,} files.")
        paths = []
        try:
            for name in names:
                path = path_inside(self.folder, name.translate(_LOOK_ALIKES))
                if path in self.arriving or path.exists():
                    raise HTTPException(409, f"{name}: a file of this name was already uploaded")
                self.arriving.add(path)
                paths.append(path)
            yield paths
        finally:
            self.arriving.difference_update(paths)


def check_room(folder: Path, more_bytes: int, limit_bytes: int, received_bytes: int = 0) -> None:
    if received_bytes + more_bytes > limit_bytes:
        raise HTTPException(413, f"A review holds at most {limit_bytes / 10**9:g} GB of uploads.")
    if not has_room(folder, more_bytes):
        raise HTTPException(507, "The disk that holds the output folder is too full for this upload.")


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".partial-"))
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def _part_name(file: Offered) -> str:
    return digest([ascii(file).encode()])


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
