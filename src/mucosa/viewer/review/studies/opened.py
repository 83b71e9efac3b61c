"""A result of `score`, open for review. Each study is a track."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from mucosa.capsule.analysis import STAGES
from mucosa.capsule.corrections import FrameEdit, write_corrections
from mucosa.capsule.plan import STUDIES_FOLDER
from mucosa.capsule.reports import refresh
from mucosa.capsule.stored import read_cohort, read_summary, thumbnail_files
from mucosa.capsule.visualization import class_shares, whole_crop_share
from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels, resize_mask
from mucosa.core.labels import LabelSet
from mucosa.core.task import Task
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import read_image, shrink
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.contents import Decision, Place, Row, Track, css, some
from mucosa.viewer.review.opened import Annotated, Opened
from mucosa.viewer.review.picture import THUMBNAIL_SIDE, ReviewPicture
from mucosa.viewer.review.studies.study import StudyUnderReview, mask_of

_TIMELINE_COLUMNS = 600
_CLEAN_COLOUR = "#d98880"
_MOST_HEADLINES = 5
_OPEN_STUDIES = 3


class OpenedStudies(Opened[FrameEdit]):
    task = "score"
    schema = FrameEdit

    def __init__(
        self, folder: Path, sources: Path | None, revising: Lock, model: Callable[[], Segmenter]
    ) -> None:
        self._cohort = None if (folder / "study.json").is_file() else read_cohort(folder)
        summaries = self._cohort.studies if self._cohort else [read_summary(folder)]
        self._studies = [
            StudyUnderReview(
                folder / STUDIES_FOLDER / summary.name if self._cohort else folder,
                summary,
                sources and _source_of(summary.name, sources, is_alone=not self._cohort),
                model,
            )
            for summary in summaries
        ]
        self.tracks = [
            Track(n, "study", each.name, each.frames, each.frames) for n, each in enumerate(summaries)
        ]
        self._shown = {place: row for track in self.tracks for place, row in self._shown_rows(track)}
        said = [
            Place(track, study.position_of(number))
            for track, study in enumerate(self._studies)
            for number in study.corrections.frames
        ]
        self._recent: list[StudyUnderReview] = []
        super().__init__(folder, [*sorted(self._shown), *said], revising)

    @property
    def labels(self) -> LabelSet:
        return LabelSet(tuple(self._studies[0].summary.model.labels), Task.CLEANLINESS)

    def edits_of(self, place: Place) -> FrameEdit:
        study = self._studies[place.track]
        return study.corrections.frames.get(study.numbers[place.position]) or FrameEdit()

    def detailed(self, track: Track) -> Track:
        frames = self._use(track.id).study.frames
        shares = {"clean": frames.clean, "non-clean": 1 - frames.clean}
        if frames.has_dark:
            shares = {"clean": frames.clean, "dark": frames.dark, "floats": frames.floats}
        columns = np.array_split(np.column_stack(list(shares.values())), min(len(frames), _TIMELINE_COLUMNS))
        return replace(
            track,
            is_detailed=True,
            report=f"result/{STUDIES_FOLDER}/{track.name}/report.html" if self._cohort else None,
            names=[frames.sources[file] for file in frames.records["file"].tolist()],
            shares=[column.mean(axis=0).round(3).tolist() for column in columns],
            legend={name: self._colour(index) for index, name in enumerate(shares)},
        )

    def picture(self, track: Track, at: float, stored: bool = False) -> ReviewPicture:
        return self._use(track.id).picture(self.place(track, at).position)

    def marked(self, track: Track, at: float, row: Row | None, side: int, marks: bool) -> Pixels:
        place, study = self.place(track, at), self._studies[track.id]
        small = thumbnail_files(study.folder, study.numbers[place.position])[marks]
        if side <= THUMBNAIL_SIDE and small.is_file() and not self.edits_of(place).painted:
            return shrink(read_image(small), side)
        picture = self.picture(track, at)
        rgb, mask = picture.rgb(side), self._mask(place, picture)
        if mask is None or not marks:
            return rgb
        return draw_mask(rgb, resize_mask(mask[picture.view.box.slices], rgb.shape), self.labels)

    def annotated(self) -> Iterator[Annotated]:
        for row in sorted(self.rows(), key=lambda row: row.place):
            if row.decision == "accepted":
                track = self.tracks[row.track]
                picture = self.picture(track, row.position)
                if (mask := self._mask(row.place, picture)) is not None:
                    yield Annotated(f"{track.name}_{row.number:06d}", picture, mask, track.id)

    def release(self) -> None:
        for study in self._studies:
            study.release()

    def _use(self, track: int) -> StudyUnderReview:
        """A cohort has hundreds of studies, of which only the last few are held in memory."""
        study = self._studies[track]
        with self._lock:
            self._recent = [*(each for each in self._recent if each is not study), study]
            if len(self._recent) > _OPEN_STUDIES:
                self._recent.pop(0).release()
        return study

    def _mask(self, place: Place, picture: ReviewPicture) -> Pixels | None:
        painted = self.edits_of(place).painted
        if painted and picture.can_draw:
            return mask_of(painted, picture.frame.shape, self.labels)
        return picture.mask

    def _colour(self, index: int) -> str:
        return css(self.labels.colour(index)) if index else _CLEAN_COLOUR

    def _shown_rows(self, track: Track) -> Iterator[tuple[Place, Row]]:
        """The frames that the report shows: one of each stage, and one of each long poorly seen stretch."""
        study = self._studies[track.id]
        for stage in study.summary.stages:
            if stage.sample_frame is not None:
                row = self._row(track.id, stage.sample_frame, f"Stage {stage.stage}")
                least = 10 * (STAGES - stage.stage)
                yield row.place, replace(row, detail=f"{least} to {least + 10}% clean")
        for stretch in study.summary.poor_stretches:
            row = self._row(track.id, stretch.typical_frame, "Poorly seen")
            span = study.position_of(stretch.first), study.position_of(stretch.last)
            yield row.place, replace(row, spans=[span], detail=_stretch_detail(stretch.clean, stretch.frames))

    def _row(self, track: int, number: int, title: str) -> Row:
        at = self._studies[track].position_of(number)
        return Row(
            track, at, "frame", self.tracks[track].name, title, at, [(at, at)], number=number, label=title
        )

    def _list(self, place: Place) -> list[Row]:
        study, edit = self._studies[place.track], self.edits_of(place)
        number = study.numbers[place.position]
        if not (row := self._shown.get(place)):
            if edit == FrameEdit():
                return []
            row = replace(self._row(place.track, number, f"Frame {number}"), origin="reviewer")
        detail = row.detail
        if row.end > row.start and study.corrections.shares:
            clean = study.study.frames.clean[int(row.start) : int(row.end) + 1]
            detail = _stretch_detail(clean.mean(), len(clean))
        elif edit.painted:
            detail = f"{study.corrections.shares[number]['clean']:.0%} clean"
        tag = "Painted" if edit.painted and edit.verdict == "accepted" else (edit.verdict or "").capitalize()
        return [replace(row, detail=detail, verdict=edit.verdict, decision=edit.verdict, tag=tag)]

    def _touched(self, place: Place) -> list[Place]:
        around = [at for at, row in self._shown.items() if at.track == place.track and row.end > row.start]
        return [*around, place]

    def _reread(self, place: Place) -> FrameEdit:
        self._studies[place.track].reread()
        return self.edits_of(place)

    def _write(self, place: Place, edits: FrameEdit) -> None:
        study = self._studies[place.track]
        number, changed = study.numbers[place.position], study.corrections.model_copy(deep=True)
        changed.frames[number] = edits
        if edits == FrameEdit():
            del changed.frames[number]
        if not edits.painted:
            changed.shares.pop(number, None)
        elif edits.painted != self.edits_of(place).painted:
            picture, dark = self.picture(self.tracks[place.track], place.position), self.labels.dark_index
            shares = class_shares(mask_of(edits.painted, picture.frame.shape, self.labels), len(self.labels))
            clean = float(shares[0])
            changed.shares[number] = {"clean": clean, "non_clean": 1 - clean}
            changed.shares[number]["whole_crop"] = whole_crop_share(clean, picture.view)
            if dark:
                changed.shares[number]["dark"] = float(shares[dark])
        write_corrections(study.folder, changed)
        study.reread()

    def _decided(self, row: Row, decision: Decision | None) -> FrameEdit:
        return self.edits_of(row.place).model_copy(update={"verdict": decision})

    def _revise(self, places: Collection[Place] | None) -> list[InputError]:
        tracks = {place.track for place in places} if places else range(len(self._studies))
        left_alone = [problem for track in tracks for problem in self._use(track).revise()]
        return left_alone + (refresh(self.folder) if self._cohort else [])

    def _summary(self) -> dict[str, Any]:
        lines = [self._headline(study) for study in self._studies[:_MOST_HEADLINES]]
        if len(self._studies) > _MOST_HEADLINES:
            lines = [f"{len(self._studies):,} studies"]
        return {
            "headline": "\n".join(lines),
            "tables": {"Studies": "result/studies.csv"} if self._cohort else {"Frames": "result/frames.csv"},
            "labels": [{"name": name, "colour": self._colour(n)} for n, name in enumerate(self.labels.names)],
            "warnings": [
                f"{study.summary.name}: {warning}"
                for study in self._studies
                for warning in study.summary.warnings
            ],
        }

    def _headline(self, study: StudyUnderReview) -> str:
        summary, painted = study.summary, len(study.corrections.shares)
        score = f"{summary.score:.2f} ({summary.band})"
        frames = some(summary.frames, "frame") + (f", {painted} painted" if painted else "")
        if self._cohort:
            return f"{summary.name}: {score}, {frames}"
        return f"Visualization scale {score}\n{frames}, {summary.scope}"

    def _fixed(self) -> dict[str, Any]:
        cohort = self._cohort
        skipped = [each.to_json() for each in cohort.skipped] if cohort else self._studies[0].summary.skipped
        return {"skipped": skipped, "sites": [], "histologies": []}


def _stretch_detail(clean: float, frames: int) -> str:
    return f"{clean:.0%} clean · {some(frames, 'frame')}"


def _source_of(name: str, sources: Path, is_alone: bool) -> Path | None:
    """The entry of `sources` that the study was named after."""
    named = (entry for entry in sources.glob("*") if name in (entry.name, entry.stem))
    return next(named, sources if is_alone else None)
