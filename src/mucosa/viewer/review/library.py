"""The output folder: every examination and upload, and the queue that analyses uploads one at a time."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from threading import Lock

from mucosa.capsule.score import score
from mucosa.capsule.scorer import load_capsule_model
from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, read_stored
from mucosa.polyps.segment import segment
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.contents import Contents
from mucosa.viewer.review.listing import list_findings, list_study
from mucosa.viewer.review.pictures import Pictures, study_path
from mucosa.viewer.review.review import CONTENTS_FILE, RECORD_FILE, Conflict, Record, Review, Task

_OPEN_REVIEWS = 3
_FOLDER_NAMES = {"examination": "examination", "segment": "polyps", "score": "capsule"}


class Library:
    def __init__(self, folder: Path, segmenter: Segmenter, capsule_model: PathLike | Segmenter) -> None:
        self.folder = folder
        self.reviews = {
            review.id: review for review in map(_reopen, folder.glob(f"*/{RECORD_FILE}")) if review
        }
        self.pictures = lru_cache(_OPEN_REVIEWS)(self._open)
        self._segmenter, self._capsule_model = segmenter, capsule_model
        self._queue = ThreadPoolExecutor(1, "mucosa-review")
        self._jobs: dict[Review, Future[None]] = {}
        self._lock = Lock()

    def create(self, task: Task, name: str) -> Review:
        now = datetime.now().astimezone()
        stem = f"{now:%Y-%m-%d_%H-%M-%S}_{_FOLDER_NAMES[task]}"
        with self._lock:
            folders = (self.folder / (stem if number == 1 else f"{stem}_{number}") for number in count(1))
            folder = next(folder for folder in folders if not folder.exists())
            is_live = task == "examination"
            record = Record(task=task, name=name, created=now, state="recording" if is_live else "uploading")
            review = Review(folder, record)
            review.update()
            self.reviews[review.id] = review
        return review

    def analyse(self, review: Review) -> None:
        with self._lock:
            if review.record.state != "uploading" and not review.can_retry:
                raise Conflict(f"This review is {review.record.state}.")
            review.update(state="queued", is_uploaded=True, error=None)
            self._jobs[review] = self._queue.submit(review.run, lambda: self._analyse(review))

    def delete(self, review: Review) -> None:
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

    @cached_property
    def _capsule(self) -> Segmenter:
        return load_capsule_model(self._capsule_model)

    def _analyse(self, review: Review) -> Contents:
        progress = review.report_progress
        progress("Reading the files", 0, None)
        review.update(state="analysing")
        if review.record.task == "segment":
            return list_findings(
                segment(review.upload, review.result, model=self._segmenter, progress=progress)
            )
        study = score(study_path(review), review.result, model=self._capsule, progress=progress)
        return list_study(study)

    def _open(self, review: Review) -> Pictures:
        if review.record.state != "done":
            raise Conflict(f"This review is {review.record.state}.")
        return Pictures(review, read_stored(Contents, review.folder / CONTENTS_FILE), lambda: self._capsule)


def _reopen(path: Path) -> Review | None:
    try:
        review = Review(path.parent, read_stored(Record, path))
    except InputError as error:
        logging.getLogger("mucosa").warning("Passed over %s", error)
        return None
    if review.record.state in ("uploading", "queued", "analysing", "recording"):
        review.interrupt()
    with suppress(OSError):
        review.remove_leftovers()
    return review
