"""The output folder: every examination and upload, and the queue that analyses uploads one at a time."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from mucosa.capsule.scorer import load_capsule_model
from mucosa.core.errors import InputError
from mucosa.core.files import PathLike
from mucosa.core.output import written_by
from mucosa.polyps.review.outlining import OUTLINING_MODEL
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.viewer.review.analysis import analyse
from mucosa.viewer.review.contents import Conflict
from mucosa.viewer.review.opened import Opened
from mucosa.viewer.review.record import RECORD_FILE, Record, Task, read_record
from mucosa.viewer.review.review import BareResult, Review

_OPEN_REVIEWS = 3
_FOLDER_NAMES = {"examination": "examination", "segment": "polyps", "score": "capsule"}


class Library:
    def __init__(self, folder: Path, segmenter: Segmenter, capsule_model: PathLike | Segmenter) -> None:
        self.folder, self._segmenter = folder, segmenter
        self.outlining_model = cache(partial(load, OUTLINING_MODEL))
        self._capsule_model = cache(partial(load_capsule_model, capsule_model))
        self.reviews: dict[str, Review] = {}
        for path in folder.glob(f"*/{RECORD_FILE}"):
            try:
                self.reviews[path.parent.name] = self._reopen(path.parent)
            except (InputError, OSError) as error:
                logging.getLogger("mucosa").warning("Passed over %s", error)
        self._queue = ThreadPoolExecutor(1, "mucosa-review")
        self._jobs: dict[Review, Future[None]] = {}
        self._recent: list[Review] = []
        self._lock = Lock()

    def create(self, task: Task, name: str, size: int = 0) -> Review:
        now = datetime.now().astimezone()
        stem = f"{now:%Y-%m-%d_%H-%M-%S}_{_FOLDER_NAMES[task]}"
        with self._lock:
            folders = (self.folder / (stem if number == 1 else f"{stem}_{number}") for number in count(1))
            folder = next(folder for folder in folders if not folder.exists())
            state = "recording" if task == "examination" else "uploading"
            record = Record(task=task, name=name, created=now, state=state, bytes=size)
            review = Review(folder, record, self._capsule_model)
            review.update()
            self.reviews[review.id] = review
        return review

    def open_in_place(self, path: Path, sources: PathLike | None = None) -> Review:
        """A result of `segment` or `score`, or one examination or upload from a viewer's folder."""
        folder = path.resolve()
        if folder.name == "result" and (folder.parent / RECORD_FILE).is_file():
            folder = folder.parent
        if known := next((each for each in self.reviews.values() if each.folder.resolve() == folder), None):
            return known
        if (folder / RECORD_FILE).is_file():
            review = Review(folder, read_record(folder), self._capsule_model)
        elif task := _task_of(folder):
            created = datetime.fromtimestamp(folder.stat().st_mtime).astimezone()
            record = Record(task=task, name=folder.name, created=created, state="done")
            review = BareResult(folder, record, self._capsule_model)
        else:
            raise InputError(path, "not an output folder of `mucosa segment` or `mucosa score`")
        if sources and not Path(sources).exists():
            raise InputError(sources, "no such file or folder")
        review.is_in_place, review.sources = True, Path(sources) if sources else review.sources
        while review.id in self.reviews:
            review.id += "_"
        self.opened(review)
        self.reviews[review.id] = review
        return review

    def opened(self, review: Review) -> Opened[Any]:
        """Only the last few keep their videos open and their pictures in memory."""
        with self._lock:
            self._recent = [*(each for each in self._recent if each is not review), review]
            if len(self._recent) > _OPEN_REVIEWS:
                self._recent.pop(0).release()
        return review.opened()

    def analyse(self, review: Review) -> None:
        with self._lock:
            if not (review.can_upload or review.can_retry):
                raise Conflict(f"This review is {review.record.state}.")
            review.update(state="queued", is_uploaded=True, error=None)
            self._jobs[review] = self._queue.submit(review.run, lambda: self._analyse(review))

    def delete(self, review: Review) -> None:
        if review.is_in_place:
            raise Conflict("This result was opened where it lies, and is yours to delete.")
        if review.record.state == "recording":
            raise Conflict("End the examination first.")
        review.cancel.set()
        if (job := self._jobs.pop(review, None)) and not job.cancel():
            wait([job])
        with review.busy, suppress(FileNotFoundError):  # It may have been removed by hand.
            review.remove()
        self.reviews.pop(review.id, None)

    def close(self) -> None:
        for review in self._jobs:
            review.cancel.set()
        self._queue.shutdown()
        for review in self.reviews.values():
            review.close()

    def _analyse(self, review: Review) -> None:
        review.report_progress("Reading the files", 0, None)
        review.update(state="analysing")
        analyse(review, self._segmenter if review.record.task == "segment" else self._capsule_model())

    def _reopen(self, folder: Path) -> Review:
        review = Review(folder, read_record(folder), self._capsule_model)
        if review.record.state in ("uploading", "queued", "analysing", "recording"):
            review.interrupt()
        with suppress(OSError):
            review.remove_leftovers()
        return review


def _task_of(folder: Path) -> Task | None:
    if (folder / "summary.json").is_file() and written_by(folder) in ("segment", None):
        return "segment"
    return "score" if any((folder / name).is_file() for name in ("study.json", "studies.csv")) else None
