"""Writing `segment`'s output folder from results as they arrive, from files or from live video."""

import glob
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import PathLike, write_json
from mucosa.core.output import output_folder
from mucosa.core.parallel import map_ahead, usable_cores
from mucosa.core.segmentation import Segmentation
from mucosa.core.tables.table import csv_writer, write_csv
from mucosa.media.drawing import thumbnail
from mucosa.media.sources import Source
from mucosa.polyps.finding import FINDING_COLUMNS
from mucosa.polyps.report import write_report
from mucosa.polyps.results.pictures import Options, PictureFiles
from mucosa.polyps.results.summary import StillSummary, Summary, VideoSummary
from mucosa.polyps.results.video import VideoRecorder
from mucosa.runtime.segmenter import Segmenter

NOTHING_DONE = "Nothing could be segmented."
REGION_COLUMNS = ("source", "frame", "time_s", "label", "x", "y", "width", "height", "area", "confidence")
_WRITES = ("summary.json", "report.html", "regions.csv", "findings.csv", "masks", "overlays", "findings")


@contextmanager
def recording(
    output: PathLike, segmenter: Segmenter, options: Options, video_stems: Sequence[str] = ()
) -> Iterator["Recorder"]:
    """Yield a recorder. Its results replace those in `output` when the block ends, if there are any."""
    summary = Summary(Path(output), segmenter.card, segmenter.decision.min_confidence)
    overlays = [f"{glob.escape(stem)}.overlay.mp4" for stem in video_stems]
    editable = ["*.json"] if options.labelme or options.coco else []
    with output_folder(output, "segment", [*_WRITES, *options.extra_folders, *overlays], editable) as folder:
        with (
            csv_writer(folder / "regions.csv", REGION_COLUMNS) as write_region,
            PictureFiles(folder, segmenter.card, options) as files,
        ):
            yield Recorder(summary, files, write_region)
        if not summary.frames:
            raise InputErrors(NOTHING_DONE, summary.skipped)
        if summary.videos:
            write_csv(folder / "findings.csv", FINDING_COLUMNS, (f.to_json() for f in summary.findings))
        write_report(folder / "report.html", summary)
        write_json(folder / "summary.json", summary.to_json())


@dataclass
class Recorder:
    summary: Summary
    _files: PictureFiles
    _write_region: Callable[[Mapping[str, Any]], None]

    def add_stills(self, stills: Iterable[tuple[Source, Segmentation]], advance: Callable[[], None]) -> None:
        """Write the stills' files, several at a time, and call `advance` after each."""
        for source, result, still in map_ahead(self._write_still, stills, min(usable_cores(), 4)):
            self._files.write_annotations(source.stem, result)
            self._add_regions(result)
            self.summary.stills.append(still)
            self.summary.still_gallery.offer(still, still.confidence, partial(thumbnail, result))
            if self._files.options.dicom:
                self._add_dicom(source, result)
            advance()

    @contextmanager
    def video(self, source: str, stem: str) -> Iterator[VideoRecorder]:
        """Yield the recorder of one video. A video that gets no frame leaves no trace."""
        video = VideoSummary(source, stem)
        with VideoRecorder(video, self._files, self.summary.finding_gallery, self._add_regions) as recorder:
            yield recorder
            recorder.finish()
        if video.frames:
            self.summary.videos.append(video)

    def _write_still(self, item: tuple[Source, Segmentation]) -> tuple[Source, Segmentation, StillSummary]:
        source, result = item
        mask, overlay = self._files.write_still(source, result)
        confidence = max((region.confidence for region in result.regions), default=0.0)
        return source, result, StillSummary(source.name, len(result.regions), confidence, mask, overlay)

    def _add_dicom(self, source: Source, result: Segmentation) -> None:
        try:
            self._files.write_dicom(source, result)
        except InputError as error:
            self.summary.skipped.append(InputError(source.name, f"no DICOM Segmentation: {error.reason}"))

    def _add_regions(self, result: Segmentation) -> None:
        frame = result.frame
        time_s = None if frame.time_s is None else round(frame.time_s, 4)
        self.summary.regions += len(result.regions)
        for region in result.regions:
            row = (frame.source, frame.index, time_s, region.label, *region.box, region.area)
            self._write_region(dict(zip(REGION_COLUMNS, (*row, round(region.confidence, 4)), strict=True)))
