"""Running a cleanliness model over a recording, a frame on each core."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import islice, starmap
from typing import TypeVar

from mucosa import __version__
from mucosa.capsule.recording import Recording, StudyFrame
from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.parallel import check_threads, map_ahead
from mucosa.core.segmentation import Segmentation
from mucosa.runtime.card import ONNX_FILE
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.runtime.session import Session

T = TypeVar("T")
_BATCH_FRAMES, _BATCH_PIXELS = 16, 6_000_000
"""Each step is done for several frames in a row, which keeps it in the CPU's caches and saves a third."""


def load_capsule_model(model: PathLike | Segmenter, device: str = "auto") -> Segmenter:
    """One thread a frame: the scorer runs several frames side by side, which is faster."""
    segmenter = load(model, device=device, threads=1)
    if segmenter.labels.task.has_lesions:
        marked = ", ".join(segmenter.labels.names[1:])
        raise MucosaError(
            f"The model {segmenter.card.name} marks {marked}, not cleanliness. "
            "Its card must name the task `cleanliness`."
        )
    return segmenter


@dataclass
class Scorer:
    recording: Recording
    segmenter: Segmenter
    threads: int | None = None

    def __post_init__(self) -> None:
        check_threads(self.threads)

    @cached_property
    def session(self) -> Session:
        return self.segmenter.session(self.recording.sources)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that could change a score: the files, the bounds, the model or our code."""
        recording = self.recording
        digest = sha256((self.segmenter.folder / ONNX_FILE).read_bytes())
        settings = [
            __version__,
            self.segmenter.card.model_dump(),
            vars(recording.bounds),
            recording.frame_rate,
        ]
        digest.update(json.dumps(settings).encode())
        for source in recording.sources:
            status = source.path.stat()
            digest.update(ascii((source.name, status.st_size, status.st_mtime_ns, status.st_mode)).encode())
        return digest.hexdigest()[:16]

    def map(
        self, function: Callable[[StudyFrame, Segmentation], T], frames: Iterable[StudyFrame]
    ) -> Iterator[T]:
        """`function` of each frame's segmentation, in order. An unreadable frame is skipped, and named."""
        session, side, remaining = self.session, self.segmenter.card.input.size, iter(frames)
        batch = 1  # It grows slowly, so that a few frames are shared among the cores too.

        def work(some: list[StudyFrame]) -> tuple[list[T], list[InputError]]:
            nonlocal batch
            read, problems = [], []
            for frame in some:
                try:
                    read.append((frame, picture := frame.read(side), session.view(picture)))
                    fitting = max(1, _BATCH_PIXELS // math.prod(picture.shape))
                    batch = min(len(some) + 1, _BATCH_FRAMES, fitting)
                except InputError as error:
                    problems.append(error)
            results = [(frame, session.segment_beside_others(picture, view)) for frame, picture, view in read]
            return list(starmap(function, results)), problems

        for values, problems in map_ahead(
            work, iter(lambda: list(islice(remaining, batch)), []), self.threads
        ):
            for problem in problems:
                self.recording.skip(problem)
            yield from values
