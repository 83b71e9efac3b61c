"""The shared copy of a result of `segment`."""

from dataclasses import replace
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.files import write_stored
from mucosa.core.frame import Pixels
from mucosa.core.parallel import map_ahead
from mucosa.media.drawing import draw_mask
from mucosa.media.stills import read_image, read_mask, write_mask
from mucosa.polyps.results import schema
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import write_reports
from mucosa.polyps.results.schema import Index, Picture, Record, RecordFile, Still, Video
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.table_marks import mark_columns
from mucosa.polyps.results.tables import write_regions
from mucosa.polyps.review.edits import EditsFile, FindingEdit, pictures_folder, read_edits, write_edits
from mucosa.polyps.review.reviews import reviews_of
from mucosa.sharing.clips import write_clips
from mucosa.sharing.common import NO_REASON, Copy, gated, only, shared_card
from mucosa.sharing.supplies import knew_the_gate, supplies

_NO_NOTE = "note left out"
"""Without a word in its place, a source that has only a note would no longer count as reviewed."""


def share_lesions(result: Path, copy: Copy) -> None:
    summary = read_result(result)
    reviews_of(summary)  # An error in them then names the original.
    names = {video.source: copy.key.pseudonym("video", video.source) for video in summary.videos}
    design = copy.design(summary.index.design, names, mark_columns(summary.index.design.table))
    stills = [(still, copy.key.pseudonym("image", still.source)) for still in summary.stills]
    copier, records = _Copier(summary, copy), list[Record]()
    for still in map_ahead(lambda pair: copier.still(*pair), stills):
        records.append(still)
        copy.progress("Copying pictures", len(records), len(stills))
    records += (copier.video(video, names[video.source]) for video in summary.videos)
    records.sort(key=lambda record: record.stem)
    copy.written.update(videos=len(names), images=len(stills))
    index = Index(
        card=shared_card(summary.card),
        settings=only(summary.index.settings, "model min_confidence every_frame"),
        stems=[record.stem for record in records],
        skipped=sorted((copy.key.pseudonym("file", name), NO_REASON) for name, _ in summary.index.skipped),
        design=design,
    )
    write_stored(copy.path(schema.INDEX_FILE), index)
    for record in records:
        write_stored(copy.path(schema.record_file(record.stem)), RecordFile(record=record))
    shared = Summary(copy.folder, index, records)
    write_regions(shared, copy.folder)
    write_reports(shared, copy.folder)


class _Copier:
    """Writes a source's files under its pseudonym, and gives its record."""

    def __init__(self, summary: Summary, copy: Copy) -> None:
        self._summary, self._copy, self._labels = summary, copy, summary.card.label_set

    def still(self, still: Still, name: str) -> Still:
        picture = self._picture(still.picture, schema.thumbnail_file(name))
        shared = Still(**_names(still, name), picture=picture, mask=f"masks/{name}.png")
        with self._copy.if_readable():
            write_mask(self._copy.path(shared.mask), self._mask(still.mask), self._labels)
        with self._copy.if_readable():
            self._copy.write_picture(overlay := f"overlays/{name}.jpg", self._overlay(still))
            shared.overlay = overlay
        self._edits(still, name)
        return shared

    def video(self, video: Video, name: str) -> Video:
        shared = only(video, "frames regions timeline set_aside", **_names(video, name))

        def picture(own: Picture) -> Picture:
            return self._picture(own, schema.thumbnail_file(shared.frame_stem(own.frame)))

        shared.pictures = {number: picture(own) for number, own in video.pictures.items()}
        shared.snapshots = list(map(picture, video.snapshots))
        for finding in video.findings:
            shared.findings.append(own := replace(finding, source=name, image="", mask=""))
            image, mask = schema.key_frame_files(shared.frame_stem(finding.best_frame))
            with self._copy.if_readable():
                self._rewrite(finding.image, image)
                write_mask(self._copy.path(mask), self._mask(finding.mask), self._labels)
                own.image, own.mask = image, mask
        with self._copy.path(schema.journal_file(name)).open("wb") as journal:
            for row in self._summary.rows(video):
                numbers = only(row, "frame time_s scene size regions shown")
                journal.write(numbers.model_dump_json(exclude_defaults=True).encode() + b"\n")
        shared.clips = self._clips(video, name, self._edits(video, name))
        return shared

    def _rewrite(self, picture: str, name: str) -> None:
        rgb = read_image(self._summary.file(picture))
        if not knew_the_gate(self._summary):
            rgb = gated(rgb, self._labels.task).rgb
        self._copy.write_picture(name, rgb)

    def _mask(self, name: str) -> Pixels:
        return read_mask(self._summary.file(name))

    def _picture(self, picture: Picture, thumbnail: str) -> Picture:
        """Where it has no thumbnail, the report makes one from the copy's larger picture."""
        shared = only(picture, "frame time_s size view outlines")
        with self._copy.if_readable():
            if picture.thumbnail:
                self._rewrite(picture.thumbnail, thumbnail)
                shared.thumbnail = thumbnail
        return shared

    def _overlay(self, still: Still) -> Pixels:
        for source, is_drawn, is_gated in supplies(self._summary, still):
            rgb = source.frame_at(0).rgb
            if is_gated:
                return rgb
            passed = gated(rgb, self._labels.task)
            if is_drawn:
                return passed.rgb
            drawn = draw_mask(passed.rgb, self._mask(still.mask), self._labels)
            return drawn if self._labels.task.has_lesions else passed.blank(drawn)
        raise InputError(still.source, "has neither an overlay nor its original")

    def _edits(self, record: Record, name: str) -> EditsFile:
        said = read_edits(self._summary.folder, record.stem)
        findings = {number: self._edit(edit) for number, edit in said.edits.findings.items()}
        shared = EditsFile(
            edits=only(said.edits, "holds_polyp nothing_found marks", findings=findings),
            pictures={
                moment: self._picture(picture, f"{pictures_folder(name)}/{moment}.jpg")
                for moment, picture in said.pictures.items()
            },
        )
        write_edits(self._copy.folder, name, shared)
        return shared

    def _edit(self, edit: FindingEdit) -> FindingEdit:
        if edit.note:
            self._copy.left_out.append("notes by the reviewer")
        label = edit.label
        if label and label not in self._labels.names:
            label = self._copy.key.pseudonym("label", label)
        fields = "verdict merged_into moment split_from size_mm site histology outlines"
        return only(edit, fields, label=label, note=edit.note and _NO_NOTE)

    def _clips(self, video: Video, name: str, said: EditsFile) -> dict[int, str]:
        """Of the model's findings, and of those that the reviewer added."""
        added = {n: edit.moment / 1000 for n, edit in said.edits.findings.items() if edit.moment is not None}
        times = added | {finding.number: finding.best_s for finding in video.findings}
        files = {number: f"clips/{name}/finding-{number}.mp4" for number in sorted(times)}
        written = set()
        for path in write_clips(
            self._summary, video, {self._copy.folder / files[n]: times[n] for n in files}
        ):
            written.add(path)
            self._copy.written["clips"] += 1
            done = self._copy.written["clips"]
            self._copy.progress("Cutting clips", done, max(done, len(self._summary.findings)))
        self._copy.left_out += ["clips that have no overlay or recording to come from"] * (
            len(files) - len(written)
        )
        return {number: file for number, file in files.items() if self._copy.folder / file in written}


def _names(record: Record, name: str) -> dict[str, object]:
    return {"source": name, "stem": name, "problems": [NO_REASON] * len(record.problems)}
