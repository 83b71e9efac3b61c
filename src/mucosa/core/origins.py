"""Where a result's sources lie on this machine. No other file of a result holds a local path."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from mucosa.core.files import read_stored, write_json
from mucosa.core.output import PRIVATE

ORIGINS_FILE = f"{PRIVATE}/sources.json"


class _Origins(BaseModel):
    format_version: int = 2
    result: str
    """Where the result itself lay, so that sources which have moved with it are still found."""
    paths: dict[str, str]


def write_origins(draft: Path, result: Path, paths: Mapping[str, Path]) -> None:
    """Write them in `draft`, whose files will end up in `result`."""
    absolute = {name: os.path.realpath(path) for name, path in paths.items()}
    write_json(draft / ORIGINS_FILE, _Origins(result=os.path.realpath(result), paths=absolute).model_dump())


def read_origins(folder: Path, result: Path | None = None) -> dict[str, Path]:
    """Empty for a shared copy, or a result in format 1. The files may be gone."""
    if not (folder / ORIGINS_FILE).is_file():
        return {}
    stored, here = read_stored(_Origins, folder / ORIGINS_FILE), (result or folder).resolve()
    paths = {name: Path(path) for name, path in stored.paths.items()}
    for name, path in paths.items() if here != Path(stored.result) else ():
        with suppress(ValueError):  # It lay on another drive.
            moved = (here / os.path.relpath(path, stored.result)).resolve()
            paths[name] = moved if moved.exists() else path
    return paths
