"""One capsule study under review. Its frames' shares and its recording are opened only when asked for."""

import shutil
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from mucosa.capsule.bounds import Bounds
from mucosa.capsule.corrections import FrameEdit, corrected, read_corrections
from mucosa.capsule.earlier import content_of
from mucosa.capsule.recording import Recording
from mucosa.capsule.report.page import pictures_of
from mucosa.capsule.reports import refresh
from mucosa.capsule.scorer import Scorer, load_capsule_model
from mucosa.capsule.stored import read_study, thumbnail_files
from mucosa.capsule.study import Study
from mucosa.capsule.summary import StudySummary
from mucosa.cohorts.models import model_digest
from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import atomic_path
from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.output import REVIEW
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView
from mucosa.media.stills import read_image
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.picture import GONE, LONGEST_SIDE, ReviewPicture

_model_in = lru_cache(1)(load_capsule_model)


class StudyUnderReview:
    def __init__(
        self, folder: Path, summary: StudySummary, source: Path | None, model: Callable[[], Segmenter]
    ) -> None:
        """`source` and `model` stand in where the study has lost track of its own."""
        self.folder, self.summary = folder, summary
        self.corrections = read_corrections(folder)
        self._source, self._model = source, model
        self._is_other_model = False
        self._lock = Lock()

    @cached_property
    def study(self) -> Study:
        """With the painted frames' shares."""
        return corrected(read_study(self.folder))

    @cached_property
    def numbers(self) -> Sequence[int]:
        """Each position's frame."""
        unbroken = range(self.summary.first, self.summary.last + 1)
        return (
            unbroken if len(unbroken) == self.summary.frames else self.study.frames.records["frame"].tolist()
        )

    def position_of(self, number: int) -> int:
        return bisect_left(self.numbers, number)

    def reread(self) -> None:
        shares, self.corrections = self.corrections.shares, read_corrections(self.folder)
        if shares != self.corrections.shares:
            vars(self).pop("study", None)
            self.summary = self.study.summary

    def revise(self) -> list[InputError]:
        self._write_thumbnails()
        left_alone = refresh(self.folder)
        self.summary = self.study.summary
        return left_alone

    def release(self) -> None:
        for name in ("study", "_scorer"):
            vars(self).pop(name, None)

    def picture(self, position: int) -> ReviewPicture:
        score = self.study.frames[position]
        following = position + 1 if position + 1 < len(self.numbers) else None
        name = score.source if len(self.study.frames.sources) > 1 else f"{score.source}, frame {score.frame}"
        if result := self._segmented(score.frame):
            note = "the mask is another model's" if self._is_other_model else ""
            place = name, position, position, following
            return ReviewPicture(result.frame, result.view, *place, mask=result.mask, note=note)
        if not (marked := thumbnail_files(self.folder, score.frame)[1]).is_file():
            raise InputError(self.summary.name, GONE)
        frame, note = (
            Frame(read_image(marked)),
            "the source is gone, so this is the report's picture",
        )
        view = FieldOfView.whole(frame.shape)
        return ReviewPicture(frame, view, name, position, position, following, can_draw=False, note=note)

    def _write_thumbnails(self) -> None:
        """For the report: the frames that it shows now and did not before, or that are painted."""
        shutil.rmtree(thumbnail_files(self.folder / REVIEW, 0)[0].parents[1], ignore_errors=True)
        for number in self.study.shown_frames if self.corrections.shares else ():
            runs = self.corrections.frames.get(number, FrameEdit()).painted
            is_wanted = runs or not thumbnail_files(self.folder, number)[1].is_file()
            if is_wanted and (result := self._segmented(number)):
                painted = mask_of(runs, result.frame.shape, result.labels) if runs else None
                files = thumbnail_files(self.folder / REVIEW, number)
                for path, jpeg in zip(files, pictures_of(result, painted), strict=True):
                    with atomic_path(path) as temporary:
                        temporary.write_bytes(jpeg)

    def _segmented(self, number: int) -> Segmentation | None:
        """`score` keeps no masks, as a study has tens of thousands. One is quickly made again."""
        with self._lock:
            if not (scorer := self._scorer):
                return None
            time_s = self.study.frames.numbered(number).time_s
            found = next(scorer.recording.frames_at({number: time_s}), None)
            return scorer.session.segment(found.read(LONGEST_SIDE)) if found else None

    @cached_property
    def _scorer(self) -> Scorer | None:
        study = self.study
        path = next((path for path in (study.origin, self._source) if path and path.exists()), None)
        if not path:
            return None
        folder = study.model_folder
        model = _model_in(folder) if folder and folder.is_dir() else self._model()
        if model.card.labels != study.model.labels:
            raise MucosaError(f"This study was scored with {study.model.name}; give it as --capsule-model.")
        self._is_other_model = study.model_digest not in ("", model_digest(model))
        recording = Recording(path, Bounds.parse(None, None), study.frame_rate)
        is_named_alike = [source.name for source in recording.sources] == list(study.frames.sources)
        if study.content and not (is_named_alike and content_of(recording.sources) == study.content):
            raise InputError(self.summary.name, "its files have changed since it was scored")
        return Scorer(recording, model, 1)


def mask_of(runs: Sequence[int], shape: tuple[int, int], labels: LabelSet) -> Pixels:
    classes, lengths = runs[::2], runs[1::2]
    is_known = set(classes) <= {*range(len(labels)), IGNORE} and set(classes) != {IGNORE}
    if len(classes) != len(lengths) or sum(lengths) != shape[0] * shape[1] or not is_known:
        raise MucosaError("The painted mask does not fit this frame.")
    return np.repeat(np.array(classes, np.uint8), lengths).reshape(shape)
