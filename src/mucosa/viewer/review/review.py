"""One examination or upload: its folder, its state, and the decisions made on it."""

import logging
import os
import shutil
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from threading import Event, Lock
from typing import Any, Literal

from pydantic import BaseModel

from mucosa.core.errors import MucosaError
from mucosa.core.files import write_json
from mucosa.core.output import PRIVATE
from mucosa.polyps.results.reader import read_result
from mucosa.viewer.review.contents import Contents, Decision
from mucosa.viewer.review.listing import list_findings

RECORD_FILE = "review.json"
CONTENTS_FILE = "contents.json"
_SPARE_DISK_BYTES = 256 * 2**20
Task = Literal["examination", "segment", "score"]
State = Literal["uploading", "queued", "analysing", "recording", "done", "failed", "interrupted"]


def has_room(folder: Path, more_bytes: int = 0) -> bool:
    """Uploads and live video stop short of filling the disk, so that results and decisions still fit."""
    return more_bytes + _SPARE_DISK_BYTES <= shutil.disk_usage(folder).free


class Conflict(MucosaError):
    """A request that makes no sense just now."""


class _Cancelled(BaseException):
    """Passes through a job's own error handling."""


class Record(BaseModel):
    format_version: int = 1
    task: Task
    name: str
    created: datetime
    state: State
    is_uploaded: bool = False
    error: str | None = None
    findings: int = 0
    decisions: dict[int, Decision] = {}


class Review:
    def __init__(self, folder: Path, record: Record) -> None:
        self.id, self.folder, self.record = folder.name, folder, record
        self.upload, self.result = folder / "upload", folder / "result"
        self.private = folder / PRIVATE
        self.cancel = Event()
        self.busy = Lock()
        """Held by whoever writes into a finished review's folder. Deleting waits for it."""
        self.revising = Lock()
        self._progress: dict[str, Any] | None = None
        self._lock = Lock()

    @property
    def can_retry(self) -> bool:
        return self.record.is_uploaded and self.record.state in ("failed", "interrupted")

    def update(self, **changes: Any) -> None:
        with self._lock:
            self._store(changes)

    def decide(self, finding: int, decision: Decision | None) -> None:
        with self._lock:
            decisions = {**self.record.decisions, finding: decision}
            self._store({"decisions": {key: value for key, value in decisions.items() if value}})

    def report_progress(self, task: str, done: float, total: float | None) -> None:
        if self.cancel.is_set():
            raise _Cancelled
        self._progress = {"task": task, "done": done, "total": total}

    def run(self, job: Callable[[], Contents | None]) -> None:
        """Do the work. However it ends, the record says so."""
        try:
            contents = job() or list_findings(read_result(self.result))
            write_json(self.folder / CONTENTS_FILE, contents.model_dump())
            self.update(state="done", findings=len(contents.findings))
        except _Cancelled:
            self.interrupt()
        except Exception as error:
            if not isinstance(error, MucosaError | OSError):
                logging.getLogger("mucosa").exception("%s failed", self.id)
            self._stop("failed", self._explain(error))
        finally:
            self._progress = None

    def interrupt(self) -> None:
        self._stop("interrupted", "The server stopped before this was finished.")

    def remove(self) -> None:
        """The record goes last, so that whatever is left after a failure or a kill is still listed."""
        self._stop("failed", "This was only partly deleted. Delete it again.", is_uploaded=False)
        for entry in sorted(self.folder.iterdir(), key=lambda entry: entry.name == RECORD_FILE):
            _remove(entry)
        self.folder.rmdir()

    def remove_leftovers(self) -> None:
        """Downloads and snapshots that a killed server left half written."""
        for entry in [*self.folder.glob(".partial-*"), *self.folder.glob("snapshots/.partial-*")]:
            _remove(entry)

    def to_json(self) -> dict[str, Any]:
        record = self.record
        return {
            "id": self.id,
            **record.model_dump(
                mode="json", include={"task", "name", "created", "state", "error", "findings"}
            ),
            "decided": len(record.decisions),
            "progress": self._progress,
            "can_retry": self.can_retry,
        }

    def _store(self, changes: dict[str, Any]) -> None:
        record = self.record.model_copy(update=changes)
        write_json(self.folder / RECORD_FILE, record.model_dump() | {"created": record.created.isoformat()})
        self.record = record

    def _stop(self, state: State, error: str, **others: Any) -> None:
        changes = {"state": state, "error": error, **others}
        try:
            self.update(**changes)
        except OSError:  # A full disk must not keep the page from hearing of it.
            self.record = self.record.model_copy(update=changes)

    def _explain(self, error: Exception) -> str:
        """The user knows the files by their own names, not by where we keep them."""
        text = getattr(error, "strerror", None) or str(error)
        return text.replace(f"{self.upload}{os.sep}", "").replace(str(self.upload), self.record.name)


def _remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    else:
        entry.unlink()
