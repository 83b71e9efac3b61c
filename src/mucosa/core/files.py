"""Reading and writing single files: whole or not at all, with errors that name the file."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError

from mucosa.core.errors import InputError

PathLike = str | os.PathLike[str]
Model = TypeVar("Model", bound=BaseModel)

MAX_JSON_BYTES = 512 * 2**20


class Stored(BaseModel):
    """A part of one of our own files, in which a field that we do not know is a fault."""

    model_config = ConfigDict(extra="forbid")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid4().hex[:8]}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(path, f"larger than the limit of {limit // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_JSON_BYTES))
    except ValueError as error:
        raise InputError(path, f"not valid JSON ({error})") from error
    except RecursionError as error:
        raise InputError(path, "the JSON is nested too deeply") from error


def validated(schema: type[Model], value: Any, source: PathLike) -> Model:
    """Check `value` against a schema; an error names `source` and the fields at fault."""
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in error.errors()
        ]
        raise InputError(source, "; ".join(faults[:5])) from error


def read_stored(schema: type[Model], path: Path) -> Model:
    """Read one of our own JSON files. The schema's default `format_version` is the newest that we know."""
    value = read_json(path)
    version = value.get("format_version") if isinstance(value, dict) else None
    if isinstance(version, int) and version > schema.model_fields["format_version"].default:
        raise InputError(path, f"written by a newer mucosa (format {version}); upgrade to open it")
    return validated(schema, value, path)


def write_stored(path: Path, value: BaseModel) -> None:
    """Without indents, for files that only mucosa reads."""
    write_text(path, json.dumps(value.model_dump(), separators=(",", ":"), allow_nan=False))


def digest(parts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[:16]
