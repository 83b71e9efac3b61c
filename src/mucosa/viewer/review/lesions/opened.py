"""A result of `segment`, open for review. Each video is a track, and the stills together are the last."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any, get_args

import numpy as np

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet, label_key
from mucosa.core.times import clock
from mucosa.media.stills import encode_jpeg, read_image, shrink
from mucosa.media.view.gate import gate
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.results.schema import Picture, Record, Still, Video, report_file
from mucosa.polyps.results.tables import REVIEWED_FILE
from mucosa.polyps.review.edits import (
    Edits,
    EditsFile,
    FindingEdit,
    Histology,
    Site,
    edits_file,
    moment_of,
    pictures_folder,
    read_edits,
    write_edits,
)
from mucosa.polyps.review.findings import EditedFinding, apply_edits
from mucosa.polyps.review.outlining import Line
from mucosa.polyps.review.truth import outlines_on, settled_moments, true_mask
from mucosa.viewer.review.contents import Decision, Place, Row, Track, css, some
from mucosa.viewer.review.lesions.pictures import LesionPictures, corners_of
from mucosa.viewer.review.lesions.rows import rows_of
from mucosa.viewer.review.opened import Annotated, Opened
from mucosa.viewer.review.picture import THUMBNAIL_SIDE, ReviewPicture, outlined

_TIMELINE_STEPS = 600


class OpenedLesions(Opened[Edits]):
    task = "segment"
    schema = Edits

    def __init__(self, folder: Path, sources: Path | None, revising: Lock) -> None:
        self._result = result = read_result(folder)
        if not result.card.task.has_lesions:
            raise InputError(folder, "was made by a cleanliness model; review a result of `mucosa score`")
        self._pictures = LesionPictures(result, sources)
        self.tracks = [_track(number, video) for number, video in enumerate(result.videos)]
        self._records: dict[Place, Record] = {Place(n, 0): video for n, video in enumerate(result.videos)}
        if count := len(result.stills):
            self._records |= {Place(len(self.tracks), n): still for n, still in enumerate(result.stills)}
            self.tracks.append(Track(len(self.tracks), "stills", "Images", count, count))
        self._said = {place: read_edits(folder, record.stem) for place, record in self._records.items()}
        self._labels = _labels_of(result.card.labels, (said.edits for said in self._said.values()))
        self._gone = sum(map(self._pictures.is_gone, result.records))
        super().__init__(folder, self._records, revising)

    @property
    def labels(self) -> LabelSet:
        """The model's, then those that the reviewer has brought in."""
        return self._labels

    def edits_of(self, place: Place) -> Edits:
        return self._said[place].edits

    def detailed(self, track: Track) -> Track:
        record = self._records[Place(track.id, 0)]
        if isinstance(record, Still):
            return replace(track, is_detailed=True, names=[still.source for still in self._result.stills])
        times = (np.arange(_TIMELINE_STEPS) + 0.5) * track.length / _TIMELINE_STEPS
        scenes = record.timeline.scenes_at(times) if record.timeline.scenes else []
        report = report_file(record.stem)
        link = f"result/{report}" if (self.folder / report).is_file() else None
        return replace(track, is_detailed=True, scenes=list(scenes), report=link)

    def picture(self, track: Track, at: float, stored: bool = False) -> ReviewPicture:
        record = self._records[place := self.place(track, at)]
        if isinstance(record, Still):
            return self._pictures.of_still(record, place.position)
        return self._pictures.of_video(record, at, stored)

    def marked(self, track: Track, at: float, row: Row | None, side: int, marks: bool) -> Pixels:
        place, labels = self.place(track, at), self.labels
        findings = self._findings(place)
        if row and side <= THUMBNAIL_SIDE and (small := self._thumbnail(row, findings)):
            stored, rgb = small
            rgb, box, moment = shrink(rgb, side), stored.view, row.moment
            predicted: dict[int, Sequence[Line]] = {
                row.predicted or 0: list(map(corners_of, stored.outlines))
            }
        else:
            picture = self.picture(track, at, stored=bool(row) and side <= THUMBNAIL_SIDE)
            rgb, box, moment, predicted = (
                picture.rgb(side),
                picture.view.box,
                picture.moment,
                picture.outlines,
            )
        outlines = outlines_on(moment, findings, predicted) if marks else {}
        shown = [each for each in findings if not row or (row.kind, row.number) == ("finding", each.number)]
        colours = {finding.number: labels.colour(labels.index(finding.label)) for finding in shown}
        return outlined(rgb, box, [(line, colours[n]) for n in colours for line in outlines.get(n, ())])

    def annotated(self) -> Iterator[Annotated]:
        labels = self.labels
        for place, record in self._records.items():
            edits, findings = self.edits_of(place), self._findings(place)
            for moment in settled_moments(edits, findings):
                at = moment / 1000 if isinstance(record, Video) else place.position
                picture = self.picture(self.tracks[place.track], at)
                if not picture.can_draw or picture.moment != moment:
                    continue
                shape, stem, regions, patient = picture.frame.shape, record.stem, [], None
                if isinstance(record, Video):
                    row = self._pictures.row_at(record, at)
                    stem, patient = _frame_stem(record, moment), place.track
                    regions = [corners_of(region) for region in row.regions] if row else []
                mask = np.zeros(shape, np.uint8)
                if edits.holds_polyp.get(moment, True):
                    mask = true_mask(shape, moment, findings, picture.outlines, regions, labels)
                yield Annotated(stem, picture, mask, patient)

    def release(self) -> None:
        self._pictures.release()

    def _findings(self, place: Place) -> list[EditedFinding]:
        try:
            return apply_edits(self._records[place], self.edits_of(place))
        except MucosaError as error:
            raise InputError(self.folder / edits_file(self._records[place].stem), str(error)) from error

    def _thumbnail(self, row: Row, findings: list[EditedFinding]) -> tuple[Picture, Pixels] | None:
        """The row's picture as the result has it in small, which spares the list a seek for each row."""
        record = self._records[row.place]
        own = next((each.picture for each in findings if each.number == row.number), None)
        if isinstance(record, Still):
            stored: Picture | None = own or record.picture
        elif row.kind == "snapshot":
            stored = record.snapshots[(row.number or 1) - 1]
        else:
            stored = own or self._said[row.place].pictures.get(row.moment)
        with suppress(InputError, OSError):
            if stored and stored.thumbnail:
                return stored, read_image(self._result.file(stored.thumbnail))
        return None

    def _list(self, place: Place) -> list[Row]:
        return list(rows_of(place, self._records[place], self.edits_of(place), self._findings(place)))

    def _reread(self, place: Place) -> Edits:
        said = self._said[place] = read_edits(self.folder, self._records[place].stem)
        self._labels = _labels_of(self._labels.names, [said.edits])
        return said.edits

    def _write(self, place: Place, edits: Edits) -> None:
        record, earlier = self._records[place], self._said[place].pictures
        others = (said.edits for at, said in self._said.items() if at != place)
        labels = _labels_of(self._result.card.labels, [*others, edits])
        for edit in edits.findings.values():
            edit.label = edit.label and labels.names[labels.index(edit.label)]
            if edit.label == labels.names[0]:
                raise MucosaError("That label stands for no lesion. Choose “Not a polyp” instead.")
        findings = apply_edits(record, edits)
        said = EditsFile(edits=edits)
        if isinstance(record, Video):
            for moment in {finding.moment for finding in findings if finding.origin != "model"}:
                said.pictures[moment] = earlier.get(moment) or self._write_picture(record, moment)
        write_edits(self.folder, record.stem, said)
        self._said[place], self._labels = said, labels
        for moment in earlier.keys() - said.pictures.keys():
            (self.folder / _thumbnail_file(record, moment)).unlink(missing_ok=True)

    def _write_picture(self, video: Video, moment: int) -> Picture:
        picture, name = self._pictures.of_video(video, moment / 1000), _thumbnail_file(video, moment)
        small = gate(picture.frame, picture.view).blank(picture.rgb(THUMBNAIL_SIDE), picture.view.box)
        with atomic_path(self.folder / name) as temporary:
            temporary.write_bytes(encode_jpeg(small, quality=75))
        return Picture(
            time_s=picture.at, size=picture.frame.shape[::-1], view=picture.view.box, thumbnail=name
        )

    def _decided(self, row: Row, decision: Decision | None) -> Edits:
        edits = self.edits_of(row.place).model_copy(deep=True)
        if row.kind == "snapshot":
            raise MucosaError("A snapshot takes no decision.")
        if not row.is_finding:
            edits.nothing_found = decision and ("confirmed" if decision == "accepted" else "disputed")
        elif row.number:
            edit = edits.findings.setdefault(row.number, FindingEdit())
            edit.verdict, edit.merged_into = decision, None
            for moment in (row.moment, *edit.outlines) if decision == "accepted" else ():
                edits.holds_polyp.pop(moment, None)
        else:
            edits.holds_polyp = {0: decision == "rejected"} if decision else {}
        return Edits.model_validate(edits.model_dump())

    def _revise(self, places: Collection[Place] | None) -> list[InputError]:
        # Read anew: an examination's overlay video may have joined the result since it was opened.
        changed = [self._records[place].source for place in places] if places else None
        return refresh(read_result(self.folder), changed)

    def _summary(self) -> dict[str, Any]:
        result, rows, labels = self._result, self.rows(), self.labels
        lines = []
        if result.videos:
            length = clock(sum(video.duration_s for video in result.videos), False)
            lines.append(f"{some(len(result.findings), 'finding')} in {length} of video")
        if result.stills:
            regions = sum(still.regions for still in result.stills)
            lines.append(f"{some(regions, 'region')} in {some(len(result.stills), 'image')}")
        accepted = sum(row.kind == "finding" and row.decision == "accepted" for row in rows)
        disputed = sum(row.kind == "nothing" and row.decision == "rejected" for row in rows)
        if any(row.decision for row in rows):
            lines.append(f"{some(accepted, 'polyp')} accepted")
        if disputed:
            lines[-1] += f", “Nothing found” disputed in {disputed:,}"
        found = "findings.csv" if result.videos else "regions.csv"
        tables = {"Findings": f"result/{REVIEWED_FILE if any(row.decision for row in rows) else found}"}
        if result.videos and (self.folder / "procedures.csv").is_file():
            tables["Procedures"] = "result/procedures.csv"
        gone = f"{some(self._gone, 'source is', 'sources are')} not at hand, so few pictures can be drawn on."
        return {
            "headline": "\n".join(lines),
            "tables": tables,
            "labels": [{"name": labels.names[n], "colour": css(labels.colour(n))} for n in labels.counted],
            "warnings": [f"{gone} `mucosa review --sources` names their folder."] if self._gone else [],
        }

    def _fixed(self) -> dict[str, Any]:
        return {
            "skipped": [problem.to_json() for problem in self._result.skipped],
            "sites": get_args(Site),
            "histologies": get_args(Histology),
        }


def _labels_of(known: Sequence[str], said: Iterable[Edits]) -> LabelSet:
    """Of spellings that differ only in case or spaces, the first stands."""
    names: dict[str, str] = {}
    for name in [*known, *(edit.label for edits in said for edit in edits.findings.values() if edit.label)]:
        names.setdefault(label_key(name), name)
    return LabelSet(tuple(names.values()))


def _track(number: int, video: Video) -> Track:
    overlay = video.overlay and f"result/{video.overlay}"
    return Track(number, "video", video.source, video.duration_s, video.frames, overlay)


def _frame_stem(video: Video, moment: int) -> str:
    """A frame that was found by seeking has a time, but no known number."""
    best = next((each for each in video.pictures.values() if moment_of(each.time_s) == moment), None)
    return video.frame_stem(best.frame) if best else f"{video.stem}/at-{moment:08d}ms"


def _thumbnail_file(record: Record, moment: int) -> str:
    return f"{pictures_folder(record.stem)}/{moment}.jpg"
