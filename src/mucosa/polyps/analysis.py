"""Running a model over one video, or a batch of stills, into a draft of the result."""

from collections.abc import Callable, Iterator, Sequence

from mucosa.core.errors import InputError
from mucosa.core.files import write_stored
from mucosa.core.frame import Frame
from mucosa.core.parallel import map_ahead, usable_cores
from mucosa.core.segmentation import Segmentation
from mucosa.media.sources import Source
from mucosa.polyps.results.pictures import PictureFiles
from mucosa.polyps.results.schema import Record, RecordFile, Video, record_file
from mucosa.polyps.results.video import VideoRecorder
from mucosa.polyps.tracker import Tracker
from mucosa.runtime.segmenter import Segmenter

_READERS = 2


def analyse_video(
    source: Source, segmenter: Segmenter, files: PictureFiles, advance: Callable[[], None]
) -> Record | InputError:
    """A recording that was cut off keeps what it has."""
    tracker, problems = Tracker(), list[InputError]()
    with VideoRecorder(Video(source=source.name, stem=source.stem), files) as recorder:
        for result in segmenter.session([source]).stream(_readable_frames(source, problems)):
            recorder.add(tracker.update(result))
            advance()
        for problem in problems:
            recorder.note(problem)
        recorder.finish()
    return recorder.video if recorder.video.frames else problems[0]


def analyse_stills(
    sources: Sequence[Source], segmenter: Segmenter, files: PictureFiles, advance: Callable[[], None]
) -> list[Record | InputError]:
    by_name, problems = {source.name: source for source in sources}, list[InputError]()

    def write(result: Segmentation) -> Record:
        still = files.write_still(by_name[result.frame.source], result)
        write_stored(files.folder / record_file(still.stem), RecordFile(record=still))
        return still

    read = map_ahead(lambda source: list(_readable_frames(source, problems)), sources, _READERS)
    frames = (frame for frames in read for frame in frames)
    # A single picture is done sooner than a stream can be set up.
    results = segmenter.stream(frames) if len(sources) > 1 else map(segmenter.segment, frames)
    stills = []
    for still in map_ahead(write, results, min(usable_cores(), 4)):
        stills.append(still)
        advance()
    return [*stills, *problems]


def _readable_frames(source: Source, problems: list[InputError]) -> Iterator[Frame]:
    try:
        yield from source.frames()
    except InputError as error:
        problems.append(error.detached())
