"""One examination, upload or result opened in place: its folder, its state, and its open result."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, RLock
from typing import Any

from mucosa.core.errors import MucosaError
from mucosa.core.output import PRIVATE
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.contents import Conflict as Conflict
from mucosa.viewer.review.lesions.opened import OpenedLesions
from mucosa.viewer.review.opened import Opened
from mucosa.viewer.review.record import RECORD_FILE, Record, write_record
from mucosa.viewer.review.studies.opened import OpenedStudies

_SPARE_DISK_BYTES = 256 * 2**20
_LISTED = {"task", "name", "created", "state", "error", "bytes", "findings", "decided", "undecided"}


def has_room(folder: Path, more_bytes: int = 0) -> bool:
    """Uploads and live video stop short of filling the disk, so that results and decisions still fit."""
    return more_bytes + _SPARE_DISK_BYTES <= shutil.disk_usage(folder).free


class _Cancelled(BaseException):
    """Passes through a job's own error handling."""


class Review:
    def __init__(self, folder: Path, record: Record, capsule_model: Callable[[], Segmenter]) -> None:
        self.id, self.folder, self.record = folder.name, folder, record
        self.result = folder / "result"
        self.private = folder / PRIVATE
        """The originals, which no download includes."""
        self.upload = self.private / "upload"
        self.sources: Path | None = self.upload
        self.is_in_place = False
        """Named on the command line, and so not ours to delete."""
        self.cancel = Event()
        self.busy = Lock()
        """Held by long work in its folder, which watches `cancel`."""
        self.revising = Lock()
        """Held while the finished result's reports are rewritten."""
        self._capsule_model = capsule_model
        self._progress: dict[str, Any] | None = None
        self._opened: Opened[Any] | None = None
        self._lock = RLock()

    @property
    def can_retry(self) -> bool:
        return self.record.is_uploaded and self.record.state in ("failed", "interrupted")

    @property
    def can_upload(self) -> bool:
        record = self.record
        return (
            record.task != "examination"
            and not record.is_uploaded
            and record.state in ("uploading", "interrupted")
        )

    def opened(self) -> Opened[Any]:
        """Anew if a command has added to the result since."""
        with self._lock:
            if self.record.state != "done":
                raise Conflict(f"This review is {self.record.state}.")
            if not (self._opened and self._opened.is_current):
                self.close(revise=False)
                self._opened = self._open()
                self.count()
            return self._opened

    def count(self) -> None:
        """Note how much is decided, for the list of reviews. Opening counts again, so it may fail."""
        counts = self._opened.counts() if self._opened else {}
        if self.record.model_copy(update=counts) != self.record:
            self._update_anyway(**counts)

    def release(self) -> None:
        if opened := self._opened:
            opened.release()

    def close(self, revise: bool = True) -> None:
        with self._lock:
            opened, self._opened = self._opened, None
            if opened:
                opened.close(revise)

    def update(self, **changes: Any) -> None:
        with self._lock:
            record = self.record.model_copy(update=changes)
            self._store(record)
            self.record = record

    def report_progress(self, task: str, done: float, total: float | None) -> None:
        if self.cancel.is_set():
            raise _Cancelled
        self._progress = {"task": task, "done": done, "total": total}

    def run(self, job: Callable[[], object]) -> None:
        """Do the work that writes the result. However it ends, the record says so."""
        try:
            job()
            self.update(state="done", **self._open().counts())
        except _Cancelled:
            self.interrupt()
        except Exception as error:
            if not isinstance(error, MucosaError | OSError):
                logging.getLogger("mucosa").exception("%s failed", self.id)
            self._update_anyway(state="failed", error=self._explain(error))
        finally:
            self._progress = None

    def interrupt(self) -> None:
        self._update_anyway(state="interrupted", error="The server stopped before this was finished.")

    def remove(self) -> None:
        """The record goes last, so that whatever is left after a failure or a kill is still listed."""
        self._update_anyway(
            is_uploaded=False, state="failed", error="This was only partly deleted. Delete it again."
        )
        self.close(revise=False)
        for entry in sorted(self.folder.iterdir(), key=lambda entry: entry.name == RECORD_FILE):
            _remove(entry)
        self.folder.rmdir()

    def remove_leftovers(self) -> None:
        """What a killed server left half written."""
        for folder in (self.folder, self.result, self.folder / "snapshots"):
            for entry in folder.glob(".partial-*"):
                _remove(entry)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            **self.record.model_dump(mode="json", include=_LISTED),
            "progress": self._progress,
            "can_retry": self.can_retry,
            "can_upload": self.can_upload,
            "is_in_place": self.is_in_place,
        }

    def _open(self) -> Opened[Any]:
        if self.record.task == "score":
            return OpenedStudies(self.result, self.sources, self.revising, self._capsule_model)
        return OpenedLesions(self.result, self.sources, self.revising)

    def _store(self, record: Record) -> None:
        write_record(self.folder, record)

    def _update_anyway(self, **changes: Any) -> None:
        """A full disk must not keep the page from hearing of it."""
        with self._lock:
            self.record = self.record.model_copy(update=changes)
            with suppress(OSError):
                self._store(self.record)

    def _explain(self, error: Exception) -> str:
        """The user knows the files by their own names, not by where we keep them."""
        text = getattr(error, "strerror", None) or str(error)
        return text.replace(f"{self.upload}{os.sep}", "").replace(str(self.upload), self.record.name)


class BareResult(Review):
    """The output folder of `segment` or `score`. It gains the reviewer's edits, but no record."""

    def __init__(self, folder: Path, record: Record, capsule_model: Callable[[], Segmenter]) -> None:
        super().__init__(folder, record, capsule_model)
        self.result, self.sources = folder, None

    def _store(self, record: Record) -> None:
        pass


def _remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    else:
        entry.unlink()
