"""Outlining lesions in images, videos and DICOM."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import PathLike
from mucosa.core.frame import Frame
from mucosa.core.names import natural_key
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress, no_progress
from mucosa.core.segmentation import Segmentation
from mucosa.media.sources import Source, find_sources
from mucosa.polyps.results.pictures import Options
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.writer import NOTHING_DONE, Recorder, recording
from mucosa.polyps.tracker import Tracker
from mucosa.runtime.segmenter import Segmenter, load

_READERS = 2


def segment(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    model: PathLike | Segmenter = "polyp",
    min_confidence: float | None = None,
    overlay: bool = True,
    keep_border: bool = False,
    labelme: bool = False,
    coco: bool = False,
    dicom: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Summary:
    """Segment files and folders into `output`. Files that cannot be read are listed in `skipped`."""
    sources, problems = find_sources(inputs)
    if not sources:
        raise InputErrors(NOTHING_DONE, problems)
    segmenter = load(model, device=device, threads=threads, min_confidence=min_confidence)
    options = Options(overlay, keep_border, labelme, coco, dicom)
    stills = [source for source in sources if not source.is_video]
    videos = [source for source in sources if source.is_video]
    total, done = sum(source.estimated_frames() for source in sources), count(1)

    def advance() -> None:
        progress("Segmenting", min(next(done), total), total)

    with recording(output, segmenter, options, [video.stem for video in videos]) as recorder:
        recorder.summary.skipped += problems
        recorder.add_stills(_segment_stills(stills, segmenter, recorder.summary.skipped), advance)
        for video in videos:
            _record_video(video, segmenter, recorder, advance)
        recorder.summary.skipped.sort(key=lambda problem: natural_key(problem.source))
    progress("Segmenting", total, total)
    return recorder.summary


def _record_video(
    source: Source, segmenter: Segmenter, recorder: Recorder, advance: Callable[[], None]
) -> None:
    tracker = Tracker()
    with recorder.video(source.name, source.stem) as video:
        for result in segmenter.session([source]).stream(_readable_frames(source, recorder.summary.skipped)):
            video.add(tracker.update(result))
            advance()


def _segment_stills(
    sources: list[Source], segmenter: Segmenter, skipped: list[InputError]
) -> Iterator[tuple[Source, Segmentation]]:
    by_name = {source.name: source for source in sources}
    read = map_ahead(lambda source: list(_readable_frames(source, skipped)), sources, _READERS)
    frames = (frame for frames in read for frame in frames)
    # A single picture is done sooner than a stream can be set up.
    results = segmenter.stream(frames) if len(sources) > 1 else map(segmenter.segment, frames)
    return ((by_name[result.frame.source], result) for result in results)


def _readable_frames(source: Source, skipped: list[InputError]) -> Iterator[Frame]:
    """The frames up to any fault, so that a recording that was cut off keeps what it has."""
    try:
        yield from source.frames()
    except InputError as error:
        skipped.append(error)
