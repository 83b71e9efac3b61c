"""The one way from a source's frames to results. `segment`, `score`, `stream` and the live view use it."""

from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

from mucosa.core.frame import Frame
from mucosa.core.parallel import map_ahead, prefetch
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView
from mucosa.runtime.tasks import Views

if TYPE_CHECKING:
    from mucosa.runtime.segmenter import Segmenter


class Session:
    """What is remembered from one frame of a source to the next. `Segmenter.session` makes one."""

    def __init__(self, segmenter: "Segmenter", views: Views) -> None:
        self.segmenter = segmenter
        """May be swapped for its own `with_confidence` at any time."""
        self._views = views

    def view(self, frame: Frame) -> FieldOfView:
        """The next frame's field of view, for a caller that needs it before the result."""
        return self._views.follow(frame) or self._views.view_of(frame.rgb)

    def segment(self, frame: Frame, view: FieldOfView | None = None) -> Segmentation:
        """The next frame, on all cores, with the least delay."""
        return self.segmenter.segment(frame, view or self.view(frame))

    def stream(
        self, frames: Iterable[Frame], view: FieldOfView | None = None
    ) -> Generator[Segmentation, None, None]:
        """The next frames, one a core while another thread decodes, with the most throughput."""

        def segment(item: tuple[Frame, FieldOfView | None]) -> Segmentation:
            frame, found = item
            return self.segmenter.segment_beside_others(frame, found or self._views.view_of(frame.rgb))

        followed = ((frame, view or self._views.follow(frame)) for frame in frames)
        return map_ahead(segment, prefetch(followed), self.segmenter.at_once)
