"""Running a model over one video, or a batch of stills, into a draft of the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from filelock import FileLock

from mucosa.cohorts.models import JobModel
from mucosa.cohorts.rerun import content_digest
from mucosa.core.errors import InputError
from mucosa.core.files import write_stored
from mucosa.core.frame import Frame
from mucosa.core.parallel import map_ahead, usable_cores
from mucosa.core.segmentation import Segmentation
from mucosa.media.sources import Source
from mucosa.polyps.report.page import MAX_PICTURES
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.reader import read_record
from mucosa.polyps.results.schema import Record, RecordFile, Video, parts_folder, record_file
from mucosa.polyps.results.video import VideoRecorder
from mucosa.polyps.tracker import Tracker

Outcome = Record | InputError

_READERS = 2


@dataclass(frozen=True)
class Job:
    """It can travel to a worker, and is safe to repeat there: a video goes on from its last checkpoint."""

    model: JobModel
    files: PictureFiles
    advance: Callable[[int], None] | None = None
    """Told of frames as they are done."""

    def __call__(self, sources: Sequence[Source]) -> list[Outcome]:
        """One video, or any number of stills."""
        if not sources[0].is_video:
            return self._stills(sources)
        # A worker may still be at it for a run that was killed.
        with FileLock(self.files.path(f"{parts_folder(sources[0].stem)}/lock")):
            return [self._video(sources[0])]

    def _video(self, source: Source) -> Outcome:
        """A recording that was cut off keeps what it has."""
        settings, problems = self.files.settings, list[InputError]()
        if (saved := self.files.folder / record_file(source.stem)).is_file():
            video = read_record(saved)
            assert isinstance(video, Video)
            self._advance(video.frames)
            if video.is_whole:
                return video
        else:
            video = Video(**self._identity(source))
        frames, tracker = _readable(source.frames(), problems), Tracker()
        if (at := video.checkpoint) and at.tracker:
            frames = islice(_readable(source.frames(at.frame, at.time_s), problems), 1, None)
            tracker = Tracker.restored(at.tracker)
            video.findings = list(tracker.findings)
        with (
            closing(self.model.load().session([source])) as session,
            VideoRecorder(video, self.files, tracker) as recorder,
        ):
            for result in session.stream(frames, skip_quiet=not settings.every_frame):
                recorder.add(tracker.update(result))
                self._advance(1)
            if not video.frames:
                return problems[0] if problems else InputError(source.name, "holds no frame")
            video.problems += [problem.reason for problem in problems]
            if content_digest(source) != video.content:
                video.content = ""  # It grew meanwhile, or its disk went away, so a rerun reads it again.
            recorder.finish()
        return video

    def _stills(self, sources: Sequence[Source]) -> list[Outcome]:
        by_name, problems = {source.name: source for source in sources}, list[InputError]()

        def write(result: Segmentation) -> Record:
            source = by_name[result.frame.source]
            still = self.files.write_still(source, result, is_in_report=len(sources) <= MAX_PICTURES)
            still = still.model_copy(update=self._identity(source))
            write_stored(self.files.folder / record_file(still.stem), RecordFile(record=still))
            return still

        read = map_ahead(lambda source: list(_readable(source.frames(), problems)), sources, _READERS)
        frames, segmenter = (frame for frames in read for frame in frames), self.model.load()
        # A single picture is done sooner than a stream can be set up.
        results = segmenter.stream(frames) if len(sources) > 1 else map(segmenter.segment, frames)
        stills = []
        for still in map_ahead(write, results, min(usable_cores(), 4)):
            stills.append(still)
            self._advance(1)
        return [*stills, *problems]

    def _identity(self, source: Source) -> dict[str, Any]:
        digests = {"settings": self.files.settings.digest, "content": content_digest(source)}
        return {"source": source.name, "stem": source.stem, **digests}

    def _advance(self, frames: int) -> None:
        if self.advance:
            self.advance(frames)


def _readable(frames: Iterable[Frame], problems: list[InputError]) -> Iterator[Frame]:
    try:
        yield from frames
    except InputError as error:
        problems.append(error.detached())
