"""The one writer of `segment`'s folder, for files and for live video. A result grows in a draft."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from mucosa.cohorts.models import model_digest, stored_card
from mucosa.cohorts.statistics.summary import STATISTICS_FILES
from mucosa.core.errors import InputErrors
from mucosa.core.files import PathLike, read_stored, write_stored
from mucosa.core.origins import ORIGINS_FILE, read_origins, write_origins
from mucosa.core.output import STAGING, Draft, resumable_output, revision
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.reader import read_record, read_result
from mucosa.polyps.results.reports import write_reports
from mucosa.polyps.results.schema import (
    INDEX_FILE,
    RECORDS,
    Index,
    Record,
    RecordFile,
    Settings,
    Video,
    record_file,
)
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.tables import write_coco, write_regions
from mucosa.polyps.results.video import VideoRecorder
from mucosa.runtime.segmenter import Segmenter

NOTHING_DONE = "Nothing could be segmented."
_WRITES = (
    "summary.json", "report.html", "regions.csv", "findings.csv", "masks", "overlays", "findings", "result",
    "reviewed.csv", "procedures.csv", "procedures", *STATISTICS_FILES,
)  # fmt: skip


def open_draft(
    output: PathLike, settings: Settings, video_stems: Sequence[str] = (), replace: bool = False
) -> AbstractContextManager[Draft]:
    extras = [name for name in ("labelme", "coco", "dicom") if getattr(settings, name)]
    overlays = [f"{glob.escape(stem)}.overlay.mp4" for stem in video_stems]
    editable = ("*.csv", "labelme/*.json", "coco/*.json")
    return resumable_output(output, "segment", [*_WRITES, *extras, *overlays], editable, replace)


def drafted_records(draft: Draft) -> list[Record]:
    """Whole or not."""
    return [
        read_record(path) for path in sorted((draft.path / RECORDS).rglob("[!.]*.json")) if path.is_file()
    ]


def complete(draft: Draft, index: Index, records: list[Record], origins: Mapping[str, Path]) -> Summary:
    """Add the index, the tables and the reports to a draft whose `records` are whole."""
    index.stems = [record.stem for record in records]
    summary = Summary(draft.folder, index, records, draft)
    if not records:
        draft.clear()
        raise InputErrors(NOTHING_DONE, summary.skipped)
    write_stored(draft.path / INDEX_FILE, index)
    summary.origins = {stem: origins[stem] for stem in index.stems if stem in origins}
    write_origins(draft.path, draft.folder, summary.origins)
    write_regions(summary, draft.path)
    if index.settings.coco:
        write_coco(summary, draft.path)
    write_reports(summary, draft.path)
    summary.draft = None
    return summary


class Recording(VideoRecorder):
    """A result of one video that arrives live."""

    def __init__(self, draft: Draft, index: Index, video: Video) -> None:
        super().__init__(video, PictureFiles(draft.path, index.settings, index.card.name))
        self._draft, self._index = draft, index

    def lower_confidence(self, min_confidence: float) -> None:
        """The result names the lowest that was in force at any time."""
        if min_confidence < self._index.settings.min_confidence:
            self._index.settings = self._index.settings.model_copy(update={"min_confidence": min_confidence})
            write_stored(self._draft.path / INDEX_FILE, self._index)


def _complete_recording(draft: Draft, index: Index, video: Video) -> None:
    draft.clear(but={*video.files(), INDEX_FILE, ORIGINS_FILE})
    complete(draft, index, [video] if video.frames else [], read_origins(draft.path, draft.folder))


@contextmanager
def recording(
    output: PathLike, segmenter: Segmenter, name: str, stem: str = "examination", original: Path | None = None
) -> Iterator[Recording]:
    """Record live video. The result appears when the block ends; `InputErrors` says that no frame came."""
    settings = Settings(model=model_digest(segmenter), min_confidence=segmenter.decision.min_confidence)
    index = Index(card=stored_card(segmenter.card), settings=settings)
    with open_draft(output, settings, [stem]) as draft:
        write_stored(draft.path / INDEX_FILE, index)
        write_origins(draft.path, draft.folder, {stem: original} if original else {})
        with Recording(draft, index, Video(source=name, stem=stem)) as recorder:
            yield recorder
            recorder.finish()
        _complete_recording(draft, index, recorder.video)


def recover(output: PathLike) -> Summary | None:
    """Finish a `recording` that was killed, with what it held at its last checkpoint; None if nothing."""
    folder = Path(output)
    if (folder / STAGING).is_dir():
        with suppress(InputErrors), open_draft(folder, Settings()) as draft:
            videos = [record for record in drafted_records(draft) if isinstance(record, Video)]
            if not videos:
                draft.clear()
                raise InputErrors(NOTHING_DONE, [])
            index, video = read_stored(Index, draft.path / INDEX_FILE), videos[0]
            if not video.is_whole:
                with Recording(draft, index, video) as recorder:
                    recorder.finish()
            _complete_recording(draft, index, video)
    return read_result(folder) if (folder / "summary.json").is_file() else None


def attach_overlay(output: PathLike, stem: str = "examination") -> Summary:
    """Name `<stem>.overlay.mp4`, which was drawn into the finished result afterwards, as its overlay."""
    summary = read_result(output)
    video = next(video for video in summary.videos if video.stem == stem)
    video.overlay = f"{stem}.overlay.mp4"
    with revision(summary.folder, []) as folder:
        write_stored(folder / record_file(stem), RecordFile(record=video))
        write_reports(summary, folder)
    return summary
