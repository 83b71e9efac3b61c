"""A loaded model: pictures in, masks and regions out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.frame import Frame, Pixels, at_rate
from mucosa.core.parallel import check_threads, default_threads, map_ahead
from mucosa.core.segmentation import Logits, Segmentation
from mucosa.core.view import FieldOfView
from mucosa.media.sources import Source, find_sources, read_frames
from mucosa.media.stills import to_rgb
from mucosa.runtime.ensemble import Ensemble
from mucosa.runtime.preprocess import crop_view
from mucosa.runtime.session import Session
from mucosa.runtime.store import find_model, graphs_digest, read_card
from mucosa.runtime.tasks import TASKS

Picture = Pixels | Image.Image | Frame | PathLike

_MOST_AT_ONCE = 8
"""Each picture in hand holds its pixels and the network's working memory."""


def load(
    model: "PathLike | Segmenter" = "polyp",
    *,
    device: str = "auto",
    threads: int | None = None,
    min_confidence: float | None = None,
) -> "Segmenter":
    """Load a bundled model by name, a training run or a model folder."""
    segmenter = model if isinstance(model, Segmenter) else Segmenter(find_model(model), device, threads)
    return segmenter if min_confidence is None else segmenter.with_confidence(min_confidence)


class Segmenter:
    """Runs one model. It keeps nothing between calls, so threads may share it."""

    def __init__(self, folder: Path, device: str = "auto", threads: int | None = None) -> None:
        check_threads(threads)
        self.folder = folder
        self.card = read_card(folder)
        self.labels = self.card.label_set
        self.decision = self.card.decision
        threads = threads or default_threads()
        self.at_once = min(threads, _MOST_AT_ONCE)
        self._alone = self.beside_others = Ensemble(folder, self.card, device, threads)
        # A picture a core is faster than every core on one picture, where latency does not matter. Each
        # caller computes too, so a network needs threads of its own only for the cores left over.
        if not self._alone.main.engine.on_gpu and threads > 1:
            self.beside_others = Ensemble(folder, self.card, "cpu", 1 + threads - self.at_once)

    @cached_property
    def digest(self) -> str:
        """Tells models apart by their networks."""
        return graphs_digest(self.folder)

    def with_confidence(self, min_confidence: float) -> "Segmenter":
        """The same model, keeping the regions of at least this confidence."""
        if not 0 <= min_confidence <= 1:
            raise MucosaError(f"The minimum confidence must be between 0 and 1, not {min_confidence}.")
        other = copy(self)
        other.decision = self.decision.model_copy(update={"min_confidence": min_confidence})
        return other

    def segment(self, picture: Picture, view: FieldOfView | None = None) -> Segmentation:
        """Segment an H x W x 3 uint8 RGB array, a PIL image or an image file."""
        return self._segment(picture, view, self._alone)

    def segment_beside_others(self, picture: Picture, view: FieldOfView | None = None) -> Segmentation:
        """`segment` on one core, for callers that run `at_once` pictures at a time."""
        return self._segment(picture, view, self.beside_others)

    def glance(self, picture: Picture, view: FieldOfView) -> Segmentation:
        """One pass of the main network over `view.box`, and nothing else."""
        frame = _as_frame(picture)
        return self.decode(frame, view, self._alone.main(frame, view))

    def segment_batch(self, pictures: Iterable[Picture]) -> list[Segmentation]:
        """Segment unrelated pictures of any sizes, several at a time."""
        return list(map_ahead(self.segment_beside_others, pictures, self.at_once))

    def stream(
        self, source: PathLike | Iterable[Picture], view: FieldOfView | None = None, fps: float | None = None
    ) -> Iterator[Segmentation]:
        """Segment a video, a folder or any frames, lazily, in order and in constant memory.

        Pictures without a time are unrelated stills, unless `fps` makes them the frames of one video.
        """
        if isinstance(source, str | os.PathLike):
            side = None if self.card.task.has_lesions else self.card.input.size  # As `score` reads them.
            frames, sources = read_frames(Path(source), least_side=side), find_sources(source)[0]
        else:
            frames, sources = map(_as_frame, source, count()), []
        return self.session(sources).stream(frames if fps is None else at_rate(frames, fps), view)

    def session(self, sources: Sequence[Source] = ()) -> Session:
        """For one recording, study or camera. Its files, if it has any, show a capsule's view beforehand."""
        return Session(self, TASKS[self.card.task].views(sources))

    def decode(self, frame: Frame, view: FieldOfView, logits: Logits) -> Segmentation:
        return TASKS[self.card.task].decode(frame, view, self.labels, logits, self.decision)

    def _segment(self, picture: Picture, found: FieldOfView | None, ensemble: Ensemble) -> Segmentation:
        frame = _as_frame(picture)
        view = crop_view(found or TASKS[self.card.task].view_of(frame.rgb), self.card.input)
        return self.decode(frame, view, ensemble.whole(frame, view, self.decision.second_look))


def _as_frame(picture: Picture, index: int = 0) -> Frame:
    if isinstance(picture, Frame):
        return picture
    if isinstance(picture, Image.Image):
        return Frame(to_rgb(picture), index=index)
    if isinstance(picture, str | os.PathLike):
        frames = iter(read_frames(Path(picture)))
        frame = next(frames)
        if next(frames, None) is not None:
            raise MucosaError(f"{picture} holds several frames; use `stream` for it.")
        return frame
    is_array = isinstance(picture, np.ndarray)
    if not (is_array and picture.dtype == np.uint8 and picture.shape[2:] == (3,) and picture.size):
        found = f"{picture.dtype} of shape {picture.shape}" if is_array else type(picture).__name__
        raise MucosaError(f"A picture must be H x W x 3 uint8 RGB, a PIL image or a path, not {found}.")
    return Frame(np.ascontiguousarray(picture), index=index)
